"""Which tags of a BAM record describe its old alignment, and so do not follow the read into a new one."""

import numpy as np

from pygpu.formats import bam
from pygpu.formats.bam.tags import CHARACTER, FLOAT, TEXT, find_tag, integer_size
from pygpu.formats.byte_cursor import get_bytes
from pygpu.runtime.kernels import Bytes, portable

_INTEGER, _TEXT, _CHARACTER, _FLOAT, _OTHER, _BESIDE_XR = (1 << bit for bit in range(6))
_ANY = _BESIDE_XR - 1
_XR = bam.tag("XR")
# All that pygpu writes: for any read, and besides for a bisulfite read. A read must not bring its own, or its records
# would have them twice.
WRITTEN_TAGS, BISULFITE_TAGS = "NM MD AS XS XA SA MC MQ ms NH RG", "XM XR XG"
# Names in lower case, or with X, Y or Z, mean different things to different programs. So most go only with the type
# that a mapper gives them: XC:Z and XM:Z are Drop-seq's barcodes, and XT:i is Picard's mark of an adapter.
_DROPPED = {
    _ANY: (
        f"{WRITTEN_TAGS} pa "  # the last is bwa's, beside ALT contigs
        "AM BQ CC CG CP E2 H0 H1 H2 HI IH OA OC OP OQ PG PQ SM TS U2 UQ "  # the SAM specification's
        "BD BI DI DS DT"  # GATK's indel qualities, and Picard's sets of duplicates
    ),
    _INTEGER: "X0 X1 XC XE XG XM XN XO YS ZS nM cm s1 s2 nn rl zd mc",  # bwa aln, Bowtie 2, STAR, minimap2, samtools
    _TEXT: "XB XG XR YC YD YF YT ZS cs ct do dt",  # and the bisulfite mappers
    _CHARACTER: "XT tp ts",
    _FLOAT: "de dv",
    _BESIDE_XR: "XM",  # Bismark's methylation calls
}


def dropped_tags(bisulfite: bool) -> Bytes:
    """Return a table by `bam.tag`, on the host, of the types with which a tag is dropped."""
    table = np.zeros(1 << 16, np.uint8)
    for types, names in _DROPPED.items():
        table[list(map(bam.tag, names.split()))] |= types
    if bisulfite:
        table[list(map(bam.tag, BISULFITE_TAGS.split()))] = _ANY
    return table


@portable
def is_dropped(data: Bytes, record: int, at: int, table: Bytes) -> bool:
    """Judge the tag at data[at], of the record at data[record]."""
    types, kind = table[get_bytes(data, at, 2)], data[at + 2]
    if types & _BESIDE_XR and find_tag(data, record, _XR):
        return True
    own = _TEXT if kind == TEXT else _CHARACTER if kind == CHARACTER else _FLOAT if kind == FLOAT else _OTHER
    return (types & (_INTEGER if integer_size(kind) else own)) != 0

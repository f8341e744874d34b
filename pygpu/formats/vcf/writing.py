"""Write VCF 4.2, compressed with BGZF and indexed with tabix. Kernels make the records' text.

`write_sites` writes a whole file of bare sites. For records with QUAL, INFO or genotypes, write a kernel that calls
`put_site` and then adds its own columns, run it with `encode_pieces` over `sort_by_position`, and pass the pieces to
`write_vcf`.
"""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysam

from pygpu import __version__
from pygpu.errors import InputError
from pygpu.formats.ascii import DOT, TAB
from pygpu.formats.bam.index import LONGEST_FOR_BAI
from pygpu.formats.byte_cursor import MEASURING, put_byte, put_bytes, put_decimal
from pygpu.formats.device_strings import DeviceStrings, put_string, upload_strings
from pygpu.formats.fasta.reference import Reference
from pygpu.formats.gzip.bgzf import write_bgzf
from pygpu.formats.streams.inputs import shown
from pygpu.formats.tables import encode_pieces
from pygpu.formats.vcf.alleles import NormalisedVariants, put_alt, put_ref, vcf_position
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

_FIXED_COLUMNS = "#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO"
_NO_QUAL_FILTER_OR_INFO = int.from_bytes(b"\t.\t.\t.\n", "little")


class VcfSites(NamedTuple):
    """What the columns CHROM to ALT are made from."""

    normalised: NormalisedVariants
    contig_names: DeviceStrings
    ids: DeviceStrings  # by variant; empty for none


def check_contig_names(reference: Reference) -> None:
    """Refuse a reference with a name that VCF cannot hold. Call it before any work."""
    reference.check_sam_names()
    if name := next((name for name in reference.names if name.startswith("#")), None):
        raise InputError(f"{shown(reference.path)}: a VCF's readers would take lines on {name} for comments. Rename it")


def vcf_header(reference: Reference, command: str, definitions: Sequence[str] = (), samples: Sequence[str] = ()) -> str:
    """`definitions` are whole lines, such as `##INFO=<...>`, without their newlines."""
    contigs = zip(reference.names, reference.lengths, strict=True)
    lines = [
        "##fileformat=VCFv4.2",
        f"##source=pygpu {command} {__version__}",
        *(f"##contig=<ID={name},length={length}>" for name, length in contigs),
        *definitions,
        "\t".join([*_FIXED_COLUMNS, "FORMAT", *samples] if samples else _FIXED_COLUMNS),
    ]
    return "\n".join(lines) + "\n"


def vcf_sites(
    backend: Backend, reference: Reference, normalised: NormalisedVariants, ids: DeviceStrings | None = None
) -> VcfSites:
    if ids is None:
        zeros = backend.zeros(len(normalised.left_trim), np.int64)
        ids = DeviceStrings(backend.empty(0, np.uint8), zeros, zeros)
    return VcfSites(normalised, upload_strings(backend, reference.names), ids)


def sort_by_position(backend: Backend, normalised: NormalisedVariants, chosen: Int64s) -> Int64s:
    """Sort the numbers of some variants by contig and normalised POS. Those at one position keep their order."""
    variants = normalised.variants
    keys = normalised.genome.starts[variants.contig[chosen]] + variants.position[chosen] + normalised.left_trim[chosen]
    return chosen[backend.order(keys)]


@portable
def put_site(data: Bytes, cursor: int, sites: VcfSites, variant: int) -> int:
    """Write CHROM, POS, ID, REF and ALT, with no tab after the last."""
    normalised = sites.normalised
    cursor = put_byte(data, put_string(data, cursor, sites.contig_names, normalised.variants.contig[variant]), TAB)
    cursor = put_byte(data, put_decimal(data, cursor, vcf_position(normalised, variant)), TAB)
    end = put_string(data, cursor, sites.ids, variant)
    cursor = put_byte(data, end if end > cursor else put_byte(data, cursor, DOT), TAB)
    cursor = put_byte(data, put_ref(data, cursor, normalised, variant), TAB)
    return put_alt(data, cursor, normalised, variant)


def write_vcf(backend: Backend, path: Path, reference: Reference, header: str, records: Iterable[Bytes]) -> None:
    """Take sorted records as pieces of text on the device. The index is `.tbi`, or `.csi` if a contig is too long."""
    with path.open("wb") as file:
        write_bgzf(backend, file, chain([backend.to_device(np.frombuffer(header.encode(), np.uint8))], records))
    with backend.timed("indexing the VCF"):
        pysam.tabix_index(str(path), preset="vcf", csi=max(reference.lengths) > LONGEST_FOR_BAI)


@kernel(grain=2048)
def _put_bare_site(row: int, chosen: Int64s, sites: VcfSites, measuring: bool, places: Int64s, data: Bytes) -> None:
    cursor = put_site(data, MEASURING if measuring else places[row], sites, chosen[row])
    cursor = put_bytes(data, cursor, _NO_QUAL_FILTER_OR_INFO, 7)
    if measuring:
        places[row] = cursor - MEASURING


def write_sites(
    backend: Backend, path: Path, reference: Reference, command: str, sites: VcfSites, chosen: Int64s
) -> None:
    """Write the chosen variants, which may come in any order, with no QUAL, FILTER, INFO or genotypes."""
    records = encode_pieces(backend, _put_bare_site, sort_by_position(backend, sites.normalised, chosen), sites)
    write_vcf(backend, path, reference, vcf_header(reference, command), records)

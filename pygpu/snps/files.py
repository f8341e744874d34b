"""Write the VCF, the table and PLINK's lists. A kernel makes their lines."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysam

from pygpu import __version__
from pygpu.errors import InputError
from pygpu.formats.bam.index import LONGEST_FOR_BAI
from pygpu.formats.byte_cursor import MEASURING, put_byte, put_decimal, put_text
from pygpu.formats.fasta.reference import Reference
from pygpu.formats.gzip.bgzf import write_bgzf
from pygpu.formats.streams.inputs import shown
from pygpu.formats.tables import as_text, encode_rows
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable
from pygpu.snps.outcomes import BY_CHROMOSOME, OUTCOMES
from pygpu.snps.plink import PlinkLists
from pygpu.snps.probes import Probes
from pygpu.snps.texts import Texts, put_string, to_texts
from pygpu.snps.variants import REFERENCE, Placed, Variants, put_allele, put_alternatives

_TITLES = (
    *("name", "status", "chrom", "pos", "ref", "alt", "strand", "alleles", "swapped", "palindromic", "penalty"),
    *("second_chrom", "second_pos", "second_strand", "second_penalty", "stated_chrom", "line", "reason"),
)
_NAME, _STATUS, _CHROM, _POS, _REF, _ALT, _STRAND, _ALLELES, _SWAPPED, _PALINDROMIC, _PENALTY = range(11)
_SECOND_CHROM, _SECOND_POS, _SECOND_STRAND, _SECOND_PENALTY, _STATED, _LINE, _REASON, _ID, _BLANK = range(11, 20)
_WORDS = "no", "yes", "neither", *chain(*OUTCOMES)
_FIRST_OUTCOME = 3
_TAB, _NEWLINE, _POINT, _PLUS, _MINUS = b"\t\n.+-"
_PIECE_ROWS = 1 << 18


class _Cells(NamedTuple):
    placed: Placed
    variants: Variants
    names: Texts
    ids: Texts
    contigs: Texts
    chromosomes: Texts
    words: Texts
    stated: Int32s
    line: Int64s


@portable
def _put_cell(data: Bytes, cursor: int, cells: _Cells, probe: int, column: int) -> int:
    """Write nothing where the probe has no value."""
    placed, variants, markers = cells.placed, cells.variants, cells.placed.markers
    outcome, second = placed.verdicts.outcome[probe], _SECOND_CHROM <= column <= _SECOND_PENALTY
    places = placed.verdicts.second if second else placed.verdicts.best
    if column in (_NAME, _ID):
        return put_string(data, cursor, cells.ids if column == _ID else cells.names, probe)
    if column in (_STATUS, _REASON):
        return put_string(data, cursor, cells.words, _FIRST_OUTCOME + 2 * outcome + (column == _REASON))
    if column == _STATED:
        return put_string(data, cursor, cells.chromosomes, cells.stated[probe])
    if column == _LINE:
        return put_decimal(data, cursor, cells.line[probe])
    if markers.alleles[probe]:
        if column == _ALLELES:
            opening = markers.opening[probe]
            return put_text(data, cursor, markers.text, opening, markers.closing[probe] + 1 - opening)
        if column == _PALINDROMIC:
            return put_string(data, cursor, cells.words, variants.palindromic[probe])
    contig = places.contig[probe]
    if contig >= 0:
        if column in (_CHROM, _SECOND_CHROM):
            return put_string(data, cursor, cells.contigs, contig)
        if column in (_POS, _SECOND_POS):  # an empty allele's site may lie after the last base
            last = placed.genome.ends[contig] - placed.genome.starts[contig]
            position = places.position[probe] + 1 if second else variants.position[probe]
            return put_decimal(data, cursor, min(position, last))
        if column in (_STRAND, _SECOND_STRAND):
            return put_byte(data, cursor, _MINUS if places.reverse[probe] else _PLUS)
        if column in (_PENALTY, _SECOND_PENALTY):
            return put_decimal(data, cursor, places.penalty[probe])
    if outcome <= BY_CHROMOSOME:
        if column == _REF:
            return put_allele(data, cursor, placed, variants, probe, REFERENCE)
        if column == _ALT:
            return put_alternatives(data, cursor, placed, variants, probe)
        if column == _SWAPPED:
            return put_string(data, cursor, cells.words, variants.swapped[probe])
    return cursor


@kernel(grain=2048)
def _put_line(
    row: int, cells: _Cells, probes: Int64s, columns: Bytes, width: int, measuring: bool, places: Int64s, data: Bytes
) -> None:
    """Write a line at its place or, when measuring, set that to its size."""
    cursor = MEASURING if measuring else places[row]
    for column in range(width):
        end = _put_cell(data, cursor, cells, probes[row], columns[column])
        end = end if end > cursor else put_byte(data, cursor, _POINT)
        cursor = put_byte(data, end, _TAB if column + 1 < width else _NEWLINE)
    if measuring:
        places[row] = cursor - MEASURING


def _lines(backend: Backend, cells: _Cells, probes: Int64s, columns: Sequence[int]) -> Iterator[Bytes]:
    layout = backend.to_device(np.array(columns, np.uint8))
    for first in range(0, len(probes), _PIECE_ROWS):
        rows = probes[first : first + _PIECE_ROWS]
        yield encode_rows(backend, _put_line, len(rows), cells, rows, layout, len(columns))[0]


def check_contigs(reference: Reference) -> None:
    reference.check_sam_names()
    if name := next((name for name in reference.names if name.startswith("#")), None):
        raise InputError(f"{shown(reference.path)}: a VCF's readers would take lines on {name} for comments. Rename it")


def _write_vcf(backend: Backend, path: Path, reference: Reference, cells: _Cells, probes: Int64s) -> None:
    """Records at one position keep the order of the input."""
    contigs = zip(reference.names, reference.lengths, strict=True)
    header = [
        "##fileformat=VCFv4.2",
        f"##source=pygpu snpmap {__version__}",
        *(f"##contig=<ID={name},length={length}>" for name, length in contigs),
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n",
    ]
    keys = reference.genome.starts[cells.placed.verdicts.best.contig[probes]] + cells.variants.position[probes]
    records = _lines(backend, cells, probes[backend.order(keys)], [_CHROM, _POS, _ID, _REF, _ALT, *[_BLANK] * 3])
    with path.open("wb") as file:
        write_bgzf(
            backend, file, chain([backend.to_device(np.frombuffer("\n".join(header).encode(), np.uint8))], records)
        )
    with backend.timed("indexing the VCF"):
        pysam.tabix_index(str(path), preset="vcf", csi=max(reference.lengths) > LONGEST_FOR_BAI)


def _write_text(
    backend: Backend, path: str, cells: _Cells, probes: Int64s, columns: Sequence[int], titles: str = ""
) -> None:
    """`probes` are on the host."""
    with Path(path).open("wb") as file:
        file.write(titles.encode())
        lines = _lines(backend, cells, backend.to_device(probes), columns)
        file.writelines(backend.to_host(part).data for part in lines)


def _write_lists(backend: Backend, stem: Path, reference: Reference, cells: _Cells, lists: PlinkLists) -> None:
    for ending, flipped in lists.flips.items():
        _write_text(backend, f"{stem}{ending}", cells, flipped, [_ID])
    _write_text(backend, f"{stem}.exclude.txt", cells, lists.excluded, [_ID])
    _write_text(backend, f"{stem}.update-map.txt", cells, lists.moved, [_ID, _POS])

    # On X, PLINK would take men's pseudoautosomal genotypes for haploid. So they get one more contig, XY.
    verdicts = cells.placed.verdicts
    contigs = backend.to_host(verdicts.best.contig).copy()
    contigs[lists.pseudoautosomal] = len(reference.names)
    verdicts = verdicts._replace(best=verdicts.best._replace(contig=backend.to_device(contigs)))
    names = to_texts(backend, [*reference.names, "XY"])
    cells = cells._replace(placed=cells.placed._replace(verdicts=verdicts), contigs=names)
    _write_text(backend, f"{stem}.update-chr.txt", cells, lists.moved, [_ID, _CHROM])


def write_files(
    backend: Backend,
    stem: Path,
    reference: Reference,
    probes: Probes,
    placed: Placed,
    variants: Variants,
    lists: PlinkLists,
) -> None:
    chromosomes = [as_text("" if name == "---" else name) for name in probes.chromosomes]
    contigs, stated, words = (to_texts(backend, each) for each in (reference.names, chromosomes, _WORDS))
    numbers = backend.to_device(probes.stated), backend.to_device(probes.line)
    cells = _Cells(placed, variants, probes.names, probes.vcf_ids, contigs, stated, words, *numbers)
    _write_vcf(
        backend, Path(f"{stem}.vcf.gz"), reference, cells, backend.where(placed.verdicts.outcome <= BY_CHROMOSOME)
    )
    in_table = cells._replace(contigs=to_texts(backend, map(as_text, reference.names)))
    titles = "\t".join(_TITLES) + "\n"
    _write_text(backend, f"{stem}.tsv", in_table, np.arange(len(probes.line)), range(len(_TITLES)), titles)
    _write_lists(backend, stem, reference, cells._replace(ids=probes.plink_ids), lists)

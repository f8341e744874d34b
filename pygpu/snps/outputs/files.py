"""Write the VCF, the table and PLINK's lists. One kernel makes the lines of the last two, with any columns."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pygpu.formats.ascii import DOT, MINUS, PLUS
from pygpu.formats.byte_cursor import MEASURING, put_byte, put_decimal, put_text
from pygpu.formats.device_strings import DeviceStrings, put_string, upload_strings
from pygpu.formats.fasta.reference import Reference
from pygpu.formats.tables import encode_pieces, end_cell, escape_cell, write_text
from pygpu.formats.vcf.alleles import put_alt, put_ref, vcf_position
from pygpu.formats.vcf.writing import vcf_sites, write_sites
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable
from pygpu.snps.outcomes import BY_CHROMOSOME, OUTCOMES
from pygpu.snps.outputs.plink import PlinkLists
from pygpu.snps.outputs.variants import MarkerVariants
from pygpu.snps.placement.classify import ProbePlacements
from pygpu.snps.placement.markers import Markers
from pygpu.snps.probes.reading import Probes

_TITLES = (
    *("name", "status", "chrom", "pos", "ref", "alt", "strand", "alleles", "swapped", "palindromic", "penalty"),
    *("second_chrom", "second_pos", "second_strand", "second_penalty", "stated_chrom", "line", "reason"),
)
_NAME, _STATUS, _CHROM, _POS, _REF, _ALT, _STRAND, _ALLELES, _SWAPPED, _PALINDROMIC, _PENALTY = range(11)
_SECOND_CHROM, _SECOND_POS, _SECOND_STRAND, _SECOND_PENALTY, _STATED, _LINE, _REASON = range(11, 18)
_WORDS = "no", "yes", "neither", *chain(*OUTCOMES)  # the values of `swapped`, then each outcome's status and reason
_FIRST_OUTCOME = 3


class _ProbeResults(NamedTuple):
    """All that a line may show of a probe."""

    markers: Markers
    placements: ProbePlacements
    variants: MarkerVariants
    names: DeviceStrings  # by probe
    contigs: DeviceStrings
    chromosomes: DeviceStrings  # by `stated`
    words: DeviceStrings
    stated: Int32s
    line: Int64s


@portable
def _put_cell(data: Bytes, cursor: int, results: _ProbeResults, probe: int, column: int) -> int:
    """Write nothing where the probe has no value."""
    markers, variants, normalised = results.markers, results.variants, results.variants.normalised
    outcome, second = results.placements.outcome[probe], _SECOND_CHROM <= column <= _SECOND_PENALTY
    sites = results.placements.suboptimal if second else results.placements.best
    if column == _NAME:
        return put_string(data, cursor, results.names, probe)
    if column in (_STATUS, _REASON):
        return put_string(data, cursor, results.words, _FIRST_OUTCOME + 2 * outcome + (column == _REASON))
    if column == _STATED:
        return put_string(data, cursor, results.chromosomes, results.stated[probe])
    if column == _LINE:
        return put_decimal(data, cursor, results.line[probe])
    if markers.alleles[probe]:
        if column == _ALLELES:
            opening = markers.opening[probe]
            return put_text(data, cursor, markers.text, opening, markers.closing[probe] + 1 - opening)
        if column == _PALINDROMIC:
            return put_string(data, cursor, results.words, variants.palindromic[probe])
    if outcome <= BY_CHROMOSOME:
        if column == _POS:
            return put_decimal(data, cursor, vcf_position(normalised, probe))
        if column == _REF:
            return put_ref(data, cursor, normalised, probe)
        if column == _ALT:
            return put_alt(data, cursor, normalised, probe)
        if column == _SWAPPED:
            return put_string(data, cursor, results.words, variants.swapped[probe])
    contig = sites.contig[probe]
    if contig >= 0:
        if column in (_CHROM, _SECOND_CHROM):
            return put_string(data, cursor, results.contigs, contig)
        if column in (_POS, _SECOND_POS):  # an empty allele's site may lie after the last base
            last = normalised.genome.ends[contig] - normalised.genome.starts[contig]
            return put_decimal(data, cursor, min(sites.position[probe] + 1, last))
        if column in (_STRAND, _SECOND_STRAND):
            return put_byte(data, cursor, MINUS if sites.reverse[probe] else PLUS)
        if column in (_PENALTY, _SECOND_PENALTY):
            return put_decimal(data, cursor, sites.penalty[probe])
    return cursor


@kernel(grain=2048)
def _put_line(
    row: int,
    probes: Int64s,
    results: _ProbeResults,
    columns: Bytes,
    width: int,
    measuring: bool,
    places: Int64s,
    data: Bytes,
) -> None:
    """Write the `width` columns of one probe, with a dot for each that has no value."""
    cursor = MEASURING if measuring else places[row]
    for column in range(width):
        end = _put_cell(data, cursor, results, probes[row], columns[column])
        cursor = end_cell(data, end if end > cursor else put_byte(data, cursor, DOT), column, width)
    if measuring:
        places[row] = cursor - MEASURING


def _write_columns(
    backend: Backend,
    path: str,
    results: _ProbeResults,
    probes: Int64s,
    columns: Sequence[int],
    titles: Sequence[str] = (),
) -> None:
    """`probes` are on the host."""
    chosen = backend.to_device(np.array(columns, np.uint8))
    lines = encode_pieces(backend, _put_line, backend.to_device(probes), results, chosen, len(columns))
    write_text(backend, Path(path), lines, titles)


def _write_lists(backend: Backend, stem: Path, reference: Reference, results: _ProbeResults, lists: PlinkLists) -> None:
    for ending, flipped in lists.flips.items():
        _write_columns(backend, f"{stem}{ending}", results, flipped, [_NAME])
    _write_columns(backend, f"{stem}.exclude.txt", results, lists.excluded, [_NAME])
    _write_columns(backend, f"{stem}.update-map.txt", results, lists.moved, [_NAME, _POS])

    # On X, PLINK would take men's pseudoautosomal genotypes for haploid. So they get one more contig, XY.
    placements = results.placements
    contigs = backend.to_host(placements.best.contig).copy()
    contigs[lists.pseudoautosomal] = len(reference.names)
    placements = placements._replace(best=placements.best._replace(contig=backend.to_device(contigs)))
    results = results._replace(placements=placements, contigs=upload_strings(backend, [*reference.names, "XY"]))
    _write_columns(backend, f"{stem}.update-chr.txt", results, lists.moved, [_NAME, _CHROM])


def write_files(
    backend: Backend,
    stem: Path,
    reference: Reference,
    probes: Probes,
    markers: Markers,
    placements: ProbePlacements,
    variants: MarkerVariants,
    lists: PlinkLists,
) -> None:
    sites = vcf_sites(backend, reference, variants.normalised, probes.vcf_ids)
    placed = backend.where(placements.outcome <= BY_CHROMOSOME)
    write_sites(backend, Path(f"{stem}.vcf.gz"), reference, "snpmap", sites, placed)
    results = _ProbeResults(
        markers,
        placements,
        variants,
        names=probes.names,
        contigs=upload_strings(backend, map(escape_cell, reference.names)),
        chromosomes=upload_strings(
            backend, (escape_cell("" if name == "---" else name) for name in probes.chromosomes)
        ),
        words=upload_strings(backend, _WORDS),
        stated=backend.to_device(probes.stated),
        line=backend.to_device(probes.line),
    )
    _write_columns(backend, f"{stem}.tsv", results, np.arange(len(probes.line)), range(len(_TITLES)), _TITLES)
    _write_lists(backend, stem, reference, results._replace(names=probes.plink_ids), lists)

"""Read tables of flanks: Illumina's manifests, Affymetrix's annotation, and plain ones."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from pygpu.errors import InputError
from pygpu.formats.delimiters import Landmark, guess_delimiter, split_cells
from pygpu.run_log import warn
from pygpu.snps.outcomes import PLACED, ProbeRow
from pygpu.snps.probes.strands import GenotypeStrand, StrandColumns

logger = logging.getLogger(__name__)
# Titles in order of preference, as _normalised_title spells them.
_NAMES = (
    *("name", "probesetid", "locusname", "snpname", "snpid", "id"),
    *("marker", "probe", "label", "ilmnid", "rsid", "snp"),
)
_FLANKS = "sourceseq", "topgenomicseq", "flank", "flanks", "flankingsequence", "sequence", "seq"
_CHROMOSOMES = tuple(
    word + more
    for more in ("", "id", "name", "no", "number", "scaffoldname", "38", "hg38", "grch38", "37", "hg19", "grch37")
    for word in ("chr", "chrom", "chromosome")
)
_FLANK = re.compile(r"[A-Z]{4} *\[[A-Z/ -]+\]|\[[A-Z/ -]+\] *[A-Z]{4}", re.IGNORECASE)
_BLOCK_OF_BASES = re.compile("[ACGTNRYKMSWBDHV]{4,}", re.IGNORECASE)  # flanks may have spaces between such blocks


class _TableLayout(NamedTuple):
    """Columns count from 0."""

    delimiter: str
    skipped: int  # lines before the first row
    name: int
    flank: int
    chromosome: int | None
    titles: Sequence[str]


def _cells(line: str, delimiter: str) -> list[str]:
    if '"' not in line:
        return line.split() if delimiter == " " else line.split(delimiter)
    if len(line) > csv.field_size_limit():  # as Affymetrix's lists of genes can be
        csv.field_size_limit(len(line))
    return split_cells(line, delimiter)


def _normalised_title(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell).casefold()


def _find_column(titles: Sequence[str], wanted: Sequence[str]) -> int | None:
    return next((titles.index(title) for title in wanted if title in titles), None)


def _title_count(titles: Sequence[str], flank: int) -> int:
    """Count the known titles. A line with none is taken for a probe, so that a malformed one is not lost."""
    if not titles or re.search("[acgt]{8}", titles[flank]):
        return 0
    return sum(title in _NAMES + _FLANKS + _CHROMOSOMES for title in titles)


def _infer_layout(file: str, head: Sequence[str], flank_column: str | None) -> _TableLayout:
    """Infer the layout from the first line that has flanks, and from the titles above that."""
    first = next((number for number, line in enumerate(head) if _FLANK.search(line)), None)
    if first is None:
        raise InputError(
            f"{file}: expected a manifest or table with flanks as LEFT[A/G]RIGHT, dbSNP's FASTA or a VCF, "
            f"as UTF-8 text; found {''.join(head[:1]).strip()[:60]!r}"
        )
    delimiter = guess_delimiter([head[first]], Landmark(_FLANK, _BLOCK_OF_BASES))
    cells = _cells(head[first], delimiter)
    flank = next((column for column, cell in enumerate(cells) if _FLANK.search(cell)), 1)
    above = [list(map(_normalised_title, _cells(line, delimiter))) for line in head[:first]]
    wide = [(number, titles) for number, titles in enumerate(above, 1) if any(titles[flank : flank + 1])]
    skipped, titles = max([(0, []), *wide], key=lambda line: _title_count(line[1], flank))

    titled = _find_column(titles, _FLANKS if flank_column is None else [_normalised_title(flank_column)])
    if titled is None and flank_column is not None:
        raise InputError(f"{file}: expected a column with the title {flank_column!r}, found none")
    if titled is not None:
        column = ("".join(_cells(line, delimiter)[titled : titled + 1]) for line in head[first:])
        flank = titled if flank_column is not None or any(map(_FLANK.search, column)) else flank
    if (name := _find_column(titles, _NAMES)) is None or name == flank:
        name = next((column for column, cell in enumerate(cells[:flank]) if cell.strip()), int(not flank))
    chromosome = _find_column(titles, _CHROMOSOMES) if titles or flank != 1 else 2
    if titles:
        logger.info("line %s has the titles: names are in column %s, and flanks in %s", skipped, name + 1, flank + 1)
        if chromosome is None:
            logger.info("no column has a title such as chr, so no hit is checked against a stated chromosome")
    return _TableLayout(delimiter, skipped, name, flank, chromosome, titles)


def table_rows(
    file: str,
    head: Sequence[str],
    lines: Iterable[str],
    flank_column: str | None,
    strands: dict[GenotypeStrand, bytearray],
) -> Iterator[ProbeRow]:
    """Yield the probes of `lines`, whose first are also in `head`. Fill in `strands` on the way: see StrandColumns."""
    delimiter, skipped, name, flank, chromosome, titles = _infer_layout(file, head, flank_column)
    strand_columns = StrandColumns(titles, flank, strands)
    width, count, in_controls = max(name + 1, flank + 1, strand_columns.width), 0, False
    for number, line in islice(enumerate(lines, 1), skipped, None):
        cells = _cells(line, delimiter)
        if len(cells) < width:
            cells += [""] * width
        if "/" not in cells[flank]:
            in_controls = "[Controls]" in line or (in_controls and "[Assay]" not in line)  # as in joined manifests
            if in_controls or line.startswith("#") or not "".join(cells).strip():
                continue
        stated = cells[chromosome].strip() if chromosome is not None and chromosome < len(cells) else ""
        if strands:
            strand_columns.add(cells)
        yield number, cells[name].strip(), stated, cells[flank].strip(), PLACED
        count += 1
    if (promised := re.search(r"Loci Count\W+(\d+)", "".join(head[:skipped]))) and int(promised[1]) != count:
        warn("%s has %s rows, but its heading counts %s loci. Is it whole?", file, count, promised[1])

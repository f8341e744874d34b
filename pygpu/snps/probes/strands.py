"""Relate the strands on which genotypes are reported to the strand of each probe's flanks.

TOP is Illumina's, from its note "TOP/BOT Strand and A/B Allele". Plus is the forward strand of the input's own build.
A relation is SAME, OPPOSITE or UNKNOWN, and is to the flanks as the input gives them.
"""

from collections.abc import Sequence
from operator import eq
from typing import Literal

GenotypeStrand = Literal["top", "plus", "flanks"]
SAME, OPPOSITE, UNKNOWN = range(3)
_COMPLEMENT = str.maketrans("ACGT", "TGCA")
_TOP_BY_ALLELES = {
    **dict.fromkeys(["A/C]", "C/A]", "A/G]", "G/A]"], SAME),
    **dict.fromkeys(["T/G]", "G/T]", "T/C]", "C/T]"], OPPOSITE),
}
_COMPARED = 30  # bases on each side of the marker
_MARGIN = 6  # how many more of those must match on one strand than on the other
_ILLUMINA = {"TOP": SAME, "PLUS": SAME, "P": SAME, "BOT": OPPOSITE, "MINUS": OPPOSITE, "M": OPPOSITE}
_SIGNS = {"+": SAME, "-": OPPOSITE}


def _composed(*steps: int) -> int:
    """Chain relations between strands: two OPPOSITE make SAME."""
    return UNKNOWN if UNKNOWN in steps else sum(steps) % 2


def _top_by_alleles(flanks: str) -> int:
    after = flanks.find("[") + 1
    return _TOP_BY_ALLELES.get(flanks[after : after + 4].upper(), UNKNOWN)


def _outwards(flanks: str) -> tuple[str, str, str]:
    """Return the left flank backwards, the alleles, and the right flank."""
    left, _, rest = flanks.upper().replace(" ", "").partition("[")
    alleles, _, right = rest.partition("]")
    return left[::-1], alleles, right


def top_by_rule(flanks: str) -> int:
    """Tell TOP from the alleles or, for A/T and C/G, from the nearest pair of flank bases with just one A or T."""
    if (strand := _top_by_alleles(flanks)) != UNKNOWN:
        return strand
    left, alleles, right = _outwards(flanks)
    if "-" in alleles:  # called as I and D, on either strand
        return SAME
    for before, after in zip(left, right, strict=False) if alleles in ("A/T", "T/A", "C/G", "G/C") else ():
        if before not in "ACGT" or after not in "ACGT":
            break
        if (before in "AT") != (after in "AT"):
            return SAME if before in "AT" else OPPOSITE
    return UNKNOWN


def _top_by_comparison(flanks: str, top: str) -> int:
    """Tell TOP from the same marker's flanks on that strand, which may be longer or masked otherwise."""
    if flanks == top:
        return SAME
    if (strand := _composed(_top_by_alleles(flanks), _top_by_alleles(top))) != UNKNOWN:
        return strand
    (left, _, right), (top_left, _, top_right) = _outwards(flanks), _outwards(top)
    margin = 0
    for own, same, opposite in (left, top_left, top_right), (right, top_right, top_left):
        near = own[:_COMPARED].replace("N", "?")
        margin += sum(map(eq, near, same)) - sum(map(eq, near.translate(_COMPLEMENT), opposite))
    return SAME if margin >= _MARGIN else OPPOSITE if margin <= -_MARGIN else UNKNOWN


class StrandColumns:
    """Reads a chip maker's columns. For each strand that they tell, `add` appends a row's relation to `found`."""

    def __init__(self, titles: Sequence[str], flank: int, found: dict[GenotypeStrand, bytearray]) -> None:
        def column(title: str, applies: bool = True) -> int | None:
            return titles.index(title) if applies and title in titles else None

        self._flank, self._found = flank, found
        self._top_flanks, self._design = column("topgenomicseq"), column("ilmnstrand")
        self._open_stream = column("sourcestrand", flank == column("sourceseq"))
        self._design_to_plus = column("refstrand", self._design is not None)
        self._flanks_to_plus = column("strand", "probesetid" in titles)  # Affymetrix's
        if {"sourceseq", "topgenomicseq", "ilmnid", "ilmnstrand"} & set(titles):
            found["top"] = bytearray()
        if self._design_to_plus is not None or self._flanks_to_plus is not None:
            found["plus"] = bytearray()
        self.width = len(titles) if found else 0

    def _top(self, cells: Sequence[str]) -> int:
        flanks, strand = cells[self._flank], UNKNOWN
        if self._top_flanks is not None:
            strand = _top_by_comparison(flanks, cells[self._top_flanks])
        if strand == UNKNOWN and self._open_stream is not None:
            strand = _ILLUMINA.get(cells[self._open_stream].strip().upper(), UNKNOWN)
        return top_by_rule(flanks) if strand == UNKNOWN else strand

    def add(self, cells: Sequence[str]) -> None:
        """Take a row of at least `width` cells."""
        top = UNKNOWN
        if "top" in self._found:
            self._found["top"].append(top := self._top(cells))
        if self._design is not None and self._design_to_plus is not None:
            design = _ILLUMINA.get(cells[self._design].strip().upper(), UNKNOWN)
            self._found["plus"].append(_composed(top, design, _SIGNS.get(cells[self._design_to_plus].strip(), UNKNOWN)))
        elif self._flanks_to_plus is not None:
            self._found["plus"].append(_SIGNS.get(cells[self._flanks_to_plus].strip(), UNKNOWN))

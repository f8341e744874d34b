"""Read the sites of a VCF, its columns CHROM to ALT, on the host.

Unlike htslib, this asks nothing of the header, and reports a malformed record by its line and reads on.
"""

import re
from collections.abc import Iterable, Iterator

SiteRecord = tuple[int, str, str, str, str, str, bool]
"""The line's number from 1; CHROM, POS, ID, REF and ALT, empty where it lacks them; and whether it is well formed.

A well-formed record has REF and ALT, and its POS is a whole number. This is a plain tuple, as there may be millions.
"""

_PLACEHOLDERS = ".", "*", "<*>", "<NON_REF>"
_CONTIG = re.compile(r"##contig=<(?=(?:.*,)?ID=([^,>]+))(?:.*,)?length=(\d{1,18})[,>]")
_UNKNOWN_LENGTHS = 0, 2**31 - 1  # what converters write when they have no reference


def looks_like_vcf(first_lines: Iterable[str]) -> bool:
    return any(line.startswith(("##fileformat=VCF", "#CHROM\tPOS\tID\tREF\tALT")) for line in first_lines)


def alt_alleles(alt: str) -> list[str]:
    """Split ALT, leaving out `.`, `*`, `<*>` and `<NON_REF>`. Other symbolic alleles, such as `<DEL>`, stay."""
    return [allele for allele in alt.split(",") if allele not in _PLACEHOLDERS]


class SiteReader:
    """Iterate over it once. Header lines are collected on the way, wherever they stand, as in joined files."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = lines
        self.header: list[str] = []

    def __iter__(self) -> Iterator[SiteRecord]:
        for number, line in enumerate(self._lines, 1):
            if line.startswith("#"):
                self.header.append(line)
            elif not line.isspace():
                chrom, pos, name, ref, alt, *_ = *map(str.strip, line.split("\t", 5)[:5]), "", "", "", ""
                yield number, chrom, pos, name, ref, alt, ref != "" and alt != "" and pos.isdecimal() and len(pos) < 19

    def contig_lengths(self) -> list[tuple[str, int]]:
        """Return the names and lengths in the `##contig` lines read so far, where those are true lengths.

        PLINK's are not: it writes the position of each contig's last marker.
        """
        if any(line.startswith("##source=PLINK") for line in self.header):
            return []
        lengths = [(found[1], int(found[2])) for found in map(_CONTIG.match, self.header) if found]
        return [(name, length) for name, length in lengths if length not in _UNKNOWN_LENGTHS]

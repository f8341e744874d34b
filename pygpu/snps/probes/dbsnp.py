"""Read dbSNP's FASTA, in which one IUPAC letter stands for the marker and the header has its alleles."""

import re
from collections.abc import Iterable, Iterator

from pygpu.snps.outcomes import BAD_HEADER, BAD_LENGTH, PLACED, ProbeRow

_NAME = re.compile(r">\s*(?:gnl\|dbSNP\|)?([^\s|]*)", re.IGNORECASE)
_POSITION = re.compile(r"\b(?:allele)?pos=(\d{1,9})\b", re.IGNORECASE)
_LENGTH = re.compile(r"\b(?:total)?len=(\d{1,9})\b", re.IGNORECASE)
_ALLELES = re.compile(r"""\balleles=["']?([^"'|\s]*)""", re.IGNORECASE)


def _row(number: int, header: str, lines: list[str]) -> ProbeRow:
    name, position, length, alleles = (pattern.search(header) for pattern in (_NAME, _POSITION, _LENGTH, _ALLELES))
    bases, label = "".join("".join(lines).split()), name[1] if name else ""
    if not (position and alleles and 0 < (at := int(position[1])) <= len(bases)):
        return number, label, "", "", BAD_HEADER
    outcome = BAD_LENGTH if bases[at - 1] in "ACGTacgt" or (length and int(length[1]) != len(bases)) else PLACED
    return number, label, "", f"{bases[: at - 1]}[{alleles[1]}]{bases[at:]}", outcome


def dbsnp_rows(lines: Iterable[str]) -> Iterator[ProbeRow]:
    record: tuple[int, str, list[str]] | None = None
    for number, line in enumerate(lines, 1):
        if line.lstrip().startswith(">"):
            if record:
                yield _row(*record)
            record = number, line, []
        elif record and not line.startswith("#"):
            record[2].append(line)
    if record:
        yield _row(*record)

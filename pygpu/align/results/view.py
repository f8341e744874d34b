"""Draw an alignment as text, like BLAST's pairwise view."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pygpu.align.scoring.options import ChosenScheme
from pygpu.formats.ascii import BAR, MINUS, PLUS, SPACE
from pygpu.formats.bam import DELETION, INSERTION
from pygpu.runtime.kernels import Bytes, UInt32s

WIDTH = 60
_GAP, _BLANK, _IDENTICAL, _SIMILAR = MINUS, SPACE, BAR, PLUS


class AlignedSequence(NamedTuple):
    name: str
    letters: str  # those that are aligned
    first: int  # the position of the first of them, from 1
    step: int = 1  # -1 for a reverse complement


def _with_gaps(side: AlignedSequence, present: Bytes) -> Bytes:
    row = np.full(len(present), _GAP, np.uint8)
    row[present] = np.frombuffer(side.letters.encode(), np.uint8)
    return row


def _lines(label: str, side: AlignedSequence, row: Bytes, present: Bytes, digits: int) -> Iterator[str]:
    """As in BLAST, a line that is all gap has no positions."""
    position = side.first
    for at in range(0, len(row), WIDTH):
        count = np.count_nonzero(present[at : at + WIDTH])
        first, last = (position, position + side.step * (count - 1)) if count else ("", "")
        yield f"{label:<6} {first:>{digits}} {row[at : at + WIDTH].tobytes().decode()} {last}"
        position += side.step * int(count)


def draw(chosen: ChosenScheme, query: AlignedSequence, target: AlignedSequence, cigar: UInt32s, summary: str) -> str:
    """Return a title, and blocks of three lines; each ends in a line end."""
    kinds = np.repeat(cigar & 15, cigar >> 4)
    in_query, in_target = kinds != DELETION, kinds != INSERTION
    above, below, paired = _with_gaps(query, in_query), _with_gaps(target, in_target), in_query & in_target
    identity = chosen.identity_codes
    identical = paired & (identity[above] == identity[below]) & (identity[above] != 0)
    marks, codes = np.full(len(kinds), _BLANK, np.uint8), chosen.scheme.codes
    marks[paired] = np.where(chosen.scheme.matrix[codes[above[paired]], codes[below[paired]]] > 0, _SIMILAR, _BLANK)
    marks[identical] = _IDENTICAL
    counts = f"identities {identical.sum()}/{len(kinds)}, gaps {(~paired).sum()}/{len(kinds)}"
    lines = [f"# {query.name} against {target.name}: {summary}, {counts if len(kinds) else 'nothing aligned'}"]
    digits = len(
        str(max(max(side.first, side.first + side.step * (len(side.letters) - 1)) for side in (query, target)))
    )
    middles = (" " * (8 + digits) + marks[at : at + WIDTH].tobytes().decode() for at in range(0, len(kinds), WIDTH))
    tops, bottoms = _lines("query", query, above, in_query, digits), _lines("target", target, below, in_target, digits)
    for block in zip(tops, middles, bottoms, strict=True):
        lines += ["", *block]
    return "".join(line.rstrip() + "\n" for line in lines)

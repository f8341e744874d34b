"""The scores and band of a partial order alignment, and the limits within which its scores fit 32 bits."""

from typing import Literal, NamedTuple, get_args

from pygpu.errors import UsageError, check_choice, check_range

Mode = Literal["local", "global", "semiglobal"]
Band = int | Literal["auto"] | None
LOCAL, GLOBAL, SEMIGLOBAL = range(3)

ALPHABET = "ACGTUNRYSWKMBDHV"
LONGEST_READ = 100_000
MOST_READS, MOST_LETTERS = 1_000_000, 250_000_000  # in a group: its weights and its edges are counted in 32 bits
LARGEST_SCORE = 63
NARROWEST_AUTO, WIDEST_AUTO, LETTERS_PER_COLUMN = 16, 256, 100


class PoaParams(NamedTuple):
    """Penalties are positive, and a gap of length L costs gap_open + L x gap_extend.

    The band's margin is `narrowest` columns and one for every 100 letters of the read, up to `widest`. If `checked`, an
    alignment that band_check.py finds suspect is done again.
    """

    mode: int
    match: int
    mismatch: int
    gap_open: int
    gap_extend: int
    narrowest: int
    widest: int
    checked: bool


def poa_params(mode: Mode, match: int, mismatch: int, gap_open: int, gap_extend: int, band: Band) -> PoaParams:
    check_choice("mode", mode, get_args(Mode))
    scores = {"match": match, "mismatch": mismatch, "gap_open": gap_open, "gap_extend": gap_extend}
    for name, score in scores.items():
        if score is None:
            raise UsageError(f"{name} must be a number; leave it out for the default")
        check_range(name, score, int(name in ("match", "gap_extend")), LARGEST_SCORE)
    if isinstance(band, bool):
        raise UsageError(f'band must be "auto", a margin or None, not {band}')
    if band == "auto":
        margins = NARROWEST_AUTO, WIDEST_AUTO
    else:
        check_range("band", band, 1, LONGEST_READ)
        margins = (int(band or LONGEST_READ),) * 2
    return PoaParams._make([get_args(Mode).index(mode), *map(int, scores.values()), *margins, band == "auto"])

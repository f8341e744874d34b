"""The options that pipelines pass to `bwa mem`, with its meanings."""

from dataclasses import dataclass

from pygpu.align.banded.recurrence import HIGHEST_SCORE, BandScoring
from pygpu.errors import check_range
from pygpu.mapping.short.scoring import DEFAULT_SCORING

_HIGHEST_MATCH, _HIGHEST_MISMATCH, _HIGHEST_GAP = 10, 100, 500  # so that the kernels' packed scores hold them
# A higher clipping penalty acts as this one, which already keeps a read of some hundred bases from being clipped.
_HIGHEST_BONUS = 500


@dataclass(frozen=True, kw_only=True)
class AlignmentOptions:
    """How short reads are scored and reported. A comment gives each field's letter in `bwa mem`.

    A penalty that is None is BWA-MEM's default, times `match`. A gap of length L costs gap_open + L x gap_extend.
    """

    match: int = 1  # -A
    mismatch: int | None = None  # -B
    gap_open: int | None = None  # -O
    gap_extend: int | None = None  # -E
    clip_penalty: int | None = None  # -L
    min_score: int | None = None  # -T
    soft_clip_supplementary: bool = False  # -Y
    split_as_secondary: bool = False  # -M
    five_prime_primary: bool = False  # -5
    skip_rescue: bool = False  # -S
    skip_pairing: bool = False  # -P

    def __post_init__(self) -> None:
        check_range("match", self.match, 1, _HIGHEST_MATCH)
        for name, lowest, highest in (
            ("mismatch", 1, _HIGHEST_MISMATCH),
            ("gap_open", 0, _HIGHEST_GAP),
            ("gap_extend", 1, _HIGHEST_GAP),
            ("clip_penalty", 0, 1 << 31),
            ("min_score", 0, HIGHEST_SCORE),
        ):
            check_range(name, getattr(self, name), lowest, highest)


def scoring_of(options: AlignmentOptions) -> BandScoring:
    given = options.mismatch, options.gap_open, options.gap_extend, options.clip_penalty
    mismatch, gap_open, gap_extend, bonus = (
        options.match * default if value is None else value
        for value, default in zip(given, DEFAULT_SCORING[1:5], strict=True)
    )
    return BandScoring(
        options.match, mismatch, gap_open, gap_extend, min(bonus, _HIGHEST_BONUS), DEFAULT_SCORING.ambiguous
    )


def placing_scoring(scoring: BandScoring) -> BandScoring:
    """Return the scores by which places are chosen: see records/unclipping.py."""
    return scoring._replace(end_bonus=min(scoring.end_bonus, scoring.match * DEFAULT_SCORING.end_bonus))


def longest_read(scoring: BandScoring) -> int:
    """Return the most bases whose score the kernels can hold."""
    return (HIGHEST_SCORE - 2 * scoring.end_bonus) // scoring.match

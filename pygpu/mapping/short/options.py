"""The options that pipelines pass to `bwa mem`, with its meanings."""

from dataclasses import dataclass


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

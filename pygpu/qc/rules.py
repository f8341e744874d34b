"""The options of trimming and filtering: `QcRules` as users give them, and `KernelRules` as kernels take them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from pygpu.errors import UsageError, check_range
from pygpu.formats.fastq.records import PHRED
from pygpu.reads.batch import LONGEST_SHORT_READ

HIGHEST_QUALITY = 93
MOST_ADAPTERS = 32  # for each mate
RELIABLE_QUALITY = 20  # in adapter matching and duplicate removal, a base of lower quality may well be an error
_RANGES = {
    **dict.fromkeys(["trim_front1", "trim_tail1", "trim_front2", "trim_tail2"], (0, LONGEST_SHORT_READ)),
    **dict.fromkeys(["n_base_limit", "length_required", "length_limit"], (0, LONGEST_SHORT_READ)),
    **dict.fromkeys(["poly_g_min_len", "cut_window_size"], (1, LONGEST_SHORT_READ)),
    **dict.fromkeys(["cut_mean_quality", "mask_quality", "qualified_quality_phred"], (0, HIGHEST_QUALITY)),
    **dict.fromkeys(["unqualified_percent_limit", "complexity_threshold"], (0, 100)),
}


@dataclass(frozen=True, kw_only=True)
class QcRules:
    """The trimming and filter options of `pygpu qc`, by the same names. None means the manual's default."""

    adapter_sequence: Sequence[str] = ()
    adapter_sequence_r2: Sequence[str] = ()
    disable_adapter_trimming: bool = False
    trim_poly_g: bool | None = None
    poly_g_min_len: int = 10
    trim_front1: int = 0
    trim_tail1: int = 0
    trim_front2: int | None = None
    trim_tail2: int | None = None
    cut_front: bool = False
    cut_tail: bool = False
    cut_right: bool = False
    cut_window_size: int = 4
    cut_mean_quality: int = 20
    qualified_quality_phred: int = 15
    unqualified_percent_limit: int = 40
    n_base_limit: int = 5
    length_required: int = 15
    length_limit: int = 0
    complexity_threshold: int = 0
    mask_quality: int = 0

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            check_range(name, getattr(self, name), low, high)
        if 0 < self.length_limit < self.length_required:
            raise UsageError("--length-limit is below --length-required, so no read could pass")
        window = self.cut_window_size, self.cut_mean_quality
        if window != (QcRules.cut_window_size, QcRules.cut_mean_quality) and not (
            self.cut_front or self.cut_tail or self.cut_right
        ):
            raise UsageError("--cut-window-size and --cut-mean-quality need --cut-front, --cut-tail or --cut-right")
        for sequences in self.adapter_sequence, self.adapter_sequence_r2:
            if isinstance(sequences, str) or len(sequences) > MOST_ADAPTERS:
                raise UsageError(f"expected a list of at most {MOST_ADAPTERS} adapters for each mate")
            if sequences and self.disable_adapter_trimming:
                raise UsageError("an adapter is given, but adapter trimming is disabled")
            for sequence in sequences:
                if not re.fullmatch("[ACGT]{5}[ACGTN]*", sequence.upper()):
                    raise UsageError(f"expected an adapter of 5 or more A, C, G or T, then also N; found {sequence!r}")


class KernelRules(NamedTuple):
    """`QcRules` with its defaults filled in. Qualities are Phred+33 letters."""

    front1: int
    tail1: int
    front2: int
    tail2: int
    cut_front: bool
    cut_tail: bool
    cut_right: bool
    window: int
    window_quality: int
    qualified: int
    unqualified_percent: int
    most_n: int
    shortest: int
    longest: int
    complexity: int  # the least percentage of bases that differ from the next


def as_read_2(rules: QcRules) -> QcRules:
    """Return the rules for single reads that were sequenced as read 2."""
    filled, adapters = kernel_rules(rules), rules.adapter_sequence_r2 or rules.adapter_sequence
    return replace(rules, adapter_sequence=adapters, trim_front1=filled.front2, trim_tail1=filled.tail2)


def kernel_rules(rules: QcRules) -> KernelRules:
    return KernelRules(
        rules.trim_front1,
        rules.trim_tail1,
        rules.trim_front1 if rules.trim_front2 is None else rules.trim_front2,
        rules.trim_tail1 if rules.trim_tail2 is None else rules.trim_tail2,
        rules.cut_front,
        rules.cut_tail,
        rules.cut_right,
        rules.cut_window_size,
        PHRED + rules.cut_mean_quality,
        PHRED + rules.qualified_quality_phred,
        rules.unqualified_percent_limit,
        rules.n_base_limit,
        rules.length_required,
        rules.length_limit or LONGEST_SHORT_READ,
        rules.complexity_threshold,
    )

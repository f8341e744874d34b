"""fastp's read filters: by the share of poor bases, the number of N, length and complexity."""

from pygpu.formats.ascii import LOWER_CASE_BIT
from pygpu.formats.fastq.records import has_qualities
from pygpu.formats.letters import at_least, bases_in, eight_letters, sum_of
from pygpu.qc.rules import KernelRules
from pygpu.runtime.kernels import Bytes, portable

# The filter results. A pair has the higher of its reads'.
PASSED, LOW_COMPLEXITY, TOO_LONG, TOO_SHORT, TOO_MANY_N, LOW_QUALITY = range(6)


@portable
def filter_read(text: Bytes, bases: int, qualities: int, length: int, rules: KernelRules) -> int:
    """Return the first filter that a trimmed read fails, or PASSED. `bases` and `qualities` are offsets in `text`."""
    good = called = changes = 0  # the first two count in each byte
    for place in range(0, length, 8):
        a, c, g, t = bases_in(eight_letters(text, bases + place, length - place))
        called += a | c | g | t
        good += at_least(eight_letters(text, qualities + place, length - place), rules.qualified)
    if 100 * (length - sum_of(good)) > rules.unqualified_percent * length and has_qualities(text, qualities, length):
        return LOW_QUALITY
    if length - sum_of(called) > rules.most_n:
        return TOO_MANY_N
    if not rules.shortest <= length <= rules.longest:
        return TOO_SHORT if length < rules.shortest else TOO_LONG
    for place in range(bases + 1, bases + length if rules.complexity else 0):
        changes += (text[place] | LOWER_CASE_BIT) != (text[place - 1] | LOWER_CASE_BIT)
    return LOW_COMPLEXITY if 100 * changes < rules.complexity * max(length - 1, 1) else PASSED

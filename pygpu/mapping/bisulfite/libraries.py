"""Tell from a template's bases which way it was converted, and from many templates what the library is.

Read 1 of an original strand has lost its Cs, but for methylated CpGs; that of a complementary strand, its Gs.
"""

import logging
from collections.abc import Sequence

import numpy as np

from pygpu.formats.bases import PER_WORD, where_base, word_at
from pygpu.formats.contexts import C, G
from pygpu.mapping.short.strands import Strands, pack_strands, start_of
from pygpu.reads.batch import ReadBatch
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import count_ones
from pygpu.runtime.kernels import Bytes, kernel, portable

logger = logging.getLogger(__name__)
ORIGINAL, COMPLEMENTARY, EITHER = range(3)  # the strands that a template, or a library, comes from
LIBRARIES = "directional", "pbat", "non-directional"  # in that order
AUTO = "auto"
TEMPLATES_TO_JUDGE_BY, _FEWEST_TEMPLATES = 1 << 14, 50
_JUDGED_BASES = 64  # later ones may be adapter, which is not converted
_SKEW = 4
_STRAY_SHARE = 0.02
_UNTREATED_BELOW, _TREATED_ABOVE = 0.3, 0.6  # shares of templates that look converted


@portable
def _surplus(strands: Strands, read: int) -> tuple[int, int]:
    """Count the Cs and the Gs outside CpGs."""
    cytosines = guanines = 0
    start = start_of(strands, 2 * read)
    for at in range(start, start + min(strands.length[read], _JUDGED_BASES), PER_WORD):
        word = word_at(strands.words, at)
        both = count_ones(where_base(word, C) & where_base(word_at(strands.words, at + 1), G))
        cytosines += count_ones(where_base(word, C)) - both
        guanines += count_ones(where_base(word, G)) - both
    return cytosines, guanines


@kernel()
def _classify(template: int, strands: Strands, paired: bool, origins: Bytes) -> None:
    lost, kept = _surplus(strands, template << paired)
    if paired:
        cytosines, guanines = _surplus(strands, 2 * template + 1)
        lost, kept = lost + guanines, kept + cytosines
    origins[template] = (
        ORIGINAL if kept >= _SKEW * (lost + 1) else COMPLEMENTARY if lost >= _SKEW * (kept + 1) else EITHER
    )


def origins_of(backend: Backend, strands: Strands, paired: bool) -> Bytes:
    origins = backend.empty(len(strands.length) >> paired, np.uint8)
    _classify(backend, len(origins), strands, paired, origins)
    return origins


def choose_library(backend: Backend, sample: Sequence[ReadBatch], stated: str | None, lane: str) -> int | None:
    """Return the library to map a lane as, or None if it needs none. Warn if its first templates disagree."""
    if not sample:
        return None
    votes = np.zeros(len(LIBRARIES), np.int64)
    for batch in sample:
        votes += backend.tally(origins_of(backend, pack_strands(backend, batch), batch.paired), len(votes))
    total, converted = votes.sum(), votes[:EITHER].sum()
    untreated = total >= _FEWEST_TEMPLATES and converted < _UNTREATED_BELOW * total
    is_clear = converted >= _FEWEST_TEMPLATES and not untreated
    found = int(votes[:EITHER].argmax()) if is_clear and votes[:EITHER].min() < _STRAY_SHARE * converted else EITHER
    evidence = f"of its first {total:,} templates, {votes[ORIGINAL]:,} lack C and {votes[COMPLEMENTARY]:,} lack G"

    if stated is None:
        if is_clear and converted > _TREATED_ABOVE * total:
            warn("%s looks bisulfite-treated: %s. If it is, map it with --bisulfite auto", lane, evidence)
        return None
    if untreated:
        warn("%s looks untreated: %s. If it is, map it without --bisulfite", lane, evidence)
    if stated == AUTO:
        logger.info("%s is mapped as a %s library: %s", lane, LIBRARIES[found], evidence)
        return found
    if is_clear and stated not in (LIBRARIES[found], LIBRARIES[EITHER]):
        advice = "Reads from the other strands will not map; try --bisulfite auto"
        warn("%s looks %s, not %s: %s. %s", lane, LIBRARIES[found], stated, evidence, advice)
    return LIBRARIES.index(stated)

"""Tell from its base composition which strand a template is of, and from many templates the kind of library.

Read 1 of an original strand (OT or OB) has lost its Cs, but for those of methylated CpGs. Read 1 of a strand that is
complementary to one of those (CTOT or CTOB) has lost its Gs. Read 2 shows the opposite.
"""

import logging
from collections.abc import Sequence

import numpy as np

from pygpu.formats.bases import PER_WORD, C, G, where_base, word_at
from pygpu.mapping.short.read_packing import PackedStrands, pack_strands, strand_start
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
_SKEW = 4  # how many times one base must outnumber the other in a converted template
_STRAY_SHARE = 0.02  # a library is non-directional if its rarer strands have this share of the converted templates
_UNTREATED_BELOW, _TREATED_ABOVE = 0.3, 0.6  # shares of templates that look converted


@portable
def _count_outside_cpgs(strands: PackedStrands, read: int) -> tuple[int, int]:
    """Count the Cs and the Gs outside CpGs, among the read's first bases."""
    cytosines = guanines = 0
    start = strand_start(strands, 2 * read)
    for at in range(start, start + min(strands.length[read], _JUDGED_BASES), PER_WORD):
        word = word_at(strands.words, at)
        cpgs = count_ones(where_base(word, C) & where_base(word_at(strands.words, at + 1), G))
        cytosines += count_ones(where_base(word, C)) - cpgs
        guanines += count_ones(where_base(word, G)) - cpgs
    return cytosines, guanines


@kernel()
def _classify(template: int, strands: PackedStrands, paired: bool, origins: Bytes) -> None:
    """Count Cs and Gs as on read 1's strand, where those of read 2 are swapped."""
    cytosines, guanines = _count_outside_cpgs(strands, template << paired)
    if paired:
        mate_cytosines, mate_guanines = _count_outside_cpgs(strands, 2 * template + 1)
        cytosines, guanines = cytosines + mate_guanines, guanines + mate_cytosines
    lacks_c, lacks_g = guanines >= _SKEW * (cytosines + 1), cytosines >= _SKEW * (guanines + 1)
    origins[template] = ORIGINAL if lacks_c else COMPLEMENTARY if lacks_g else EITHER


def origins_of(backend: Backend, strands: PackedStrands, paired: bool) -> Bytes:
    """Return ORIGINAL, COMPLEMENTARY or EITHER for each template."""
    origins = backend.empty(len(strands.length) >> paired, np.uint8)
    _classify(backend, len(origins), strands, paired, origins)
    return origins


def choose_library(backend: Backend, sample: Sequence[ReadBatch], stated: str | None, lane: str) -> int | None:
    """Return the index in LIBRARIES to map a lane as, or None if it is empty or the user has `stated` none.

    Warn if `sample`, the lane's first templates, looks unlike what was stated.
    """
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

"""Call each record's cytosines as Bismark's XM tag does, and count what its alignment report needs."""

from typing import NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.formats.bases import base_at
from pygpu.formats.contexts import CONTEXTS, C, G, call_letter, context_at
from pygpu.mapping.mapped import Mapped, read_base
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int16s, Int64s, kernel, portable

# Calls by context, unmethylated and then methylated; then templates by their strand, or by why they have none.
METHYLATED = len(CONTEXTS)
TOP, BOTTOM, COPY_OF_TOP, COPY_OF_BOTTOM, AMBIGUOUS, UNPLACED, COUNTS = range(2 * METHYLATED, 2 * METHYLATED + 7)
_NO_CALL = ord(".")


class Calls(NamedTuple):
    """A record has a letter for each base of its read, as that lies on the reference, from starts[record] on."""

    letters: Bytes
    starts: Int64s


@portable
def _outcome(mapped: Mapped, first_read: int) -> int:
    outcome = UNPLACED
    for read in range(first_read, first_read + 1 + mapped.paired):
        record = mapped.first_record[read]
        if mapped.placements.quality[record]:
            is_copy = mapped.bottom[record] ^ mapped.reverse[record] ^ (read - first_read)
            return TOP + 2 * is_copy + mapped.bottom[record]
        if mapped.contig[record] >= 0 or mapped.placements.rival_score[record]:
            outcome = AMBIGUOUS
    return outcome


@kernel()
def _call(record: int, mapped: Mapped, records: int, calls: Calls, counts: Int16s) -> None:
    """Only primary records with a MAPQ above 0 that passed the filters count, in counts[kind, record]."""
    read, alignments, words = mapped.placements.read[record], mapped.alignments, mapped.genome.words
    is_primary, bottom, reverse = record == mapped.first_record[read], mapped.bottom[record], mapped.reverse[record]
    if is_primary and not read & mapped.paired:
        counts[_outcome(mapped, read) * records + record] = 1
    if mapped.contig[record] < 0:
        return
    is_sound = (mapped.placements.flag[record] & bam.QC_FAIL) == 0
    is_counted = is_primary and is_sound and mapped.placements.quality[record] > 0
    bases, length, first = mapped.reads.bases[read], mapped.reads.length[read], calls.starts[record]
    position, place, cytosine = alignments.position[record], alignments.start[record], G if bottom else C
    for number in range(alignments.first_operation[record], alignments.last_operation[record]):
        size, kind = mapped.cigar[number] >> 4, mapped.cigar[number] & 15
        for step in range(size * (kind == bam.MATCH)):
            if base_at(words, position + step) == cytosine:
                base = read_base(mapped.text, bases, length, reverse, place + step)
                if (base | 2) == (cytosine | 2):
                    context, methylated = context_at(words, position + step, bottom), int(base == cytosine)
                    calls.letters[first + place + step] = call_letter(context, methylated)
                    if is_counted:
                        counts[(METHYLATED * methylated + context) * records + record] += 1
        position, place = position + size * (kind != bam.INSERTION), place + size * (kind != bam.DELETION)


def call_cytosines(backend: Backend, mapped: Mapped) -> tuple[Calls, Int64s]:
    """Return the calls, and on the host their counts. Untreated reads have none."""
    if not mapped.bisulfite:
        return backend.table(Calls, 0), np.zeros(COUNTS, np.int64)
    records = len(mapped.contig)
    starts, size = backend.offsets(mapped.reads.length[mapped.placements.read])
    calls, counts = Calls(backend.xp.full(size, _NO_CALL, np.uint8), starts), backend.zeros(COUNTS * records, np.int16)
    _call(backend, records, mapped, records, calls, counts)
    return calls, backend.to_host(counts.reshape(COUNTS, records).sum(axis=1))

"""Tell from its titles whether one FASTQ or FASTA file holds pairs, or only single reads."""

from collections.abc import Iterator

import numpy as np

from pygpu.errors import InputError
from pygpu.reads.batch import ReadBatch
from pygpu.reads.collating import READS_TO_JUDGE_BY
from pygpu.reads.loose import FIRST, MATE_MASK, SECOND, LooseReads, neighbour_links
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_add, raise_to
from pygpu.runtime.kernels import Int64s, kernel

_FEWEST_PAIRS = 0.05  # for each of the first reads, to show that a file holds pairs
# Of the first reads. If fewer share a name, they may be single reads that an earlier mapping listed twice.
_MOSTLY = 0.5
_SLOTS = 1 << 16  # in the table of the first names
_NAMESAKES, _HAS_OTHERS = range(2)
_GIVE_MATES = "give R1 and R2 as two files, or the BAM file that they came from"


def holds_pairs(backend: Backend, sample: LooseReads, name: str) -> bool:
    """Judge the first reads of a FASTQ file: both mates' numbers occur, or a tenth are neighbours with one name."""
    mates = backend.to_host(sample.labels) & MATE_MASK
    if FIRST in mates or SECOND in mates:
        return FIRST in mates and SECOND in mates
    is_linked = np.pad(backend.to_host(neighbour_links(backend, sample, True)) > 0, 1)
    neighbours = int((is_linked[1:-1] & ~is_linked[:-2] & ~is_linked[2:]).sum())
    _, copies = np.unique(backend.to_host(sample.batch.reads.name_hash), return_counts=True)
    if (apart := (copies == 2).sum() - neighbours) >= max(neighbours, _FEWEST_PAIRS * READS_TO_JUDGE_BY):
        if 2 * apart >= _MOSTLY * len(mates):
            raise InputError(
                f"{name}: expected mates to be neighbours, or numbered as in /1 and /2, but found most names twice and "
                f"apart. If they are mates, {_GIVE_MATES}; if not, use --single-end"
            )
        warn("%s: many names occur twice, and apart. If those reads are mates, %s", name, _GIVE_MATES)
    return neighbours >= _FEWEST_PAIRS * len(mates)


@kernel()
def _compare_with_first(read: int, hashes: Int64s, labels: Int64s, known: Int64s, label: int, found: Int64s) -> None:
    """Count the reads that have a known name, and note if any has another label."""
    if known[hashes[read] & (_SLOTS - 1)] == hashes[read]:
        atomic_add(found, _NAMESAKES, 1)
    raise_to(found, _HAS_OTHERS, labels[read] != label)


def single_reads(
    backend: Backend, parts: Iterator[LooseReads], name: str, first_label: int, first_hashes: Int64s
) -> Iterator[ReadBatch]:
    """Pass on the reads of a file that seemed to hold no pairs, and refuse it if numbered mates come later.

    If only the first names come again, nothing says that they are mates, and there is a warning.
    `first_label` is the first read's. `first_hashes`, on the host, are those of the first reads' names.
    """
    slots = np.zeros(_SLOTS, np.int64)
    slots[first_hashes & (_SLOTS - 1)] = first_hashes
    known, namesakes = backend.to_device(slots), 0
    for loose in parts:
        names, findings = loose.batch.reads.name_hash, backend.zeros(2, np.int64)
        _compare_with_first(backend, len(names), names, loose.labels, known, first_label, findings)
        found = backend.to_host(findings)
        namesakes += found[_NAMESAKES]
        if found[_HAS_OTHERS]:
            hashes = backend.to_host(names)[backend.to_host(loose.labels) != first_label]
            is_numbered = (first_label & MATE_MASK) in (FIRST, SECOND)
            has_neighbours = backend.count(neighbour_links(backend, loose, False)) > 0
            if has_neighbours or (is_numbered and np.isin(hashes, first_hashes).any()):
                raise InputError(
                    f"{name}: expected single reads, like the first {READS_TO_JUDGE_BY:,}, but found mates later. "
                    "Use --interleaved to pair them, or --single-end if they are no mates"
                )
        yield loose.batch._replace(tags=None, qc_status=None)
    if namesakes > (1 + _MOSTLY) * len(first_hashes):
        warn(
            "%s: the first reads' names come again later, but all are taken as single reads. If they are mates, %s",
            *(name, _GIVE_MATES),
        )

"""Sort a sample's BAM records and its duplicate keys.

While the records wait, their bases are XORed with the reference's. Most become zeros, which the sorter packs to almost
nothing, so that a third more records fit in memory.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pygpu.formats import bam
from pygpu.formats.bases import EACH_BASE, PER_WORD, word_at
from pygpu.formats.fasta.reference import Genome
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.byte_words import load_bytes, store_bytes, swap_bytes
from pygpu.runtime.device.subwarps import subwarp_size, thread_rank
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable
from pygpu.sorting.buffer import Records
from pygpu.sorting.external import ExternalSorter
from pygpu.sorting.packing import PackedRecords
from pygpu.sorting.spills import HostShare

_KEY_MEMORY_DIVISOR = 4  # the duplicate keys get a quarter of the memory, which is about their share of the bytes


@portable
def _as_in_bam(codes: int) -> int:
    """Turn sixteen codes of A, C, G or T into BAM's, which have one bit set."""
    low, high = codes & EACH_BASE, (codes >> 1) & EACH_BASE
    return (EACH_BASE ^ (low | high)) | ((low & ~high) << 1) | ((high & ~low) << 2) | ((low & high) << 3)


@kernel(grain=2048, subwarp=4)
def _xor_reference(record: int, data: Bytes, starts: Int64s, genome: Genome) -> None:
    """XOR a mapped record's SEQ with the reference, sixteen bases at a time, from where the first of them aligns."""
    at = starts[record]
    if data[at + bam.FLAG_AT] & bam.UNMAPPED:
        return
    contig, length = bam.get_int32(data, at + bam.CONTIG_AT), bam.get_int32(data, at + bam.SEQ_LENGTH_AT)
    cigar = at + bam.cigar_offset(data, at)
    sequence, size = cigar + 4 * load_bytes(data, at + bam.CIGAR_COUNT_AT, 2), (length + 1) >> 1
    # The operations before `cigar` have taken `passed` bases of the read. A later base aligns at its place + `shift`.
    shift, passed = genome.starts[contig] + bam.get_int32(data, at + bam.POSITION_AT), 0
    word = thread_rank()
    while word * PER_WORD < length:
        while cigar < sequence and passed <= word * PER_WORD:
            operation = load_bytes(data, cigar, 4)
            of_read = (operation >> 4) * ((bam.QUERY_KINDS >> (operation & 15)) & 1)
            of_reference = (operation >> 4) * ((bam.REFERENCE_KINDS >> (operation & 15)) & 1)
            cigar, passed, shift = cigar + 4, passed + of_read, shift + of_reference - of_read
        if 0 <= word * PER_WORD + shift < genome.ends[contig]:
            expected = swap_bytes(_as_in_bam(word_at(genome.words, word * PER_WORD + shift)))
            first, present = sequence + 8 * word, min(8, size - 8 * word)
            store_bytes(data, first, load_bytes(data, first, present) ^ expected, present)
        word += subwarp_size()


def _xor_bases(backend: Backend, genome: Genome, records: Records) -> Records:
    """Change the records in place. Doing it again restores them."""
    _xor_reference(backend, len(records.key), records.data, backend.prefix_sums(records.size), genome)
    return records


class PackedBatch(NamedTuple):
    records: PackedRecords
    duplicate_keys: PackedRecords | None


class SampleSorter:
    """It fills `memory` bytes of the device, then `host_memory` of the host's, and then files in `scratch`.

    By default a GPU takes half of the host's free memory, and the CPU, whose `memory` is the host's, takes no more.
    """

    def __init__(self, backend: Backend, genome: Genome, memory: int, host_memory: int | None, scratch: Path) -> None:
        self._backend, self._genome = backend, genome
        host = HostShare(0 if host_memory is None and backend.name == "cpu" else host_memory)
        self._keys = ExternalSorter(backend, memory // _KEY_MEMORY_DIVISOR, scratch, host)
        self._records = ExternalSorter(backend, memory - memory // _KEY_MEMORY_DIVISOR, scratch, host)

    def pack(self, genome: Genome, records: Records, duplicate_keys: Records | None) -> PackedBatch:
        """Prepare a batch for `add`, on any thread, with its card's copy of the genome. This spoils the records."""
        packed = self._records.pack(_xor_bases(self._backend, genome, records))
        return PackedBatch(packed, self._keys.pack(duplicate_keys) if duplicate_keys else None)

    def add(self, batch: PackedBatch) -> None:
        self._records.add(batch.records)
        if batch.duplicate_keys:
            self._keys.add(batch.duplicate_keys)

    def duplicate_keys(self) -> Iterator[Records]:
        return self._keys.sorted()

    def records(self) -> Iterator[Records]:
        return (_xor_bases(self._backend, self._genome, piece) for piece in self._records.sorted())

    def close(self) -> None:
        self._records.close()
        self._keys.close()

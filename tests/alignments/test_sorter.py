"""The sorter gives back each BAM record as it was, and stores next to nothing for bases that match the reference."""

import random
import re
import struct
from contextlib import closing

import pytest
from support.commands import lines, mapped_lines, pygpu
from support.sequences import hard_sample, random_bases
from support.sorted_records import as_records, as_rows

from pygpu.alignments.sorter import SampleSorter
from pygpu.formats import bam
from pygpu.formats.fasta.reference import read_reference

CONTIGS = [random_bases(5000, 1), "NNRY" + random_bases(30, 2)]


@pytest.fixture(scope="module")
def genome(backend, tmp_path_factory):
    path = tmp_path_factory.mktemp("sorter") / "ref.fa"
    path.write_text("".join(f">{number}\n{bases}\n" for number, bases in enumerate(CONTIGS)))
    return read_reference(backend, path).genome


def record(contig, position, operations, bases):
    codes = bytes.fromhex("".join(f"{'=ACMGRSVTWYHKDBN'.index(base):x}" for base in bases) + "0" * (len(bases) % 2))
    cigar = b"".join(struct.pack("<I", size << 4 | "MIDNSH".index(kind)) for size, kind in operations)
    flag = 0 if operations else bam.UNMAPPED
    fixed = struct.pack("<iiBBHHHiiii", contig, position, 2, 60, 0, len(operations), flag, len(bases), -1, -1, 0)
    body = fixed + b"r\0" + cigar + codes + b"%" * len(bases) + b"RGZa\0"
    return struct.pack("<i", len(body)) + body


def packed_bytes(backend, genome, folder, records):
    rows = [(-number, number, text) for number, text in enumerate(records)]
    with closing(SampleSorter(backend, genome, 1 << 20, None, folder)) as sorter:
        sorter.add(batch := sorter.pack(genome, as_records(backend, rows), None))
        assert [row for piece in sorter.records() for row in as_rows(backend, piece)] == rows[::-1]
    return batch.records.units.nbytes


def test_any_alignment_comes_back(backend, genome, tmp_path):
    """Clips and deletions reach far beyond both ends of the genome."""
    rng, records = random.Random(0), [record(-1, -1, [], "ACGTN"), record(0, 7, [], ""), record(1, 0, [(9, "M")], "")]
    for _ in range(300):
        operations = [(rng.choice([1, 7, 16, 33, 3000]), rng.choice("MMIDNSH")) for _ in range(rng.randrange(5))]
        bases = "".join(rng.choices("ACGTNR", k=sum(size for size, kind in operations if kind in "MIS")))
        records.append(record(contig := rng.randrange(2), rng.randrange(len(CONTIGS[contig])), operations, bases))
    assert packed_bytes(backend, genome, tmp_path, records)


def test_bases_that_match_take_no_room_on_either_side_of_a_gap(backend, genome, tmp_path):
    operations, contig = [(9, "H"), (3, "S"), (1000, "M"), (5, "D"), (1000, "M"), (2, "I"), (996, "M")], CONTIGS[0]
    reads = (f"GGG{contig[at:][:1000]}{contig[at + 1005 :][:1000]}TT{contig[at + 2005 :][:996]}" for at in range(100))
    records = [record(0, at, operations, bases) for at, bases in enumerate(reads)]
    assert packed_bytes(backend, genome, tmp_path, records) < 100 * 160  # SEQ alone is 1,501 bytes


def test_map_writes_the_same_records_from_main_memory_and_from_disk(device, tmp_path):
    inputs, found = hard_sample(tmp_path), []
    for host, spilled in (
        ("0", r"0 spilled to main memory, and [1-9]"),
        ("1G", r"[1-9]\d* spilled to main memory, and 0"),
    ):
        options = "--memory", "200K", "--batch-size", "60K", "--host-memory", host, "--device", device, "--verbose"
        assert re.search(spilled, pygpu("map", *inputs, "-o", tmp_path / "o.bam", "--sample", "s", *options).stderr)
        found.append(lines(tmp_path / "o.bam"))
    assert found == [mapped_lines(tmp_path / "o.bam", *inputs, "--device", device)] * 2

"""An `AlignedBatch` that is filled by hand, as a long-read mapper would fill it, becomes a right BAM file."""

import json
import random
import re
import struct
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
import pysam
import pytest
from support.commands import lines, records
from support.sequences import fasta_text, random_bases, reverse_complement, substituted

from pygpu.alignments.batch import new_batch
from pygpu.alignments.finish import ExtraResults, finish_sample
from pygpu.alignments.shard_plan import plan_shard
from pygpu.alignments.shards import LaneResults, ShardPart, join_shards, open_shards, write_shard
from pygpu.alignments.sink import AlignmentSink, MappingTask
from pygpu.errors import InputError
from pygpu.formats import bam
from pygpu.formats.fasta.reference import read_reference
from pygpu.formats.fastq.records import ReadColumns
from pygpu.reads.batch import EncodedTags, ReadBatch
from pygpu.reads.lane_groups import LaneGroups
from pygpu.reads.lanes import Lane
from pygpu.run_log import logged_run

CONTIGS = {"one": random_bases(400_000, 1), "two": random_bases(300_000, 2)}
GROUPS = [{"ID": name, "SM": "s", "LB": "shared"} for name in ("first", "second")]
MEMORY = 1 << 20  # less than the longest record, so the sort goes through the disk


class Alignment(NamedTuple):
    contig: str
    position: int
    cigar: str  # with soft clips
    flag: int = 0
    score: int = 0
    suboptimal: int = 0

    @property
    def operations(self):
        return [(int(size), kind) for size, kind in re.findall(r"(\d+)(\D)", self.cigar)]


class Read(NamedTuple):
    name: str
    bases: str
    alignments: list[Alignment]
    tags: bytes = b""
    quality: int = 30

    @property
    def qualities(self):
        return (chr(33 + self.quality) * 6 + "#") * (len(self.bases) // 7) + "5" * (len(self.bases) % 7)


def read_for(name, alignment, *others, **fields):
    """Make a read that has this alignment, with a substitution at the start of every match."""
    rng, position, parts = random.Random(name), alignment.position, []
    for size, kind in alignment.operations:
        if kind == "M":
            parts.append(substituted(CONTIGS[alignment.contig][position : position + size], 0))
        elif kind != "D":
            parts.append("".join(rng.choices("ACGT", k=size)))
        position += size * (kind in "MD")
    bases = "".join(parts)
    return Read(
        name, reverse_complement(bases) if alignment.flag & bam.REVERSE else bases, [alignment, *others], **fields
    )


def packed(backend, strings):
    lengths = np.array(list(map(len, strings)), np.int32)
    columns = np.frombuffer(b"".join(strings), np.uint8), lengths.cumsum(dtype=np.int64) - lengths, lengths
    return EncodedTags(*map(backend.to_device, columns))


def read_batch(backend, reads, read_group):
    text, starts, lengths = packed(backend, [s.encode() for read in reads for s in (*read[:2], read.qualities)])
    hashes = backend.zeros(len(reads), np.int64)
    columns = starts[::3], lengths[::3], hashes, starts[1::3], starts[2::3], lengths[1::3]
    tags = packed(backend, [read.tags for read in reads])
    return ReadBatch(text, ReadColumns._make(column.copy() for column in columns), len(reads), False, read_group, tags)


def record_columns(alignment, length, contig_starts, cigar):
    """Return a record's values, and append its operations to `cigar`."""
    operations, contig = alignment.operations, list(CONTIGS).index(alignment.contig)
    left, right = (size * (kind == "S") for size, kind in (operations[0], operations[-1]))
    start, cigar_start = contig_starts[contig] + alignment.position, len(cigar)
    cigar += [(size << 4) | "MID".index(kind) for size, kind in operations if kind != "S"]
    return {
        "contig": contig,
        "flag": alignment.flag & ~bam.REVERSE,
        "reverse": bool(alignment.flag & bam.REVERSE),
        "mapq": 60,
        "reference_start": start,
        "reference_end": start + sum(size for size, kind in operations if kind in "MD"),
        "query_start": left,
        "query_end": length - right,
        "cigar_start": cigar_start,
        "cigar_end": len(cigar),
        "score": alignment.score,
        "suboptimal_score": alignment.suboptimal,
        "hit_count": 0,
        "original_strand": 0,
    }


class ByHand(NamedTuple):
    """Stands where a mapper would, and gives the reads the alignments that they came with."""

    backend: Any
    genome: Any
    reads: list[Read]

    def map(self, reads):
        backend, rows, cigar, first_record = self.backend, [], [], [0]
        starts = backend.to_host(self.genome.starts)
        for number, read in enumerate(self.reads):
            own = [record_columns(alignment, len(read.bases), starts, cigar) for alignment in read.alignments]
            rows += [{"read": number, **row} for row in own or [{"contig": -1}]]
            first_record.append(len(rows))
        first_record, cigar = backend.to_device(np.array(first_record)), backend.to_device(np.array(cigar, np.int32))
        batch = new_batch(backend, self.genome, reads, first_record, len(rows), cigar)
        for name in max(rows, key=len):
            column = getattr(batch, name)
            column[:] = backend.to_device(np.array([row.get(name, 0) for row in rows], column.dtype))
        record_tags = packed(backend, [b"tpA" + (b"S" if row.get("flag") else b"P") for row in rows])
        yield batch._replace(record_tags=record_tags), {"bases": np.array([backend.to_host(reads.reads.length).sum()])}


@pytest.fixture(scope="module")
def reference(backend, tmp_path_factory):
    path = tmp_path_factory.mktemp("reference") / "ref.fa"
    path.write_text(fasta_text(CONTIGS))
    return read_reference(backend, path)


def finish(backend, reference, sample, output):
    extra = ExtraResults({"bases": int(sample.counts.extra["bases"][0]), "preset": sample.counts.notes["preset"]})
    return finish_sample(backend, reference, sample, extra, output, scratch=output.parent)


@logged_run()
def write(backend, reference, by_group, output, shard=None):
    plan = shard and plan_shard(shard, [Lane("reads")], [LaneGroups({}, None)])
    options = {"mark_duplicates": True, "memory": MEMORY, "scratch": output.parent, "shard": plan}
    with closing(AlignmentSink(backend, reference, GROUPS, **options)) as sink:
        for group, reads in enumerate(by_group):
            sink.add([MappingTask(ByHand(backend, reference.genome, reads), read_batch(backend, reads, group))])
        sink.counts.notes["preset"] = "by hand"
        if shard:
            part = ShardPart(plan, {}, GROUPS, sink.lanes_read, LaneResults({}, {}))
            return write_shard(backend, reference, "checksum", sink.sample("s", []), output, part)
        return finish(backend, reference, sink.sample("s", []), output)


@pytest.fixture(scope="module")
def long_reads():
    chimeric = (
        Alignment("one", 1000, "70000S100000M70000D50000M70000I60000M3650000S", bam.REVERSE, 140_000, 70_000),
        Alignment("two", 500, "3900000S80000M20000S", bam.SUPPLEMENTARY, -70_000),
    )
    modifications = b"MLBC" + struct.pack("<I", 70_000) + bytes(range(250)) * 280
    copy = Alignment("one", 200_000, "5000S100000M")
    first = [
        read_for("4Mb", *chimeric, tags=modifications + b"npC\x09"),
        Read("unmapped", random_bases(100_000, 3), [], b"BCZACGT\0"),
        read_for("poor-copy", copy, quality=14),
    ]
    return first, [read_for("good-copy", copy, tags=b"npC\x07")]


def test_long_reads_with_tags_and_two_read_groups(backend, reference, long_reads, tmp_path):
    summary = write(backend, reference, long_reads, output := tmp_path / "o.bam")
    found = records(output)
    assert [(r.query_name, r.flag, r.reference_name, r.reference_start, r.cigarstring) for r in found] == [
        ("4Mb", bam.REVERSE, "one", 1000, "70000S100000M70000D50000M70000I60000M3650000S"),
        ("poor-copy", bam.DUPLICATE, "one", 200_000, "5000S100000M"),
        ("good-copy", 0, "one", 200_000, "5000S100000M"),
        ("4Mb", bam.SUPPLEMENTARY, "two", 500, "3900000H80000M20000H"),
        ("unmapped", bam.UNMAPPED, None, -1, None),
    ]
    assert [record.get_tag("RG") for record in found] == ["first", "first", "second", "first", "first"]
    given = {read.name: read for reads in long_reads for read in reads}
    for record in found:
        read, span = given[record.query_name], slice(3_900_000, 3_980_000) if record.is_supplementary else slice(None)
        assert record.get_forward_sequence() == read.bases[span]
        assert bytes(record.get_forward_qualities()) == bytes(ord(letter) - 33 for letter in read.qualities[span])

    primary, _, good, part, unmapped = found
    for record in primary, part:
        assert [name for name, _ in record.tags] == ["NM", "MD", "tp", "AS", "XS", "SA", "RG", "ML", "np"]
        assert bytes(record.get_tag("ML")) == bytes(range(250)) * 280
    assert [primary.get_tag(name) for name in ("NM", "AS", "XS", "tp", "np")] == [140_003, 140_000, 70_000, "P", 9]
    assert [part.get_tag(name) for name in ("AS", "tp")] == [-70_000, "S"]
    assert primary.get_tag("SA") == f"two,501,+,3900000S80000M20000S,60,{part.get_tag('NM')};"
    assert part.get_tag("SA") == f"one,1001,-,{primary.cigarstring},60,140003;"
    assert (good.get_tag("np"), unmapped.tags) == (7, [("RG", "first"), ("BC", "ACGT")])

    # samtools computes the same NM and MD, which it would replace if they differed; and it can use the index.
    assert pysam.calmd(str(output), str(reference.path)).splitlines()[-len(found) :] == lines(output)
    assert (tmp_path / "o.flagstat").read_text() == pysam.flagstat(str(output))
    counts = [int(pysam.view("-c", str(output), f"one:{place}-{place}")) for place in (1000, 1001, 281_000, 281_001)]
    assert counts == [0, 1, 3, 2]

    assert (summary.reads, summary.mapped, summary.duplicates) == (4, 3, 1)
    metrics = json.loads((tmp_path / "o.mapping.json").read_text())
    assert (metrics["bases"], metrics["mapq"][60]) == (sum(len(read.bases) for read in given.values()), 3)


class SpelledRead(NamedTuple):
    name: str
    bases: str
    alignments: list[Alignment]
    qualities: str
    tags: bytes = b""


def test_every_length_letter_and_quality_on_either_strand(backend, tmp_path):
    rng, letters = random.Random(1), "ACGTNRYKMSWBDHV"
    complements = str.maketrans(letters, "TGCANYRMKSWVHDB")
    genome = "".join(rng.choices(letters, [30] * 4 + [5] + [1] * 10, k=2000))
    (path := tmp_path / "ref.fa").write_text(fasta_text({"one": genome}))
    reads, expected = [], []
    for position in range(600):
        length, reverse, rate = position % 50 + 1, rng.random() < 0.5, rng.choice([0, 0.05, 0.5])
        bases = "".join(rng.choice(letters) if rng.random() < rate else base for base in genome[position:][:length])
        qualities = "".join(chr(33 + rng.randrange(94)) for _ in bases)
        expected.append([bases, qualities])
        if reverse:
            bases, qualities = bases.translate(complements)[::-1], qualities[::-1]
        spelled = "".join(rng.choice({"T": "TTTtU", "N": "Nn."}.get(base, base + base.lower())) for base in bases)
        alignment = Alignment("one", position, f"{length}M", bam.REVERSE * reverse)
        reads.append(SpelledRead(f"r{'x' * (position % 9)}{position}", spelled, [alignment], qualities))
    write(backend, read_reference(backend, path), [reads], output := tmp_path / "o.bam")
    found = lines(output)
    assert [line.split("\t")[9:11] for line in found] == expected
    assert pysam.calmd(str(output), str(path)).splitlines()[-len(found) :] == found


def test_shards_keep_the_records_and_a_mappers_own_counts(backend, reference, long_reads, tmp_path):
    shards = [tmp_path / f"{number}.shard" for number in (1, 2)]
    for number, path in enumerate(shards, 1):
        write(backend, reference, long_reads, path, (number, 2))
    with logged_run(), open_shards(shards) as opened:
        sample = join_shards(backend, reference, "checksum", opened, MEMORY, "@PG\tID:gather")
        summary = finish(backend, reference, sample, tmp_path / "joined.bam")
    assert summary == write(backend, reference, long_reads, tmp_path / "whole.bam")
    assert lines(tmp_path / "joined.bam") == lines(tmp_path / "whole.bam")
    joined, whole = (json.loads((tmp_path / f"{name}.mapping.json").read_text()) for name in ("joined", "whole"))
    assert [joined[key] for key in ("bases", "preset")] == [whole["bases"], "by hand"]


def test_a_clip_that_reaches_the_next_contig_makes_no_duplicate_there(backend, reference, tmp_path):
    """In the packed genome, all the forward reads have one unclipped 5' position, and so have all the reverse ones."""
    gap = int(reference.genome.starts[1] - reference.genome.ends[0])
    alignments = {
        "forward": Alignment("one", 399_000, "100M"),
        "forward-clipped": Alignment("two", 0, f"{gap + 1000}S100M"),
        "forward-copy": Alignment("two", 10, f"{gap + 1010}S90M"),
        "reverse": Alignment("two", 900, "100M", bam.REVERSE),
        "reverse-clipped": Alignment("one", 399_900, f"100M{gap + 1000}S", bam.REVERSE),
        "reverse-copy": Alignment("one", 399_900, f"90M{gap + 1010}S", bam.REVERSE),
    }
    reads = [read_for(name, alignment) for name, alignment in alignments.items()]
    write(backend, reference, [reads], tmp_path / "o.bam")
    assert {r.query_name for r in records(tmp_path / "o.bam") if r.is_duplicate} == {"forward-copy", "reverse-copy"}


def test_a_cigar_that_bam_cannot_count_is_refused(backend, reference, tmp_path):
    longest = "2M1I" * 32_767 + "2M"
    write(backend, reference, [[read_for("fits", Alignment("one", 0, longest))]], tmp_path / "o.bam")
    assert [record.cigarstring for record in records(tmp_path / "o.bam")] == [longest]
    reads = [read_for("short", Alignment("one", 0, "50M")), read_for("too-long", Alignment("one", 0, longest + "1S"))]
    with pytest.raises(InputError, match="the read too-long has more than 65,535 CIGAR operations"):
        write(backend, reference, [reads], tmp_path / "refused.bam")

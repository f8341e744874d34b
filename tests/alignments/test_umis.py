"""Duplicates of reads that have UMIs and cell barcodes."""

import json
import random
from collections import Counter, defaultdict

import numpy as np
import pytest
from support.commands import lines, picard, pygpu, records
from support.copies import duplicate_metrics, marking_of, mates, naive_molecules, write_genome, write_pairs
from support.sequences import fasta_text, fastq_text, random_bases, reverse_complement
from support.stored_reads import sam_line, write_bam

from pygpu.alignments.duplicates import PAIR_DUPLICATE, find_duplicates
from pygpu.sorting.buffer import Records


def kept(folder, device, pairs, *options):
    """Return the names of the templates that are not duplicates."""
    reads = write_pairs(folder / "r.fq", pairs)
    pygpu("map", write_genome(folder), reads, "-p", "-o", folder / "o.bam", "--device", device, *options)
    return {record.query_name for record in records(folder / "o.bam") if not record.is_duplicate | record.is_unmapped}


def family(name, comment, copies=1, ends=(100, 400), bottom=False, quality="F"):
    return [(f"{name}{'+' * copy} {comment}", mates(*ends, bottom), quality) for copy in range(copies)]


CASES = {
    "distinct": ([*family("a", "RX:Z:AAAA", 2), *family("b", "RX:Z:AACC", 2)], "a b"),
    "2n - 1 copies take n": ([*family("a", "RX:Z:AAAA", 5), *family("b", "RX:Z:AAAC", 3)], "a"),
    "2n - 2 do not": ([*family("a", "RX:Z:AAAA", 4), *family("b", "RX:Z:AAAC", 3)], "a b"),
    "an error of an error": (
        [*family("a", "RX:Z:AAAA", 5), *family("b", "RX:Z:AANA", 2), *family("c", "RX:Z:CANA")],
        "a",
    ),
    "an error is no bridge": (
        [*family("a", "RX:Z:AAAA", 3), *family("b", "RX:Z:AACC", 3), *family("c", "RX:Z:AAAC")],
        "a b",
    ),
    "the best copy has the error": ([*family("a", "RX:Z:AAAA", 3), *family("b", "RX:Z:AAAC", quality="I")], "b"),
    "lengths": ([*family("a", "RX:Z:AAAA", 3), *family("b", "RX:Z:AAAAA"), *family("c", "RX:Z:aaaa")], "a b"),
    "long": (
        [*family("a", f"RX:Z:{'A' * 70}"), *family("b", f"RX:Z:{'A' * 68}CC"), *family("c", f"RX:Z:G{'A' * 69}")],
        "a b",
    ),
    "duplex": (
        [*family("a", "RX:Z:AAA-CCCC"), *family("b", "RX:Z:CCCC-AAT", bottom=True), *family("c", "RX:Z:CCCC-AAA")],
        "a c",
    ),
    "other strand, other molecule": ([*family("a", "RX:Z:AAA-CCC"), *family("b", "RX:Z:AAA-CCC", bottom=True)], "a b"),
    "cells": ([*family("a", "RX:Z:AAAA CB:Z:ACGT-1", 2), *family("b", "RX:Z:AAAA CB:Z:ACGT-2")], "a b"),
    "cells alone": ([*family("a", "CB:Z:ACGT", 2), *family("b", "CB:Z:ACGA"), *family("c", "", 2)], "a b c"),
    "UB, or else UR": (
        [
            *family("a", "UR:Z:CCCC UB:Z:AAAA"),
            *family("b", "UB:Z:GGGG", 2),
            *family("c", "UB:Z:- UR:Z:CCCC", 2),
            *family("d", "UR:Z:AAAA"),
            *family("e", "UB:Z:TTTT RX:Z:GGGG"),
        ],
        "a b c",
    ),
    "raw cells": (
        [*family("a", "CR:Z:CC CB:Z:AA"), *family("b", "CB:Z:- CR:Z:CC", 2), *family("c", "CB:Z:- CR:Z:AA")],
        "a b",
    ),
    "molecules' IDs": (
        [
            *family("a", "MI:Z:1/A RX:Z:AAA-CCC"),
            *family("b", "MI:Z:10 RX:Z:AAT-CCC"),
            *family("c", "MI:Z:1/B RX:Z:CCC-AAA", bottom=True),
            *family("d", "MI:Z:2", 2),
        ],
        "a b d",
    ),
    "no UMI": ([*family("a", "RX:Z:AAAA", 2), *family("b", "RX:Z:CCCC"), *family("c", "", 5)], "a b"),
    "reads with no mapped mate": (
        [
            *family("a", "RX:Z:AAAA", 2),
            *family("b", "RX:Z:AAAA", ends=(100, 500)),
            *family("c", "RX:Z:AAAT", ends=(100, None), quality="I"),
            *family("d", "RX:Z:GGGG", 2, ends=(100, None)),
        ],
        "a b d",
    ),
    "a duplex read with no mapped mate": (
        [
            *family("a", "RX:Z:AAA-CCC", bottom=True),
            *family("b", "RX:Z:CCC-AAA", ends=(100, None)),
            *family("c", "RX:Z:AAA-CCC", ends=(100, None), bottom=True),
            *family("d", "RX:Z:AAA-CCC", ends=(100, None)),
        ],
        "a d",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_which_copies_are_kept(device, tmp_path, case):
    pairs, expected = CASES[case]
    assert kept(tmp_path, device, pairs) == set(expected.split())


def test_umis_and_cells_can_be_ignored(device, tmp_path):
    assert kept(tmp_path, device, CASES["distinct"][0] + CASES["cells"][0], "--umi", "none") == {"a"}
    assert marking_of(tmp_path / "o.bam")["reads_with_umis"] == 0


def test_a_bam_has_the_duplicates_of_its_fastq(device, tmp_path):
    expected = kept(tmp_path, device, CASES["duplex"][0] + family("d", "RX:Z:AAA-CCCC CB:Z:ACGT"))
    pygpu(
        "map", tmp_path / "genome.fa", tmp_path / "o.bam", "--umi", "rx", "-o", tmp_path / "b.bam", "--device", device
    )
    again = {record.query_name: record.is_duplicate for record in records(tmp_path / "b.bam")}
    assert (expected, sorted(again.values())) == ({"a", "c", "d"}, [False, False, False, True])
    assert again["a"] != again["b"]


def test_tags_with_a_value_for_each_base_are_never_reversed(tmp_path):
    tags, (_, bases) = ("cd:B:s,1,2,3", "ac:Z:AAC"), mates(100, 400)
    source = write_bam(tmp_path / "r.bam", [sam_line("r", 4, bases, "F" * 50, *tags)])
    for output in tmp_path / "from_unaligned.bam", tmp_path / "from_aligned.bam":
        pygpu("map", write_genome(tmp_path), source, "-o", output)
        (record,) = records(source := output)
        assert (record.is_reverse, list(record.get_tag("cd")), record.get_tag("ac")) == (True, [1, 2, 3], "AAC")


def test_each_mate_may_have_its_half_of_the_umi_or_none(device, tmp_path):
    halves = {"a": ("AAA", "CCC"), "b": ("AAA", "GGG"), "c": ("CCC", "AAA"), "d": ("", "AAA-GGG"), "e": ("TTT-TTT", "")}
    reads = [
        (f"{name} RX:Z:{umi}", bases)
        for name, both in halves.items()
        for umi, bases in zip(both, mates(100, 400, name == "c"), strict=True)
    ]
    (tmp_path / "r.fq").write_text(fastq_text(reads))
    pygpu("map", write_genome(tmp_path), tmp_path / "r.fq", "-p", "-o", tmp_path / "o.bam", "--device", device)
    assert {record.query_name for record in records(tmp_path / "o.bam") if record.is_duplicate} == {"c", "d"}


@pytest.mark.parametrize("source", ["BAM", "interleaved", "a lane of its own"])
def test_a_duplex_read_whose_mate_is_missing_loses_to_its_own_pair(device, tmp_path, source):
    """Only the read 2 of the other strand starts where the pair's read 1 does."""
    left, right = mates(100, 400)
    reads = [
        ("pair", 1, "AAA-CCC", left),
        ("pair", 2, "AAA-CCC", right),
        ("copy of read 1", 1, "AAA-CCC", left),
        ("copy of read 2", 2, "AAA-CCC", right),
        ("copy from the other strand", 2, "CCC-AAA", left),
        ("another molecule", 2, "AAA-CCC", left),
    ]
    texts = [(f"{name.replace(' ', '.')} {mate}:N:0:1 RX:Z:{umi}", bases) for name, mate, umi, bases in reads]
    if source == "BAM":
        stored = [
            sam_line(name.replace(" ", "."), 13 + 64 * mate, bases, "F" * 50, f"RX:Z:{umi}")
            for name, mate, umi, bases in reads
        ]
        inputs = [write_bam(tmp_path / "r.bam", stored)]
    else:
        lanes = [texts] if source == "interleaved" else [texts[:3], texts[3:]]
        inputs = [tmp_path / f"{number}.fq" for number in range(len(lanes))]
        for path, lane in zip(inputs, lanes, strict=True):
            path.write_text(fastq_text(lane))
    pygpu("map", write_genome(tmp_path), *inputs, "-p", "-o", tmp_path / "o.bam", "--device", device)
    flagged = {record.query_name.replace(".", " ") for record in records(tmp_path / "o.bam") if record.is_duplicate}
    assert flagged == {name for name, *_ in reads if name.startswith("copy")}


@pytest.mark.parametrize(("options", "advised"), [((), False), (("--umi", "none"), True)])
def test_reads_with_umis_are_not_advised_to_go_unmarked(tmp_path, options, advised):
    kept(tmp_path, "cpu", family("a", "RX:Z:AAAA", 100), *options)
    findings = json.loads((tmp_path / "o.mapping.json").read_text())["findings"]
    (message,) = (one["message"] for one in findings if "99.0 % of the mapped reads are duplicates" in one["message"])
    assert ("--no-mark-duplicates" in message, "UMIs" in message) == (advised, not advised)


def test_the_naive_rule_holds_with_any_batches_and_shards(device, tmp_path):
    """The UMIs are short and unevenly common, so that their graphs are dense. One lane has none."""
    rng, umis, lanes = random.Random(1), defaultdict(list), [[], []]
    for number in range(5000):
        start, end, bottom = 10 * rng.randrange(6), 300 + 10 * int(rng.expovariate(0.2)), rng.random() < 0.5
        parts = ["".join(rng.choices("ACGTN", [30, 8, 4, 2, 1], k=length)) for length in (2, 3)]
        has_umi, name = number % 10 > 0, f"A:1:F:1:{1101 + number % 3}:{number}:{rng.randrange(30000)}"
        umis[start, end].append("-".join(parts) * has_umi)
        suffix = ":" + "+".join(parts[::-1] if bottom else parts)
        lanes[has_umi].append((name + suffix * has_umi, mates(start, end, bottom), rng.choice("5AF")))
    inputs = [write_genome(tmp_path), *(write_pairs(tmp_path / f"{n}.fq", lane) for n, lane in enumerate(lanes))]
    options = "-p", "--sample", "s", "--device", device
    pygpu("map", *inputs, *options, "-o", tmp_path / "o.bam")
    found = Counter(
        (record.reference_start, record.reference_start + record.template_length)
        for record in records(tmp_path / "o.bam")
        if not record.is_duplicate and not record.is_reverse
    )
    assert found == {ends: naive_molecules(own) for ends, own in umis.items()}
    assert marking_of(tmp_path / "o.bam")["reads_with_umis"] == 9000
    shards = [tmp_path / f"{number}.shard" for number in (1, 2)]
    for number, shard in enumerate(shards, 1):
        pygpu("map", *inputs, *options, "--shard", f"{number}/2", "--batch-size", "100K", "--memory", "1M", "-o", shard)
    pygpu("gather", inputs[0], *shards, "-o", tmp_path / "g.bam", "--memory", "64K", "--device", device)
    assert lines(tmp_path / "g.bam") == lines(tmp_path / "o.bam")
    assert duplicate_metrics(tmp_path / "g.duplicate_metrics.txt") == duplicate_metrics(
        tmp_path / "o.duplicate_metrics.txt"
    )


def test_a_position_with_a_hundred_thousand_umis(backend):
    """Each of 50,000 molecules has three true copies and one with an error. A threefold code keeps them apart."""
    codes = (np.arange(50_000)[:, None] >> (2 * np.arange(8))) & 3
    umis = np.frombuffer(b"ACGT", np.uint8)[np.tile(codes, 3).repeat(4, axis=0)]
    umis[::4, 3] = ord("N")
    data = np.hstack([np.tile(np.array([1 << 40, 0, 0]), (len(umis), 1)), np.ascontiguousarray(umis).view(np.int64)])
    columns = np.zeros(len(umis), np.int64), np.arange(len(umis)), np.full(len(umis), 48, np.int32)
    keys = Records._make(map(backend.to_device, (*columns, data.ravel().view(np.uint8))))
    found = find_duplicates(backend, [keys], len(umis), [{"ID": "a", "LB": "a"}], None)
    assert found.counts[0, PAIR_DUPLICATE] == 150_000
    assert backend.to_host(found.is_duplicate).tolist() == [0, 1, 1, 1] * 50_000


@pytest.mark.usefixtures("outside_tools")
def test_picard_agrees_where_umis_have_no_errors(tmp_path):
    rng, umis = random.Random(2), ["AAAA", "CCCC", "GGGG", "TTTT", "ACGT"]
    pairs = []
    for number in range(600):
        start, bottom, parts = 10 * rng.randrange(10), rng.random() < 0.5, rng.sample(umis, 2)
        name = f"A:1:F:1:1101:{rng.randrange(300)}:{number} RX:Z:{'-'.join(parts)}"
        pairs.append((name, mates(start, 400, bottom)))
    kept(tmp_path, "cpu", pairs, "--optical-distance", 100)
    files = "-I", tmp_path / "o.bam", "-O", tmp_path / "p.bam", "-M", tmp_path / "p.txt"
    picard("MarkDuplicates", *files, "--BARCODE_TAG", "RX", "--DUPLEX_UMI", "true")
    ours, theirs = duplicate_metrics(tmp_path / "o.duplicate_metrics.txt"), duplicate_metrics(tmp_path / "p.txt")
    for column in "READ_PAIR_DUPLICATES", "READ_PAIR_OPTICAL_DUPLICATES", "ESTIMATED_LIBRARY_SIZE":
        assert int(ours[column]) == int(theirs[column]) > 0


def _map_at_real_positions(folder, bam, paired):
    """Give the real reads random bases, on a genome that leaves out the long gaps between them."""
    found, shifts, length = [record for record in records(bam) if not record.is_secondary], {}, 0

    def unclipped(record):
        operation, size = record.cigartuples[0]
        return record.reference_start - size * (operation == 4)

    for before, start in zip([0, *(starts := sorted(set(map(unclipped, found))))], starts, strict=False):
        shifts[start] = length = length + min(start - before, 500)
    genome, reads = random_bases(length + 500, 3), []
    for record in sorted(found, key=lambda record: (record.query_name, record.is_read2)) if paired else found:
        start = shifts[unclipped(record)]
        span = record.reference_length + sum(size for operation, size in record.cigartuples if operation == 4)
        bases = genome[start : start + max(span, 40)]
        if record.is_reverse:
            bases = reverse_complement(genome[start + span - len(bases) : start + span])
        reads.append((record.query_name + (f"\tRX:Z:{record.get_tag('RX')}" if paired else ""), bases))
    (folder / "g.fa").write_text(fasta_text({"c": genome}))
    (folder / "r.fq").write_text(fastq_text(reads))
    pygpu("map", folder / "g.fa", folder / "r.fq", *["-p"] * paired, "-o", folder / "o.bam")
    return sum(not record.is_duplicate and not record.is_read2 for record in records(folder / "o.bam"))


@pytest.mark.parametrize(("name", "paired", "molecules"), [("iclip_mouse", False, 728), ("duplex_na12878", True, 469)])
def test_real_libraries_have_the_molecules_that_umi_tools_and_fgbio_found(
    real_reads, tmp_path, name, paired, molecules
):
    assert _map_at_real_positions(tmp_path, real_reads.parent / f"variants/umi/{name}.bam", paired) == molecules

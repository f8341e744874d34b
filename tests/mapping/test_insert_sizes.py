"""`pygpu map` flags the right pairs as proper in every kind of library, also where several are joined in one file."""

import json
import re
from contextlib import closing
from operator import attrgetter

import numpy as np
import pysam
import pytest
from support.commands import lines, mapped_lines, pygpu, records, run
from support.insert_libraries import library, normal_library, with_variant, write_pairs
from support.sequences import fasta_text, fastq_text, random_bases, reverse_complement

from pygpu.formats.fasta.reference import read_reference
from pygpu.mapping import AlignmentOptions, insert_learning
from pygpu.mapping.index.seed_index import index_reference
from pygpu.mapping.inserts.density import penalties
from pygpu.mapping.inserts.probes import probe_inserts
from pygpu.mapping.short.insert_size import NOT_PROPER
from pygpu.mapping.short_mapper import ShortReadMapper
from pygpu.reads.fastq import read_fastq

LENGTH = 120_000
GENOME = random_bases(LENGTH, "inserts")


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    path = tmp_path_factory.mktemp("inserts") / "ref.fa"
    path.write_text(fasta_text({"one": GENOME, "two": random_bases(500, "two")}))
    return path


def proper_rows(bam):
    return sorted(int(record.query_name) for record in records(bam) if record.is_read1 and record.is_proper_pair)


@pytest.mark.parametrize("kind", ["cfDNA", "mate-pair", "fosmid"])
def test_a_library_is_proper_and_its_sizes_are_reported(device, reference, tmp_path, kind):
    fragments = library(kind, 1500, LENGTH)
    pygpu("map", reference, *write_pairs(tmp_path, GENOME, fragments), "-o", tmp_path / "o.bam", "--device", device)
    rows, metrics = proper_rows(tmp_path / "o.bam"), json.loads((tmp_path / "o.mapping.json").read_text())
    assert len(rows) > 0.995 * len(fragments)
    assert metrics["findings"] == []
    commoner, sizes = metrics["insert_size"], fragments[rows, 1]
    assert commoner["orientation"] == ("inward" if kind == "cfDNA" else "outward")
    reported = {each["orientation"]: each for each in (commoner, commoner.get("other_orientation")) if each}
    for orientation, lengths in ("inward", sizes[sizes > 0]), ("outward", -sizes[sizes < 0]):
        assert (orientation in reported) == bool(len(lengths))
        if each := reported.get(orientation):
            assert each["histogram"] == np.bincount(lengths // each["bin_width"]).tolist()
            assert each["median"] == pytest.approx(np.median(lengths), abs=each["bin_width"])
    assert ("Insert size, facing outwards" in (tmp_path / "o.mapping.html").read_text()) == (kind != "cfDNA")
    assert (tmp_path / "o.flagstat").read_text() == pysam.flagstat(str(tmp_path / "o.bam"))


def test_long_inward_inserts_are_counted_with_the_short_ones(device, reference, tmp_path):
    fragments = np.concatenate([normal_library(12_000, 1500, 300, LENGTH), normal_library(300, 30, 100, LENGTH)])
    pygpu("map", reference, *write_pairs(tmp_path, GENOME, fragments), "-o", tmp_path / "o.bam", "--device", device)
    sizes = json.loads((tmp_path / "o.mapping.json").read_text())["insert_size"]
    assert (sizes["orientation"], sizes["histogram"]) == ("inward", np.bincount(fragments[:, 1] // 20).tolist())
    assert sizes["median"] == pytest.approx(np.median(fragments[:, 1]), abs=20)


def test_the_pairs_of_a_longer_amplicon_are_proper(device, reference, tmp_path):
    fragments = np.array([(200, 160), (700, 165), (1200, 170), (2500, 260)]).repeat([30, 25, 25, 8], axis=0)
    pygpu("map", reference, *write_pairs(tmp_path, GENOME, fragments), "-o", tmp_path / "o.bam", "--device", device)
    assert proper_rows(tmp_path / "o.bam") == list(range(88))


@pytest.mark.usefixtures("outside_tools")
@pytest.mark.parametrize("stated", ["400", "400,20", "400,60,500", "400,60,500,350"])
def test_a_stated_size_makes_the_same_pairs_proper_as_in_bwa(reference, tmp_path, stated):
    reads = write_pairs(tmp_path, GENOME, np.array([(10 * size, size) for size in range(105, 900, 10)]))
    pygpu("map", reference, *reads, "-o", tmp_path / "o.bam", "-I", stated)
    run("bwa", "index", "-p", tmp_path / "ref", reference)
    (tmp_path / "bwa.sam").write_text(run("bwa", "mem", "-I", stated, tmp_path / "ref", *reads).stdout)
    assert proper_rows(tmp_path / "o.bam") == proper_rows(tmp_path / "bwa.sam") != []


def test_a_negative_mean_states_an_outward_library(device, reference, tmp_path):
    reads = write_pairs(tmp_path, GENOME, np.array([(9000, -3000), (9000, 3000), (9000, -4300), (9000, 300)]))
    pygpu("map", reference, *reads, "-o", tmp_path / "o.bam", "-I", "-3000", "--device", device)
    assert proper_rows(tmp_path / "o.bam") == [0]


@pytest.mark.parametrize("stated", ["", "300,", "3OO", "300;30", "nan", "300,30,100"])
def test_a_wrong_size_is_a_usage_error(tmp_path, stated):
    failed = pygpu("map", "ref.fa", "r1.fq", "r2.fq", "-o", tmp_path / "o.bam", "-I", stated, status=2)
    assert "--insert-size" in failed.stderr


def mapper_of(backend, reference, bisulfite=False):
    opened = read_reference(backend, reference)
    index = index_reference(backend, opened, bisulfite)
    return ShortReadMapper(backend, opened.genome, index, 1 << 30, 0, AlignmentOptions())


@pytest.mark.parametrize("bisulfite", [False, True])
@pytest.mark.parametrize("length", [30, 36, 100])
def test_probes_find_the_true_sizes(backend, reference, tmp_path, bisulfite, length):
    fragments = np.concatenate([library("mate-pair", 200, LENGTH), [(200, 110_000)]])
    write_pairs(tmp_path, GENOME.replace("C", "T") if bisulfite else GENOME, fragments, length)
    other = reference.read_text().split(">two\n")[1][:60]
    odd = [(GENOME[:60], GENOME[300:360]), (GENOME[-60:], reverse_complement(other)), ("N" * 60, "ACGT"), ("", "A")]
    for mate, path in enumerate(paths := [tmp_path / "r1.fq", tmp_path / "r2.fq"]):
        path.write_text(path.read_text() + fastq_text(("odd", pair[mate]) for pair in odd))
    with closing(read_fastq(backend, paths, 1 << 20, lambda _: None)) as batches:
        batch, mapper = next(batches), mapper_of(backend, reference, bisulfite)
    expected = fragments[:200, 1].tolist() + [0] * 5
    assert probe_inserts(mapper, batch, 0, 1).tolist() == expected
    assert probe_inserts(mapper, batch, 5, 43).tolist() == expected[5::43]
    assert probe_inserts(mapper, batch.part(0, 3), 5, 43).tolist() == []


@pytest.fixture
def short_windows(monkeypatch):
    monkeypatch.setattr(insert_learning, "PAIRS_TO_LEARN_FROM", 4096)
    monkeypatch.setattr(insert_learning, "_LOOK_AHEAD", 2048)


@pytest.fixture
def learn(backend, reference, tmp_path, short_windows):
    """Return the pair at which each run starts, and each pair's penalty in its run's model."""

    def learn(fragments):
        paths, starts, found = write_pairs(tmp_path, GENOME, fragments), [], []
        with closing(read_fastq(backend, paths, 1 << 20, lambda _: None)) as batches:
            for mapper, part in insert_learning.with_insert_models(
                mapper_of(backend, reference), batches, "lane", None
            ):
                model = mapper.insert_model._replace(penalty=backend.to_host(mapper.insert_model.penalty))
                starts.append(len(found))
                found += penalties(model, fragments[len(found) :, 1][: sum(batch.templates for batch in part)]).tolist()
        assert len(found) == len(fragments)
        return starts, np.array(found)

    return learn


JOINED = {  # the mean, deviation and number of pairs of each library
    "longer": [(300, 30, 9000), (700, 50, 9000)],
    "shorter": [(700, 50, 9000), (200, 20, 5000)],
    "outward": [(300, 30, 5000), (-3000, 300, 5000)],
    "small, at the end": [(300, 30, 12_000), (900, 50, 300)],
    "small, across two windows": [(300, 30, 8000), (-3000, 300, 400), (300, 30, 5000)],
    "small, in the first sample": [(300, 30, 2000), (-3000, 300, 200), (300, 30, 5000)],
    "from the first sample's end": [(300, 30, 4080), (900, 50, 5000)],
    "four": [(300, 30, 5000), (600, 40, 6000), (-2000, 200, 7000), (150, 10, 5000)],
    "tiny": [(300, 30, 7000), (-3000, 300, 70), (300, 30, 3000), (900, 50, 70), (300, 30, 1000)],
    "tiny, in the first sample": [(300, 30, 2000), (-3000, 300, 45), (300, 30, 3000)],
    "small, before another": [(300, 30, 5000), (-2000, 200, 200), (700, 50, 6000)],
}


@pytest.mark.parametrize("kind", JOINED)
def test_each_joined_library_gets_its_own_model(learn, kind):
    parts = [normal_library(*part, LENGTH, seed) for seed, part in enumerate(JOINED[kind])]
    starts, found = learn(np.concatenate(parts))
    assert starts == pytest.approx(np.cumsum([0, *map(len, parts[:-1])]), abs=20)
    assert NOT_PROPER not in found
    assert found.mean() < 2.5


@pytest.mark.parametrize("second", [(350, 60), (300, 10), "cfDNA"])
def test_a_library_that_overlaps_the_last_one_is_noticed(learn, second):
    other = library(second, 14_000, LENGTH) if second == "cfDNA" else normal_library(*second, 14_000, LENGTH)
    first = normal_library(167, 12, 6000, LENGTH) if second == "cfDNA" else normal_library(300, 40, 6000, LENGTH)
    starts, found = learn(np.concatenate([first, other]))
    assert 2 <= len(starts) <= 5
    assert (found == NOT_PROPER).mean() < 0.002


@pytest.mark.parametrize("order", ["shuffled", "by position", "variants last"])
def test_a_deep_variant_is_no_library_in_any_order(learn, order):
    fragments, across = with_variant(normal_library(350, 30, 20_000, 10_000), 6000, 600)
    keys = {"shuffled": np.arange(len(across)), "by position": fragments.sum(axis=1), "variants last": across}
    rows = keys[order].argsort(kind="stable")
    starts, found = learn(fragments[rows])
    assert len(starts) <= 3
    assert (found == NOT_PROPER).tolist() == across[rows].tolist()


def test_a_panel_sorted_by_amplicon_is_learnt_a_few_times(learn):
    sizes = np.random.default_rng(1).integers(120, 600, 80)
    starts, found = learn(np.column_stack([1000 * np.arange(1, 81), sizes]).repeat(300, axis=0))
    assert len(starts) <= 4
    assert NOT_PROPER not in found


def test_many_libraries_are_logged_in_a_few_lines(reference, tmp_path, short_windows):
    parts = [
        normal_library(*((300, 30, 4100), (900, 30, 400))[n % 2], LENGTH, n)[: 700 if n else None] for n in range(14)
    ]
    log = pygpu(
        "map", reference, *write_pairs(tmp_path, GENOME, np.concatenate(parts)), "-o", tmp_path / "o.bam"
    ).stderr
    assert re.search(r"r1.fq, from pair 4,10\d: insert size (89|90)\d ", log), log
    assert (log.count("proper up to"), log.count("only with --verbose")) == (10, 1)
    assert "100.00 % properly paired" in log


def test_joined_libraries_give_the_same_records_however_they_are_split(device, reference, tmp_path, short_windows):
    parts = [normal_library(*part, LENGTH) for part in [(300, 30, 6000), (-2000, 200, 3000), (600, 40, 400)]]
    inputs = reference, *write_pairs(tmp_path, GENOME, np.concatenate(parts))
    expected = mapped_lines(tmp_path / "whole.bam", *inputs, "--device", "cpu", "--threads", 1)
    assert len(proper_rows(tmp_path / "whole.bam")) == 9400
    for shard, size in (1, "70K"), (2, "300K"):
        options = "--sample", "s", "--shard", f"{shard}/2", "--batch-size", size, "--device", device
        pygpu("map", *inputs, "-o", tmp_path / f"{shard}.shard", *options)
    pygpu("gather", reference, *tmp_path.glob("*.shard"), "-o", tmp_path / "gathered.bam")
    assert lines(tmp_path / "gathered.bam") == expected
    whole, gathered = (json.loads((tmp_path / f"{name}.mapping.json").read_text()) for name in ("whole", "gathered"))
    assert gathered["insert_size"] == whole["insert_size"]


def test_a_sorted_bam_gives_the_records_of_its_fastq(device, tmp_path, monkeypatch):
    """Half the pairs lie in a repeat whose two copies differ by a short insertion, so their sizes choose the copy."""
    monkeypatch.setattr(insert_learning, "PAIRS_TO_LEARN_FROM", 12_000)
    repeat = GENOME[:20_000]
    copy = "TTG".join(repeat[start : start + 500] for start in range(0, len(repeat), 500))
    (reference := tmp_path / "ref.fa").write_text(fasta_text({"one": GENOME[:40_000], "two": copy}))
    reads = write_pairs(tmp_path, GENOME, normal_library(400, 50, 20_000, 40_000))
    first, again = tmp_path / "first.bam", tmp_path / "again.bam"
    pygpu("map", reference, *reads, "-o", first, "--device", device)
    pygpu("map", reference, first, "-o", again, "--device", device)

    def places(bam):
        fields = attrgetter("query_name", "is_read1", "reference_id", "reference_start", "mapping_quality")
        return sorted(map(fields, records(bam)))

    assert places(again) == places(first)

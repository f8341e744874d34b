"""pygpu graph motifs"""

import csv
import io
import json
import statistics

import pytest
from support.commands import pygpu
from support.folders import STORED
from support.samples.motif import by_id, each_kind, network_of, random_edges, scaled_counts

from pygpu.errors import UsageError
from pygpu.graph import count_matches, count_motifs
from pygpu.graph.engine import Engine

# Twelve feed-forward loops, and two genes that regulate each other and a third
LOOPS = "".join(f"x{i}\ty{i}\nx{i}\tz{i}\ny{i}\tz{i}\n" for i in range(12)) + "a\tb\nb\ta\na\tc\nb\tc\nc\tc\nb\tc\n"
SCORED = "--directed", "--shuffles", 99, "--seed", 5


@pytest.fixture
def loops(tmp_path):
    (path := tmp_path / "loops.tsv").write_text(LOOPS)
    return path


def motifs(*arguments, **options):
    return pygpu("graph", "motifs", *arguments, **options)


def rows(text):
    return {int(row.pop("id")): row for row in csv.DictReader(io.StringIO(text), delimiter="\t")}


def test_the_table(loops, device):
    result = motifs(loops, "--device", device)
    assert result.stdout == "id\tname\tpattern\tcount\n78\tpath\t1-2,1-3\t0\n238\ttriangle\t1-2,1-3,2-3\t13\n"
    assert "1 loop and 2 repeats" in result.stderr


def test_a_planted_motif_stands_out(loops, device):
    table = rows(motifs(loops, *SCORED, "--device", device).stdout)
    assert {number: row["count"] for number, row in table.items() if row["count"] != "0"} == {38: "12", 46: "1"}
    loop = table[38]
    assert (loop["name"], loop["pattern"], loop["p"]) == ("feed-forward loop", "1>2,1>3,2>3", "0.01")
    assert float(loop["z"]) > 5 > -3 > float(table[6]["z"])
    assert list(table[238].values())[2:] == ["0", "0.000", "0.000", "NaN", "1"]


def test_the_scores_are_those_of_the_shuffles(backend, device):
    network = network_of(random_edges(4, 30, 90))
    counts, *shuffles = (
        by_id(4, False, row) for row in scaled_counts(Engine(backend), network, 4, shuffles=20, seed=3)
    )
    for motif in count_motifs(network, 4, shuffles=20, seed=3, device=device).motifs:
        count, others = counts.get(motif.id, 0), [shuffle.get(motif.id, 0) for shuffle in shuffles]
        mean, sd = statistics.mean(others), statistics.stdev(others)
        assert (motif.count, motif.p) == (count, (1 + sum(other >= count for other in others)) / 21)
        assert (motif.mean, motif.sd, motif.z) == pytest.approx((mean, sd, (count - mean) / sd))


@each_kind
def test_a_motifs_pattern_is_matched_as_often_as_it_is_counted(device, size, directed):
    network = network_of(random_edges(6, 25, 160), directed)
    patterns, counts = zip(
        *((m.pattern, m.count) for m in count_motifs(network, size, device=device).motifs), strict=True
    )
    assert count_matches(network, patterns, induced=True, distinct=True, device=device) == list(counts)


def test_one_shuffle_has_no_deviation(loops):
    assert [rows(motifs(loops, "--shuffles", 1).stdout)[238][column] for column in ("sd", "z")] == ["NaN", "NaN"]


@pytest.mark.parametrize("options", [("--size", 4, "--directed"), ("--size", 5, "--shuffles", 2), SCORED], ids=str)
def test_shards_and_devices_give_the_same_bytes(tmp_path, device, options):
    (path := tmp_path / "random.tsv").write_text("".join(f"g{a}\tg{b}\n" for a, b in random_edges(5, 40, 200, 2)))
    whole = motifs(path, *options, "--device", "cpu", "--threads", 1, "--report", tmp_path / "whole.json").stdout
    shards = [tmp_path / f"{number}.shard" for number in (3, 1, 2)]
    for shard in shards:
        motifs(
            path, *options, "--device", device, "-t", 2, "--memory", "64K", "--shard", f"{shard.stem}/3", "-o", shard
        )
    assert pygpu("graph", "merge", *shards, "--report", tmp_path / "merged.json").stdout == whole
    assert (tmp_path / "merged.json").read_bytes() == (tmp_path / "whole.json").read_bytes()
    motifs(path, *options, "--seed", 6, "--shard", "3/3", "-o", shards[0])
    assert "differ in their seed" in pygpu("graph", "merge", *shards, status=1).stderr


def test_stored_shards_still_merge(loops):
    assert pygpu("graph", "merge", *STORED.glob("motifs-*.shard")).stdout == motifs(loops, *SCORED).stdout


def test_the_report(loops, tmp_path):
    motifs(loops, *SCORED, "-o", tmp_path / "motifs.tsv", "--report", tmp_path / "motifs.html")
    assert "Feed-forward loop" in (tmp_path / "motifs.html").read_text()
    motifs(loops, *SCORED, "--report", tmp_path / "motifs.json")
    json.loads((tmp_path / "motifs.json").read_text(), parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--size", 6), "--size must be 3, 4 or 5"),
        (("--size", 5, "--directed"), "directed motifs have 3 or 4"),
        (("--shuffles", -1), "--shuffles must be"),
        (("--shuffles", 10**9), "to 100000"),
        (("--seed", 2**63), "--seed must be"),
        (("--shard", "1/2"), "ends in .shard"),
        (("--shard", "1/2", "-o", "1.shard", "--report", "a.html"), "a shard has no report"),
        (("-o", "a.json", "--report", "a.json"), "a file each"),
        (("--shard", "3/2", "-o", "3.shard"), "--shard must be"),
        (("--memory", 4), "at least 64K"),
        (("-o", "a.gmt"), "GMT is for sets"),
        (("--report", "a.pdf"), "to end in .html"),
    ],
)
def test_mistakes_are_refused_before_the_network_is_read(tmp_path, options, message):
    assert message in motifs(tmp_path / "missing.tsv", *options, status=2).stderr


def test_the_network_is_not_overwritten(loops):
    assert "both an input and an output" in motifs(loops, "-o", loops, status=2).stderr


def test_a_shard_has_no_scores():
    with pytest.raises(UsageError, match="only a share"):
        count_motifs(network_of([(0, 1), (1, 2)]), shard=(1, 2)).motifs  # noqa: B018

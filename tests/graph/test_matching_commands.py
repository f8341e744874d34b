"""`pygpu graph match` and `pygpu graph frequent`."""

from pathlib import Path

import pytest
from support.commands import pygpu
from support.folders import STORED

TABLE = "pattern\tcount\npath\t5\ntriangle\t1\n1:k-2:s\t3\n"
FREQUENT = "pattern\tvertices\tedges\tsupport\n1:k-2:k\t2\t1\t2\n1:k-2:s\t2\t1\t2\n1:k-2:k,2:k-3:s\t3\t2\t2\n"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("patterns").mkdir()
    for name, text in {
        "graph.tsv": "A\tB\nB\tC\nA\tC\nC\tD\n",
        "labels.tsv": "A\tk\nB\ts\nC\tk\nD\ts\n",
        "patterns/triangle.tsv": "x\ty\ny\tz\nx\tz\n",
        "patterns/path.tsv": "x\ty\ny\tz\n",
        "roles.tsv": "x\ts\ny\tk\nz\ts\n",
        "pair.graph": "t 2 1\nv 0 k 1\nv 1 k 1\ne 0 1\n",
    }.items():
        Path(name).write_text(text)


def graph(command, *arguments, **options):
    return pygpu("graph", command, "graph.tsv", "--labels", "labels.tsv", "--device", "cpu", *arguments, **options)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("patterns/triangle.tsv --top 2", "A\tB\tC\nA\tC\tB\n"),
        ("patterns/triangle.tsv --count", "6\n"),
        ("patterns/triangle.tsv --directed", "A\tB\tC\n"),
        ("patterns/path.tsv --induced --distinct", "A\tC\tD\nB\tC\tD\n"),
        ("patterns/path.tsv --pattern-labels roles.tsv", "B\tC\tD\nD\tC\tB\n"),
        ("pair.graph", "A\tC\nC\tA\n"),
        ("pair.graph --ignore-labels --count", "8\n"),
        ("2:k>1:s --directed", "B\tA\nD\tC\n"),
        ("patterns 1:k-2:s --count --distinct", TABLE),
    ],
)
def test_match(arguments, expected):
    assert graph("match", *arguments.split()).stdout == expected


def test_the_log_names_the_columns_and_labels_that_play_no_part():
    log = graph("match", "patterns/path.tsv").stderr
    assert "vertices x, y, z" in log
    assert "10 matches" in log
    assert "--labels plays no part" in log
    assert "no part" not in graph("match", "pair.graph").stderr


def test_frequent():
    assert graph("frequent", "--support", 2, "--max-edges", 2).stdout == FREQUENT


@pytest.mark.parametrize(
    "arguments",
    [
        "match 1-2,2-3",
        "match 1-2,2-3 --top 3",
        "match 1-2,2-3 --count",
        "match patterns 1:k-2:s --count --distinct",
        "frequent --support 1",
    ],
)
def test_merged_shards_are_one_run(arguments):
    for shard in 1, 2:
        graph(*arguments.split(), "--shard", f"{shard}/2", "-o", f"{shard}.shard")
    assert pygpu("graph", "merge", "2.shard", "1.shard").stdout == graph(*arguments.split()).stdout != ""


@pytest.mark.parametrize(("name", "expected"), [("match-table-1", TABLE), ("frequent-1", FREQUENT)])
def test_stored_shards_still_merge(name, expected):
    assert pygpu("graph", "merge", STORED / f"{name}.shard").stdout == expected


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("match patterns", 2, "Give --count"),
        ("match 1-2 --count --top 1", 2, "--top is for a listing"),
        ("match 1-2 --top 0", 2, "--top must be"),
        ("match patterns --count --shard 1/2", 2, "ends in .shard"),
        ("match patterns --count -o patterns/path.tsv", 2, "both an input and an output"),
        ("match " + ",".join(f"0-{leaf}" for leaf in range(1, 33)), 1, "has 33 vertices"),
        ("match absent.tsv", 1, "absent.tsv"),
        ("match A-B,B-C", 1, "no such file, nor edges"),
        ("match 1:miR-21-2:k", 1, "write - as %2D"),
        ("match 1-2,2-3 --directed", 2, "gives no directions"),
        ("match 1-2 --pattern-labels roles.tsv", 2, "--pattern-labels is for files"),
        ("match - --pattern-labels -", 2, "only one file"),
        ("frequent --support 1 -o out.gmt", 2, "GMT is for sets"),
        ("match 1>2", 1, "--directed"),
        ("frequent --support 0", 2, "--support must be"),
        ("frequent --support 1 --shard 1/2", 2, "ends in .shard"),
        ("frequent --support 1 -o labels.tsv", 2, "both an input and an output"),
    ],
)
def test_refusals_leave_no_output(arguments, status, message):
    command, *rest = arguments.split()
    assert message in graph(command, "-o", "out.tsv", *rest, status=status).stderr
    assert not Path("out.tsv").exists()

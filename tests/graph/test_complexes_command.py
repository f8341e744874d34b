"""`pygpu graph cliques`, `quasi-cliques`, `plexes` and `merge`, from files to files."""

import csv
import gzip
import io
import json
import subprocess
from itertools import combinations
from pathlib import Path
from urllib.parse import unquote

import pytest
from support.commands import PYGPU, pygpu
from support.folders import STORED

from pygpu.graph.engine import scheduler

# a to e lack only d-e, and f hangs on a. There is a loop at g, and one edge comes twice.
EDGES = [*(pair for pair in combinations("abcde", 2) if pair != ("d", "e")), "af", "gg", "ba"]


@pytest.fixture
def network(tmp_path):
    (path := tmp_path / "small.tsv.gz").write_bytes(gzip.compress("".join(f"{a}\t{b}\n" for a, b in EDGES).encode()))
    return path


def lines(*sets):
    return "".join("\t".join(members) + "\n" for members in sets)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("cliques", lines("abcd", "abce", "af")),
        ("cliques --min-size 1", lines("abcd", "abce", "af", "g")),
        ("cliques --min-size 3 --count", "2\n"),
        ("cliques --size 3 --top 4", lines("abc", "abd", "abe", "acd")),
        ("cliques --merge-overlaps 0.5625", lines("abcde", "af")),
        ("cliques --merge-overlaps 0.57", lines("abcd", "af")),
        ("cliques --merge-overlaps 0.5 --top 1 --gmt", "complex_1\tsize=5\t" + lines("abcde")),
        ("plexes -k 2 --min-size 4", lines("abcde")),
        ("quasi-cliques --gamma 0.75 --min-size 4", lines("abcde")),
        ("quasi-cliques --gamma 0.76 --min-size 4", lines("abcd", "abce")),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_what_the_commands_write(network, device, arguments, expected):
    result = pygpu("graph", *arguments.split(), network, "--device", device)
    assert result.stdout == expected
    assert "1 loop and 1 repeat\n" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cliques --min-size 4 --size 3", "below --min-size"),
        ("cliques --min-size 0", "--min-size"),
        ("cliques --top 0", "--top"),
        ("cliques --memory 4", "at least 64K"),
        ("merge --memory 4", "at least 64K"),
        ("cliques --size 10001", "to 10000"),
        ("plexes -k 5001 --min-size 10000", "to 5000"),
        ("cliques --shard 3/2", "--shard"),
        ("cliques -o sets.tsv.gz", "would not be compressed"),
        ("plexes -k 3 --min-size 4", "--min-size"),
        ("quasi-cliques --gamma 0.4 --min-size 4", "--gamma"),
    ],
)
def test_usage_is_checked_before_the_file_is_read(tmp_path, arguments, message):
    assert message in pygpu("graph", *arguments.split(), tmp_path / "absent", status=2).stderr


@pytest.mark.parametrize("command", ["cliques", "motifs", "frequent --support 1", "match 1-2", "merge"])
@pytest.mark.parametrize(("output", "cause"), [("", "it is a folder"), ("small.tsv.gz/in/a.tsv", "Not a directory")])
def test_an_output_that_cannot_be_written_is_refused_before_the_file_is_read(network, command, output, cause):
    (name, *rest), output = command.split(), network.parent / output
    assert f"cannot write {output}: {cause}" in pygpu("graph", name, "absent", *rest, "-o", output, status=1).stderr


@pytest.mark.parametrize("command", ["cliques", "match 1-2", "merge"])
def test_a_missing_temporary_folder_is_refused_before_the_file_is_read(tmp_path, command):
    name, *rest = command.split()
    log = pygpu("graph", name, "absent", *rest, "--tmp-dir", tmp_path / "none", status=1).stderr
    assert f"cannot write temporary files in {tmp_path / 'none'}" in log


def test_a_long_search_tells_how_far_it_has_come(network, monkeypatch):
    assert "searched" not in pygpu("graph", "cliques", network).stderr
    monkeypatch.setattr(scheduler, "LOG_INTERVAL", 0)
    assert "0 tasks in the queue" in pygpu("graph", "cliques", network).stderr


def test_names_and_labels_stay_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = sorted(["=1+1", "@SUM(A1)", 'a "b"', "it's", "$(touch x)", "<script>x</script>", "a\tb", "#1, 50%"])
    cells = ["'" * (name[0] in "=@") + name for name in names]
    for path, rows in ("n.csv", combinations(names, 2)), ("labels.csv", zip(names, names, strict=True)):
        with Path(path).open("w", newline="") as file:
            csv.writer(file, quoting=csv.QUOTE_ALL).writerows(rows)

    def table(*arguments):
        return list(csv.reader(io.StringIO(pygpu("graph", *arguments).stdout), delimiter="\t"))

    assert table("cliques", "n.csv") == [cells]
    table("cliques", "n.csv", "--sample", "<script>", "--shard", "1/1", "-o", "1.shard")
    assert table("merge", "1.shard", "--gmt", "--report", "r.html") == [["complex_1", "size=8", *cells]]
    assert "<script" not in Path("r.html").read_text()
    assert "<h1>&lt;script&gt;</h1>" in Path("r.html").read_text()
    _, *routes = table("paths", "n.csv", "--routes", "--from", names[-1])
    assert [row[1] for row in routes] == cells[:-1]
    assert [list(map(unquote, row[3].split(","))) for row in routes] == [[names[-1], name] for name in names[:-1]]
    labelled = "n.csv", "--labels", "labels.csv"
    _, *frequent = table("frequent", *labelled, "--support", 1, "--max-edges", 1)
    patterns = [row[0] for row in frequent]
    assert not set("".join(patterns)) & set("'\"\t ")
    assert table("match", *labelled, *patterns, "--count")[1:] == [[pattern, "1"] for pattern in patterns]
    assert len(patterns) == 28


def test_the_report_ignores_directions_as_the_search_does(network, tmp_path):
    pygpu("graph", "cliques", network, "--directed", "--report", tmp_path / "a.json")
    summary = json.loads((tmp_path / "a.json").read_text())["network"]
    assert [summary[key] for key in ("directed", "edges", "repeats")] == [False, 10, 1]


def test_the_input_is_not_overwritten(tmp_path):
    (path := tmp_path / "a.tsv").write_text("a\tb\n")
    assert "both an input and an output" in pygpu("graph", "cliques", path, "-o", path, status=2).stderr


def test_shards_merge_into_the_same_listing_and_report(network, tmp_path, device):
    search, shards = ["graph", "cliques", network, "--device", device], [tmp_path / f"{n}.shard" for n in (1, 2, 3)]
    for number, shard in enumerate(shards, 1):
        pygpu(*search, "--shard", f"{number}/3", "-o", shard)
    whole = pygpu(*search, "--merge-overlaps", 0.55, "--report", tmp_path / "a.json")
    merged = pygpu("graph", "merge", *shards, "--merge-overlaps", 0.55, "--report", tmp_path / "b.json")
    assert whole.stdout == merged.stdout == lines("abcde", "af")
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()
    assert json.loads((tmp_path / "a.json").read_text())["pygpu"]["sample"] == "small"
    shares = "".join(pygpu(*search, "--shard", f"{number}/3").stdout for number in (1, 2, 3))
    assert sorted(shares.splitlines(keepends=True)) == [lines(members) for members in ("abcd", "abce", "af")]


@pytest.mark.parametrize(("kind", "expected"), [("sets", lines("abcd", "abce", "af")), ("count", "3\n")])
def test_stored_shards_still_merge(kind, expected):
    assert pygpu("graph", "merge", *STORED.glob(f"graph-shards-1/{kind}-*.shard"), "--device", "cpu").stdout == expected


def test_a_closed_pipe_ends_quietly(network):
    command = [*PYGPU, "graph", "cliques", network, "--device", "cpu"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.close()
        log = process.stderr.read()
    assert process.returncode == 141
    assert "error" not in log.lower()

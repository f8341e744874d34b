"""pygpu graph paths"""

import itertools
from urllib.parse import unquote

import numpy as np
import pytest
from support.commands import PYGPU, pygpu, run
from support.samples.path import by_scipy, lightest, random_network, reweighted, with_potentials

from pygpu.graph import PathsSummary, write_paths
from pygpu.graph.paths import solver, tables

EDGES = "source\ttarget\tweight\nTP53\tMDM2\t0.5\nMDM2\tAKT1\t1.25\nTP53\tAKT1\t2\nEGFR\tTP53\t1\n"


@pytest.fixture
def edges(tmp_path):
    (path := tmp_path / "edges.tsv").write_text(EDGES)
    return path


def paths(device, *arguments, status=0):
    return pygpu("graph", "paths", "--device", device, *arguments, status=status)


def rows(text):
    return [line.split("\t") for line in text.splitlines()]


def test_distances_and_routes(device, edges):
    assert rows(paths(device, edges, "--directed", "--routes", "--from", "TP53", "--from", "EGFR").stdout) == [
        ["source", "target", "distance", "route"],
        ["TP53", "AKT1", "1.75", "TP53,MDM2,AKT1"],
        ["TP53", "EGFR", "inf", ""],
        ["TP53", "MDM2", "0.50", "TP53,MDM2"],
        ["EGFR", "AKT1", "2.75", "EGFR,TP53,MDM2,AKT1"],
        ["EGFR", "MDM2", "1.50", "EGFR,TP53,MDM2"],
        ["EGFR", "TP53", "1.00", "EGFR,TP53"],
    ]
    assert paths(device, edges, "--unweighted", "--to", "EGFR").stdout == (
        "source\ttarget\tdistance\nAKT1\tEGFR\t2\nMDM2\tEGFR\t2\nTP53\tEGFR\t1\n"
    )


def test_closeness_and_npy(device, edges, tmp_path):
    assert not paths(device, edges, "--directed", "-o", tmp_path / "d.npy", "--closeness", tmp_path / "c.tsv").stdout
    assert np.load(tmp_path / "d.npy")[1:3].tolist() == [[2.75, 0, 1.5, 1], [1.25, np.inf, 0, np.inf]]
    assert rows((tmp_path / "c.tsv").read_text()) == [
        ["vertex", "reachable", "mean_distance", "closeness"],
        ["AKT1", "0", "NaN", "0"],
        ["EGFR", "3", "1.75", "0.571428571429"],
        ["MDM2", "1", "1.25", "0.266666666667"],
        ["TP53", "2", "1.125", "0.592592592593"],
    ]
    assert paths(device, edges, "--directed", "--closeness", "-").stdout == (tmp_path / "c.tsv").read_text()


def test_every_route_adds_up_in_any_batches_on_any_device(device, tmp_path, monkeypatch):
    units = with_potentials(random_network(1, 70, 40, 0, 60), 2, 99)
    network, distances, weights = reweighted(units, units.weights / 10), by_scipy(units), lightest(units)
    write_paths(network, tmp_path / "cpu.tsv", routes=True, device="cpu", threads=1)
    monkeypatch.setattr(solver, "BATCH_PAIRS", 1000)
    monkeypatch.setattr(tables, "PIECE_BYTES", 999)
    summary = write_paths(network, tmp_path / "pieces.tsv", routes=True, device=device)
    write_paths(network, tmp_path / "pieces.npy", device=device)
    assert summary == PathsSummary(70, int((weights < np.inf).sum() - (weights.diagonal() < np.inf).sum()), 70 * 69, 1)
    assert np.array_equal(np.load(tmp_path / "pieces.npy"), distances / 10)
    text = (tmp_path / "pieces.tsv").read_text()
    assert text == (tmp_path / "cpu.tsv").read_text()
    for ends, (source, target, distance, route) in zip(
        itertools.permutations(range(70), 2), rows(text)[1:], strict=True
    ):
        stops = list(map(int, route.split(",")))
        assert (int(source), int(target)) == (stops[0], stops[-1]) == ends
        assert float(distance) == distances[ends] / 10 == weights[stops[:-1], stops[1:]].sum() / 10


def test_names_stay_text(device, edges):
    edges.write_text('=1+1\t1,3-BPG\n1,3-BPG\tβ 5%"\n')
    ((source, target, _, route),) = rows(paths(device, edges, "--routes", "--from", "=1+1", "--to", 'β 5%"').stdout)[1:]
    assert (source, target, route[0]) == ("'=1+1", '"β 5%"""', "%")
    assert list(map(unquote, route.split(","))) == ["=1+1", "1,3-BPG", 'β 5%"']


def test_loops_and_repeats_are_told(device, edges):
    edges.write_text("a b 3\nb a 2\na a 1\n")
    result = paths(device, edges)
    assert rows(result.stdout)[1:] == [["a", "b", "2"], ["b", "a", "2"]]
    assert "1 loop, as" in result.stderr and "1 repeat of an edge" in result.stderr


def test_from_a_pipe():
    done = run(*PYGPU, "graph", "paths", "-", "--format", "sif", "--device", "cpu", input="a pp b\n")
    assert done.stdout == "source\ttarget\tdistance\na\tb\t1\nb\ta\t1\n"


@pytest.mark.parametrize(
    ("text", "options", "status", "message"),
    [
        (
            "a b 1\nb c -3\nc a 1\n",
            ["--directed"],
            1,
            "a negative cycle of length -1 leaves no shortest paths: a -> b -> c -> a",
        ),
        ("a b 1e19\n", [], 1, "the edge from a to b weighs 1e+19, which could overflow"),
        (
            "%%MatrixMarket matrix coordinate pattern general\n9000000 9000000 0\n",
            [],
            104,
            "9,000,000 distances",
        ),
        ("a b -1\n", ["--directed", "--closeness", "c.tsv"], 1, "negative weights"),
        (EDGES, ["--from", "p53"], 1, "no vertex 'p53'"),
        (EDGES, ["--decimals", "19"], 2, "--decimals must be"),
        (EDGES, ["--routes", "-o", "d.npy"], 2, "--routes needs a table"),
        (EDGES, ["--closeness", "./d.tsv"], 2, "a file each"),
        (EDGES, ["-o", "edges.tsv"], 2, "both an input and an output"),
        (EDGES, ["--closeness", "edges.tsv"], 2, "both an input and an output"),
        (EDGES, ["-o", "d.tsv.gz"], 2, "would not be compressed"),
        (EDGES, ["--closeness", "edges.tsv/c.tsv"], 1, "cannot write edges.tsv/c.tsv"),
    ],
)
def test_a_refusal_leaves_no_output(device, edges, monkeypatch, text, options, status, message):
    monkeypatch.chdir(edges.parent)
    edges.write_text(text)
    assert message in paths(device, edges, "-o", "d.tsv", *options, status=status).stderr
    assert list(edges.parent.iterdir()) == [edges]

"""Reading the formats of graph mining, with labels and patterns."""

import gzip
import logging
import tarfile
from functools import partial

import pytest
from network_samples import edges, read_saved

from pygpu.errors import InputError
from pygpu.graph import read_patterns

RECORD = "t 3 2\nv 0 kinase 1\nv 2 ligand 1\nv 1 kinase 2\ne 0 1\ne 2 1\n"


@pytest.fixture
def read(tmp_path):
    return partial(read_saved, tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        RECORD,
        RECORD.replace(" ", "\t"),
        "\ufeff# made by hand\n\n" + RECORD.replace("\n", " \r\n").strip(),
        gzip.compress(RECORD.encode()),
        RECORD.replace("t 3 2", "t 0 3"),
        "t # 7\nv 0 kinase\nv 1 kinase\nv 2 ligand\ne 0 1 1\ne 2 1 1.0\nt # -1\n",
        "# t 1\nv 0 kinase\nv 1 kinase\nv 2 ligand\ne 0 1\ne 2 1\n",
    ],
)
def test_records_in_each_dialect(read, content):
    network = read(content)
    assert (network.names, network.labels) == (list("012"), ["kinase", "kinase", "ligand"])
    assert edges(network) == [("0", "1", 1), ("2", "1", 1)]


def test_an_edges_fourth_field_is_told_of_once(read, caplog):
    caplog.set_level(logging.INFO)
    content = "t # 1\nv 0\nv 1\ne 0 1 2.5\ne 1 0 4\n"
    network = read(content, directed=True)
    assert (edges(network), network.labels, network.directed) == ([("0", "1", 2.5), ("1", "0", 4)], None, True)
    assert edges(read(content.replace("2.5", "binds"), unweighted=True)) == [("0", "1", 1), ("1", "0", 1)]
    assert caplog.text.count("a weight or label, is ignored") == 1


def test_vertices_named_t_v_and_e_make_no_record(read):
    assert edges(read("t 1 5\ne v 2\nv t 3\n")) == [("t", "1", 5), ("e", "v", 2), ("v", "t", 3)]


def test_adjacency_lists(read):
    network = read("# a path\n2\n\n3 0\r\n2", "n.adj")
    assert (network.names, edges(network)) == (list("0123"), [("0", "2", 1), ("2", "3", 1)])
    assert edges(read("1\n0 2\n\n", format="adj", directed=False)) == [("0", "1", 1), ("1", "2", 1)]
    assert edges(read("1\n0 2\n\n", format="adj", directed=True)) == [("0", "1", 1), ("1", "0", 1), ("1", "2", 1)]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (
            RECORD.removesuffix("e 2 1\n"),
            {},
            "line 1: expected the 3 vertices and 2 edges that it gives, found 3 and 1",
        ),
        (RECORD + "e 0 3\n", {}, "line 7: expected two vertices that v lines above declare"),
        (RECORD + "e 0\n", {}, "line 7: expected e, two vertices"),
        (RECORD + "e 0 2 binds\n", {}, "line 7: expected a weight .* --unweighted"),
        (RECORD + "v 1 other\n", {}, "line 7: expected a vertex that no v line has yet declared"),
        (RECORD + "v 3\n", {}, "line 7: expected a label on every v line"),
        (RECORD + "v 3 protein kinase\n", {}, "line 7: expected v, a vertex, its label"),
        (RECORD + "u 0 2\n", {}, "line 7: expected a line that starts with t, v or e"),
        (RECORD + "t # 2\n", {}, "line 7: expected a graph"),
        (RECORD * 2, {}, "expected one network, found 2"),
        ("", {"format": "tve"}, "found none"),
        ("1\n0 x\n", {"format": "adj"}, "line 2: expected the numbers of a vertex's neighbours"),
        ("# from 1\n2\n1\n", {"format": "adj"}, "line 2: expected a vertex below 2"),
        ("1\n0 2\n\n", {"format": "adj"}, "line 2: vertex 1 lists 2, which does not list it"),
        ("\n", {"format": "adj"}, "found no edges"),
    ],
)
def test_bad_files_are_refused_by_line(read, content, options, message):
    with pytest.raises(InputError, match=f"network.txt.*{message}"):
        read(content, **options)


def test_patterns_are_named_by_file_and_title(tmp_path):
    files = {
        "q10.sif.gz": gzip.compress(b"a pp b c\n"),
        "q2.tsv": b"x\ty\tbinds\n",
        "r.graph": RECORD.encode() * 2,
        "s.lg": b"t # loop\nv 0 a\ne 0 0\nt # dot\nv 0 b\n",
        ".DS_Store": b"\0",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    patterns = read_patterns(tmp_path, directed=True)
    sizes = [(name, len(pattern.names), len(pattern.sources)) for name, pattern in patterns]
    assert sizes == [("q2", 2, 1), ("q10", 3, 2), ("r:1", 3, 2), ("r:2", 3, 2), ("s:loop", 1, 1), ("s:dot", 1, 0)]
    assert all(pattern.directed for _, pattern in patterns)
    (tmp_path / "q2.csv").write_text("x,y\n")
    with pytest.raises(InputError, match="two patterns would have the name 'q2'"):
        read_patterns(tmp_path)
    (tmp_path / "none").mkdir()
    with pytest.raises(InputError, match="empty folder"):
        read_patterns(tmp_path / "none")


def test_real_patterns_have_the_names_of_their_answers(real_graphs, tmp_path):
    with tarfile.open(real_graphs / "HPRD.queries.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    answers = gzip.decompress((real_graphs / "HPRD.expected.txt.gz").read_bytes()).decode().split()
    patterns = dict(read_patterns(tmp_path / "query_graph"))
    assert patterns.keys() == {answer.split(":")[0] for answer in answers}
    assert {len(pattern.labels) for pattern in patterns.values()} == {16}

"""Reading the patterns that are to be matched, from a file or a folder."""

import gzip

import pytest
from support.commands import run
from support.samples.network import RECORD

from pygpu.errors import InputError
from pygpu.graph import read_patterns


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
    run("tar", "-xf", real_graphs / "HPRD.queries.tar.gz", "-C", tmp_path)
    answers = gzip.decompress((real_graphs / "HPRD.expected.txt.gz").read_bytes()).decode().split()
    patterns = dict(read_patterns(tmp_path / "query_graph"))
    assert patterns.keys() == {answer.split(":")[0] for answer in answers}
    assert {len(pattern.labels) for pattern in patterns.values()} == {16}

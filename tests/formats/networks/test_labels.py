"""Reading vertices' labels from a table."""

import pytest
from support.samples.network import RECORD, graphml

from pygpu.errors import InputError
from pygpu.graph import read_patterns


@pytest.mark.parametrize(
    "table",
    [
        "gene\tclass\n2\tG protein\n0\tx\n1\n",
        '\ufeff# c\r\n0,x\r\n2,"G protein"\r\n0,x',
        ",gene,class\n0,2,G protein\n1,0,x\n2,1,\n",
        '"gene" "class"\n"1" 2 "G protein"\n"2" 0 "x"\n',
        '"","x"\n"2","G protein"\n"0","x"\n',
    ],
)
def test_labels_from_a_file(read, tmp_path, caplog, table):
    (path := tmp_path / "labels").write_bytes(table.encode())
    for content in "0 1\n2 0\n", RECORD, graphml([], '<node id="2"/><node id="1"/><node id="0"/>'):
        assert read(content, labels=path).labels == ["x", "unlabelled", "G protein"]
    assert "no label for 1 vertex" in caplog.text
    assert read_patterns(tmp_path / "network.txt", labels=path)[0][1].labels[0] == "x"


def test_labels_and_names_that_differ_only_in_case_draw_a_warning(read, tmp_path, caplog):
    (path := tmp_path / "labels").write_text("0,kinase\n1,Kinase\n2,kinase\n")
    assert read(RECORD, labels=path).labels == ["kinase", "Kinase", "kinase"]
    assert "'Kinase' and 'kinase' differ only in case" in caplog.text
    assert read("TP53 MDM2\nMDM2 Tp53\n").names == ["MDM2", "TP53", "Tp53"]
    assert "names such as 'TP53' and 'Tp53' differ only in case" in caplog.text


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("0 x\n1 y\n0 z\n", "line 3: '0' has the label 'z' here"),
        ("0,x,y\n", "line 1: expected two"),
        ("A x", "none"),
        ("0 x\n1 G protein\n2 y\n", "line 2: expected two"),
        ("0,x\n,y\n", "line 2: expected two"),
    ],
)
def test_bad_labels(read, tmp_path, table, message):
    (tmp_path / "labels.txt").write_text(table)
    with pytest.raises(InputError, match=f"labels.txt.*{message}"):
        read(RECORD, labels=tmp_path / "labels.txt")

"""Reading edge lists, SIF and matrices."""

import gzip
import io

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from support.samples.network import edges

from pygpu.errors import InputError, UsageError
from pygpu.formats.networks import text as network_text
from pygpu.formats.networks.edge_lists import tables
from pygpu.graph import read_network

PLAIN = "a\tb\t1.5\nb\tc\t-2\n"
EDGES = [("a", "b", 1.5), ("b", "c", -2)]
STRING = "protein1 protein2 combined_score\n9606.A 9606.B 900\n9606.B 9606.A 900\n9606.B 9606.C 399\n"
BANNER = "%%MatrixMarket matrix coordinate real general\n"


def as_matrix(network):
    table = np.zeros((len(network.names),) * 2)
    table[network.sources, network.targets] = network.weights
    if not network.directed:
        table[network.targets, network.sources] = network.weights
    return table


def saved(save, *arguments, **options):
    save(file := io.BytesIO(), *arguments, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.strip(),
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "\ufeff" + PLAIN.replace("\nb", "\n\ufeffb"),
        gzip.compress(PLAIN.encode()),
        PLAIN.replace("\t", ","),
        PLAIN.replace("\t", ", "),
        PLAIN.replace("\t", ";"),
        PLAIN.replace("\t", "   "),
        PLAIN.replace("\n", "\t\n\n\t\t\n"),
        "# made by hand\n% really\n" + PLAIN + "# the end\n",
        "protein\tpartner\tcost in ATP\n" + PLAIN,
        '"from" "to" "weight"\n"a" "b" 1.5\n"b" "c" -2e0\n',
        ",Target,Source,Type,Weight\n0,b,a,pp,1.5\n1,c,b,pd,-2\n",
        ",x,y,w\n0,a,b,1.5\n1,b,c,-2\n",
        ",0,1,2\n0,a,b,1.5\n1,b,c,-2\n",
        "V1\tV2\tV3\n1\ta\tb\t1.5\n7\tb\tc\t-2\n",
        '"to" "from" "weight"\n"1" "b" "a" 1.5\n"2" "c" "b" -2\n',
        '"";"from";"to";"weight"\n"1";"a";"b";1,500\n"2";"b";"c";-2\n',
        PLAIN.replace(".", ","),
        "a b {'seen': {'weight': 9}, 'weight': 1.5}\nb c {'weight': -2}\n",
        "sep=;\nMy network;;\n;;\nx;y;length\na;b;1,5\nb;c;-2\n",
        "Table S1. Interactions, from the screen,\nto,from,weight\nb,a,1.5\nc,b,-2\n",
        "Unnamed: 0,x,y,w\n0,a,b,1.5\n1,b,c,-2\n",
        "a b {'weight': np.float64(1.5)}\nb c {'seen': {'in': 3}, 'weight': -2}\n",
        "#source\ttarget\tkind\tdistance\na\tb\tpp\t1.5\nb\tc\tpp\t-2\n",
    ],
)
def test_edge_lists_as_people_save_them(read, content):
    network = read(content)
    assert (edges(network), network.names, network.directed) == (EDGES, ["a", "b", "c"], False)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("gene1,gene2\nx,y\n", {}, [("x", "y", 1)]),
        ("source,target,weight\nsource,x,2\n", {}, [("source", "x", 2)]),
        ("# a comment\nx y\n", {}, [("x", "y", 1)]),
        ("# target source\nx y\n", {}, [("y", "x", 1)]),
        ("u,v\n1,2\n", {}, [("1", "2", 1)]),
        ("geneA geneB\ngeneB geneC\n", {}, [("geneA", "geneB", 1), ("geneB", "geneC", 1)]),
        ('"x" "y"\n"1" 5 7\n', {}, [("5", "7", 1)]),
        ("PARTICIPANT_A,TYPE,PARTICIPANT_B,PMID\nx,binds,y,\n", {"unweighted": True}, [("x", "y", 1)]),
        ("bait,prey\nx,y\n", {}, [("x", "y", 1)]),
        ("drug,victim\nx,y\n", {"header": True}, [("x", "y", 1)]),
        ("1 hub 5\n2 hub 7\n", {"columns": [1, 2, 3]}, [("1", "hub", 5), ("2", "hub", 7)]),
        ("x hub 5\ny hub 7\n", {}, [("x", "hub", 5), ("y", "hub", 7)]),
        ("1 2 1\n3 1 1\n2 3 1\n", {}, [("1", "2", 1), ("3", "1", 1), ("2", "3", 1)]),
        ("0 1 2\n1 2 5\n2 0 3\n", {}, [("0", "1", 2), ("1", "2", 5), ("2", "0", 3)]),
        ("from,to\nx,y\n", {"header": False}, [("from", "to", 1), ("x", "y", 1)]),
        ("i,p,q,r\n1,x,y,4\n", {"columns": ["q", "p", "r"]}, [("y", "x", 4)]),
        ("1,x,y,4\n", {"columns": [2, "3"]}, [("x", "y", 1)]),
        ("x y binds strongly\n", {"unweighted": True}, [("x", "y", 1)]),
        ('"1,3-BPG",Acetyl CoA,inf\n', {}, [("1,3-BPG", "Acetyl CoA", np.inf)]),
        ("1,3-BPG\tNA\n007\t7\n", {"keep_missing": True}, [("1,3-BPG", "NA", 1), ("007", "7", 1)]),
        ('"1,3-BPG" "2,3-BPG"\n', {}, [("1,3-BPG", "2,3-BPG", 1)]),
        ('"a\tb",c\n', {}, [("a\tb", "c", 1)]),
        ("#N/A,x\nx,y\n", {"keep_missing": True}, [("#N/A", "x", 1), ("x", "y", 1)]),
        ("gene3 gene1\ngene1 gene2\n", {}, [("gene3", "gene1", 1), ("gene1", "gene2", 1)]),
        ("Saved,today,here\np,q\nx,y\n", {"columns": ["q", "p"]}, [("y", "x", 1)]),
        ("a b {}\nb c {'length': 2}\n", {}, [("a", "b", 1), ("b", "c", 2)]),
        ("x y\ngeneA geneB\ny z\n", {}, [("x", "y", 1), ("geneA", "geneB", 1), ("y", "z", 1)]),
        (",u,v,weight\n0,5,6,1\n1,6,7,1\n2,7,5,2\n", {}, [("5", "6", 1), ("6", "7", 1), ("7", "5", 2)]),
        ("1 2 1 100\n2 3 1 101\n3 1 1 102\n", {"unweighted": True}, [("1", "2", 1), ("2", "3", 1), ("3", "1", 1)]),
        ("node1;node2;combined_score\nA;B;0,7\n", {}, [("A", "B", 0.3)]),
        (STRING, {}, [("9606.A", "9606.B", 0.1), ("9606.B", "9606.A", 0.1), ("9606.B", "9606.C", 0.601)]),
        (STRING, {"min_score": 900, "unweighted": True}, [("9606.A", "9606.B", 1), ("9606.B", "9606.A", 1)]),
        (
            "#node1\tnode2\tfusion\tcombined_score\nA\tB\t0\t0.7\nA\tC\t0\t0.699\n",
            {"min_score": 700},
            [("A", "B", 0.3)],
        ),
    ],
)
def test_columns(read, content, options, expected):
    assert edges(read(content, **options)) == expected


@pytest.mark.parametrize("separator", ["\t", ",", " "])
@pytest.mark.parametrize("odd", ["# a b 1", "", '"p" "q" 7', "p q 7 ", "p q", "p q 7 8\np 7", "p q x"])
def test_a_line_is_read_alike_in_any_block(read, monkeypatch, separator, odd):
    lines = [f"v{line} v{line % 7} {line / 4}" for line in range(60)]
    text = "\n".join(["from to weight", *lines[:40], odd, *lines[40:]]).replace(" ", separator)

    def outcome(characters):
        monkeypatch.setattr(network_text, "BLOCK_CHARACTERS", characters)
        try:
            return edges(read(text))
        except InputError as error:
            assert "line 42: expected" in str(error)
            return str(error)

    assert outcome(1) == outcome(100) == outcome(10**6)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("a b {}\nb c {'weight': 3, 'kind': 'x'}\n", {}),
        ("a\tb\t\t\nb\tc\tNA\tseen twice\n", {}),
        ("from,to,score,evidence\na,b,0.9,\nb,c,,text\n", {}),
        ("a b binds\nb c binds to it\n", {"columns": [1, 2]}),
    ],
)
def test_further_columns_are_ignored_without_weights(read, content, options):
    assert edges(read(content, unweighted=True, **options)) == [("a", "b", 1), ("b", "c", 1)]


@pytest.mark.parametrize("separator", ["\t", ",", " "])
@pytest.mark.parametrize("odd", ["1 2 3", "007 7 1", "x 0 1", "5 999999999 2", "5 4294967301 2", "1 2 -3", "1  2 3"])
def test_numbers_are_read_as_other_names_are(read, monkeypatch, separator, odd):
    lines = [" ".join(map(str, row)) for row in np.random.default_rng(1).integers(0, 30, (60, 3))]
    text = "\n".join([*lines[:40], odd, *lines[40:]]).replace(" ", separator)

    def outcome():
        try:
            return (network := read(text)).names, edges(network)
        except InputError as error:
            return str(error)

    monkeypatch.setattr(network_text, "BLOCK_CHARACTERS", 50)
    quick = outcome()
    monkeypatch.setattr(tables, "_plain_numbers", lambda *_: None)
    assert quick == outcome()


def test_numbered_vertices_are_in_numerical_order(read):
    assert read("10 9\n2 100\n").names == ["2", "9", "10", "100"]


@pytest.mark.parametrize("start", ["4\n5\n", "4 5\n"])
@pytest.mark.parametrize("weight", ["", " 1"])
def test_a_line_of_counts_is_no_edge(read, start, weight):
    pairs = ["0 1", "1 0", "1 2", "2 1", "0 2"]
    network = read(start + "".join(f"{pair}{weight}\n" for pair in pairs))
    assert (network.names, edges(network)) == (list("0123"), [(*pair.split(), 1) for pair in pairs])


@pytest.mark.parametrize(
    ("content", "options", "warning"),
    [
        ("drug,victim\nx,y\ny,z\n", {}, "line 1 is taken as an edge, though no other leads to 'drug' or 'victim'"),
        ("drug,victim\nx,y\ny,z\n", {"header": False}, ""),
        ("0,1,2\nx,y,4\n", {}, "no other leads to '0' or '1'"),
        ("x,y\n", {}, ""),
        ("x,y\nz,y\n", {}, ""),
        (STRING, {}, ""),
        ("x pp y #N/A\n", {"format": "sif"}, "leaving out 1 edge with a missing name ('#N/A')"),
        ("source,target\nsource,x\n", {"header": True}, "the title 'source' is also a vertex"),
        ("a,2\nb,2.0\na,b\n", {}, "'2' and '2.0' differ only"),
        ("x pp y\ny x z\n", {"format": "sif"}, "'x' is both a vertex and a kind"),
        ("x pp y 1.5\n", {"format": "sif"}, "1.5 is taken as a vertex"),
        ("edge,one,other\n1,x,y\n2,y,z\n", {"unweighted": True, "columns": [1, 2]}, ""),
        ("tf,target,mode\na,x,up\nb,x,down\n", {"unweighted": True}, ""),
        ("x,y,up\ny,z,down\n", {"unweighted": True}, ""),
        ("My network\nx\tpp\ty\n", {"format": "sif"}, "line 1, 'My network', is like no other"),
        ("x pd y\ny pp z\n", {"format": "sif"}, ""),
        ("My own network\nfrom to\nx y\n", {}, "leaving out 1 line above the titles, such as 'My own network'"),
        ("x,y\n#z,y\n", {}, "line 2, '#z,y', is taken as a comment"),
        ("x,y\n# so, then\n", {}, ""),
        ("from,to\n1.1,1.10\n", {}, ""),
    ],
)
def test_a_doubtful_reading_draws_a_warning(read, caplog, content, options, warning):
    read(content, **options)
    warnings = [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]
    assert [warning in text for text in warnings] == [True] * bool(warning)


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_sif_in_quotes(read, separator):
    assert edges(read('"NF kB"|"pp"|"b"\n'.replace("|", separator), "n.sif")) == [("NF kB", "b", 1)]
    assert edges(read('"a"|pp|b\nb|pp|3"\n'.replace("|", separator), "n.sif")) == [('"a"', "b", 1), ("b", '3"', 1)]


def test_short_titles_above_numbers_are_not_taken_for_those_of_numbered_rows(read):
    with pytest.raises(InputError, match="line 2: expected 2 columns"):
        read("source target\n1 2 0.5\n2 3 0.5\n")


def test_sif(read):
    network = read("# made by hand\na pp b c\nlone\n", "n.SIF")
    assert (network.names, edges(network)) == (["a", "b", "c", "lone"], [("a", "b", 1), ("a", "c", 1)])
    network = read(gzip.compress(b"all alone\r\nNF kB\tbinds to\tb\t\r\n"), "n.sif.gz", directed=True)
    assert (network.names, edges(network), network.directed) == (["NF kB", "all alone", "b"], [("NF kB", "b", 1)], True)


@pytest.mark.parametrize("directed", [None, True])
@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("layout", ["coordinate", "array", "npy", "npy.gz"])
def test_matrices_as_scipy_and_numpy_write_them(read, layout, symmetric, directed):
    random = np.random.default_rng(1)
    matrix = random.normal(size=(9, 9)) * (random.random((9, 9)) < 0.3)
    matrix = matrix + matrix.T * symmetric
    if layout.startswith("npy"):
        content = saved(np.save, np.asfortranarray(matrix))
    else:
        content = saved(scipy.io.mmwrite, matrix if layout == "array" else scipy.sparse.coo_array(matrix))
        assert (b"symmetric" in content) == symmetric
    network = read(gzip.compress(content) if layout.endswith("gz") else content, directed=directed)
    assert np.array_equal(as_matrix(network), matrix)
    assert (network.names[0], network.directed) == (not layout.startswith("npy"), directed or not symmetric)


@pytest.mark.parametrize("banner", [BANNER[1:], "\n" + BANNER, BANNER.replace("real", "unsigned-integer")])
def test_other_starts_of_matrix_market(read, banner):
    assert edges(read(banner + "3 3 1\n1 2 5\n")) == [(1, 2, 5)]


def test_a_line_that_is_too_long_is_refused(read, monkeypatch):
    monkeypatch.setattr(network_text, "BLOCK_CHARACTERS", 6)
    monkeypatch.setattr(network_text, "LONGEST_LINE", 8)
    assert len(read("a,b\nb,cccccc\n").names) == 3
    with pytest.raises(InputError, match="line 2: a line may have 8 characters"):
        read("a,b\nb,ccccccc\n")


def test_zeros_are_edges_only_where_they_are_listed(read, caplog):
    assert edges(read(BANNER + "2 2 1\n1 2 0\n")) == [(1, 2, 0)]
    assert edges(read(saved(np.save, [[0, 0, np.inf], [np.nan, 0, 4], [0, 0, 0]]))) == [(1, 2, 4)]
    assert edges(read(saved(scipy.io.mmwrite, np.array([[0, 1], [np.nan, 0]])))) == [(1, 2, 1)]
    assert "3 zeros off its diagonal" in caplog.text


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "found no edges"),
        ("source,target\n", {}, "found no vertices"),
        (PLAIN + "c\td\n", {}, "line 3: expected 3 columns"),
        (PLAIN + "c\td\t1\t2\n", {}, "line 3: expected 3 columns"),
        (PLAIN + "\td\t1\n", {}, "line 3: expected two names"),
        *(
            (f"{PLAIN}c\td\t{weight}\n", {}, "line 3: expected a weight")
            for weight in ["NA", "nan", "1,5", "1e999", "-inf", "1_0"]
        ),
        ("a\tb\tNA\nc\td\t1\n", {}, "line 1: expected a weight"),
        ("a;b;1,5\nb;c;1.234\n", {}, "line 2: expected a weight.* no mark between thousands"),
        ("a\tb\t1,234\n", {}, "line 1: expected a weight.* no mark between thousands"),
        ("SUID,name,shared interaction\n72,A (pp) B,pp\n", {"unweighted": True}, "Cytoscape's table of edges"),
        (";a;b\na;0;1,5\nb;1,5;0\n", {}, "seems to be a matrix"),
        (",V1,V2,V3\n1,0,1,1\n2,1,0,NA\n3,1,1,0\n", {}, "seems to be a matrix"),
        ("a,b,c,d\n" + "0,1,0,1\n" * 4, {"unweighted": True}, "seems to be a matrix"),
        ("a,b,1\nsource,target,weight\nx,y,2\n", {}, "line 2: expected a weight"),
        ("Cyclin D 1,2\nCyclin E 1,3\n", {}, "line 1: in 'Cyclin D 1,2', the comma may separate two names"),
        ("a b {'length': 9}\nb c {'weight': 2}\n", {}, "which of the attributes 'length' and 'weight'"),
        ("2 1 3 4\n1 5 6 7\n3 6 8 9\n4 7 9 2\n", {"unweighted": True}, "seems to be a matrix"),
        ("<!DOCTYPE html>", {}, "found a web page"),
        (PLAIN + "\0\0", {}, "line 3: expected text"),
        ("a," + "b" * 10_001, {}, "may have 10,000 characters, and the one that starts 'bbb.* has 10,001"),
        ("20000000\n1\n0,1\n", {}, "at most 10,000,000 may have no edge"),
        (BANNER + "2000000000 2000000000 1\n1 2 5\n", {}, "line 2: expected at most 10,000,000 more rows"),
        (BANNER + "2000000000 2000000000 1000000000\n1 2 5\n", {}, "expected the 1,000,000,000 entries"),
        ("a b 1 2\nb 3 4\n", {"columns": [1, 2, 3]}, "line 2: expected 4 columns"),
        ("source,weight\na,1\n", {}, "line 1: expected two columns of names"),
        ("a pp b\n", {}, "give --columns or --unweighted"),
        ("a pp b\na pp c\n", {"unweighted": True}, "line 1: column 2 seems to hold kinds .*--format sif"),
        ("7157\tpp\t4193\n4193\tpp\t207\n", {}, "--format sif"),
        ("a,pp,b\n", {"format": "sif"}, "found no edges"),
        ("source interaction target\na pp b\n", {"format": "sif"}, "SIF has no titles"),
        (",a,b,c\na,0,1,0\nb,1,0,2\nc,0,2,0\n", {}, "seems to be a matrix"),
        ("gene\ta\tb\na\t0\t1\nb\t1\t0\n", {}, "seems to be a matrix"),
        ('"a" "b" "c"\n"a" 0 1 0\n"b" 1 0 2\n"c" 0 2 0\n', {}, "seems to be a matrix"),
        (saved(np.savetxt, 1 - np.eye(25)), {"unweighted": True}, "seems to be a matrix"),
        ("My network\n" + PLAIN, {}, "line 1: expected two names"),
        ("a b 1 2\n", {}, "cannot tell which of 4 columns"),
        ('a,b\n"c,d\n', {}, "line 2: a field is malformed"),
        ("4\n5\n0,1\n", {}, "counts of 4 vertices and 5 edges"),
        (PLAIN.encode("utf-16"), {}, "UTF-8"),
        ("a,b\né,c\n".encode("latin-1"), {}, "UTF-8.*xe9,c"),
        (gzip.compress(PLAIN.encode())[:-9], {}, "truncated"),
        ('<?xml version="1.0"?>', {}, "found XML"),
        (PLAIN, {"columns": [1, 4]}, "4 does not name one column"),
        (PLAIN, {"columns": [1, 1]}, "one column twice"),
        (PLAIN, {"min_score": 400}, "combined_score"),
        (STRING + "9606.B 9606.D 0.9\n", {}, "line 5: expected a whole score"),
        ("a b\n", {"format": "sif"}, "line 1: expected a source, a kind"),
        (BANNER.replace("real", "complex"), {}, "line 1: expected %%MatrixMarket"),
        (BANNER + "2 3 0\n", {}, "line 2: expected the size of a square"),
        (BANNER + "2 2 1\n0 1 5\n", {}, "line 3: expected a row and a column from 1 to 2, then a weight"),
        (BANNER + "2 2 2\n1 2 5\n", {}, "expected the 2 entries"),
        (saved(np.save, np.ones((2, 3))), {}, "square matrix"),
        (saved(np.save, np.ones((3, 3)))[:-1], {}, "truncated"),
        (saved(np.save, np.ones((3, 3))) * 2, {}, "more data after it"),
        (saved(np.save, np.ones((3, 3))).replace(b"<f8", b",f8"), {}, "cannot read its header"),
        ("a b", {"format": "npy"}, "expected a .npy file"),
        (saved(np.save, np.array([[None]])), {}, "found object"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_bad_files_are_refused_by_name(read, content, options, message):
    with pytest.raises(InputError, match=f"network.txt.*{message}"):
        read(content, **options)


def test_a_matrix_too_large_for_memory_is_not_read(read):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**7, 10**7)}
    with pytest.raises(MemoryError, match=r"network\.txt: a matrix of 10,000,000 x 10,000,000"):
        read(saved(np.lib.format.write_array_header_1_0, header))


@pytest.mark.parametrize("options", [{"columns": [1]}, {"format": "sif", "header": True}, {"min_score": 1001}])
def test_bad_options(read, options):
    with pytest.raises(UsageError):
        read(PLAIN, **options)


@pytest.mark.parametrize(
    ("name", "vertices", "isolated", "distinct"),
    [
        ("HPRD.graph", 9460, 157, 34998),
        ("citeseer.lg", 3312, 48, 4536),
        ("GSE1730.adj", 998, 0, 5096),
        ("ca-GrQc.txt", 5242, 1, 14484),
        ("facebook_combined.txt", 4039, 0, 88234),
        ("jazz.txt", 198, 0, 2742),
        ("wiki-Vote.txt", 7115, 0, 100762),
        ("Enron.adj", 36692, 0, 183831),
        ("email-EuAll.txt", 265009, 0, 364480),
        ("soc-Epinions.txt", 75879, 0, 405740),
        ("biogrid-mouse.edges", 1455, 5, 1636),
        ("biogrid-plant.edges", 1745, 28, 3098),
        ("biogrid-human.edges", 9527, 91, 31182),
        ("biogrid-yeast.edges", 6008, 0, 156945),
        ("galFiltered.sif", 330, 0, 358),
    ],
)
def test_real_networks(real_graphs, name, vertices, isolated, distinct):
    network = read_network(real_graphs / f"{name}.gz")
    low, high = np.sort([network.sources, network.targets], axis=0).astype(np.int64)
    assert (len(network.names), len(np.unique((low * vertices + high)[low < high]))) == (vertices, distinct)
    assert vertices - len(np.union1d(low[low < high], high[low < high])) == isolated

"""Reading t/v/e files, adjacency lists, GraphML and BioGRID."""

import gzip
import logging

import pytest
from support.samples.network import EDGE, RECORD, TAB3, edges, graphml, nodes

from pygpu.errors import InputError, UsageError

PAIR = '<node id="a"/><node id="b"/>'
WEIGHED = '<edge source="a" target="b"><data key="{}">{}</data></edge>'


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
def test_tve_in_each_dialect(read, content):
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


def test_tve_vertices_may_have_names(read):
    assert edges(read("v 1 5\nv 2 5\ne 1 2\n")) == [("1", "2", 1)]
    assert edges(read("t # 0\nv A kinase\nv B ligase\ne A B\n")) == [("A", "B", 1)]


def test_vertices_named_t_v_and_e_make_no_tve_file(read):
    assert edges(read("t 1 5\ne v 2\nv t 3\n")) == [("t", "1", 5), ("e", "v", 2), ("v", "t", 3)]


def test_adjacency_lists(read):
    network = read("# a path\n2\n\n3 0\r\n2\n\n", "n.adj")
    assert (network.names, edges(network)) == (list("0123"), [("0", "2", 1), ("2", "3", 1)])
    assert edges(read("1\n0 2\n\n", format="adj", directed=False)) == [("0", "1", 1), ("1", "2", 1)]
    assert edges(read("1\n0 2\n\n", format="adj", directed=True)) == [("0", "1", 1), ("1", "0", 1), ("1", "2", 1)]


@pytest.mark.parametrize(
    ("keys", "body", "names"),
    [
        (["d0/node/label"], nodes("d0", a="kinase", b="kinase"), ["a", "b"]),  # NetworkX
        (["label/node/label"], nodes("label", a="X", b="Y"), ["X", "Y"]),  # Gephi
        (["v_name/node/name"], nodes("v_name", a="NF\n kB", b="&lt;Y&gt;"), ["NF kB", "<Y>"]),  # igraph
        (["name/node/name", "name/edge/name"], nodes("name", a="X", b="X"), ["X:a", "X:b"]),  # Cytoscape
        (["name/node/name", "s/all/shared name"], nodes("s", a="X", b=""), ["X", "b"]),
        (["d6/node/shape"], nodes("d6", a='<node id="c"/>', b="<hyperedge/>"), ["a", "b"]),
    ],
)
def test_names_in_graphml(read, keys, body, names):
    assert edges(read(graphml(keys, EDGE + body))) == [(*names, 1)]


def test_weights_and_labels_in_graphml(read):
    keys = ["d0/node/label", "d1/edge/weight", "d2/edge/weight"]  # NetworkX has a key for each type of value
    body = nodes("d0", b="ligand", a="kinase") + '<node id="c"/>' + WEIGHED.format("d1", 2) + WEIGHED.format("d2", 0.5)
    network = read(content := graphml(keys, body + EDGE), labels="label")
    assert edges(network) == [("a", "b", 2), ("a", "b", 0.5), ("a", "b", 1)]
    assert network.labels == ["kinase", "ligand", "unlabelled"]
    content = content.replace('"weight"/>', '"weight"><default>7</default></key>')
    content = content.replace('"label"/>', '"label"><default>other</default></key>')
    network = read(content.replace("UTF-8", "UTF-16").encode("utf-16"), "n.graphml", labels="label")
    assert (list(network.weights), network.labels[2]) == ([2, 0.5, 7], "other")
    assert list(read(content.replace("0.5", "high"), unweighted=True).weights) == [1, 1, 1]


@pytest.mark.parametrize(
    ("default", "own", "directed", "expected"),
    [
        ("undirected", "", None, "ab bc"),
        ("directed", "", None, "ab bc >"),
        ("directed", "", False, "ab bc"),
        ("undirected", "", True, "ab bc ba cb >"),
        ("undirected", 'directed="true"', None, "ab bc ba >"),
        ("directed", 'directed="false"', None, "ab bc cb >"),
    ],
)
def test_directions_in_graphml(read, default, own, directed, expected):
    nested = f'<node id="a"><graph edgedefault="undirected"><node id="b"/></graph></node><node id="c"/>{EDGE}'
    network = read(graphml([], f'{nested}<edge source="b" target="c" {own}/>', default), directed=directed)
    assert [source + target for source, target, _ in edges(network)] + [">"] * network.directed == expected.split()


@pytest.mark.parametrize(
    "content", [TAB3, "# saved today\n" + TAB3.replace("Organism ID", "organism").replace("\n", "\r\n")]
)
def test_biogrid(read, caplog, content):
    pairs = [("TP53", "MDM2", 1), ("TP53", "ORF7", 1), ("TP53@9031", "TP53", 1), ("BioGRID:15", "BioGRID:16", 1)]
    assert edges(read(content)) == pairs
    assert "has 2 organisms" in caplog.text
    assert (
        edges(read(content + content[content.index("#Bio") :], organism=9606, physical=True))
        == [pairs[0], pairs[3]] * 2
    )
    assert edges(read(content.replace("9031", "9606")))[2] == ("TP53:14", "TP53:11", 1)
    assert edges(read(content, columns=[4, 5]))[0] == ("11", "12", 1)
    with pytest.raises(UsageError, match="for BioGRID's files"):
        read(RECORD, physical=True)


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
def test_biogrid_as_r_saves_it(read, separator):
    titles, *rows = (line.split("\t") for line in TAB3.replace('"', '""').splitlines())
    titles = [title.replace("#", "X.").replace(" ", ".") for title in titles]
    content = "".join(separator.join(f'"{cell}"' for cell in row) + "\n" for row in (titles, *rows))
    assert edges(read(content)) == edges(read(TAB3))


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
        (graphml([], PAIR + "\n<hyperedge/>"), {}, "line 4: .* a hyperedge"),
        (graphml([], '<locator href="other.graphml"/>'), {}, "line 3: .* a link to another file"),
        ('<!DOCTYPE g [<!ENTITY a "aa">]><graphml>&a;</graphml>', {}, "line 1: found a DOCTYPE"),
        (graphml([], '<node id="&a;"/>'), {}, "line 3: .*undefined entity"),
        (graphml([], PAIR + EDGE)[:-5], {}, "line 3: .* cut short"),
        (graphml([], PAIR).replace("UTF-8", "Shift_JIS"), {}, "Save the file as UTF-8"),
        (graphml([], f'{EDGE}\n<node id="a"/>'), {}, "line 3: an edge ends at 'b'"),
        (graphml([], PAIR * 2), {}, "line 3: a second node has the id 'a'"),
        (graphml([], "<node/>"), {}, "line 3: expected the attribute id"),
        (graphml([], PAIR + "</graph><graph>"), {}, "line 3: expected one graph"),
        (graphml([], PAIR, "both"), {}, "line 2: edgedefault is 'both'"),
        (graphml([], ""), {}, "found no vertices"),
        (graphml(["w/edge/weight"], PAIR + WEIGHED.format("w", "NaN")), {}, "line 3: expected a number as weight"),
        (graphml(["w/edge/weight", "c/edge/cost"], PAIR), {}, "both weight and cost"),
        (graphml([], PAIR), {"labels": "kind"}, "'kind' is neither an attribute of its nodes nor a file"),
        (f"<graphml>{EDGE}</graphml>", {}, "line 1: expected <edge> inside <graph>"),
        ('<?xml version="1.0"?><gexf/>', {}, "found XML that starts with <gexf>"),
        (TAB3[:-9], {}, "line 5: expected 13 columns"),
        (TAB3.replace("\t14\t", "\t-\t"), {}, "line 4: expected a BioGRID ID"),
        (TAB3.replace("Official", "Other"), {}, "line 1: .* no 'Official Symbol Interactor A'"),
        (TAB3, {"organism": 10090}, "found none of the organism"),
        ("a b x y\nb c z\n", {"unweighted": True}, "line 2: expected 4 columns.* give --columns"),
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

"""A table's ends, lengths and names are read as they are meant, or the table is refused."""

from itertools import combinations

import pytest
from support.commands import pygpu
from support.samples.network import edges

from pygpu.errors import InputError
from pygpu.graph import read_network

PAIRS = [*combinations("ABCD", 2), *combinations("DEFG", 2)]
MITAB = "#ID(s) interactor A\tID(s) interactor B\tAlt. ID(s) interactor A\tAlt. ID(s) interactor B\n"
STRING_API = "stringId_A\tstringId_B\tpreferredName_A\tpreferredName_B\tscore\tnscore\n"


def table(titles, row):
    """In `row`, {a} and {b} are the ends, {i} and {j} their numbers, and {n} the line's."""
    lines = [row.format(a=a, b=b, i=ord(a), j=ord(b), n=n) for n, (a, b) in enumerate(PAIRS, 1)]
    return "\n".join([titles, *lines]).replace("|", "\t")


@pytest.mark.parametrize(
    ("titles", "row"),
    [
        ("Bait UniProt|Bait gene|Prey UniProt|Prey gene|Spec", "{a}|g{a}|{b}|g{b}|{n}"),
        ("PreyGene|PreyID|BaitGene|BaitID", "{b}|p{b}|{a}|p{a}"),
        ("study|gene_name_1|chr_1|gene_name_2|chr_2", "s1|{a}|X|{b}|Y"),
        ("UniProt A|Symbol of A|UniProt B|Symbol of B", "{a}|g{a}|{b}|g{b}"),
        ("TF|Target|Source", "{a}|{b}|TRRUST"),
        ("miRNA|target|source", "{a}|{b}|TarBase"),
        ("drug|disease", "{a}|{b}"),
        ("V1|V2", "{a}|{b}"),
        ("one|other|evidence|count", "{a}|{b}|Y2H|{n}"),
    ],
)
def test_the_ends_are_found(read, titles, row):
    assert edges(read(table(titles, row), unweighted=True)) == [(a, b, 1) for a, b in PAIRS]


@pytest.mark.parametrize(
    ("titles", "row", "listed"),
    [
        ("", "p{a}|{a}|p{b}|{b}|{n}", "1 'pA', 2 'A', 3 'pB', 4 'B', 5 '1'"),
        ("hook|its symbol|catch|count", "p{a}|{a}|{b}|{n}", "1 'hook', 2 'its symbol', 3 'catch', 4 'count'"),
        ("", "{a}|{i}|{j}", "1 'A', 2 '65', 3 '66'"),
        ("", "run{n}|{a}|{b}", "1 'run1'"),
        ("", "e{n}|{i}|{j}", "1 'e1'"),
        ("", "{n}|{i}|{j}", "1 '1', 2 '65'"),
        ("Source|Regulator|Target", "TRRUST|{a}|{b}", "1 'Source', 2 'Regulator', 3 'Target'"),
        ("drug|source|target", "{a}|ChEMBL|{b}", "1 'drug', 2 'source', 3 'target'"),
        ("miRNA|gene|target gene", "m{a}|g{n}|{b}", "1 'miRNA', 2 'gene', 3 'target gene'"),
        ("id|u|v", "{j}|{i}|{j}", "1 'id', 2 'u', 3 'v'"),
        ("", "{a}|0.{n}|{b}", "2 '0.1'"),
        ("", "{i}|0.{n}|{j}", "2 '0.1'"),
    ],
)
def test_doubtful_ends_are_refused_with_the_columns(read, titles, row, listed):
    with pytest.raises(InputError, match=f"which columns hold the edges' two ends.*{listed}.*--columns"):
        read(table(titles, row), unweighted=True)
    assert len(read(table(titles, row), columns=[2, 3]).weights) == len(PAIRS)


@pytest.mark.parametrize(
    "content",
    [
        "".join(f"0 {leaf} {leaf % 5 + 1}\n" for leaf in range(1, 12)),
        "".join(f"{leaf} 0 {leaf % 5 + 1}\n" for leaf in range(1, 12)),
        "".join(f"{link} {link + 1} {link % 5}\n" for link in range(11)),
        "".join(f"drug{row % 4} gene{row % 3} 0.{row}\n" for row in range(11)),
        "# my small network\n" + "".join(f"v{link} v{link + 1} 2\n" for link in range(11)),
        "# edges\n" + "".join(f"v{link},v{link + 1}\n" for link in range(11)),
    ],
)
def test_stars_chains_and_bipartite_networks_are_not_in_doubt(read, content):
    assert len(read(content).weights) == 11


@pytest.mark.parametrize("titles", ["drug|target|action", "miRNA|Gene|evidence", "gene|disease|source"])
def test_titles_of_two_kinds_of_vertex_name_the_ends(read, titles):
    assert edges(read(table(titles, "x{a}|{b}|known"), unweighted=True)) == [(f"x{a}", b, 1) for a, b in PAIRS]


def test_a_comment_with_tabs_is_titles_and_may_be_of_scores(read):
    with pytest.raises(InputError, match="'LLS' may not hold lengths"):
        read(table("#one|other|LLS", "{a}|{b}|{n}"))


@pytest.mark.parametrize("start", ["", "#"])
@pytest.mark.parametrize("title", ["Confidence", "score", "MIscore", "Spec", "pearson_r", "p-value", "score weight"])
def test_a_score_is_a_length_only_when_asked(read, start, title):
    content = f"{start}from,to,{title}\nx,y,0.9\n"
    with pytest.raises(InputError, match=f"'{title}' may not hold lengths.*--unweighted.*--columns 1,2,3"):
        read(content)
    assert edges(read(content, columns=[1, 2, 3])) == [("x", "y", 0.9)]
    assert edges(read(content, unweighted=True)) == [("x", "y", 1)]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (MITAB + "u:A\tu:B\t-\t-\nu:A\t-\t-\t-\nu:B\t-\t-\t-\n", {"unweighted": True}, [("u:A", "u:B", 1)]),
        (STRING_API + "E1\tE2\tA\tB\t0.9\t0\nE1\tE3\tA\tC\t0.4\t0\n", {"min_score": 700}, [("E1", "E2", 0.1)]),
        ("x,y\nx,NA\n#N/A,y\n", {"keep_missing": False}, [("x", "y", 1)]),
        ("from,to\nx,y\nfrom,to\ny,z\n", {}, [("x", "y", 1), ("y", "z", 1)]),
        ("from,to\n1,2.0\n2,1e+05\n100000,1.0\n", {}, [("1", "2", 1), ("2", "100000", 1), ("100000", "1", 1)]),
        ("caf\xe9,x\nx\u200b,cafe\u0301\n", {}, [("caf\xe9", "x", 1), ("x", "caf\xe9", 1)]),
        ("1 2\n2 3\n" * 3 + "3 6\n", {}, [("1", "2", 1), ("2", "3", 1)] * 3),
    ],
)
def test_what_is_no_edge_or_no_vertex_of_its_own(read, content, options, expected):
    network = read(content, **options)
    assert edges(network) == expected
    assert set(network.names) - {"E3"} == {end for edge in expected for end in edge[:2]}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("x,y\nx,NA\n", {}, "whether 'NA' is a vertex's name.*--drop-missing.*--keep-missing"),
        ("x pp NA\n", {"format": "sif"}, "whether 'NA' is a vertex's name"),
        ("3 2\n1 2\n1 3\n", {}, "whether the first line, 3 2, is an edge"),
        ("1 2\n2 3\n3 1\n2 1\n3 4\n", {}, "whether the last line, 3 4, is an edge"),
        ("hook,catch\nTP53,MDM2\nMDM2,AKT1\nAKT1,MYC\n", {}, "whether 'hook' and 'catch' are titles or an edge"),
        ("x,y,l.5\ny,z,2\n", {"unweighted": True}, "whether this is titles or an edge"),
        ("a b\nfrom to\nb c\n", {}, "seems to be titles, and edges precede it"),
        ("fromNode toNode weight direction fromAltName\na b 0.3 undirected a\n", {}, "'weight' may not hold lengths"),
        ("V1 V2 V3\nx pp y\n", {"format": "sif"}, "SIF has no titles"),
        ("0 x pp y\n1 y pp z\n", {"format": "sif"}, "SIF has no row numbers"),
        ("x pp y 0.5\n", {"format": "sif"}, "SIF has no weights"),
        ("# A\nB 1\nC 2\n# B\nC 4\n", {}, "found LGL"),
        ("# 0\n1 0.5\n2 1.5\n", {}, "found LGL"),
        ("graph [\n  node [\n", {}, "found GML"),
        ("*Vertices 2\n1 A\n2 B\n*Edges\n1 2\n", {}, "found Pajek"),
        ('{\n "elements": {\n', {}, "found JSON"),
        ("digraph G {\na -> b\n}\n", {"unweighted": True}, "found DOT"),
    ],
)
def test_what_has_two_readings_is_refused(read, content, options, message):
    with pytest.raises(InputError, match=f"network.txt.*{message}"):
        read(content, **options)


@pytest.mark.parametrize(("flag", "cliques"), [("--keep-missing", "HA\tM1\tNA\n"), ("--drop-missing", "HA\tM1\n")])
def test_the_user_says_what_na_is(tmp_path, flag, cliques):
    (path := tmp_path / "flu.tsv").write_text("HA\tNA\nNA\tM1\nM1\tHA\n")
    assert pygpu("graph", "cliques", path, flag).stdout == cliques


@pytest.mark.parametrize(
    ("text", "warned"),
    [("", True), ("from to weight\n", True), ("from to distance\n", False), ("c d 2\n", False)],
)
def test_fractions_that_may_be_confidences_draw_a_warning(tmp_path, caplog, text, warned):
    (tmp_path / "n.txt").write_text(text + "a b 0.9\nb c 0.9\na c 0.1\n")
    assert 0.1 in read_network(tmp_path / "n.txt").weights
    assert ("confidence scores" in caplog.text) == warned

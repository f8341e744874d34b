"""Reports on networks, read in real Chromium."""

import json
from itertools import combinations

import numpy as np
import pytest
from support.browser import HOSTILE, visit
from support.commands import pygpu
from support.samples.listing import Given, listing_of

from pygpu.graph import Listing, Network
from pygpu.graph.engine import Options
from pygpu.graph.listing.reports import network_report
from pygpu.report.sections import networks

NAMES = [HOSTILE, "</text></svg>", "W" * 300, "\u202eevil", "TP53", "alone"]
EDGES = [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (1, 0), (4, 4), (1, 3)]
NETWORK = Network(NAMES, *np.array(EDGES).T, np.array([1] * 7 + [np.inf]))
MOTIFS = [
    {"name": "chain", "edges": [[0, 1], [1, 2]], "count": 2**70 + 1, "mean": 2.0**70, "sd": 0.0, "z": None},
    {"name": "cycle", "edges": [[0, 1], [1, 2], [2, 0]], "count": 0, "mean": 1.0, "sd": 0.1, "z": -10.0},
    {"name": "fan", "edges": [[0, 1], [0, 2]], "count": 90, "mean": 100.0, "sd": 5.0, "z": -2.0},
    {"name": "feed-forward loop", "edges": [[0, 1], [1, 2], [0, 2]], "count": 40, "mean": 7.0, "sd": 3.0, "z": 11.0},
    {"name": "in no shuffle", "edges": [[0, 1], [1, 0], [0, 2]], "count": 9, "mean": 0.0, "sd": 0.0, "z": None},
]
# The pairs of names that a drawing's lines join.
READ_EDGES = """svg => {
    const names = Object.fromEntries([...svg.querySelectorAll("circle")].map(dot =>
        [`${dot.cx.baseVal.value} ${dot.cy.baseVal.value}`, dot.textContent]));
    return [...svg.querySelectorAll(".edges path")].flatMap(path =>
        path.getAttribute("d").split("M").slice(1).map(line => line.split("L").map(end => names[end])));
}"""


def write_sets(report, network, rows, name):
    search = Given(rows, False, {"command": "plexes", "k": 2, "min_size": 3})
    Listing(network, search, Options(device="cpu")).write(report.with_name("sets"), report=report, name=name)


@pytest.mark.parametrize("width", [1280, 360])
def test_one_page_has_the_network_its_complexes_and_its_motifs(browser, tmp_path, width):
    write_sets(sets := tmp_path / "sets.json", NETWORK, [[4, 3, 2], [0, 1, 2, 3]], HOSTILE)
    census = {"size": 3, "directed": True, "shuffles": 100, "motifs": [motif | {"p": 0.25} for motif in MOTIFS]}
    (motifs := tmp_path / "motifs.json").write_bytes(network_report(motifs, HOSTILE, NETWORK, "motifs", census))
    pygpu("report", motifs, sets, "-o", tmp_path / "r.html")
    with visit(browser, tmp_path / "r.html", width) as page:
        assert page.inner_text("h1") == HOSTILE
        assert page.locator("script, img").count() == 0
        assert page.locator(".headlines a").all_inner_texts() == ["Network", "Plexes", "Motifs"]
        figures = page.locator(".headlines > div").first.locator("dd:not(.note)").all_inner_texts()
        assert figures == ["6", "5", "1.67", "1", "1"]
        first = page.locator("#sample-1-plexes figure").first
        assert first.locator("bdi").all_text_contents() == NAMES[:4]
        drawn = first.locator("svg").evaluate(READ_EDGES)
        assert sorted(map(sorted, drawn)) == sorted(sorted([NAMES[a], NAMES[b]]) for a, b in EDGES[:4])
        cards = page.locator("#sample-1-motifs .gallery figure")
        assert [text.split("\n") for text in cards.all_inner_texts()] == [
            ["In no shuffle", "9 found", "z-score \N{EN DASH}"],
            ["Feed-forward loop", "40 found", "z-score +11.0"],
            ["Chain", f"{2**70 + 1:,} found", "z-score \N{EN DASH}"],
            ["Fan", "90 found", "z-score \N{MINUS SIGN}2.0"],
        ]
        assert cards.first.locator(".arrows").get_attribute("d").count("M") == 3


def test_merged_complexes_are_not_passed_off_as_cliques(tmp_path):
    listing_of([[0, 1, 2], [1, 2, 3]], "abcd", device="cpu").write(
        tmp_path / "o", merge_overlaps=0.4, report=tmp_path / "r.json"
    )
    section = networks.complexes(json.loads((tmp_path / "r.json").read_text()))
    assert [(figure.value, figure.note) for figure in section.headlines[1:]] == [
        (1, "all merged complexes"),
        (4, "vertices, once merged"),
    ]


def test_a_cycle_is_drawn_without_a_crossing():
    cycle = {"name": "cycle", "edges": [[0, 1], [0, 2], [1, 3], [2, 3]], "count": 1, "z": None}
    ((drawing,), _) = networks.motifs({"size": 4, "directed": False, "shuffles": 0, "motifs": [cycle]}).rows
    assert sorted(map(sorted, drawing.edges)) == [[0, 1], [0, 3], [1, 2], [2, 3]]


def test_a_large_complex_is_drawn_in_part_and_named_in_full(browser, tmp_path):
    edges = np.array([*combinations(range(20, 120), 2), *((vertex, 119) for vertex in range(20))])
    write_sets(tmp_path / "r.html", Network(range(120), *edges.T, np.ones(len(edges))), [range(120)], "large")
    with visit(browser, tmp_path / "r.html") as page:
        assert sorted(map(int, page.locator(".ring text").all_text_contents())) == list(range(20, 120))
        assert page.locator("bdi").count() == 120
        assert "4,970 edges: 69.6 % of pairs. The 100 with the most" in page.inner_text(".gallery figcaption")


def test_a_page_is_the_same_from_its_metrics_and_damaged_ones_are_named(tmp_path):
    for report in "a.html", "a.json":
        write_sets(tmp_path / report, NETWORK, [[0, 1, 2]], "net")
    pygpu("report", tmp_path / "a.json", "-o", tmp_path / "b.html")
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()
    metrics = json.loads((tmp_path / "a.json").read_text())
    for damage in (
        {"first": [metrics["first"][0] | {"drawn_edges": "0-7"}]},
        {"sizes": {"size": [3, 10**12], "sets": [1, 1]}},
        {"pygpu": metrics["pygpu"] | {"kind": "motifs"}, "size": 30, "shuffles": 0, "motifs": MOTIFS},
    ):
        (tmp_path / "a.json").write_text(json.dumps(metrics | damage))
        assert "are damaged" in pygpu("report", tmp_path / "a.json", "-o", tmp_path / "c.html", status=1).stderr

"""pandas objects, dictionaries, sets and strings as arguments of `pygpu.graph`: each is right or refused."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from pygpu.errors import UsageError
from pygpu.graph import Network, ShortestPaths, count_matches, count_motifs, find_cliques, read_network, write_paths

NAMES, LABELS = ["TP53", "MDM2", "AKT1", "EGFR"], ["factor", "ligase", "kinase", "kinase"]
GENES = pd.DataFrame({"name": NAMES, "label": LABELS})
EDGES = pd.DataFrame({"source": [0, 1, 0, 2], "target": [1, 2, 2, 3], "weight": [4, 3, 9, 1]})
NETWORK = Network(NAMES, *EDGES.to_numpy().T)
MATRIX = pd.DataFrame([[0, 1, 0], [0, 0, 2], [0, 0, 0]], list("abc"), list("abc"))


@pytest.mark.parametrize(
    "names",
    [
        GENES.name,
        pd.Series(NAMES, list("wxyz")),
        pd.Index(NAMES),
        np.array(NAMES),
        dict(reversed(list(enumerate(NAMES)))),
        dict.fromkeys(NAMES).keys(),
    ],
    ids=lambda names: type(names).__name__,
)
def test_names_and_the_columns_of_a_sorted_table(names):
    edges = EDGES.sort_values("weight")
    network = Network(names, edges.source, edges.target, edges.weight)
    assert list(find_cliques(network, min_size=3, device="cpu")) == [("TP53", "MDM2", "AKT1")]
    assert ShortestPaths(network, device="cpu").route("TP53", "EGFR") == NAMES


@pytest.mark.parametrize(
    "labels",
    [
        GENES.label,
        GENES.set_index("name").label.sort_values(),
        {"other": "x"} | dict(sorted(zip(NAMES, LABELS, strict=True))),
        dict(reversed(list(enumerate(LABELS)))),
    ],
    ids=range(4),
)
def test_labels_go_with_their_vertices(labels):
    network = replace(NETWORK, labels=labels)
    assert network.labels == LABELS
    assert count_matches(network, ["1:ligase-2:kinase"], device="cpu") == [1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"names": GENES.name.sort_values()}, r"not numbered 0, 1, 2.*tolist\(\)"),
        ({"names": GENES.name[1:]}, "not numbered 0, 1, 2"),
        ({"names": set(NAMES)}, "names as a list.*found set"),
        ({"names": {name: vertex for vertex, name in enumerate(NAMES)}}, "found dict"),
        ({"names": GENES}, "found DataFrame"),
        ({"labels": GENES.label.sort_values()}, "no label under the name 'TP53'"),
        ({"labels": {"TP53": "factor"}}, "no label under the name 'MDM2'"),
        ({"labels": pd.Series(["a", "b"], ["TP53", "TP53"])}, "two labels"),
        ({"labels": set("abcd")}, "found set"),
        ({"labels": "gene"}, "found str"),
        ({"labels": EDGES.T}, "found DataFrame"),
        ({"sources": EDGES.source, "weights": EDGES.weight.sort_values()}, "different indexes"),
        ({"sources": {0, 1, 2, 3}}, "sources as a list"),
        ({"weights": dict(enumerate([1, 2, 3, 4]))}, "weights as a list"),
        ({"directed": LABELS}, "directed must be True or False"),
    ],
    ids=range(15),
)
def test_fields_with_two_readings_are_refused(changes, message):
    with pytest.raises(UsageError, match=message):
        replace(NETWORK, **changes)


def test_series_and_frames_in_order_serve_shortest_paths():
    paths = ShortestPaths(NETWORK, device="cpu")
    paths.replan(EDGES.weight * 2)
    assert paths.distances(GENES.name.sort_values(), ["TP53"]).ravel().tolist() == [14, 16, 8, 0]
    assert ShortestPaths(MATRIX, device="cpu").distances()[0].tolist() == [0, 1, 3]


@pytest.mark.parametrize(
    "call",
    [
        lambda paths: paths.replan(EDGES.weight.sort_values()),
        lambda paths: paths.distances(set(NAMES)),
        lambda paths: paths.distances(None, GENES.set_index("name").T),
        lambda paths: paths.distances(dict.fromkeys(NAMES)),
        lambda _: ShortestPaths(MATRIX[["c", "a", "b"]], device="cpu"),
        lambda _: ShortestPaths(EDGES[:3], device="cpu"),
        lambda _: ShortestPaths(MATRIX, device="cpu").replan(MATRIX.iloc[::-1, ::-1]),
        lambda _: count_matches(NETWORK, {"1-2", "1-2,2-3"}),
        lambda _: count_matches(NETWORK, {"1-2": "1-2,2-3"}),
        lambda _: find_cliques(NETWORK, shard={1, 2}),
        lambda _: find_cliques(EDGES),
        lambda _: count_motifs(EDGES),
        lambda _: write_paths(EDGES),
        lambda _: read_network("edges.tsv", columns={"bait", "prey"}),
        lambda _: read_network("edges.tsv", labels={"TP53": "factor"}),
    ],
    ids=range(15),
)
def test_other_arguments_with_two_readings_are_refused(call):
    paths = ShortestPaths(NETWORK, device="cpu")
    with pytest.raises(UsageError):
        call(paths)


def test_a_series_of_labels_that_fits_both_names_and_numbers_is_refused():
    labels, network = pd.Series(["zero", "one", "two"]), partial(Network, [2, 0, 1], [0], [1], [1.0])
    with pytest.raises(UsageError, match="names or their numbers"):
        network(labels=labels)
    assert list(network(labels=labels.to_dict()).labels) == ["two", "zero", "one"]
    assert list(network(labels=labels.tolist()).labels) == ["zero", "one", "two"]

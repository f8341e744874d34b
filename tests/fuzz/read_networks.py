"""Read a network in any format, with or without labels, and build the engine's graph from it."""

import gzip
import io
from unittest.mock import patch

import numpy as np

from fuzz.damage import damaged
from pygpu.errors import InputError
from pygpu.formats.networks import text as network_text
from pygpu.graph import read_network
from pygpu.graph.engine import OUT, build_graph
from pygpu.runtime.backends.cpu import CpuBackend

WORDS = (
    b'" , ; # % - . 0 9 99999 e nan inf {} < > & &#0; </graph> <graph> <data> <default> t v \xc3\xa9 \xc2\xb2'.split()
)
GENE = "BioGRID ID", "Official Symbol", "Systematic Name", "Organism ID"


def _lines(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def _matrix(size, edges):
    matrix = np.zeros((size, size))
    matrix[tuple(np.transpose(edges))] = 1
    return matrix


def _list(rng, size, edges):
    titles = rng.choice([[], [["source", "target", "weight"]], [["protein1", "protein2", "combined_score"]]])
    name = rng.choice(["{}", "g{}", '"g {}"']).format
    return "n.txt", _lines(titles + [(name(a), name(b), rng.randrange(1000)) for a, b in edges], rng.choice("\t,; "))


def _counted_list(rng, size, edges):
    return "n.txt", _lines([[size], [len(edges)], *edges])


def _sif(rng, size, edges):
    return "n.sif", _lines([(f"g{a}", "pp", f"g{b}") for a, b in edges], rng.choice("\t "))


def _adjacency(rng, size, edges):
    return "n.adj", _lines(np.flatnonzero(row) for row in _matrix(size, edges) + _matrix(size, edges).T)


def _tve(rng, size, edges):
    vertices = [("v", vertex, rng.choice("ab")) for vertex in range(size)]
    return "n.txt", _lines([("t", size, len(edges)), *vertices, *(("e", *edge) for edge in edges)])


def _matrix_market(rng, size, edges):
    if rng.random() < 0.3:
        cells = _matrix(size, edges).reshape(-1, 1)
        return "n.mtx", _lines([["%%MatrixMarket matrix array real general"], (size, size), *cells])
    banner = ["%%MatrixMarket matrix coordinate real", rng.choice(["general", "symmetric"])]
    return "n.mtx", _lines([banner, (size, size, len(edges)), *((a + 1, b + 1, 0.5) for a, b in edges)])


def _npy(rng, size, edges):
    np.save(file := io.BytesIO(), _matrix(size, edges).astype(rng.choice(["?", "u1", ">i4", "f2", "f8"])))
    return "n.npy", file.getvalue()


def _graphml(rng, size, edges):
    keys = '<key id="n" for="node" attr.name="name"/><key id="w" attr.name="weight"><default>2</default></key>'
    body = [f'<node id="{vertex}"><data key="n">g{vertex}</data></node>' for vertex in range(size)]
    body += [f'<edge source="{a}" target="{b}"><data key="w">1.5</data></edge>' for a, b in edges]
    graph = f'<graph edgedefault="{rng.choice(["directed", "undirected"])}">{"".join(body)}</graph>'
    return "n.graphml", f'<?xml version="1.0" encoding="UTF-8"?><graphml>{keys}{graph}</graphml>'


def _biogrid(rng, size, edges):
    titles = [*(f"{title} Interactor {end}" for end in "AB" for title in GENE), "Experimental System Type"]
    return "n.txt", _lines(
        [titles, *((a, f"g{a}", "-", 9606, b, f"g{b}", "-", 9606, "physical") for a, b in edges)], "\t"
    )


FORMS = _list, _list, _counted_list, _sif, _adjacency, _tve, _matrix_market, _npy, _graphml, _biogrid


def _read(path, characters, options):
    with patch.object(network_text, "BLOCK_CHARACTERS", characters):
        return read_network(path, **options)


def _contents(network):
    return list(network.names), network.labels, np.array([network.sources, network.targets, network.weights]).tolist()


def _joined(edges):
    return len({frozenset(edge) for edge in edges})


def _check_graph(network):
    graph = build_graph(CpuBackend(1), network, network.directed)
    found = np.column_stack([np.repeat(np.arange(graph.vertices), np.diff(graph.offsets)), graph.neighbours])
    given = np.column_stack([network.sources, network.targets])[network.weights != np.inf]
    given = given if network.directed else np.concatenate([given, given[:, ::-1]])
    assert found[(graph.ways & OUT) > 0].tolist() == [
        list(ends) for ends in sorted({(a, b) for a, b in given if a != b})
    ]


def trial(rng, folder):
    size = rng.randint(3, 12)
    edges = [(0, 1), (1, size - 1), *((rng.randrange(size), rng.randrange(size)) for _ in range(rng.randrange(40)))]
    name, content = rng.choice(FORMS)(rng, size, edges)
    files = {name: content.encode() if isinstance(content, str) else content}
    options = {"unweighted": rng.random() < 0.5, "directed": rng.choice([None, None, True, False])}
    if rng.random() < 0.2:
        rows = [(f"{start}{vertex}", rng.choice("xy")) for vertex in range(size) for start in ("", "g", "g ")]
        files["labels"], options["labels"] = _lines(rows, rng.choice("\t,")).encode(), folder / "labels"
    victim = rng.choice(list(files)) if rng.random() < 0.9 else None
    for file, data in files.items():
        data = damaged(rng, data, WORDS) if file == victim else data
        (folder / file).write_bytes(gzip.compress(data) if rng.random() < 0.1 else data)
    try:
        network = _read(folder / name, 1 << 17, options)
    except InputError as error:
        assert victim, error
        raise
    if not victim:
        assert _joined(zip(network.sources, network.targets, strict=True)) == _joined(edges)
    if len(network.names) < 10_000:
        try:
            assert _contents(_read(folder / name, rng.choice([300, 1000]), options)) == _contents(network)
        except InputError as error:
            raise AssertionError("it is refused only in small blocks") from error
    _check_graph(network)

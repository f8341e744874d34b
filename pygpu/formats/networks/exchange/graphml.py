"""Read GraphML as a stream, keeping only the attributes that give names, labels and weights."""

import logging
from array import array
from typing import Any
from xml.parsers import expat

import numpy as np

from pygpu.errors import InputError
from pygpu.formats.networks.edge_lists.titles import WEIGHTS
from pygpu.formats.networks.edges import Network, sort_vertices
from pygpu.formats.networks.labels import fill_missing_labels
from pygpu.formats.networks.names import distinct_names
from pygpu.formats.networks.options import ReadOptions
from pygpu.formats.networks.text import as_weight

logger = logging.getLogger(__name__)
_NAMES = "name", "shared name"
_ONE_WAY = {"directed": True, "true": True, "1": True, "undirected": False, "false": False, "0": False}
_REFUSED = {"hyperedge": "a hyperedge. Write it as edges between pairs", "locator": "a link to another file"}


class _GraphmlParser:
    """What has been parsed so far. An edge may come before its nodes, so ids are numbered as they are met."""

    def __init__(self, file: str, options: ReadOptions) -> None:
        self.file, self.options, self.parser = file, options, expat.ParserCreate(namespace_separator=" ")
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.parser.StartDoctypeDeclHandler = self._refuse_entities
        self.keys: dict[tuple[str, str], str] = {}  # Cytoscape gives a node's key and an edge's the same id
        self.defaults: dict[tuple[str, str], str] = {}
        self.values: dict[str, dict[int, str]] = {}  # of nodes, by attribute
        self.numbers: dict[str, int] = {}
        self.undeclared: dict[int, int] = {}  # vertices with no <node> yet, and the line that first names each
        self.ends, self.one_way, self.weights = array("i"), array("b"), array("d")
        self.weight: str | None = None
        self.defaults_of_graphs: list[bool] = []
        self.graphs, self.directed = 0, False
        self._open: list[tuple[str, Any]] = []  # each element's tag, and its number or key
        self._text: list[str] = []

    def error(self, text: str, line: int | None = None) -> InputError:
        return InputError(f"{self.file}: line {line or self.parser.CurrentLineNumber}: {text}")

    def _refuse_entities(self, kind: str, *_: object) -> None:
        if kind.lower() == "html":
            raise self.error("expected a network, found a web page. Download the file again")
        raise self.error("found a DOCTYPE, whose entities are never expanded. GraphML needs none: remove it")

    def _vertex(self, tag: str, attributes: dict[str, str], attribute: str) -> int:
        if not (text := attributes.get(attribute)):
            raise self.error(f"expected the attribute {attribute} in <{tag}>")
        if text not in self.numbers:
            self.undeclared[len(self.numbers)] = self.parser.CurrentLineNumber
        return self.numbers.setdefault(text, len(self.numbers))

    def _is_directed(self, attributes: dict[str, str], attribute: str, default: bool) -> bool:
        if (text := attributes.get(attribute)) is not None and text.strip().lower() not in _ONE_WAY:
            raise self.error(f"{attribute} is {text[:80]!r}, which says neither that edges lead one way nor both")
        return default if text is None else _ONE_WAY[text.strip().lower()]

    def _key(self, attributes: dict[str, str]) -> list[tuple[str, str]]:
        key = attributes.get("id", "")
        title = attributes.get("attr.name", key)
        owners = [owner for owner in ("node", "edge") if attributes.get("for", "all") in (owner, "all")]
        self.keys.update({(owner, key): title for owner in owners})
        if "node" in owners and (title.lower() in (*_NAMES, "label") or title == self.options.labels):
            self.values.setdefault(title, {})
        if "edge" in owners and title.lower() in WEIGHTS and not self.options.unweighted:
            if self.weight not in (None, title):
                raise self.error(f"both {self.weight} and {title} may be the weight. Remove one, or give --unweighted")
            self.weight = title
        return [(owner, title) for owner in owners]

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        item: Any = None
        tag = tag.rpartition(" ")[2]
        parent = self._open[-1][0] if self._open else None
        if parent is None and tag != "graphml":
            raise self.error(f"expected GraphML, found XML that starts with <{tag[:80]}>")
        if parent in ("data", "default", ""):  # a program's own elements, such as yEd's shapes
            tag = ""
        elif tag in ("data", "default"):
            item, self._text = attributes.get("key"), []
            self.parser.CharacterDataHandler = self._text.append
        elif tag in ("node", "edge") and parent != "graph":
            raise self.error(f"expected <{tag}> inside <graph>, found it inside <{parent}>")
        elif tag == "edge":
            self.ends.extend((self._vertex(tag, attributes, "source"), self._vertex(tag, attributes, "target")))
            self.one_way.append(self._is_directed(attributes, "directed", self.defaults_of_graphs[-1]))
            self.weights.append(np.nan)
            item = len(self.weights) - 1
        elif tag == "node":
            if self.undeclared.pop(item := self._vertex(tag, attributes, "id"), None) is None:
                raise self.error(f"a second node has the id {attributes['id'][:80]!r}")
        elif tag == "key":
            item = self._key(attributes)
        elif tag == "graph":
            if self.graphs and parent == "graphml":
                raise self.error("expected one graph, found a second. Save each on its own")
            self.graphs += 1
            self.defaults_of_graphs.append(self._is_directed(attributes, "edgedefault", False))
        elif tag in _REFUSED:
            raise self.error(f"expected nodes and edges, found {_REFUSED[tag]}")
        self._open.append((tag, item))

    def _end(self, _: str) -> None:
        tag, key = self._open.pop()
        if tag == "graph":
            self.directed = self.defaults_of_graphs.pop()
        elif tag in ("data", "default"):
            self.parser.CharacterDataHandler = None
            (owner, item), text = self._open[-1], " ".join("".join(self._text).split())
            title = self.keys.get((owner, key))
            if owner == "key":
                self.defaults.update(dict.fromkeys(item, text))
            elif owner == "node" and title in self.values:
                self.values[title][item] = text
            elif owner == "edge" and title and title == self.weight:
                self.weights[item] = self.as_weight(text)

    def as_weight(self, text: str) -> float:
        if (weight := as_weight(text)) is None:
            raise self.error(f"expected a number as {self.weight}, found {text[:80]!r}. Or give --unweighted")
        return weight

    def column(self, title: str) -> list[str]:
        default = self.defaults.get(("node", title), "")
        return [self.values[title].get(vertex, default) for vertex in range(len(self.numbers))]


def _names(document: _GraphmlParser) -> list[str]:
    """A `label` is a name in Gephi and a class elsewhere, so it serves only if it tells all nodes apart."""
    ids = [" ".join(text.split()) for text in document.numbers]
    titles = {title.lower(): title for title in document.values if title != document.options.labels}
    for title in (titles[wanted] for wanted in (*_NAMES, "label") if wanted in titles):
        texts = document.column(title)
        if any(texts) if title.lower() in _NAMES else len(set(texts) - {""}) == len(ids):
            logger.info("%s: vertices are named by the attribute %s", document.file, title)
            return distinct_names(document.file, [text or own for text, own in zip(texts, ids, strict=True)], ids)
    logger.info("%s: vertices are named by their ids", document.file)
    return distinct_names(document.file, ids, ids)


def read_graphml(file: str, stream: Any, directed: bool | None, options: ReadOptions) -> Network:
    """The network has labels if `options.labels` is an attribute of its nodes."""
    document = _GraphmlParser(file, options)
    try:
        document.parser.ParseFile(stream)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        raise document.error(f"expected GraphML, found XML that is malformed or cut short ({cause})") from None
    except (LookupError, ValueError) as error:
        raise document.error(f"{error}. Save the file as UTF-8") from None
    for vertex, line in document.undeclared.items():
        raise document.error(f"an edge ends at {list(document.numbers)[vertex][:80]!r}, which is no node's id", line)
    if document.graphs > 1:
        logger.info("%s: the nodes and edges of nested graphs are taken into the outer one", file)
    pairs, weights = np.asarray(document.ends).reshape(-1, 2), np.asarray(document.weights)
    default = document.defaults.get(("edge", document.weight or ""), "1")
    if document.weight:
        rest = f", or {default} for the {lacking:,} without it" if (lacking := np.isnan(weights).sum()) else ""
        logger.info("%s: edges weigh their attribute %s%s", file, document.weight, rest)
    weights[np.isnan(weights)] = document.as_weight(default)
    one_way = np.asarray(document.one_way, bool)
    if directed is None and (directed := bool(one_way.any()) if len(one_way) else document.directed):
        logger.info("%s says that edges lead one way, as all of Cytoscape's do. If not, give --undirected", file)
    if directed:
        back = ~one_way & (pairs[:, 0] != pairs[:, 1])
        pairs, weights = np.concatenate([pairs, pairs[back, ::-1]]), np.concatenate([weights, weights[back]])
    labels = fill_missing_labels(file, document.column(options.labels)) if options.labels in document.values else None
    return sort_vertices(Network(_names(document), pairs[:, 0], pairs[:, 1], weights, bool(directed), labels))

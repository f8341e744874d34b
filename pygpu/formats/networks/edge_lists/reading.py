"""Read a network from lines of names: an edge list, which may be STRING's."""

import logging
import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import tee
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pygpu.errors import InputError, counted
from pygpu.formats.networks.edge_lists.checks import (
    check_ends,
    check_fractions,
    check_stray_titles,
    without_counts_at_the_end,
    without_repeated_titles,
)
from pygpu.formats.networks.edge_lists.columns import HIGHEST_SCORE, Layout, choose_columns
from pygpu.formats.networks.edge_lists.tables import batches, survey
from pygpu.formats.networks.edge_lists.titles import WEIGHTS, plain_titles
from pygpu.formats.networks.edges import MOST_UNNAMED, Network, in_order
from pygpu.formats.networks.names import cleaned
from pygpu.formats.networks.text import Blocks, as_weight, is_whole

logger = logging.getLogger(__name__)
_MARKED = re.compile(r" *[-+]?[0-9]*([.,][0-9]+)+ *")
_THOUSANDS = re.compile(r" *[-+]?[1-9][0-9]{0,2},[0-9]{3} *")
_ATTRIBUTES = re.compile(r"^([^\n{]*\S)([ \t,])\{('.*)?\}$", re.MULTILINE)  # as NetworkX writes them
_NESTED = re.compile(r"\{[^{}]*\}")
_WEIGHT = re.compile(f"'({'|'.join(WEIGHTS)})': (?:np[.]\\w+[(])?([^,)}}]*)")


class _Parsed(dict[str, Any]):
    """Parse each distinct text once. `parse` returns None for a text that is not what is `expected`."""

    def __init__(self, parse: Callable[[str], Any], expected: str, advice: str = "") -> None:
        self._parse, self._expected, self._advice = parse, expected, advice

    def __missing__(self, text: str) -> Any:
        if (value := self._parse(text)) is None:
            raise KeyError(text)
        self[text] = value
        return value

    def column(self, name: str, lines: Sequence[int], texts: list[str], kind: type) -> NDArray[Any]:
        try:
            return np.fromiter(map(self.__getitem__, texts), kind, len(texts))
        except KeyError as error:
            where, found = f"{name}: line {lines[texts.index(error.args[0])]}", error.args[0][:80]
            marks = ". Write each decimal with a point, and no mark between thousands"
            advice = marks if self._advice and _MARKED.fullmatch(found) else self._advice
            raise InputError(f"{where}: expected {self._expected}, found {found!r}{advice}") from None


def _number_parser(separator: str) -> Callable[[str], float | None]:
    """A column's decimals all follow a point, or all a comma. Only between semicolons is 1,234 surely one of those."""
    marks: set[str] = set()

    def parse(text: str) -> float | None:
        if "." in text:
            marks.add(".")
        if "," in text:
            marks.update(",." if separator != ";" and _THOUSANDS.fullmatch(text) else ",")
        return as_weight(text.replace(",", ".")) if len(marks) < 2 else None

    return parse


def _as_score(parse: Callable[[str], float | None], scale: int, text: str) -> int | None:
    score = parse(text)
    if score is None or not 0 <= score * scale <= HIGHEST_SCORE or (scale == 1 and score % 1):
        return None
    return round(score * scale)


def _numbered(name: str, network: Network, counts: list[int]) -> Network:
    """Return the network on all the vertices that its counts declare, from 0 or from 1."""
    names = list(map(str, network.names))
    first, edges = int("0" not in names), len(network.weights)
    within = all(is_whole(vertex) and first <= int(vertex) < counts[0] + first for vertex in names)
    if counts[0] > len(names) + MOST_UNNAMED:
        raise InputError(
            f"{name} starts with what seems to be a count of {counts[0]:,} vertices, and at most {MOST_UNNAMED:,} may "
            "have no edge. Correct or remove it"
        )
    if edges != counts[1] or not within:
        raise InputError(
            f"{name} starts with what seem to be counts of {counts[0]:,} vertices and {counts[1]:,} edges, which its "
            f"{edges:,} edges do not fit. If the file is whole, complete or remove that start"
        )
    logger.info("%s starts with counts of %s vertices and %s edges", name, *(f"{count:,}" for count in counts))
    places = np.array([int(vertex) - first for vertex in names], np.int32)
    declared = list(map(str, range(first, first + counts[0])))
    return Network(declared, places[network.sources], places[network.targets], network.weights)


def _without_counts(name: str, network: Network) -> Network:
    """In a list of two columns, a line of counts looks like an edge. Its second number is then no vertex's."""
    names, edges = list(map(str, network.names)), len(network.weights) - 1
    if edges < 1 or names[network.targets[0]] != str(edges) or not all(map(is_whole, names)):
        return network
    used, ends = np.unique([network.sources[1:], network.targets[1:]], return_inverse=True)
    vertices, names = int(names[network.sources[0]]), [names[vertex] for vertex in used]
    if max(map(int, names)) + ("0" in names) > vertices:
        return network
    if edges <= vertices:
        raise InputError(
            f"{name}: cannot tell whether the first line, {vertices} {edges}, is an edge or counts the vertices and "
            "edges. Remove it, or give --no-header"
        )
    sources, targets = ends.reshape(2, -1)
    return _numbered(name, Network(names, sources, targets, network.weights[1:]), [vertices, edges])


def _without_attributes(name: str, blocks: Blocks, unweighted: bool) -> Blocks:
    """Keep only a weight, as a third column. As in NetworkX, an edge that has none weighs 1."""
    keys: set[str] = set()

    def kept(attributes: re.Match[str]) -> str:
        if unweighted:
            return attributes[1]
        weights = dict(_WEIGHT.findall(_NESTED.sub("", attributes[3] or "")))
        keys.update(weights)
        if len(keys) > 1:
            raise InputError(
                f"{name}: cannot tell which of the attributes {' and '.join(map(repr, sorted(keys)))} is the weight. "
                "Write one alone, as write_edgelist's data=[...] does, or give --unweighted"
            )
        return f"{attributes[1]}{attributes[2]}{next(iter(weights.values()), 1)}"

    total = 0
    for first, text in blocks:
        text, count = _ATTRIBUTES.subn(kept, text) if "}" in text else (text, 0)
        total += count
        yield first, text
    if total:
        logger.info("%s: the attributes in braces are ignored%s", name, "" if unweighted else ", except a weight")


def _name_numbers(columns: list[NDArray[np.int32]], numbers: dict[str, int]) -> None:
    """Replace each ~N, which stands for the name N, by that vertex's number."""
    if (span := -min(int(column.min(initial=0)) for column in columns)) == 0:
        return
    dense = span <= sum(map(len, columns))
    if dense:
        used = np.zeros(span, bool)
        for column in columns:
            used[~column[column < 0]] = True
        values = np.flatnonzero(used)
    else:
        values = np.unique(np.concatenate([~column[column < 0] for column in columns]))
    places = np.zeros(span if dense else len(values), np.int32)
    places[values if dense else ...] = [numbers.setdefault(text, len(numbers)) for text in map(str, values.tolist())]
    for column in columns:
        named = ~column[column < 0]
        column[column < 0] = places[named if dense else np.searchsorted(values, named)]


def read_edge_list(name: str, blocks: Blocks, layout: Layout) -> Network:
    ahead, blocks = tee(_without_attributes(name, blocks, layout.unweighted))
    table = survey(name, ahead, layout)
    del ahead  # which would keep every block
    source, target, weight, score, scale = columns = choose_columns(
        name, table.first, table.titles, table.start == table.first and table.separator != "\t", table.width, layout
    )
    numbers: dict[str, int] = {}
    vertices = _Parsed(
        lambda text: numbers.setdefault(text.strip(), len(numbers)) if text.strip() else None, "two names"
    )
    as_score = partial(_as_score, _number_parser(table.separator), scale)
    scores = _Parsed(as_score, "a whole score from 0 to 1000" if scale == 1 else "a score from 0 to 1")
    advice = ". If that column holds none, give --columns or --unweighted; for titles, --header"
    lengths = _Parsed(
        _number_parser(table.separator), f"a weight such as 3 or -0.25 in column {(weight or 0) + 1}", advice
    )
    wanted, parts, weak = [column for column in (source, target, weight, score) if column is not None], [], 0
    for lines, texts in batches(name, blocks, table, wanted, as_numbers=score is None):
        if isinstance(texts, np.ndarray):
            parts.append([*~texts[:2], np.ones(len(lines)) if weight is None else texts[2].astype(np.float64)])
            continue
        part = [*(vertices.column(name, lines, column, np.int32) for column in texts[:2]), np.ones(len(lines))]
        if weight not in (None, score):
            part[2] = lengths.column(name, lines, texts[2], np.float64)
            lengths.clear()  # real weights seldom repeat
        if score is not None:
            thousandths = scores.column(name, lines, texts[-1], np.int32)
            part[2] = (HIGHEST_SCORE - thousandths) / HIGHEST_SCORE if weight == score else part[2]
            part = [column[thousandths >= (layout.min_score or 0)] for column in part]
            weak += len(lines) - len(part[0])
        parts.append(part)
    if weak:
        logger.info("%s: leaving out %s with a score under %s", name, counted(weak, "link"), layout.min_score)
    sources, targets, weights = map(np.concatenate, zip(*parts, strict=True))
    del parts
    _name_numbers([sources, targets], numbers)
    network = Network(list(numbers), sources, targets, weights)
    if not layout.columns:
        check_ends(name, table, columns, network)
        titles = dict(enumerate(plain_titles(table.titles)))
        if weight is not None and weight != score and titles.get(weight) in (None, "weight"):
            check_fractions(name, weight, weights)
    if table.counts:
        return _numbered(name, network, table.counts)
    if table.start > table.first:
        network = without_repeated_titles(name, table, columns, network, layout.header is None and not layout.columns)
    elif layout.header is None:
        network = _without_counts(name, network) if table.width == 2 else network
        if score is None and len(network.weights) == len(weights):
            network = without_counts_at_the_end(name, network)
            check_stray_titles(name, table.first, network)
    return in_order(cleaned(name, network, layout.keep_missing))

"""Read an edge list, or STRING's links: a source, a target and perhaps a weight on each line."""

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
from pygpu.formats.networks.edge_lists.columns import HIGHEST_SCORE, choose_columns
from pygpu.formats.networks.edge_lists.tables import column_batches, infer_layout
from pygpu.formats.networks.edge_lists.titles import WEIGHTS, normalised_titles
from pygpu.formats.networks.edges import MOST_UNNAMED, Network, sort_vertices
from pygpu.formats.networks.names import clean_names
from pygpu.formats.networks.options import ReadOptions
from pygpu.formats.networks.text import TextBlocks, as_weight, is_whole

logger = logging.getLogger(__name__)
_WITH_DECIMAL_MARKS = re.compile(r" *[-+]?[0-9]*([.,][0-9]+)+ *")
_THOUSANDS = re.compile(r" *[-+]?[1-9][0-9]{0,2},[0-9]{3} *")
_ATTRIBUTES = re.compile(r"^([^\n{]*\S)([ \t,])\{('.*)?\}$", re.MULTILINE)  # as NetworkX writes them
_NESTED = re.compile(r"\{[^{}]*\}")
_WEIGHT = re.compile(f"'({'|'.join(WEIGHTS)})': (?:np[.]\\w+[(])?([^,)}}]*)")


class _CachingParser(dict[str, Any]):
    """Parse each distinct text once. `parse` returns None for a text that is not what is `expected`."""

    def __init__(self, parse: Callable[[str], Any], expected: str, advice: str = "") -> None:
        self._parse, self._expected, self._advice = parse, expected, advice

    def __missing__(self, text: str) -> Any:
        if (value := self._parse(text)) is None:
            raise KeyError(text)
        self[text] = value
        return value

    def column(self, file: str, lines: Sequence[int], texts: list[str], kind: type) -> NDArray[Any]:
        try:
            return np.fromiter(map(self.__getitem__, texts), kind, len(texts))
        except KeyError as error:
            where, found = f"{file}: line {lines[texts.index(error.args[0])]}", error.args[0][:80]
            marks = ". Write each decimal with a point, and no mark between thousands"
            advice = marks if self._advice and _WITH_DECIMAL_MARKS.fullmatch(found) else self._advice
            raise InputError(f"{where}: expected {self._expected}, found {found!r}{advice}") from None


def _number_parser(delimiter: str) -> Callable[[str], float | None]:
    """A column's decimals all follow a point, or all a comma. Except between semicolons, 1,234 is ambiguous."""
    marks: set[str] = set()

    def parse(text: str) -> float | None:
        if "." in text:
            marks.add(".")
        if "," in text:
            marks.update(",." if delimiter != ";" and _THOUSANDS.fullmatch(text) else ",")
        return as_weight(text.replace(",", ".")) if len(marks) < 2 else None

    return parse


def _as_score(parse: Callable[[str], float | None], scale: int, text: str) -> int | None:
    score = parse(text)
    if score is None or not 0 <= score * scale <= HIGHEST_SCORE or (scale == 1 and score % 1):
        return None
    return round(score * scale)


def _with_declared_vertices(file: str, network: Network, counts: list[int]) -> Network:
    """Return the network on all the vertices that its counts declare, from 0 or from 1."""
    names = list(map(str, network.names))
    first, edges = int("0" not in names), len(network.weights)
    within = all(is_whole(vertex) and first <= int(vertex) < counts[0] + first for vertex in names)
    if counts[0] > len(names) + MOST_UNNAMED:
        raise InputError(
            f"{file} starts with what seems to be a count of {counts[0]:,} vertices, and at most {MOST_UNNAMED:,} may "
            "have no edge. Correct or remove it"
        )
    if edges != counts[1] or not within:
        raise InputError(
            f"{file} starts with what seem to be counts of {counts[0]:,} vertices and {counts[1]:,} edges, which its "
            f"{edges:,} edges do not fit. If the file is whole, complete or remove that start"
        )
    logger.info("%s starts with counts of %s vertices and %s edges", file, *(f"{count:,}" for count in counts))
    places = np.array([int(vertex) - first for vertex in names], np.int32)
    declared = list(map(str, range(first, first + counts[0])))
    return Network(declared, places[network.sources], places[network.targets], network.weights)


def _without_counts_at_the_start(file: str, network: Network) -> Network:
    """Drop a first line that counts the vertices and edges, which in a list of two columns looks like an edge."""
    names, edges = list(map(str, network.names)), len(network.weights) - 1
    if edges < 1 or names[network.targets[0]] != str(edges) or not all(map(is_whole, names)):
        return network
    used, ends = np.unique([network.sources[1:], network.targets[1:]], return_inverse=True)
    vertices, names = int(names[network.sources[0]]), [names[vertex] for vertex in used]
    if max(map(int, names)) + ("0" in names) > vertices:
        return network
    if edges <= vertices:
        raise InputError(
            f"{file}: cannot tell whether the first line, {vertices} {edges}, is an edge or counts the vertices and "
            "edges. Remove it, or give --no-header"
        )
    sources, targets = ends.reshape(2, -1)
    return _with_declared_vertices(file, Network(names, sources, targets, network.weights[1:]), [vertices, edges])


def _without_attributes(file: str, blocks: TextBlocks, unweighted: bool) -> TextBlocks:
    """Replace NetworkX's attributes in braces by their weight, as a third column. An edge that has none weighs 1."""
    keys: set[str] = set()

    def kept(attributes: re.Match[str]) -> str:
        if unweighted:
            return attributes[1]
        weights = dict(_WEIGHT.findall(_NESTED.sub("", attributes[3] or "")))
        keys.update(weights)
        if len(keys) > 1:
            raise InputError(
                f"{file}: cannot tell which of the attributes {' and '.join(map(repr, sorted(keys)))} is the weight. "
                "Write one alone, as write_edgelist's data=[...] does, or give --unweighted"
            )
        return f"{attributes[1]}{attributes[2]}{next(iter(weights.values()), 1)}"

    total = 0
    for first, text in blocks:
        text, count = _ATTRIBUTES.subn(kept, text) if "}" in text else (text, 0)
        total += count
        yield first, text
    if total:
        logger.info("%s: the attributes in braces are ignored%s", file, "" if unweighted else ", except a weight")


def _resolve_numeric_names(columns: list[NDArray[np.int32]], numbers: dict[str, int]) -> None:
    """Number the vertices that the numeric fast path read, in place. It stores the name N as ~N, which is negative."""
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


def read_edge_list(file: str, blocks: TextBlocks, options: ReadOptions) -> Network:
    ahead, blocks = tee(_without_attributes(file, blocks, options.unweighted))
    table = infer_layout(file, ahead, options)
    del ahead  # which would keep every block
    maybe_words = table.start == table.first and table.delimiter != "\t"  # any titles are from a comment with no tabs
    columns = choose_columns(file, table.first, table.titles, maybe_words, table.width, options)
    source, target, weight, score, scale = columns
    numbers: dict[str, int] = {}

    def as_vertex(text: str) -> int | None:
        return numbers.setdefault(text.strip(), len(numbers)) if text.strip() else None

    vertices = _CachingParser(as_vertex, "two names")
    as_score = partial(_as_score, _number_parser(table.delimiter), scale)
    scores = _CachingParser(as_score, "a whole score from 0 to 1000" if scale == 1 else "a score from 0 to 1")
    advice = ". If that column holds none, give --columns or --unweighted; for titles, --header"
    lengths = _CachingParser(
        _number_parser(table.delimiter), f"a weight such as 3 or -0.25 in column {(weight or 0) + 1}", advice
    )
    wanted, parts, weak = [column for column in (source, target, weight, score) if column is not None], [], 0
    for lines, texts in column_batches(file, blocks, table, wanted, as_numbers=score is None):
        if isinstance(texts, np.ndarray):
            parts.append([*~texts[:2], np.ones(len(lines)) if weight is None else texts[2].astype(np.float64)])
            continue
        part = [*(vertices.column(file, lines, column, np.int32) for column in texts[:2]), np.ones(len(lines))]
        if weight not in (None, score):
            part[2] = lengths.column(file, lines, texts[2], np.float64)
            lengths.clear()  # real weights seldom repeat
        if score is not None:
            thousandths = scores.column(file, lines, texts[-1], np.int32)
            part[2] = (HIGHEST_SCORE - thousandths) / HIGHEST_SCORE if weight == score else part[2]
            part = [column[thousandths >= (options.min_score or 0)] for column in part]
            weak += len(lines) - len(part[0])
        parts.append(part)
    if weak:
        logger.info("%s: leaving out %s with a score under %s", file, counted(weak, "link"), options.min_score)
    sources, targets, weights = map(np.concatenate, zip(*parts, strict=True))
    del parts
    _resolve_numeric_names([sources, targets], numbers)
    network = Network(list(numbers), sources, targets, weights)
    if not options.columns:
        check_ends(file, table, columns, network)
        titles = dict(enumerate(normalised_titles(table.titles)))
        if weight is not None and weight != score and titles.get(weight) in (None, "weight"):
            check_fractions(file, weight, weights)
    if table.counts:
        return _with_declared_vertices(file, network, table.counts)
    if table.start > table.first:
        network = without_repeated_titles(file, table, columns, network, options.header is None and not options.columns)
    elif options.header is None:
        network = _without_counts_at_the_start(file, network) if table.width == 2 else network
        if score is None and len(network.weights) == len(weights):
            network = without_counts_at_the_end(file, network)
            check_stray_titles(file, table.first, network)
    return sort_vertices(clean_names(file, network, options.keep_missing))

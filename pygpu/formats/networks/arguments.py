"""Convert the arguments that should be lists or arrays, but may be pandas objects, dictionaries or sets.

One that could be read in two ways, such as by position or by index, is refused.
"""

from collections.abc import Hashable, Iterable, KeysView, Mapping, Sequence, Set
from typing import Any

import numpy as np

from pygpu.errors import UsageError
from pygpu.formats.pandas_objects import is_pandas


def _counts_from_zero(keys: Iterable[Hashable]) -> bool:
    return all(key == place for place, key in enumerate(keys))


def _is_numbered(index: Any) -> bool:
    return bool(np.asarray(index).dtype.kind in "iuf")


def check_ordered(role: str, given: object) -> None:
    """Refuse a string, a dictionary, a set or a DataFrame: iterating over one does not give its values in order."""
    unordered = isinstance(given, Mapping | Set) and (not isinstance(given, KeysView) or isinstance(given, Mapping))
    if unordered or isinstance(given, str | bytes) or getattr(given, "ndim", 1) != 1 or not isinstance(given, Iterable):
        raise UsageError(f"expected {role} as a list or a flat array, found {type(given).__name__}: {given!r:.60}")


def as_names(given: Any) -> Sequence[Hashable]:
    """Vertex v is `given[v]`. In a Series, the v-th row and the row whose index is v must be the same."""
    if isinstance(given, list | tuple | range | str):
        return given
    if isinstance(given, Mapping) and not isinstance(given, Set) and set(given) == set(range(len(given))):
        return [given[vertex] for vertex in range(len(given))]
    check_ordered("names", given)
    if is_pandas(given) and _is_numbered(given.index) and not _counts_from_zero(given.index):
        raise UsageError(
            "names is a Series whose rows are not numbered 0, 1, 2 and so on, as after sorting or filtering. If "
            "sources and targets count its rows as they stand, pass names.tolist(); if they hold its index, "
            "names.reindex(range(names.index.max() + 1)).tolist()"
        )
    return given.tolist() if hasattr(given, "tolist") else list(given)


def as_labels(given: Any, names: Sequence[Hashable]) -> list[str]:
    """Return a label for each vertex. A dictionary or a Series is keyed by their names, or else by their numbers.

    Labels become text, so that a cluster's number equals the same label written in a pattern.
    """
    if not isinstance(given, Mapping):
        check_ordered("labels", given)
        if not is_pandas(given):
            return list(map(str, given))
        if _counts_from_zero(given.index):
            rows, texts = list(map(str, given.index)), list(map(str, names))
            if rows != texts and set(rows) == set(texts):
                raise UsageError(
                    "labels is a Series whose index could be the vertices' names or their numbers, which differ. "
                    "By name, pass labels.to_dict(); by number, labels.tolist()"
                )
            return list(map(str, given))
    table: dict[str, str] = {}
    for key, label in given.items():
        if table.setdefault(str(key), str(label)) != str(label):
            raise UsageError(f"labels gives {key!r} two labels, and a vertex has one")
    keys = list(map(str, names))
    if isinstance(given, Mapping) and table.keys().isdisjoint(keys) and set(given) == set(range(len(keys))):
        keys = list(map(str, range(len(keys))))
    if lacking := [key for key in keys if key not in table]:
        raise UsageError(
            f"labels has no label under the name {lacking[0]!r}. Key it by the vertices' names, with one for each, "
            "or pass a list in their order"
        )
    return [table[key] for key in keys]


def as_edge_columns(**columns: Any) -> list[Any]:
    """Edge i is the i-th item of each column. Series must agree on which row that is."""
    for role, column in columns.items():
        check_ordered(role, column)
    indexes = [(role, column.index) for role, column in columns.items() if is_pandas(column)]
    for role, index in indexes[1:]:
        if not index.equals(indexes[0][1]):
            raise UsageError(
                f"{indexes[0][0]} and {role} are Series with different indexes, so their rows may be of different "
                "edges. Take them from one DataFrame, or pass each one's .to_numpy()"
            )
    return [np.asanyarray(column if hasattr(column, "__len__") else list(column)) for column in columns.values()]


def check_rows_in_order(weights: Any, named_alike: bool) -> None:
    """Refuse weights in a pandas object whose index suggests that it was sorted or filtered.

    With `named_alike`, a matrix may have names, if they are the same for its rows and its columns.
    """
    if not is_pandas(weights):
        return
    if weights.ndim == 1:
        if not (_is_numbered(weights.index) and weights.index.is_monotonic_increasing):
            raise UsageError(
                "the weights are a Series whose index does not rise, so they may not be in the edges' order. "
                "Put them in that order and pass .to_numpy(), or pass {(source, target): weight}"
            )
    elif not (_counts_from_zero(weights.index) and _counts_from_zero(weights.columns)) and not (
        named_alike and weights.index.equals(weights.columns) and not _is_numbered(weights.index)
    ):
        raise UsageError(
            "the weights are a DataFrame whose rows and columns may not be the vertices in order. For a matrix, pass "
            ".loc[names, names].to_numpy(); for a table of edges, make a Network"
        )

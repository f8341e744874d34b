"""Read a network from a square matrix, whose rows are the sources: Matrix Market or .npy."""

from array import array
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pygpu.errors import InputError, TooLargeError
from pygpu.formats.networks.edges import MOST_UNNAMED, MOST_VERTICES, Network
from pygpu.formats.networks.text import NumberedLines, as_weight, is_whole, line_error
from pygpu.run_log import warn
from pygpu.runtime.host_memory import host_memory

_MASK_BYTES = 4  # per cell, for the flags that find the edges
_BANNER = (
    ("%%matrixmarket", "%matrixmarket"),  # as some of the Network Repository's files have it
    ("matrix",),
    ("coordinate", "array"),
    ("real", "double", "integer", "unsigned-integer", "pattern"),
    ("general", "symmetric"),
)


def check_matrix(name: str, shape: tuple[int, ...], kind: np.dtype[Any]) -> None:
    if len(shape) != 2 or not 0 < shape[0] == shape[1] or kind.kind not in "biuf":
        raise InputError(f"{name}: expected a square matrix of numbers, found {kind} of shape {shape}")


def is_edge(cells: NDArray[Any]) -> NDArray[np.bool_]:
    """As in SciPy, a cell of 0, infinity or NaN is no edge."""
    return (cells != 0) & (cells < np.inf)


def _from_cells(file: str, matrix: NDArray[Any], first: int, directed: bool | None) -> Network:
    edges = is_edge(matrix)
    zeros = np.count_nonzero(matrix == 0) - np.count_nonzero(matrix.diagonal() == 0)
    if zeros and np.isposinf(matrix).any():
        warn("%s has infinities, and %s zeros off its diagonal: both are taken as no edge", file, f"{zeros:,}")
    if not directed and np.array_equal(matrix, matrix.T, equal_nan=True):
        edges, directed = np.triu(edges), False
    sources, targets = (ends.astype(np.int32) for ends in np.nonzero(edges))
    return Network(range(first, first + len(matrix)), sources, targets, matrix[edges], directed is not False)


def read_npy(file: str, stream: Any, directed: bool | None) -> Network:
    """Vertices count from 0."""
    try:
        first_version = np.lib.format.read_magic(stream) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0
        shape, by_column, kind = read_header(stream)
    except (ValueError, TypeError, SyntaxError, RecursionError, TokenError) as error:  # NumPy evaluates the header
        raise InputError(f"{file}: expected a .npy file, and cannot read its header. Save it again") from error
    check_matrix(file, shape, kind)
    if (needed := shape[0] ** 2 * (kind.itemsize + _MASK_BYTES)) > (room := host_memory()):
        raise TooLargeError(
            f"{file}: a matrix of {shape[0]:,} x {shape[0]:,} weights takes {needed / 2**30:,.1f} GiB of memory to "
            f"read, and this process may use {room / 2**30:,.1f} GiB. If few cells are edges, give a list of those"
        )
    matrix = np.empty(shape, kind)
    if stream.readinto(matrix.view(np.uint8).data) < matrix.nbytes:
        raise InputError(f"{file} is truncated. Copy or save it again")
    if stream.read(1):
        raise InputError(f"{file}: expected one matrix, found more data after it")
    return _from_cells(file, matrix.T if by_column else matrix, 0, directed)


def read_matrix_market(file: str, lines: NumberedLines, directed: bool | None) -> Network:
    """Vertices count from 1. In the coordinate layout a 0 is an edge."""
    number, line = next(lines, (1, ""))
    words = line.lower().split()
    if (
        len(words) != len(_BANNER)
        or not all(map(tuple.__contains__, _BANNER, words))
        or words[2:4] == ["array", "pattern"]
    ):
        raise line_error(
            file, number, "%%MatrixMarket and a real, integer or pattern matrix, general or symmetric", line
        )
    ends_given, weight_given, symmetric = 2 * (words[2] == "coordinate"), words[3] != "pattern", words[4] == "symmetric"
    lines = ((number, line) for number, line in lines if not line.lstrip().startswith("%"))
    number, line = next(lines, (number + 1, ""))
    sizes = line.split()
    if len(sizes) != 2 + bool(ends_given) or not all(map(is_whole, sizes)) or int(sizes[0]) != int(sizes[1]):
        raise line_error(file, number, "the size of a square matrix", line)
    if not 0 < (side := int(sizes[0])) <= MOST_VERTICES:
        raise line_error(file, number, f"from 1 to {MOST_VERTICES:,} rows", line)
    count = int(sizes[2]) if ends_given else side * (side + 1) // 2 if symmetric else side * side
    if side > 2 * count + MOST_UNNAMED:
        raise line_error(file, number, f"at most {MOST_UNNAMED:,} more rows than the entries can name", line)
    ends, weights = array("i"), array("d")
    wanted = [f"a row and a column from 1 to {side:,}"] * bool(ends_given) + ["a weight"] * weight_given
    for number, line in lines:
        fields = line.split()
        places = [int(field) - 1 for field in fields[:ends_given] if is_whole(field) and 0 < int(field) <= side]
        weight = as_weight(fields[-1]) if weight_given else 1.0
        if weight is None and not ends_given and fields[-1].lower() == "nan":
            weight = np.nan
        if len(fields) != ends_given + weight_given or len(places) != ends_given or weight is None:
            raise line_error(file, number, ", then ".join(wanted), line)
        ends.extend(places)
        weights.append(weight)
    if len(weights) != count:
        raise InputError(f"{file}: expected the {count:,} entries that its size line gives, found {len(weights):,}")

    values = np.asarray(weights)
    if not ends_given:
        if not symmetric:
            return _from_cells(file, values.reshape(side, side).T, 1, directed)
        matrix, upper = np.empty((side, side)), np.triu_indices(side)
        matrix[upper] = matrix.T[upper] = values
        return _from_cells(file, matrix, 1, directed)
    pairs = np.asarray(ends).reshape(-1, 2)
    if symmetric and directed:  # each entry stands for its mirror image too
        apart = pairs[:, 0] != pairs[:, 1]
        pairs, values = np.concatenate([pairs, pairs[apart, ::-1]]), np.concatenate([values, values[apart]])
    return Network(
        range(1, side + 1), pairs[:, 0], pairs[:, 1], values, not symmetric if directed is None else directed
    )

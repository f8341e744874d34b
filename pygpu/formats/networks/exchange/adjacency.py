"""Read adjacency lists: line i names the neighbours of vertex i, and both count from 0."""

import logging
from array import array

import numpy as np

from pygpu.errors import InputError, counted
from pygpu.formats.networks.edges import Network
from pygpu.formats.networks.text import TextBlocks, is_comment, is_whole, line_error

logger = logging.getLogger(__name__)
_FORM = "Each line must list the neighbours of one vertex, from vertex 0 on, and nothing else"


def read_adjacency(file: str, blocks: TextBlocks, directed: bool | None) -> Network:
    """Unless `directed` is given, both ends must list an edge. That rules out the other formats called .adj."""
    numbers, degrees, listed = array("q"), array("q"), array("q")
    for first, text in blocks:
        for number, line in enumerate(text.split("\n")[:-1], first):
            if not is_comment(line):
                if not all(map(is_whole, fields := line.split())):
                    raise line_error(file, number, "the numbers of a vertex's neighbours, between spaces or tabs", line)
                numbers.append(number)
                degrees.append(len(fields))
                listed.extend(map(int, fields))
    if not listed:
        raise InputError(f"{file}: expected adjacency lists, found no edges")
    targets = np.asarray(listed)
    needed = max(int(np.flatnonzero(degrees)[-1]), int(targets.max())) + 1
    if len(degrees) > needed:
        logger.info("%s: leaving out %s at the end", file, counted(len(degrees) - needed, "blank line"))
        del degrees[needed:]
    vertices = len(degrees)
    sources = np.repeat(np.arange(vertices), degrees)
    if targets[at := targets.argmax()] >= vertices:
        raise InputError(
            f"{file}: line {numbers[sources[at]]}: expected a vertex below {vertices:,}, the number of lines; "
            f"found {targets[at]}. {_FORM}. For an edge list, give --format edges"
        )
    if not directed:
        mutual = np.isin(targets * vertices + sources, sources * vertices + targets)
        if directed is None and not mutual[at := mutual.argmin()]:
            raise InputError(
                f"{file}: line {numbers[sources[at]]}: vertex {sources[at]} lists {targets[at]}, which does not list "
                f"it. {_FORM}. If they do, give --directed or --undirected; for an edge list, --format edges"
            )
        once = ~mutual | (sources <= targets)
        sources, targets = sources[once], targets[once]
    if blank := degrees.count(0):
        logger.info("%s: %s, each for a vertex that lists no neighbour", file, counted(blank, "blank line"))
    names = list(map(str, range(vertices)))
    return Network(names, sources.astype(np.int32), targets.astype(np.int32), np.ones(len(sources)))

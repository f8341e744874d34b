"""A search that yields the results it is given."""

import random
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from pygpu.graph import Listing, Network
from pygpu.graph.engine import Options, ResultRows


@dataclass
class Given:
    rows: list
    ordered: bool
    job: dict

    def count(self, engine):
        return len(engine.shard_range(len(self.rows)))

    def found(self, engine, wanted):
        rows = [self.rows[number] for number in engine.shard_range(len(self.rows))]
        for batch in [], *(rows[first : first + 97] for first in range(0, len(rows), 97)):
            arrays = np.cumsum([0, *map(len, batch)]), np.array(list(chain(*batch)), np.int32)
            yield ResultRows(*map(engine.backend.to_device, arrays))


def listing_of(rows, names, ordered=False, min_size=2, **options):
    """The network is a path."""
    sources, targets = np.array(list(pairwise(range(len(names))))).T
    network = Network(names, sources, targets, np.ones(len(sources)))
    return Listing(network, Given(rows, ordered, {"command": "cliques", "min_size": min_size}), Options(**options))


def random_rows(count, vertices, shortest, longest):
    """All differ, and many start alike, as a search's do."""
    generator, rows = random.Random(count), {}
    stems = [generator.sample(range(vertices), longest) for _ in range(count // 100 + 5)]
    while len(rows) < count:
        size = generator.randint(shortest, longest)
        row = list(dict.fromkeys(generator.choice(stems)[: size - 2] + generator.sample(range(vertices), size)))[:size]
        rows[frozenset(row)] = row
    return list(rows.values())


def in_order(rows, ordered=False):
    return sorted((tuple(row if ordered else sorted(row)) for row in rows), key=lambda row: (-len(row), row))

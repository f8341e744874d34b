"""Which columns of each row an alignment scores."""

from typing import NamedTuple

from pygpu.consensus.graph import DEPTH, FIRST_LINK, ROW_SIZE, Graph
from pygpu.consensus.rules import GLOBAL, LETTERS_PER_COLUMN, Rules
from pygpu.runtime.bits import int32
from pygpu.runtime.kernels import Int32s, portable
from pygpu.runtime.strips import STRIP, part_from
from pygpu.runtime.teams import alike, count_one, meet, member, members, own_share, team_max, team_sum

SEED = 11  # letters, of which bits 1 and 2 tell A, C, G and T apart
FEWEST_VOTES, ENOUGH_VOTES, SHARE_OF_BEST = 4, 128, 8
TRUSTED_VOTES = 16  # with fewer on its best diagonal, a read is aligned without a band...
LONGEST_UNGUIDED = 5000  # ...unless it is so long that any likeness would have shown
_SCRAMBLER = 0x9E3779B1


class Guide(NamedTuple):
    """A row's band takes in the columns from its depth + `low` to its depth + `high`, and `margin` on either side."""

    low: int
    high: int
    margin: int


@portable
def scratch_words(rows: int, length: int) -> int:
    return 8 * length + rows + 2


@portable
def _bucket(seed: int, length: int) -> int:
    return (seed * _SCRAMBLER & 0xFFFFFFFF) * 4 * length >> 32


@portable
def _index_seeds(graph: Graph, length: int, table: Int32s, seeds: Int32s, repeated: Int32s) -> None:
    """Give each bucket the last column at which one of its seeds ends."""
    for bucket in own_share(0, 4 * length):
        table[bucket] = 0
    meet()
    for first in range(SEED, length + 1, members()):
        column, seed = min(first + member(), length), 0
        for back in range(SEED):
            seed = seed << 2 | graph.letters[column - back] >> 1 & 3
        if alike(int32(_bucket(seed, length))) >> member() == 1:
            table[_bucket(seed, length)] = column
        seeds[column], repeated[column] = seed, 0
        meet()
    for column in own_share(SEED, length + 1):
        kept = table[_bucket(seeds[column], length)]
        if kept != column and seeds[kept] == seeds[column]:
            repeated[kept] = 1
    meet()


@portable
def _vote(graph: Graph, count: int, length: int, margin: int, votes: Int32s) -> bool:
    """Seeds that occur once in the read, and on the heaviest way into a node, vote for their diagonal's bin.

    Say whether most of those that the two share are repeated in the read.
    """
    table, word, excess = graph.cells, int32(0), 0
    seeds, repeated = part_from(table, 4 * length, word), part_from(table, 5 * length + 1, word)
    _index_seeds(graph, length, table, seeds, repeated)
    for rank in own_share(1, count):
        depth, seed, row = graph.rows[rank * ROW_SIZE + DEPTH], 0, rank * ROW_SIZE
        if depth >= SEED:
            for _ in range(SEED):
                seed = seed << 2 | graph.rows[row] >> 1 & 3
                row = (graph.rows[row + FIRST_LINK] >> 1) * ROW_SIZE
            column = table[_bucket(seed, length)]
            if column and seeds[column] == seed:
                excess += 1 if repeated[column] else -1
                if not repeated[column]:
                    count_one(votes, (column - depth + count) // margin)
    meet()
    return team_sum(excess) > 0


@portable
def _seeded(graph: Graph, count: int, length: int, margin: int, last_diagonal: int) -> Guide:
    votes, bins = part_from(graph.cells, 6 * length + 2, int32(0)), (count + length) // margin + 1
    for place in own_share(0, bins):
        votes[place] = 0
    repetitive, best = _vote(graph, count, length, margin, votes), 0
    for place in own_share(0, bins):
        best = max(best, votes[place])
    best = team_max(best)
    needed, low, high = min(best, max(FEWEST_VOTES, min(best // SHARE_OF_BEST, ENOUGH_VOTES))), bins, 0
    for place in own_share(0, bins):
        if votes[place] >= needed:
            low, high = min(low, place), place
    low, high = -team_max(-low) * margin - count, (team_max(high) + 1) * margin - count
    meet()
    if (repetitive or best < TRUSTED_VOTES) and length <= LONGEST_UNGUIDED:
        return Guide(0, 0, length)
    if best < TRUSTED_VOTES:
        low = low if best else 0
        high = low + margin
    if repetitive:  # its rare seeds may be mere errors, so also let it start or end with the graph
        low, high = min(low, 0, last_diagonal), max(high, 0, last_diagonal)
    return Guide(low, high, margin)


@portable
def find_guide(graph: Graph, count: int, last: int, length: int, rules: Rules) -> Guide:
    """A global alignment is guided by the diagonal on which the read ends at the rank `last`, and others by seeds."""
    margin = min(rules.narrowest + length // LETTERS_PER_COLUMN, rules.widest)
    if margin >= length or length < STRIP:
        return Guide(0, 0, length)
    diagonal = length - graph.rows[last * ROW_SIZE + DEPTH]
    return (
        Guide(diagonal, diagonal, margin) if rules.mode == GLOBAL else _seeded(graph, count, length, margin, diagonal)
    )


@portable
def whole_strips(low: int, high: int, margin: int, length: int) -> tuple[int, int]:
    """Return the first column, which is even, and the width of a band around these columns."""
    low = int32(max(int32(min(int32(low), int32(length)) - margin), int32(0)))
    high = int32(min(int32(max(int32(high), int32(0)) + margin), int32(length)))
    low = int32(low & -2)
    width = int32(high - low + STRIP & -STRIP)
    return max(int32(low - (int32(low + width - 1 - high) >> 1 & -2)), int32(0)), width

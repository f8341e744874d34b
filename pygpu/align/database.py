"""Pass a database by the queries once, a chunk at a time, and then align the hits.

The letters of the targets that are among the best so far are kept on the host, so the database may be a pipe.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.align import engine
from pygpu.align.pairwise import check_room, joined_paths, on_host
from pygpu.align.parts import pairs_at_once
from pygpu.align.problem import LONGEST_SEQUENCE, Pairs, Paths, Scheme
from pygpu.align.ranking import Ranking, best_of, contenders
from pygpu.align.sources import Sequences, Source, cuts, letters_at_once, load, path_of
from pygpu.formats.inputs import shown, stored_size
from pygpu.formats.sequence_batch import SequenceBatch, concatenate, laid_out, select
from pygpu.formats.sequences import stream_sequences
from pygpu.runtime.backend import Backend
from pygpu.runtime.kernels import Int64s
from pygpu.runtime.progress import Progress, counter

MOST_SCORES = 1 << 25  # in one matrix
_DEVICE_BYTES_PER_SCORE = 64  # if all are contenders
_HOST_BYTES_PER_HIT = 100  # at the least
_COMPLEMENT = np.frombuffer(bytes.maketrans(b"ACGTURYKMBVDHacgturykmbvdh", b"TGCAAYRMKVBHDtgcaayrmkvbhd"), np.uint8)
_LOWER_CASE, _T, _U = b" tu"


class Found(NamedTuple):
    """Hits on the host. `pairs` leads to their letters in `queries`, which has each strand, and in `targets`."""

    query: Int64s
    target: Int64s
    reverse: NDArray[np.bool_]
    score: Int64s
    pairs: Pairs
    queries: SequenceBatch
    targets: SequenceBatch

    def only(self, rows: NDArray[np.bool_]) -> "Found":
        pairs = Pairs(self.pairs.query[rows], self.pairs.target[rows])
        return Found(self.query[rows], self.target[rows], self.reverse[rows], self.score[rows], pairs, *self[-2:])


class Size(NamedTuple):
    sequences: int
    letters: int


def chunks_of(database: Sequences, size: int, threads: int, progress: Progress | None) -> Generator[Source]:
    """Yield one chunk or more; only an empty database has an empty one."""
    if path := path_of(database):
        first, advance = 0, counter(progress, "reading the database", stored_size([path]))
        for batch in stream_sequences(path, size, advance, threads, LONGEST_SEQUENCE):
            yield Source(batch, shown(path), True, first)
            first += len(batch)
        if not first:
            yield Source(SequenceBatch.of([]), shown(path), True)
    else:
        whole = load(database, "database", threads)
        yield from map(whole.part, list(cuts(size // 8, size, whole.batch.offsets)) or [slice(0, 0)])


def reverse_complement(batch: SequenceBatch) -> SequenceBatch:
    """In a sequence that has a U, the complement of A is U."""
    letters = _COMPLEMENT[batch.letters]
    if len(uracils := np.flatnonzero(batch.letters | _LOWER_CASE == _U)):
        is_rna = np.diff(np.searchsorted(uracils, batch.offsets)) > 0
        letters[np.repeat(is_rna, np.diff(batch.offsets)) & (letters | _LOWER_CASE == _T)] += _U - _T
    backwards = SequenceBatch(letters[::-1], batch.offsets[-1] - batch.offsets[::-1])
    return SequenceBatch(select(backwards, np.arange(len(batch))[::-1]).letters, batch.offsets, batch.names)


def _contenders_in(
    backend: Backend,
    strands: dict[bool, Source],
    chunk: Source,
    scheme: Scheme,
    top: int,
    advance: Callable[[int], None],
) -> Generator[Ranking]:
    most_scores = min(MOST_SCORES, backend.batch_memory // _DEVICE_BYTES_PER_SCORE)
    offsets = next(iter(strands.values())).batch.offsets
    for part in map(chunk.part, cuts(most_scores, letters_at_once(backend), chunk.batch.offsets)):
        targets = part.coded(backend, scheme)
        for rows in cuts(most_scores // len(part.batch), letters_at_once(backend), offsets):
            scores = {
                reverse: engine.score_all(backend, queries.part(rows).coded(backend, scheme), targets, scheme)
                for reverse, queries in strands.items()
            }
            with backend.timed("ranking, in all"):
                ranking = best_of(backend, [contenders(backend, scores, top, rows.start, part.first)], top)
            yield ranking
            advance((rows.stop - rows.start) * len(part.batch))


def scan(
    backend: Backend,
    strands: dict[bool, Source],
    chunks: Iterable[Source],
    scheme: Scheme,
    top: int,
    advance: Callable[[int], None],
) -> tuple[Found, Size]:
    """`strands` holds the queries, by whether they are reversed, the forward ones first."""
    best = Ranking(backend.empty(0, np.int64), backend.empty(0, np.int64))
    held, numbers, size = SequenceBatch.of([]), np.empty(0, np.int64), Size(0, 0)
    for chunk in chunks:
        check_room(
            len(next(iter(strands.values())).batch) * min(top, size.sequences + len(chunk.batch)), _HOST_BYTES_PER_HIT
        )
        best = best_of(backend, [best, *_contenders_in(backend, strands, chunk, scheme, top, advance)], top)
        with backend.timed("keeping the best targets"):
            wanted = np.unique(backend.to_host(best.places) >> 1)
            old, new = np.split(wanted, [np.searchsorted(wanted, chunk.first)])
            held = concatenate([select(held, np.searchsorted(numbers, old)), select(chunk.batch, new - chunk.first)])
        numbers, size = wanted, Size(size.sequences + len(chunk.batch), size.letters + len(chunk.batch.letters))
    ranking = Ranking._make(map(backend.to_host, best))
    target, reverse = ranking.places >> 1, ranking.places & 1 == 1
    queries = concatenate([source.batch for source in strands.values()])
    second_strand = reverse * (len(queries) // 2 if len(strands) > 1 else 0)
    pairs = Pairs(ranking.queries + second_strand, np.searchsorted(numbers, target))
    return Found(ranking.queries, target, reverse, ranking.scores, pairs, queries, held), size


def align_hits(backend: Backend, found: Found, scheme: Scheme, advance: Callable[[int], None]) -> Paths:
    sides: Sequence[tuple[SequenceBatch, Int64s]] = list(zip((found.queries, found.targets), found.pairs, strict=True))
    layouts = [laid_out(np.diff(batch.offsets)[numbers]) for batch, numbers in sides]
    parts = []
    for rows in cuts(pairs_at_once(backend), letters_at_once(backend), *layouts):
        coded, places = [], []
        for batch, numbers in sides:
            distinct, place = np.unique(numbers[rows], return_inverse=True)
            coded.append(Source(select(batch, distinct), "hits", False).coded(backend, scheme))
            places.append(backend.to_device(place))
        paths = engine.align_pairs(backend, coded[0], coded[1], Pairs(*places), scheme, None)
        parts.append(on_host(backend, paths))
        advance(rows.stop - rows.start)
    return joined_paths(parts)

"""Score the queries against a database in one pass, a chunk at a time, and then align the hits.

The letters of the targets that are among the best so far are kept on the host, so the database may be a pipe.

Hits are ranked in points: fixed-point scores, which leave room for the correction of composition.py. `HitFilter.scale`
points make one unit of the substitution matrix.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.align.engine.api import align_pairs, score_all
from pygpu.align.engine.arrays import Coded, Pairs, Paths
from pygpu.align.engine.parts import pairs_at_once
from pygpu.align.inputs.sources import SequenceInput, SequenceSource, cuts, letters_at_once, load, path_of
from pygpu.align.results.paths import check_room, joined_paths, on_host
from pygpu.align.scoring.scheme import LONGEST_SEQUENCE, Scheme
from pygpu.align.search.composition import LETTERS_AT_ONCE, CompositionModel, profiles_of
from pygpu.align.search.ranking import Ranking, best_of, candidate_hits
from pygpu.align.search.rescoring import Rescorer
from pygpu.align.search.statistics import DatabaseSize, KarlinAltschul, least_scores
from pygpu.formats.ascii import LOWER_CASE_BIT, LOWER_T, LOWER_U
from pygpu.formats.fasta.sequence_batch import SequenceBatch, concatenate, prefix_sum, select
from pygpu.formats.fasta.sequences import stream_sequences
from pygpu.formats.streams.inputs import shown, stored_size
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.kernels import Int64s
from pygpu.runtime.progress import Progress, counter

MOST_SCORES = 1 << 25  # in one matrix
_DEVICE_BYTES_PER_SCORE = 64  # if every score is a candidate hit
_HOST_BYTES_PER_HIT = 100  # at the least
_COMPLEMENT = np.frombuffer(bytes.maketrans(b"ACGTURYKMBVDHacgturykmbvdh", b"TGCAAYRMKVBHDtgcaayrmkvbhd"), np.uint8)


class RankedHits(NamedTuple):
    """Hits on the host. `pairs` indexes their letters in `queries`, which has each strand, and in `targets`."""

    query: Int64s
    target: Int64s
    reverse: NDArray[np.bool_]
    points: Int64s  # the score that ranks it
    pairs: Pairs
    queries: SequenceBatch
    targets: SequenceBatch

    def only(self, rows: NDArray[np.bool_]) -> "RankedHits":
        pairs = Pairs(self.pairs.query[rows], self.pairs.target[rows])
        return RankedHits(self.query[rows], self.target[rows], self.reverse[rows], self.points[rows], pairs, *self[-2:])


class HitFilter(NamedTuple):
    """Which hits to keep. An `evalue` and a `model` of composition need `parameters`."""

    top: int
    evalue: float | None
    parameters: KarlinAltschul | None
    model: CompositionModel | None

    @property
    def scale(self) -> int:
        """The points in one unit of the substitution matrix."""
        return self.model.scale if self.model else 1


def chunks_of(database: SequenceInput, size: int, threads: int, progress: Progress | None) -> Generator[SequenceSource]:
    """Yield one chunk or more; only an empty database has an empty one."""
    if path := path_of(database):
        first, advance = 0, counter(progress, "reading the database", stored_size([path]))
        for batch in stream_sequences(path, size, advance, threads, LONGEST_SEQUENCE):
            yield SequenceSource(batch, shown(path), True, first)
            first += len(batch)
        if not first:
            yield SequenceSource(SequenceBatch.of([]), shown(path), True)
    else:
        whole = load(database, "database", threads)
        yield from map(whole.part, list(cuts(size // 8, size, whole.batch.offsets)) or [slice(0, 0)])


def reverse_complement(batch: SequenceBatch) -> SequenceBatch:
    """In a sequence that has a U, the complement of A is U."""
    letters = _COMPLEMENT[batch.letters]
    if len(uracils := np.flatnonzero((batch.letters | LOWER_CASE_BIT) == LOWER_U)):
        is_rna = np.diff(np.searchsorted(uracils, batch.offsets)) > 0
        to_uracil = np.repeat(is_rna, np.diff(batch.offsets)) & ((letters | LOWER_CASE_BIT) == LOWER_T)
        letters[to_uracil] += LOWER_U - LOWER_T
    backwards = SequenceBatch(letters[::-1], batch.offsets[-1] - batch.offsets[::-1])
    return SequenceBatch(select(backwards, np.arange(len(batch))[::-1]).letters, batch.offsets, batch.names)


class DatabaseScan:
    """Keeps each query's best hits while the database passes.

    `strands` holds the queries, keyed by whether they are reverse-complemented, with the forward ones first.
    """

    def __init__(
        self, backend: Backend, strands: dict[bool, SequenceSource], scheme: Scheme, wanted: HitFilter
    ) -> None:
        self._backend, self._host = backend, CpuBackend(backend.threads)
        self._strands, self._scheme, self._wanted = strands, scheme, wanted
        self._offsets = next(iter(strands.values())).batch.offsets
        self._least = np.ones(len(self._offsets) - 1, np.int64)  # the points that a further hit needs, by query
        self.repetitive = np.zeros(len(self._least), np.bool_)  # see `Profiles`
        self.size = DatabaseSize(0, 0)

    def _ranked(self, rows: slice, part: SequenceSource, targets: Coded) -> Ranking:
        """Score some of the queries against a part of the database, and return the best hits of each."""
        backend, (top, _, _, model), least = self._backend, self._wanted, self._least[rows]
        queries = {reverse: source.part(rows) for reverse, source in self._strands.items()}
        scores = {
            reverse: score_all(backend, source.coded(backend, self._scheme), targets, self._scheme)
            for reverse, source in queries.items()
        }
        with backend.timed("ranking, in all"):
            if not model:
                return best_of(backend, [candidate_hits(backend, scores, top, least)], top)
            profiles = profiles_of(self._host, model, concatenate([source.batch for source in queries.values()]))
            self.repetitive[rows] = profiles.repetitive.reshape(len(queries), -1).all(axis=0)
            best = Rescorer(backend, self._host, model, profiles, part.batch).best(scores, top, least)
            return Ranking._make(map(backend.to_device, best))

    def _rankings(self, chunk: SequenceSource, hits: int, advance: Callable[[int], None]) -> Iterator[Ranking]:
        """Yield the best hits of each block of queries and targets. `hits` is the number that are held already."""
        backend = self._backend
        most_scores = min(MOST_SCORES, backend.batch_memory // _DEVICE_BYTES_PER_SCORE)
        query_letters = min(letters_at_once(backend), LETTERS_AT_ONCE)
        for part in map(chunk.part, cuts(most_scores, letters_at_once(backend), chunk.batch.offsets)):
            targets = part.coded(backend, self._scheme)
            for rows in cuts(most_scores // len(part.batch), query_letters, self._offsets):
                ranking = self._ranked(rows, part, targets)
                hits += len(ranking.keys)
                check_room(min(hits, len(self._least) * self._wanted.top), _HOST_BYTES_PER_HIT)
                yield ranking.counted_from(rows.start, part.first)
                advance((rows.stop - rows.start) * len(part.batch))

    def _counted(self, chunks: Iterable[SequenceSource]) -> Iterator[SequenceSource]:
        """Add each chunk to the database's size, and raise each query's least points to suit the limit on E-values."""
        top, evalue, parameters, _ = self._wanted
        # The threshold is exact only for the last chunk, so look ahead to see whether another follows.
        ahead = pairwise(chain(chunks, [None])) if evalue is not None else ((chunk, None) for chunk in chunks)
        for chunk, following in ahead:
            assert chunk is not None
            self.size = DatabaseSize(
                self.size.sequences + len(chunk.batch), self.size.letters + len(chunk.batch.letters)
            )
            if evalue is None or parameters is None:
                check_room(len(self._least) * min(top, self.size.sequences), _HOST_BYTES_PER_HIT)
            else:
                scores = least_scores(parameters, evalue, np.diff(self._offsets), self.size, following is None)
                self._least = np.maximum(self._least, np.maximum(0, scores * self._wanted.scale).astype(np.int64))
            yield chunk

    def run(self, chunks: Iterable[SequenceSource], advance: Callable[[int], None]) -> RankedHits:
        """Return the best hits. Some may fail the limit on E-values, which the caller applies exactly."""
        backend, top = self._backend, self._wanted.top
        ranking = Ranking(*np.empty((2, 0), np.int64))
        held, numbers = SequenceBatch.of([]), np.empty(0, np.int64)
        for chunk in self._counted(chunks):
            before = Ranking._make(map(backend.to_device, ranking))
            best = best_of(backend, [before, *self._rankings(chunk, len(ranking.keys), advance)], top)
            with backend.timed("keeping the best targets"):
                ranking = Ranking._make(map(backend.to_host, best))
                worst = ranking.rows(ranking.ranks() == top - 1)
                self._least[worst.queries] = np.maximum(self._least[worst.queries], worst.scores + 1)
                kept = np.unique(ranking.places >> 1)
                old, new = kept[kept < chunk.first], kept[kept >= chunk.first]
                parts = select(held, np.searchsorted(numbers, old)), select(chunk.batch, new - chunk.first)
                held, numbers = concatenate(parts), kept
        target, reverse = ranking.places >> 1, (ranking.places & 1) == 1
        queries = concatenate([source.batch for source in self._strands.values()])
        second_strand = reverse * (len(queries) // 2 if len(self._strands) > 1 else 0)
        pairs = Pairs(ranking.queries + second_strand, np.searchsorted(numbers, target))
        return RankedHits(ranking.queries, target, reverse, ranking.scores, pairs, queries, held)


def align_hits(
    backend: Backend, batches: Sequence[SequenceBatch], pairs: Pairs, scheme: Scheme, advance: Callable[[int], None]
) -> Paths:
    """Align the pairs, and return their paths on the host. `batches` has the queries, then the targets."""
    sides: Sequence[tuple[SequenceBatch, Int64s]] = list(zip(batches, pairs, strict=True))
    layouts = [prefix_sum(np.diff(batch.offsets)[numbers]) for batch, numbers in sides]
    parts = []
    for rows in cuts(pairs_at_once(backend), letters_at_once(backend), *layouts):
        coded, places = [], []
        for batch, numbers in sides:
            distinct, place = np.unique(numbers[rows], return_inverse=True)
            coded.append(SequenceSource(select(batch, distinct), "hits", False).coded(backend, scheme))
            places.append(backend.to_device(place))
        paths = align_pairs(backend, coded[0], coded[1], Pairs(*places), scheme, None)
        parts.append(on_host(backend, paths))
        advance(rows.stop - rows.start)
    return joined_paths(parts)

"""What the public functions return: arrays on the host, with a row for each alignment."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pygpu.align.cigars import Counts, cigar_texts
from pygpu.align.database import Found
from pygpu.align.pairwise import Block
from pygpu.align.problem import Paths
from pygpu.align.scoring import Chosen
from pygpu.align.statistics import Significance, bit_score_text, evalue_text
from pygpu.align.view import Side, draw
from pygpu.formats.fasta.sequence_batch import select_texts
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.kernels import Int64s, UInt32s

_HOST = CpuBackend(1)


class _Rows:
    def __init__(self, paths: Paths, chosen: Chosen) -> None:
        self._paths, self._chosen = paths, chosen
        self.score, self.cigar_offsets, self.cigar_operations = paths.score, paths.cigar_offsets, paths.cigar
        self.query_start, self.query_end = paths.query_start, paths.query_end
        self.target_start, self.target_end = paths.target_start, paths.target_end

    @cached_property
    def cigar(self) -> Sequence[str]:
        return cigar_texts(_HOST, self.cigar_offsets, self.cigar_operations)

    def _operations(self, row: int) -> UInt32s:
        return self.cigar_operations[self.cigar_offsets[row] : self.cigar_offsets[row + 1]]

    def __len__(self) -> int:
        return len(self.score)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} rows>"


class Alignments(_Rows):
    """The columns of `pygpu align`, with `query` and `target` as indices. Coordinates are 0-based and half-open.

    `cigar[row]` is a string. The same in BAM's encoding, length << 4 | kind, is
    `cigar_operations[cigar_offsets[row] : cigar_offsets[row + 1]]`.
    """

    def __init__(self, paths: Paths, chosen: Chosen, block: Block) -> None:
        super().__init__(paths, chosen)
        self._block = block

    @cached_property
    def query(self) -> Int64s:
        return self._block.pairs(_HOST).query

    @cached_property
    def target(self) -> Int64s:
        return self._block.pairs(_HOST).target

    def view(self, row: int) -> str:
        """Return one alignment as `--view` prints it."""
        row = range(len(self))[row]
        query, target = (
            Side(source.batch.names[number], source.batch[number][start[row] : end[row]], int(start[row]) + 1)
            for source, number, start, end in (
                (self._block.queries, self.query[row], self.query_start, self.query_end),
                (self._block.targets, self.target[row], self.target_start, self.target_end),
            )
        )
        return draw(self._chosen, query, target, self._operations(row), f"score {self.score[row]}")


class Hits(_Rows):
    """The hits of a search, by query and then by falling bit score. `query` and `target` are indices.

    Coordinates are 0-based and half-open, on the sequences as they were given. Where `reverse` is true, the CIGAR is
    that of the query's reverse complement against the target. See `Alignments` for its forms.
    """

    def __init__(self, paths: Paths, chosen: Chosen, found: Found, counts: Counts, significance: Significance) -> None:
        super().__init__(paths, chosen)
        self._found = found
        self.query, self.target, self.reverse = found.query, found.target, found.reverse
        self.length, self.identities, self.mismatches, self.gap_openings = counts
        self.bit_score, self.evalue = significance
        self.query_length: NDArray[np.int64] = np.diff(found.queries.offsets)[found.pairs.query]
        self.target_length: NDArray[np.int64] = np.diff(found.targets.offsets)[found.pairs.target]
        self.query_start = np.where(self.reverse, self.query_length - paths.query_end, paths.query_start).astype("i4")
        self.query_end = self.query_start + (paths.query_end - paths.query_start)

    @cached_property
    def query_name(self) -> Sequence[str]:
        return select_texts(self._found.queries.names, self._found.pairs.query)

    @cached_property
    def target_name(self) -> Sequence[str]:
        return select_texts(self._found.targets.names, self._found.pairs.target)

    def view(self, row: int) -> str:
        """Return one hit as `--view` prints it."""
        row, found, paths = range(len(self))[row], self._found, self._paths
        letters = found.queries[found.pairs.query[row]][paths.query_start[row] : paths.query_end[row]]
        first, step = (self.query_end[row], -1) if self.reverse[row] else (self.query_start[row] + 1, 1)
        query = Side(self.query_name[row], letters, int(first), step)
        letters = found.targets[found.pairs.target[row]][self.target_start[row] : self.target_end[row]]
        target = Side(self.target_name[row], letters, int(self.target_start[row]) + 1)
        verdict = ["reverse strand"] * bool(self.reverse[row]) + [f"score {self.score[row]}"]
        if not np.isnan(self.evalue[row]):
            verdict += [f"{bit_score_text(self.bit_score[row])} bits", f"E-value {evalue_text(self.evalue[row])}"]
        return draw(self._chosen, query, target, self._operations(row), ", ".join(verdict))

"""What `align_sequences` returns."""

from functools import cached_property

from pygpu.align.engine.arrays import Paths
from pygpu.align.pairwise.blocks import PairBlock
from pygpu.align.results.rows import HOST, AlignmentRows
from pygpu.align.results.view import AlignedSequence, draw
from pygpu.align.scoring.options import ChosenScheme
from pygpu.runtime.kernels import Int64s


class Alignments(AlignmentRows):
    """The columns of `pygpu align`, with `query` and `target` as indices. Coordinates are 0-based and half-open.

    `cigar[row]` is a string. The same in BAM's encoding, length << 4 | kind, is
    `cigar_operations[cigar_offsets[row] : cigar_offsets[row + 1]]`.
    """

    def __init__(self, paths: Paths, chosen: ChosenScheme, block: PairBlock) -> None:
        super().__init__(paths, chosen)
        self._block = block

    @cached_property
    def query(self) -> Int64s:
        return self._block.pairs(HOST).query

    @cached_property
    def target(self) -> Int64s:
        return self._block.pairs(HOST).target

    def view(self, row: int) -> str:
        """Return one alignment as `--view` prints it."""
        row = range(len(self))[row]
        query, target = (
            AlignedSequence(
                source.batch.names[number], source.batch[number][start[row] : end[row]], int(start[row]) + 1
            )
            for source, number, start, end in (
                (self._block.queries, self.query[row], self.query_start, self.query_end),
                (self._block.targets, self.target[row], self.target_start, self.target_end),
            )
        )
        return draw(self._chosen, query, target, self._operations(row), f"score {self.score[row]}")

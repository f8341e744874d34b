"""The base of `Alignments` and `Hits`: arrays on the host, with a row for each alignment."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

from pygpu.align.engine.arrays import Paths
from pygpu.align.results.cigars import cigar_texts
from pygpu.align.scoring.options import ChosenScheme
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.kernels import UInt32s

HOST = CpuBackend(1)


class AlignmentRows(ABC):
    def __init__(self, paths: Paths, chosen: ChosenScheme) -> None:
        self._paths, self._chosen = paths, chosen
        self.score, self.cigar_offsets, self.cigar_operations = paths.score, paths.cigar_offsets, paths.cigar
        self.query_start, self.query_end = paths.query_start, paths.query_end
        self.target_start, self.target_end = paths.target_start, paths.target_end

    @cached_property
    def cigar(self) -> Sequence[str]:
        return cigar_texts(HOST, self.cigar_offsets, self.cigar_operations)

    def _operations(self, row: int) -> UInt32s:
        return self.cigar_operations[self.cigar_offsets[row] : self.cigar_offsets[row + 1]]

    @abstractmethod
    def view(self, row: int) -> str: ...

    def __len__(self) -> int:
        return len(self.score)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} rows>"

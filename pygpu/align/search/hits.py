"""What `search_database` returns."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pygpu.align.engine.arrays import Paths
from pygpu.align.results.cigars import ColumnCounts
from pygpu.align.results.rows import AlignmentRows
from pygpu.align.results.view import AlignedSequence, draw
from pygpu.align.scoring.options import ChosenScheme
from pygpu.align.search.database import RankedHits
from pygpu.align.search.statistics import Significance, bit_score_text, evalue_text
from pygpu.formats.fasta.sequence_batch import select_texts


class Hits(AlignmentRows):
    """The hits of a search, by query and then by falling bit score. `query` and `target` are indices.

    Coordinates are 0-based and half-open, on the sequences as they were given. Where `reverse` is true, the CIGAR is
    that of the query's reverse complement against the target. See `Alignments` for its forms.
    """

    def __init__(
        self, paths: Paths, chosen: ChosenScheme, found: RankedHits, counts: ColumnCounts, significance: Significance
    ) -> None:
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
        query = AlignedSequence(self.query_name[row], letters, int(first), step)
        letters = found.targets[found.pairs.target[row]][self.target_start[row] : self.target_end[row]]
        target = AlignedSequence(self.target_name[row], letters, int(self.target_start[row]) + 1)
        summary = ["reverse strand"] * bool(self.reverse[row]) + [f"score {self.score[row]}"]
        if not np.isnan(self.evalue[row]):
            summary += [f"{bit_score_text(self.bit_score[row])} bits", f"E-value {evalue_text(self.evalue[row])}"]
        return draw(self._chosen, query, target, self._operations(row), ", ".join(summary))

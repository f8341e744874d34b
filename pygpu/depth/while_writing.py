"""Measure the depth of a sorted file from its records as they are written, so that it need not be read again."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pygpu.depth.coverage import CoverageCounter
from pygpu.depth.results.writer import ENDINGS, METRICS, DepthWriter
from pygpu.depth.settings import DepthSettings
from pygpu.formats.bam.header import Header
from pygpu.formats.bam.records import SortedRecords, StoredRecords
from pygpu.formats.fasta.reference import Reference
from pygpu.formats.outputs import written_together
from pygpu.pileup.filters import warn_of_samples
from pygpu.report.metrics_files import earlier_extras, of_earlier_run
from pygpu.run_log import own_findings
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s


def outdated_depth(output: Path, is_replaced: bool) -> list[Path]:
    """Return the files of depth that go when `output` is written anew, with new ones if `is_replaced`.

    Without new ones, only those go that were written along with the old output.
    """
    prefix, metrics = output.with_suffix(""), output.with_suffix(METRICS)
    if is_replaced:
        return earlier_extras(prefix, METRICS)
    if not of_earlier_run(output, metrics):
        return []
    files = [path for ending in ENDINGS if written_together(path := output.with_suffix(ending), metrics)]
    return files + earlier_extras(prefix, METRICS)


class DepthMeter:
    """For the file `output`, whose header lists all the reference's contigs in their order. It must be closed."""

    def __init__(
        self, backend: Backend, settings: DepthSettings, reference: Reference, is_alt: NDArray[np.bool_], output: Path
    ) -> None:
        self._backend, self._output, self._written = backend, output, 0
        name, contigs = str(output), np.arange(len(reference.names))
        windows, names = settings.windows(reference, [(name, contigs)])
        scope = settings.scope(reference, windows, is_alt)
        self._records = SortedRecords(backend, name, Header("", reference.names, reference.lengths))
        self._counter = CoverageCounter(backend, scope, settings.rules(), name, contigs)
        self._writer = DepthWriter(backend, settings, scope, names)

    def add(self, data: Bytes, sizes: Int32s) -> None:
        """Take the file's next BAM records, which lie end to end. They are not used after the call."""
        if len(sizes):
            stored = StoredRecords(data, self._backend.prefix_sums(sizes)[:-1], self._written)
            self._counter.add(self._records.describe(stored))
            self._written += len(sizes)

    def write(self, folder: Path, sample: str, read_groups: Sequence[str]) -> None:
        """Write the files of `pygpu depth`, named as the output. `read_groups` are its header's @RG lines."""
        with own_findings():
            warn_of_samples(str(self._output), Header("\n".join(read_groups), [], []))
            self._writer.write(folder / self._output.stem, sample, self._counter.total())

    def close(self) -> None:
        self._writer.close()

"""Write tab-separated columns, and the views of `--view`."""

from collections.abc import Sequence
from typing import IO

import numpy as np

from pygpu.align.results.rows import AlignmentRows
from pygpu.formats.fasta.sequence_batch import PackedStrings
from pygpu.formats.tables import Labels, Numbers, format_table
from pygpu.runtime.backends.cpu import CpuBackend


def write_columns(host: CpuBackend, file: IO[bytes], columns: Sequence[Labels | Numbers]) -> None:
    with host.timed("writing"):
        file.writelines(piece.data for piece in format_table(host, columns))


def one_per_row(texts: PackedStrings) -> Labels:
    return Labels(np.arange(len(texts)), texts)


def write_views(file: IO[bytes], rows: AlignmentRows) -> None:
    file.writelines(f"{rows.view(row)}\n".encode() for row in range(len(rows)))

"""Bring the engine's results to the host, and join those of several calls."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pygpu.align.engine.arrays import Paths
from pygpu.errors import TooLargeError
from pygpu.formats.fasta.sequence_batch import joined_offsets
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.host_memory import host_memory


def check_room(pairs: int, bytes_each: int) -> None:
    """Refuse results that would not fit the host's memory."""
    memory = host_memory()
    if pairs * bytes_each > memory:
        raise TooLargeError(
            f"the results of {pairs:,} pairs need {pairs * bytes_each / 2**30:,.0f} GiB, "
            f"and this host has {memory / 2**30:,.0f}"
        )


def on_host(backend: Backend, paths: Paths, pinned: bool = False) -> Paths:
    """Copy the arrays to the host.

    Pinned memory is reused once a result is dropped, and is then many times quicker to fill than new pages.
    """

    def fetch(array: NDArray[Any]) -> NDArray[Any]:
        if not pinned or backend.name == "cpu" or not len(array):
            return backend.to_host(array)
        copy = backend.host_buffer(array.nbytes).view(array.dtype)
        backend.copy_out(copy, array)
        return copy

    arrays: Sequence[NDArray[Any]] = paths
    return Paths._make(map(fetch, arrays))


def joined_paths(parts: Sequence[Paths]) -> Paths:
    if len(parts) == 1:
        return parts[0]
    numbers = (np.concatenate([np.empty(0, np.int32), *(part[field] for part in parts)]) for field in range(5))
    cigar = np.concatenate([np.empty(0, np.uint32), *(part.cigar for part in parts)])
    return Paths._make([*numbers, joined_offsets([part.cigar_offsets for part in parts]), cigar])

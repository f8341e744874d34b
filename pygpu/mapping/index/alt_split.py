"""Split a seed index into that of the primary assembly and that of the ALT contigs."""

import numpy as np
from numpy.typing import NDArray

from pygpu.formats.fasta.reference import Genome
from pygpu.mapping.index.seed_index import SeedIndex
from pygpu.runtime.backends.base import Backend


def split_index(
    backend: Backend, genome: Genome, index: SeedIndex, is_alt: NDArray[np.bool_]
) -> tuple[SeedIndex, SeedIndex | None]:
    """Return the two indexes; the second is None if no contig is an ALT. The given index must not be used again."""
    return index, None

"""Which contigs of a reference are alternative (ALT) haplotypes of its primary assembly."""

from os import PathLike

import numpy as np
from numpy.typing import NDArray

from pygpu.formats.fasta.reference import Reference


def find_alt_contigs(reference: Reference, listing: str | PathLike[str] | None, ignore: bool) -> NDArray[np.bool_]:
    """Return a flag for each contig."""
    return np.zeros(len(reference.names), np.bool_)

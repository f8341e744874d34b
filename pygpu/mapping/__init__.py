"""Map short reads to a reference. Only the names here are public.

Each is imported at its first use, so that a command can begin on its reference before the whole mapper is imported.
"""

import importlib
from typing import TYPE_CHECKING

__all__ = ["AlignmentOptions", "Lane", "MappingSummary", "Rrbs", "build_index", "gather_shards", "map_reads"]

if TYPE_CHECKING:
    from pygpu.alignments.stats.metrics import MappingSummary
    from pygpu.mapping.api import build_index, gather_shards, map_reads
    from pygpu.mapping.bisulfite.rrbs import Rrbs
    from pygpu.mapping.short.options import AlignmentOptions
    from pygpu.reads.lanes import Lane
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module("pygpu.mapping.api"), name)

    def __dir__():
        return [*globals(), *__all__]

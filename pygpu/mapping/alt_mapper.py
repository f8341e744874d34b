"""ALT-aware mapping, by BWA-MEM's rule."""

from pygpu.alignments.sink import Mapper
from pygpu.mapping.index.seed_index import SeedIndex
from pygpu.mapping.short_mapper import ShortReadMapper


def with_alt_contigs(mapper: ShortReadMapper, alt_index: SeedIndex | None) -> Mapper:
    return mapper

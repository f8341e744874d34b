"""What a search finds, in one order: as a count, as names, as text, or as a shard."""

from pygpu.graph.listing.api import Listing, Search
from pygpu.graph.listing.checks import check_outputs, check_table_outputs

__all__ = ["Listing", "Search", "check_outputs", "check_table_outputs"]

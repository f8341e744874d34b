"""The results of a search, in one fixed order: as a count, as names, as text, or as a shard."""

from pygpu.graph.listing.api import Listing, ListingSearch
from pygpu.graph.listing.checks import check_outputs, check_table_outputs

__all__ = ["Listing", "ListingSearch", "check_outputs", "check_table_outputs"]

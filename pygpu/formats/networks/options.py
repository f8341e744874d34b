"""The options with which a network is read."""

from collections.abc import Sequence
from typing import NamedTuple


class ReadOptions(NamedTuple):
    """As in `read_network`. None means that the user did not say."""

    unweighted: bool
    labels: str | None  # a file, or an attribute in GraphML
    columns: Sequence[str | int] | None = None
    header: bool | None = None
    min_score: int | None = None
    organism: int | None = None
    physical: bool = False
    keep_missing: bool | None = None  # whether names such as NA are vertices

    def implies_edge_list(self) -> bool:
        return (self.columns, self.header, self.min_score) != (None, None, None)

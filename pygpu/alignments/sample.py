"""`AlignedSample`: a sample's sorted records, from the sink or from its shards, before duplicates are marked."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pygpu import __version__
from pygpu.alignments.stats.counts import SampleCounts
from pygpu.reads.read_groups import ReadGroup
from pygpu.sorting.buffer import Records


class AlignedSample(NamedTuple):
    """`duplicate_keys` and `records` each yield sorted pieces on the device, once. They are read in that order."""

    name: str
    read_groups: Sequence[ReadGroup]
    programs: Sequence[str]  # @PG lines
    mark_duplicates: bool
    counts: SampleCounts
    duplicate_keys: Iterable[Records]
    records: Iterable[Records]


class LaneReads(NamedTuple):
    """What a shard has read of one lane. The shards that share a lane must agree on it."""

    templates: int
    names_checksum: int  # of the reads' names in their order; 0 for a lane that is not shared


def program_line(command: str | None, fields: str = "ID:pygpu") -> str:
    """Return a @PG line. CL may be UTF-8: only what a header cannot hold is escaped, so that it can be run again."""
    text = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in command or "")
    return f"@PG\t{fields}\tPN:pygpu\tVN:{__version__}" + f"\tCL:{text}" * bool(text)

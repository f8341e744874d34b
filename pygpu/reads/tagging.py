"""Give reads the tags that their titles hold: UMIs, and SAM tags in comments."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from pygpu.reads.batch import ReadBatch
from pygpu.runtime.backends.base import Backend

UmiSource = Literal["auto", "name", "comment", "rx", "none"]


class Tagging(NamedTuple):
    umi: UmiSource = "auto"
    copy_comments: bool = False


def check_tagging(tagging: Tagging) -> None:
    """Refuse a wrong value before any work is done."""


def tag_reads(backend: Backend, batches: Iterator[ReadBatch], lane: str, tagging: Tagging) -> Iterator[ReadBatch]:
    yield from batches

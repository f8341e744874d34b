"""The manifest of a shard, and the checks that some shards are all the parts of one run.

A shard holds one part of a run's sorted result. Its container is its command's own: see `alignments/shards.py` and
`graph/listing/shards.py`. Every container has a manifest, which is a JSON object with at least these members:

- `number`: which shard it is, from 1.
- `common`: what all the shards of one run must agree on, with their number and the version of pygpu.
"""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from pygpu import __version__
from pygpu.errors import DAMAGE, InputError, reading

TOTAL, PYGPU_VERSION = "number of shards", "version of pygpu"  # members of `common`
_MOST_NAMED = 1000  # missing shards in one message


@dataclass(frozen=True)
class Manifest:
    """The manifest of the shard at `path`. Each container has a subclass, with its further members."""

    path: Path
    number: int
    common: dict[str, Any]

    def __post_init__(self) -> None:
        if not self.is_valid():
            raise ValueError("its numbers or names are not a shard's")

    def is_valid(self) -> bool:
        return type(self.number) is type(self.common[TOTAL]) is int and 1 <= self.number <= self.common[TOTAL]

    def identity(self) -> dict[str, Any]:
        """Return all that identifies the run, under the names that a message is to use."""
        return self.common


Shard = TypeVar("Shard", bound=Manifest)


@dataclass(frozen=True, kw_only=True)
class ShardFormat:
    """One kind of shard. The last four fields are templates for parts of its error messages."""

    version: int
    command: str  # that writes such shards
    member_order: Mapping[str, int]  # in the JSON, members below 0 come first and those above 0 last
    corrupt: str  # takes {error}
    different: str  # takes {subject}
    repeated: str
    missing: str  # takes {first}, {all} and {total}

    def encode_manifest(self, shard: tuple[int, int], common: dict[str, Any], members: dict[str, Any]) -> bytes:
        """`shard` is its number and how many there are. `members` are the container's own."""

        def ordered(unordered: dict[str, Any]) -> dict[str, Any]:
            return dict(sorted(unordered.items(), key=lambda member: self.member_order.get(member[0], 0)))

        common = ordered({PYGPU_VERSION: __version__, TOTAL: int(shard[1]), **common})
        return json.dumps(ordered({"number": int(shard[0]), "common": common, **members})).encode()

    @contextmanager
    def blaming(self, path: object) -> Iterator[None]:
        """Report a value that is missing or of the wrong type, inside the block, as damage to this shard."""
        try:
            yield
        except (*DAMAGE, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{path} is truncated or corrupt {self.corrupt.format(error=error)}") from error

    @contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        """Like `blaming`, and report the system's errors too."""
        with self.blaming(path), reading(path):
            yield

    def check_magic(self, path: Path, start: bytes, magic: bytes) -> None:
        if not start.startswith(magic):
            raise InputError(f"{path} is not a shard. Shards come from `{self.command}`")

    def check_version(self, path: Path, version: object) -> None:
        if version != self.version:
            raise InputError(
                f"{path}: the shard has format {version}, and this pygpu reads {self.version}. Upgrade pygpu"
            )

    def mismatch(self, one: Manifest, other: Manifest, subject: str) -> InputError:
        return InputError(f"{one.path} and {other.path} {self.different.format(subject=subject.replace('_', ' '))}")

    def whole_run(self, shards: Sequence[Shard]) -> list[Shard]:
        """Check that the shards are of one run, with none repeated or missing. Return them in order of number."""
        first, by_number = shards[0], dict[int, Shard]()
        for shard in shards:
            ours, theirs = first.identity(), shard.identity()
            for subject in ours | theirs:
                if ours.get(subject) != theirs.get(subject):
                    raise self.mismatch(first, shard, subject)
            if earlier := by_number.get(shard.number):
                raise InputError(f"{earlier.path} and {shard.path} are both shard {shard.number}. {self.repeated}")
            by_number[shard.number] = shard
        total = first.common[TOTAL]
        absent = (str(number) for number in range(1, total + 1) if number not in by_number)
        if missing := list(islice(absent, _MOST_NAMED)):
            which = self.missing.format(first=missing[0], all=", ".join(missing), total=total)
            raise InputError(f"expected {total} shards, found {len(shards)}. {which}")
        return [by_number[number] for number in sorted(by_number)]

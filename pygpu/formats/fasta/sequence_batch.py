"""`SequenceBatch`: many sequences of any alphabet, with their names, in a few flat arrays on the host."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pygpu.errors import InputError, UsageError
from pygpu.formats.ascii import EXCLAMATION, TILDE
from pygpu.formats.byte_cursor import put_text
from pygpu.formats.pandas_objects import is_pandas
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.kernels import Bytes, Int64s, kernel

Letters = NDArray[np.uint8]
Offsets = NDArray[np.int64]
_HOST = CpuBackend(1)


def prefix_sum(sizes: ArrayLike) -> Offsets:
    """Return the offsets of items of these sizes, laid end to end: from 0 to their total."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def _part(offsets: Offsets, rows: slice) -> tuple[slice, Offsets]:
    """Return the bytes of these rows, and their offsets counted from the first of them."""
    chosen = range(len(offsets) - 1)[rows]
    if chosen.step != 1:
        raise UsageError("a slice of sequences cannot have a step")
    part = offsets[chosen.start : chosen.start + len(chosen) + 1]
    return slice(part[0], part[-1]), part - part[0] if part[0] else part


@kernel(only="cpu")
def _copy_row(row: int, source: Bytes, starts: Int64s, offsets: Int64s, copied: Bytes) -> None:
    put_text(copied, offsets[row], source, starts[row], offsets[row + 1] - offsets[row])


def _gathered(source: Letters, offsets: Offsets, rows: Offsets) -> tuple[Letters, Offsets]:
    """Copy these rows, and lay them end to end."""
    starts = offsets[:-1][rows]
    places = prefix_sum(offsets[1:][rows] - starts)
    copied = np.empty(places[-1], np.uint8)
    _copy_row(_HOST, len(rows), source, starts, places, copied)
    return copied, places


def joined_offsets(parts: Sequence[Offsets]) -> Offsets:
    """Return the offsets of several batches laid end to end."""
    firsts = prefix_sum([part[-1] for part in parts])
    return np.concatenate([[0], *(part[1:] + first for part, first in zip(parts, firsts, strict=False))])


class PackedStrings(Sequence[str]):
    """Strings that lie end to end as UTF-8, and are decoded one at a time."""

    def __init__(self, text: Letters, offsets: Offsets) -> None:
        self.text, self.offsets = text, offsets

    @staticmethod
    def of(strings: Sequence[str]) -> PackedStrings:
        if isinstance(strings, PackedStrings):
            return strings
        if isinstance(strings, _Numbers):
            return _decimals(np.arange(strings.numbers.start, strings.numbers.stop))
        encoded = [string.encode(errors="replace") for string in strings]
        return PackedStrings(np.frombuffer(b"".join(encoded), np.uint8), prefix_sum(list(map(len, encoded))))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, slice):
            span, offsets = _part(self.offsets, rows)
            return PackedStrings(self.text[span], offsets)
        row = range(len(self))[rows]
        return self.text[self.offsets[row] : self.offsets[row + 1]].tobytes().decode(errors="replace")

    def __repr__(self) -> str:
        return f"{list(self[:5])}{f' and {len(self) - 5:,} more' * (len(self) > 5)}"


class _Numbers(Sequence[str]):
    """The default names, "0", "1" and so on, which take no memory."""

    def __init__(self, numbers: range) -> None:
        self.numbers = numbers

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Any) -> Any:
        return _Numbers(self.numbers[rows]) if isinstance(rows, slice) else str(self.numbers[rows])


def _decimals(numbers: Offsets) -> PackedStrings:
    digits = numbers.astype(f"S{len(str(numbers.max(initial=0)))}")
    return PackedStrings(digits.view(np.uint8)[digits.view(np.uint8) != 0], prefix_sum(np.strings.str_len(digits)))


def _as_bytes(name: str, given: Letters | bytes) -> Letters:
    array = np.frombuffer(given, np.uint8) if isinstance(given, bytes) else given
    if not isinstance(array, np.ndarray) or array.dtype != np.uint8 or array.ndim != 1:
        found = f"{array.dtype} of shape {array.shape}" if isinstance(array, np.ndarray) else type(array).__name__
        raise UsageError(f"{name} must be bytes or a flat NumPy array of uint8, not {found}")
    return np.ascontiguousarray(array)


def as_integers(name: str, given: ArrayLike) -> NDArray[np.integer[Any]]:
    with suppress(TypeError, ValueError):  # from a ragged list, or an array on the device
        if (array := np.asarray(given)).ndim == 1 and (array.dtype.kind in "iu" or not len(array)):
            return array
    raise UsageError(f"{name} must be a flat array of integers, not {given!r:.60}")


class SequenceBatch:
    """Sequence i is the ASCII `letters[offsets[i]:offsets[i + 1]]`, and `qualities` holds Phred+33 in the same places.

    The offsets rise from 0 to the number of letters. Without `names`, sequences are named by their numbers from 0.
    `batch[i]` is a string, and `batch[i:j]` a batch that shares these letters.
    """

    def __init__(
        self,
        letters: Letters | bytes,
        offsets: ArrayLike,
        names: Sequence[str] | None = None,
        qualities: Letters | bytes | None = None,
    ) -> None:
        self._letters, given = _as_bytes("letters", letters), as_integers("offsets", offsets)
        self._offsets = given.astype(np.int64)  # a copy, which stays as it was checked: kernels check no bounds
        if not len(given) or given[0] != 0 or given[-1] != len(self._letters) or (given[1:] < given[:-1]).any():
            raise UsageError(f"offsets must rise from 0 to the number of letters, which is {len(self._letters):,}")
        self._offsets.flags.writeable = False
        if names is None or isinstance(names, PackedStrings | _Numbers):
            self._names: Sequence[str] = _Numbers(range(len(self))) if names is None else names
        else:
            self._names = PackedStrings.of(as_strings("names", names))
        if len(self._names) != len(self):
            raise UsageError(f"there are {len(self._names):,} names for {len(self):,} sequences")
        self._qualities = None if qualities is None else _as_bytes("qualities", qualities)
        if self._qualities is not None:
            if len(self._qualities) != len(self._letters):
                raise UsageError(f"there are {len(self._qualities):,} qualities for {len(self._letters):,} letters")
            if self._qualities.min(initial=TILDE) < EXCLAMATION or self._qualities.max(initial=0) > TILDE:
                raise UsageError("qualities must be Phred+33, from 33 ('!') to 126 ('~')")

    @staticmethod
    def of(sequences: Iterable[str], names: Sequence[str] | None = None) -> SequenceBatch:
        """Pack strings."""
        check_paired(sequences=sequences, names=names)
        strings = as_strings("sequences", sequences)
        if not (text := "".join(strings)).isascii():
            number, letter = next((n, x) for n, string in enumerate(strings) for x in string if not x.isascii())
            raise InputError(f"the sequence at index {number}: expected ASCII letters, found {letter!r}")
        return SequenceBatch(text.encode(), prefix_sum(np.fromiter(map(len, strings), np.int64)), names)

    @property
    def letters(self) -> Letters:
        return self._letters

    @property
    def offsets(self) -> Offsets:
        return self._offsets

    @property
    def names(self) -> Sequence[str]:
        return self._names

    @property
    def qualities(self) -> Letters | None:
        return self._qualities

    def __len__(self) -> int:
        return len(self._offsets) - 1

    @overload
    def __getitem__(self, rows: int) -> str: ...

    @overload
    def __getitem__(self, rows: slice) -> SequenceBatch: ...

    def __getitem__(self, rows: int | slice) -> str | SequenceBatch:
        if not isinstance(rows, slice):
            return PackedStrings(self._letters, self._offsets)[rows]
        part = copy.copy(self)
        span, part._offsets = _part(self._offsets, rows)
        part._offsets.flags.writeable = False
        part._letters, part._names = self._letters[span], self._names[rows]
        part._qualities = None if self._qualities is None else self._qualities[span]
        return part

    def __iter__(self) -> Iterator[str]:
        return iter(PackedStrings(self._letters, self._offsets))

    def __repr__(self) -> str:
        return f"<SequenceBatch of {len(self):,} sequences, {len(self._letters):,} letters>"


def labels_of(given: Any) -> Any:
    """Return the index of a pandas Series, and None for anything else."""
    return given.index if is_pandas(given) and given.ndim == 1 else None


def check_paired(**inputs: object) -> None:
    """Two Series are paired by position, where pandas would go by label. Refuse them if that is not the same."""
    (one, first), (other, second) = ((role, labels_of(given)) for role, given in inputs.items())
    if first is not None and second is not None and not first.equals(second) and set(first) == set(second):
        raise UsageError(
            f"{one} and {other} have the same labels in different orders. To pair them by label, give "
            f"{other}[{one}.index]; by position, give lists"
        )


def _advice_if_not_a_list(given: object) -> str | None:
    """Catch what is no list of strings, even if iterating over it would give some: a lone sequence, a table, a set."""
    kind = type(given)  # a Series has its labels as attributes
    if hasattr(kind, "upper"):  # Biopython's Seq and SeqRecord too
        return "For a single one, give [str(it)]" if kind is not bytes else "For a single one, give [it.decode()]"
    if hasattr(kind, "columns") or getattr(given, "ndim", 1) > 1:
        return "Give one column of the table"
    if isinstance(given, Set):
        return "A set has no order: give a list of it"
    if isinstance(given, Mapping) or (hasattr(kind, "keys") and labels_of(given) is None):
        return "Give a list of its values, or of its keys"
    if not isinstance(given, Iterable) or getattr(given, "ndim", 1) == 0:
        return f"It is {given!r:.60}"
    return None


def as_strings(name: str, given: Iterable[str]) -> list[str]:
    if advice := _advice_if_not_a_list(given):
        raise UsageError(f"{name} must be a list of strings, not of the type {type(given).__name__}. {advice}")
    strings = list(given)
    if not all(issubclass(kind, str) for kind in set(map(type, strings))):
        number = next(number for number, string in enumerate(strings) if not isinstance(string, str))
        raise UsageError(f"{name} must be a list of strings, and at index {number} it has {strings[number]!r:.60}")
    return strings


def joined_texts(parts: Sequence[PackedStrings]) -> PackedStrings:
    return PackedStrings(
        np.concatenate([part.text for part in parts]), joined_offsets([part.offsets for part in parts])
    )


def select_texts(strings: Sequence[str], rows: Offsets) -> PackedStrings:
    if isinstance(strings, _Numbers):
        return _decimals(strings.numbers.start + rows)
    texts = PackedStrings.of(strings)
    return PackedStrings(*_gathered(texts.text, texts.offsets, rows))


def select(batch: SequenceBatch, rows: Offsets) -> SequenceBatch:
    """Copy some of the sequences."""
    qualities = None if batch.qualities is None else _gathered(batch.qualities, batch.offsets, rows)[0]
    return SequenceBatch(*_gathered(batch.letters, batch.offsets, rows), select_texts(batch.names, rows), qualities)


def cut_out(batch: SequenceBatch, rows: Offsets, starts: Offsets, ends: Offsets) -> SequenceBatch:
    """Copy a subsequence of each of these rows. Its start and end are 0-based and half-open."""
    edges = (batch.offsets[rows, None] + np.column_stack([starts, ends])).ravel()
    return SequenceBatch(*_gathered(batch.letters, edges, np.arange(0, len(edges), 2)))


def concatenate(batches: Sequence[SequenceBatch]) -> SequenceBatch:
    """The result has qualities only if all the batches have."""
    if len(batches) <= 1:
        return batches[0] if batches else SequenceBatch.of([])
    qualities = [batch.qualities for batch in batches if batch.qualities is not None]
    return SequenceBatch(
        np.concatenate([batch.letters for batch in batches]),
        joined_offsets([batch.offsets for batch in batches]),
        joined_texts([PackedStrings.of(batch.names) for batch in batches]),
        np.concatenate(qualities) if len(qualities) == len(batches) else None,
    )

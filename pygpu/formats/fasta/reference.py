"""Read a FASTA reference into one sequence on the device: 4-bit codes, with the contigs end to end between N."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from pygpu.errors import InputError
from pygpu.formats.ascii import DOT, GREATER, LOWER_CASE_BIT, LOWER_U, NEWLINE
from pygpu.formats.bases import BLANKS, NO_BASE, PER_WORD, N, base_at, code_of, first_non_base, is_blank, letter_of
from pygpu.formats.fasta.alt_names import describes_alt
from pygpu.formats.streams.device import DeviceStream
from pygpu.formats.streams.inputs import STANDARD_INPUT, open_input, open_stored, shown
from pygpu.formats.transfers import CHUNK_BYTES
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import count_ones
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.device.subwarps import ballot, strided_range, subwarp_size, subwarp_sum, thread_rank
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, Int64s, kernel, portable

# N stands before, between and after the contigs. There is more of it than a read and its band can span,
# so kernels may read past a contig's end, and no alignment gains by reaching the next contig.
PADDING = 2048
MOST_POSITIONS = 1 << 34  # bases and padding
LONGEST_CONTIG = (1 << 31) - 1  # BAM's limit
LONGEST_HEADER = 1 << 20  # in bytes: bounds the memory that a file with no line ends can take
_MANY_CONTIGS = 1 << 19  # past which all are counted, before their padding takes gigabytes
_TILE_BYTES = 4096
_MOST_ON_CPU = 24 << 20  # bytes of a chunk. The C library reuses the memory of arrays that are this small
_UPPER_U = ord("U")
_RESPELLED = 16  # a flag beside an unpacked code: the file has U for this T, or a full stop for this N
_LINE = re.compile(rb"[^\n]*\n?")
_FIRST_WORD = re.compile(r"\s*(\S*)", re.ASCII)
_SAM_NAME = re.compile(r"[0-9A-Za-z!#$%&+./:;?@^_|~-][0-9A-Za-z!#$%&*+./:;=?@^_|~-]*")  # SAM specification, 1.2.1


class Genome(NamedTuple):
    """On the device. Contig c has the positions starts[c] to ends[c], 0-based and half-open, in `words`."""

    words: Int64s
    starts: Int64s
    ends: Int64s
    contigs: int


@dataclass(frozen=True)
class Reference:
    path: Path
    names: list[str]
    lengths: list[int]
    genome: Genome
    respelled: Bytes | None = None  # on the host, a bit for each position: the file has U for its T, or . for its N
    described_as_alt: frozenset[str] = frozenset()  # the contigs whose FASTA titles say that they are ALT contigs

    def letters(self, backend: Backend, contig: int) -> Bytes:
        """Return a contig in upper case, on the host."""
        letters = backend.empty(self.lengths[contig], np.uint8)
        _spell(backend, len(letters), self.genome, contig, letters)
        return backend.to_host(letters)

    def spelling(self, backend: Backend, contig: int) -> Bytes:
        """Like `letters`, with the file's own U and full stops. CRAM's checksums are of these."""
        letters = self.letters(backend, contig)
        if self.respelled is not None:
            byte, bit = divmod(int(self.genome.starts[contig]), 8)
            bits = np.unpackbits(self.respelled[byte:], count=bit + len(letters), bitorder="little")[bit:].view(bool)
            letters[bits] = np.where(letters[bits] == ord("T"), _UPPER_U, DOT)
        return letters

    def check_sam_names(self) -> None:
        """Refuse a name that cannot be written in SAM, or in VCF, which has the same rule."""
        if name := next(filterfalse(_SAM_NAME.fullmatch, self.names), None):
            raise InputError(
                f"{shown(self.path)}: SAM and VCF do not allow the contig name {name[:80]!r}: it must be ASCII, hold "
                "none of \\ , \" ' ` ( ) [ ] { } < > and not start with * or =. Rename the contig"
            )


def empty_genome(backend: Backend, lengths: Sequence[int]) -> Genome:
    """Lay out contigs of these lengths, and leave their words to be filled."""
    ends = np.cumsum(np.add(lengths, PADDING))
    words = backend.empty(-(-(int(ends[-1]) + PADDING) // PER_WORD), np.int64)
    return Genome(words, backend.to_device(ends - lengths), backend.to_device(ends), len(ends))


def contig_name(title: str) -> str:
    """Return a FASTA title up to its first blank."""
    return next(_FIRST_WORD.finditer(title))[1]


@portable
def contig_at(genome: Genome, position: int) -> int:
    """Return the last contig that starts at or before the position."""
    return upper_bound(genome.starts, 1, genome.contigs, position) - 1


@kernel(grain=1 << 20)
def _spell(base: int, genome: Genome, contig: int, letters: Bytes) -> None:
    letters[base] = letter_of(base_at(genome.words, genome.starts[contig] + base))


@kernel(grain=512, subwarp=32)
def _count_bases(tile: int, text: Bytes, starts: Int64s, ends: Int64s, counts: Int32s) -> None:
    """Count a tile's bases; a negative count means that it has a byte that is neither base nor blank."""
    count = 0
    for place in strided_range(starts[tile], ends[tile]):
        if not is_blank(text[place]):
            count += 1 if code_of(text[place]) != NO_BASE else -_TILE_BYTES
    counts[tile] = subwarp_sum(count)


@kernel(grain=256, subwarp=32)
def _write_codes(tile: int, text: Bytes, starts: Int64s, ends: Int64s, targets: Int64s, codes: Bytes) -> None:
    """Write a byte for each of a tile's bases, from codes[targets[tile]] on."""
    target, end = targets[tile], ends[tile]
    for first in range(starts[tile], end, subwarp_size()):
        byte = text[first + thread_rank()] if first + thread_rank() < end else NEWLINE
        bases = ballot(not is_blank(byte))
        if not is_blank(byte):
            letter, earlier = byte | LOWER_CASE_BIT, count_ones(bases & ~(-1 << thread_rank()))
            codes[target + earlier] = code_of(letter) | (_RESPELLED * ((letter == LOWER_U) | (letter == DOT)))
        target += count_ones(bases)


@kernel(grain=1 << 17)
def _pack(word: int, codes: Bytes, words: Int64s, respelled: Int16s) -> None:
    packed = bits = 0
    for base in range(PER_WORD):
        code = codes[word * PER_WORD + base]
        packed, bits = (packed << 4) | (code & 15), bits | ((code >> 4) << base)
    words[word], respelled[word] = packed, bits


class _Reader:
    """Takes the file in chunks, which may end anywhere."""

    def __init__(self, backend: Backend, path: Path) -> None:
        self.backend, self.path = backend, path
        self.starts: dict[str, int] = {}
        self.described_as_alt: set[str] = set()
        self.size = 0  # positions so far
        self.words: list[Int64s] = []
        self.respelled: dict[int, Int16s] = {}  # a bit a base, by the number of the piece in `words` that has any
        self.unpacked = backend.empty(0, np.uint8)  # the codes after the last whole word
        self.host_copy = np.empty(0, np.uint8)  # of the chunk, for its headers
        self.last_byte = NEWLINE
        self.open_header = bytearray()  # one that the last chunk ended in

    def refuse(self, problem: str) -> NoReturn:
        raise InputError(f"{shown(self.path)}: {problem}")

    def _headers(self, chunk: Bytes, text: Bytes) -> tuple[list[bytes], Int64s]:
        """Return the headers that end in this chunk, and the bounds of the stretches before, between and after them."""
        marks = self.backend.to_host(self.backend.find(text, GREATER))
        starts = marks[np.where(marks, chunk[marks - 1], self.last_byte) == NEWLINE].tolist()
        headers: list[bytes] = []
        edges, self.last_byte = [0], chunk[-1]
        for start in [0] * bool(self.open_header) + starts:
            line = next(_LINE.finditer(chunk.data, start))
            self.open_header += line[0]
            if b"\r" in self.open_header.rstrip():
                self.refuse("lines end in a carriage return alone. Save the file with Unix or Windows line ends")
            if len(self.open_header) > LONGEST_HEADER:
                self.refuse(
                    f"the header {bytes(self.open_header[:30])!r}... has over {LONGEST_HEADER:,} bytes. Shorten it"
                )
            if not self.open_header.endswith(b"\n"):
                return headers, np.array([*edges, start]).reshape(-1, 2)
            headers.append(bytes(self.open_header))
            edges += line.span()
            self.open_header.clear()
        return headers, np.array([*edges, len(chunk)]).reshape(-1, 2)

    def _count_ahead(self) -> None:
        """Refuse a file with too many contigs now. What this misses, a pipe included, is refused when it is reached."""
        if self.path == STANDARD_INPUT or not self.path.is_file():
            return
        most, seen = MOST_POSITIONS // (PADDING + 1), 1
        with open_input(self.path, threads=self.backend.threads) as file:
            while block := file.read(CHUNK_BYTES):
                seen += block.count(b"\n>")
                if seen > most:
                    self.refuse(f"the reference has over {most:,} contigs, which is the limit. Drop the shortest")

    def _on_host(self, text: Bytes) -> Bytes:
        if self.backend.name == "cpu":
            return self.backend.to_host(text)
        if len(self.host_copy) < len(text):
            self.host_copy = self.backend.host_buffer(len(text))
        self.backend.copy_out(self.host_copy[: len(text)], text)
        return self.host_copy[: len(text)]

    def add(self, text: Bytes) -> None:
        backend, chunk = self.backend, self._on_host(text)
        headers, edges = self._headers(chunk, text)
        if len(self.starts) <= _MANY_CONTIGS < len(self.starts) + len(headers):
            self._count_ahead()
        names = list(map(self._name, headers))
        if not self.starts and (stray := chunk[: edges[0, 1]].tobytes().strip()):
            self.refuse(f"expected a FASTA header that starts with '>', found {stray[:30]!r}")

        # Each stretch of sequence between two headers is cut into tiles: at least one, which may be empty.
        tiles = (edges[:, 1] - edges[:, 0]) // _TILE_BYTES + 1
        first_tiles = tiles.cumsum() - tiles
        stretch = np.repeat(np.arange(len(edges)), tiles)
        starts = edges[stretch, 0] + _TILE_BYTES * (np.arange(len(stretch)) - first_tiles[stretch])
        ends = np.minimum(starts + _TILE_BYTES, edges[stretch, 1])
        bounds = backend.to_device(starts), backend.to_device(ends)
        device_counts = backend.empty(len(starts), np.int32)
        _count_bases(backend, len(starts), text, *bounds, device_counts)
        counts = backend.to_host(device_counts)
        if len(bad := np.flatnonzero(counts < 0)):
            tile = chunk[starts[bad[0]] : ends[bad[0]]].tobytes()
            found = first_non_base(tile.translate(None, BLANKS))
            contig = [next(reversed(self.starts), ""), *names][stretch[bad[0]]]
            self.refuse(f"contig {contig}: expected A, C, G, T, N or another IUPAC base, found {found!r}")

        positions = self.size + counts.cumsum() - counts + PADDING * stretch
        # Only the contig that began in an earlier chunk can be too long.
        earlier, start = next(reversed(self.starts.items()), ("", 0))
        if self.size + int(counts[: tiles[0]].sum()) - start > LONGEST_CONTIG:
            self.refuse(f"contig {earlier} has over {LONGEST_CONTIG:,} bases, which is SAM's limit. Split it")
        for name, start in zip(names, positions[first_tiles[1:]].tolist(), strict=True):
            if name in self.starts:
                self.refuse(f"two contigs are named {name}. A name ends at the first space; make them unique")
            self.starts[name] = start
        targets = backend.to_device(positions - self.size + len(self.unpacked))
        codes = self._extend(int(positions[-1] + counts[-1]) - self.size)
        _write_codes(backend, len(starts), text, *bounds, targets, codes)
        self._keep(codes)

    def _name(self, header: bytes) -> str:
        """Return a header's name, and note it if the rest of the header describes an ALT contig."""
        title = header[1:].decode(errors="surrogateescape")
        name = contig_name(title)
        if not name or not name.isprintable():
            self.refuse(
                f"expected a contig's name in printable UTF-8, found {header.strip()[:80]!r}. Rename the contig"
            )
        if describes_alt(title):
            self.described_as_alt.add(name)
        return name

    def _extend(self, positions: int) -> Bytes:
        self.size += positions
        if self.size > MOST_POSITIONS:
            self.refuse(f"the reference is too large: the limit is {MOST_POSITIONS:,} bases, less {PADDING} a contig")
        codes = self.backend.full(len(self.unpacked) + positions, N, np.uint8)
        self.backend.assign(codes[: len(self.unpacked)], self.unpacked)
        return codes

    def _keep(self, codes: Bytes) -> None:
        words = self.backend.empty(len(codes) // PER_WORD, np.int64)
        respelled = self.backend.empty(len(words), np.int16)
        _pack(self.backend, len(words), codes, words, respelled)
        if self.backend.count(respelled):
            self.respelled[len(self.words)] = self.backend.to_host(respelled)
        self.words.append(words)
        self.unpacked = codes[len(words) * PER_WORD :]

    def finish(self) -> Reference:
        if self.open_header:
            self.add(self.backend.full(1, NEWLINE, np.uint8))
        if not self.starts:
            self.refuse("expected a FASTA reference, found no sequence")
        starts = np.array(list(self.starts.values()))
        ends = np.append(starts[1:] - PADDING, self.size)
        lengths = (ends - starts).tolist()
        if 0 in lengths:
            self.refuse(f"contig {list(self.starts)[lengths.index(0)]} has 0 bases, which SAM does not allow")
        self._keep(self._extend(PADDING + -self.size % PER_WORD))
        backend = self.backend
        genome = Genome(backend.join(self.words), backend.to_device(starts), backend.to_device(ends), len(ends))
        bits = (self.respelled.get(piece, np.zeros(len(words), np.int16)) for piece, words in enumerate(self.words))
        respelled = np.concatenate(list(bits)).view(np.uint8) if self.respelled else None
        return Reference(self.path, list(self.starts), lengths, genome, respelled, frozenset(self.described_as_alt))


def read_reference(backend: Backend, path: Path, chunk_bytes: int | None = None) -> Reference:
    on_gpu = 4 * min(CHUNK_BYTES, backend.batch_bytes)
    usual = min(backend.shared_bytes, _MOST_ON_CPU) if backend.name == "cpu" else on_gpu
    reader, chunk_bytes = _Reader(backend, path), chunk_bytes or usual
    with closing(DeviceStream(backend, open_stored(path, threads=backend.threads), "text", chunk_bytes)) as chunks:
        for chunk in chunks:
            reader.add(chunk)
    return reader.finish()

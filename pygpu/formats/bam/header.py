"""Read the header of a BAM file, and check it against a reference."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from typing import NamedTuple

import numpy as np

from pygpu.errors import InputError
from pygpu.formats.fasta.reference import Reference, contig_name
from pygpu.formats.streams.inputs import shown
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s
from pygpu.runtime.overlap import map_in_order

CHECKSUM_CONTIGS, CHECKSUM_BASES = 100, 64 << 20  # MD5 is slow, so only the shortest contigs are compared by it
_COPY_BYTES = 1 << 20
_MOST_AT_ONCE = 4  # contigs in the host's memory while their MD5s are computed


class Header(NamedTuple):
    text: str
    names: list[str]  # up to the first blank: some mappers, such as BBMap, write a contig's whole FASTA title
    lengths: list[int]

    def samples(self) -> list[str]:
        """Return the different samples that the read groups name."""
        return sorted(set(re.findall(r"^@RG\b.*\tSM:([^\t\r\n]+)", self.text, re.MULTILINE)))

    def is_sorted(self) -> bool:
        """Say whether it claims that the records are in order of coordinate."""
        return bool(re.match(r"@HD\b.*\tSO:coordinate\b", self.text))


def read_header(backend: Backend, name: str, pieces: Iterator[Bytes]) -> tuple[Header, Bytes]:
    """Take the header from a file's inflated pieces. Return it, and the rest of the piece that it ends in."""
    piece, copy = backend.empty(0, np.uint8), BytesIO()  # the copy is of the piece's start, on the host

    def take(size: int) -> bytes:
        nonlocal piece, copy
        parts = [copy.read(size)]
        while size := size - len(parts[-1]):
            if not len(piece := piece[copy.tell() :]):
                if (following := next(pieces, None)) is None:
                    raise InputError(f"{name}: expected a BAM header, found the end of the file")
                piece = following
            copy = BytesIO(backend.to_host(piece[:_COPY_BYTES]).tobytes())
            parts.append(copy.read(size))
        return b"".join(parts)

    def number() -> int:
        return int.from_bytes(take(4), "little")

    def text() -> str:
        return take(number()).rstrip(b"\0").decode(errors="replace")

    if (magic := take(4)) != b"BAM\1":
        raise InputError(f"{name}: expected BAM or CRAM, found compressed data that starts with {magic!r}")
    lines = text()
    contigs = [(text(), number()) for _ in range(number())]
    header = Header(lines, [contig_name(title) for title, _ in contigs], [length for _, length in contigs])
    return header, piece[copy.tell() :]


def other_spelling(name: str, known: dict[str, int]) -> str:
    """Return a sentence on the known name that differs from this one only as UCSC's and Ensembl's do, if any."""
    others = "chrM" if name == "MT" else f"chr{name}", "MT" if name == "chrM" else name.removeprefix("chr")
    return "".join(
        f" It has {other}: the two files name their contigs differently." for other in others if other in known
    )


def _checksums(header: Header) -> dict[str, str]:
    lines = (line for line in header.text.splitlines() if line.startswith("@SQ") and "\tM5:" in line)
    tags = (dict(re.findall(r"\t(SN|M5):([^\t]*)", line)) for line in lines)
    return {contig_name(line.get("SN", "")): line["M5"].lower() for line in tags}


def _md5_of(letters: Bytes) -> str:
    return hashlib.md5(letters.data, usedforsecurity=False).hexdigest()


def _md5(backend: Backend, reference: Reference, contig: int) -> str:
    return _md5_of(reference.spelling(backend, contig))


def spelled_for(backend: Backend, header: Header, reference: Reference) -> Reference:
    """Return the reference with T for U and N for a full stop, if the header's checksums are of those letters.

    They are in a file that was mapped to a DNA copy of the reference, and in the CRAM files of the first release.
    """
    if reference.respelled is not None:
        plain, stated = replace(reference, respelled=None), _checksums(header)
        for contig, name in enumerate(reference.names):
            if name in stated and _md5(backend, reference, contig) != stated[name]:
                return plain if _md5(backend, plain, contig) == stated[name] else reference
    return reference


def contigs_by_content(backend: Backend, header: Header, reference: Reference) -> Int64s:
    """Return the reference's number for each of the header's contigs, or -1 if it has no such sequence.

    A contig is found by its MD5, whatever its name; one with no MD5, by its name and length.
    """
    stated = _checksums(header)
    lengths = {length for name, length in zip(header.names, header.lengths, strict=True) if name in stated}
    candidates = [contig for contig, length in enumerate(reference.lengths) if length in lengths]
    letters = (reference.spelling(backend, contig) for contig in candidates)
    checksums = map_in_order(backend.host_pool, _md5_of, letters, min(backend.threads, _MOST_AT_ONCE))
    by_md5 = dict(zip(checksums, candidates, strict=True))
    by_name = {contig: number for number, contig in enumerate(zip(reference.names, reference.lengths, strict=True))}
    contigs = zip(header.names, header.lengths, strict=True)
    found = [
        by_md5.get(stated[name], -1) if name in stated else by_name.get((name, size), -1) for name, size in contigs
    ]
    return np.array(found, np.int64)


def match_contigs(backend: Backend, name: str, header: Header, reference: Reference) -> Int64s:
    """Return the reference's number for each of the header's contigs, which may be fewer and in another order."""

    def mismatch(problem: str) -> InputError:
        return InputError(f"{name} was made against another reference: {problem} Give the FASTA that it was mapped to")

    if not header.names:
        raise InputError(f"{name}: the header lists no contigs, so the reads are not mapped. Map them first")
    if len(set(header.names)) < len(header.names):
        raise InputError(f"{name}: the header lists the contig {Counter(header.names).most_common(1)[0][0]} twice")
    fasta, numbers = shown(reference.path), {contig: number for number, contig in enumerate(reference.names)}
    for contig, length in zip(header.names, header.lengths, strict=True):
        if contig not in numbers:
            raise mismatch(f"{fasta} lacks its contig {contig}.{other_spelling(contig, numbers)}")
        if length != (expected := reference.lengths[numbers[contig]]):
            raise mismatch(f"its contig {contig} has {length:,} bases, and that of {fasta} has {expected:,}.")

    checksums, bases = _checksums(header), 0
    stated = [
        (length, contig) for contig, length in zip(header.names, header.lengths, strict=True) if contig in checksums
    ]
    for length, contig in sorted(stated)[:CHECKSUM_CONTIGS]:
        if (bases := bases + length) > CHECKSUM_BASES:
            break
        if (found := _md5(backend, reference, numbers[contig])) != checksums[contig]:
            raise mismatch(f"its contig {contig} has the MD5 {checksums[contig]}, and that of {fasta} has {found}.")
    return np.array([numbers[contig] for contig in header.names])

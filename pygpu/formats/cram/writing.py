"""Write a CRAM file, and its index (CRAM specification, sections 5 and 12)."""

import gzip
import re
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from pygpu.formats.cram import layout
from pygpu.formats.cram.checksums import Checksums
from pygpu.formats.cram.containers import Blocks, Containers, Framed, frame, upload_columns
from pygpu.formats.cram.features import reliable_bases
from pygpu.formats.cram.headers import encode_headers
from pygpu.formats.cram.layout import GZIP, RANS, RAW, SERIES
from pygpu.formats.cram.rans import compress_blocks
from pygpu.formats.cram.series import Series, deal_series
from pygpu.formats.cram.slices import Batch, batches
from pygpu.formats.cram.survey import ReadGroups, find_extents, survey_records, upload_read_groups
from pygpu.formats.cram.tags import list_tags
from pygpu.formats.fasta.reference import Genome, Reference
from pygpu.formats.gzip.members import members_by_kernels
from pygpu.formats.transfers import write_pieces
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s

_FILE_DEFINITION = b"CRAM\3\0" + bytes(20)
_END_OF_FILE = bytes.fromhex("0f000000ffffffff0fe0454f4600000000010005bdd94f0001000606010001000100ee63014b")
_HEADER_ROOM = 4096  # blank bytes, into which `samtools reheader --in-place` can grow the header
# A GPU takes as long for hundreds of slices as for one, since rANS and MD5 are serial within each.
_BATCHES_AT_ONCE, _MOST_BATCH_BYTES = 8, 1 << 30
_READ_GROUP_ID = re.compile(r"^@RG(?:\t.*?)??\tID:([^\t\n]*)", re.MULTILINE)
_OFFSET_COLUMN = 3  # of the index


class _Shared(NamedTuple):
    genome: Genome
    read_groups: ReadGroups


def _header_container(backend: Backend, text: str) -> Framed:
    encoded = text.encode()
    raw = np.frombuffer(struct.pack("<i", len(encoded)) + encoded, np.uint8)
    stored, edges = members_by_kernels(backend, backend.to_device(raw), np.array([0, len(raw)]), bgzf=False)
    blocks = [
        Blocks(stored, 0, 0, GZIP, layout.FILE_HEADER, 0, 0, edges[1], len(raw)),
        Blocks(backend.zeros(_HEADER_ROOM, np.uint8), 0, 1, RAW, layout.FILE_HEADER, 0, 0, _HEADER_ROOM, _HEADER_ROOM),
    ]
    return frame(backend, Containers(*upload_columns(backend, np.zeros((len(Containers._fields), 1)))), blocks)


def _external_blocks(backend: Backend, series: Series) -> Iterator[Blocks]:
    """Store each block that is not empty in its smallest form. rANS is tried on all but names; gzip, where it suits."""
    filled = np.flatnonzero(np.diff(series.edges))
    edges, (number, container) = np.append(series.edges[filled], len(series.data)), divmod(filled, len(series.bases))
    text, names = np.searchsorted(number, [layout.TEXT_TAGS, layout.RN])
    coded, coded_starts = compress_blocks(backend, series.data[: edges[names]], edges[: names + 1])
    zipped, zipped_edges = members_by_kernels(
        backend, series.data[edges[text] :], edges[text:] - edges[text], bgzf=False
    )

    raw_sizes = np.diff(edges)
    starts, sizes = np.tile(edges[:-1], (3, 1)), np.tile(raw_sizes, (3, 1))
    starts[1, :names], sizes[1, :names] = coded_starts, edges[1 : names + 1] - coded_starts
    starts[2, text:], sizes[2, text:] = zipped_edges[:-1], np.diff(zipped_edges)
    best = sizes.argmin(axis=0)
    for form, (method, source) in enumerate([(RAW, series.data), (RANS, coded), (GZIP, zipped)]):
        rows = best == form
        ids, contents = number[rows] + 1, (starts[form, rows], sizes[form, rows], raw_sizes[rows])
        yield Blocks(source, container[rows], ids, method, layout.EXTERNAL_DATA, ids, *contents)


def _encode(backend: Backend, checksums: Checksums, shared: _Shared, batch: Batch) -> tuple[Bytes, Int64s]:
    """Return a batch's containers, and its rows of the index, with offsets from the batch's start."""
    genome, edges = shared.genome, backend.to_device(batch.slice_edges)
    survey = survey_records(backend, batch, edges, genome, shared.read_groups)
    tags, extents = list_tags(backend, batch, edges, survey), find_extents(backend, batch, survey, genome)
    first_stretch = np.searchsorted(batch.stretch_edges, batch.slice_edges)
    stretches = np.diff(first_stretch)
    contig, start, span = np.where(
        stretches > 1, [[layout.SEVERAL_CONTIGS], [-1], [0]], np.array(extents)[:, first_stretch[:-1]]
    )
    series = deal_series(backend, batch, contig.copy(), genome, survey, tags)

    records, counters = np.diff(batch.slice_edges), batch.counter + batch.slice_edges[:-1]
    containers = Containers(*upload_columns(backend, [contig, start + 1, span, records, counters, series.bases]))
    has_block = (np.diff(series.edges).reshape(SERIES, -1).T > 0).astype(np.uint8)
    digests = checksums.of_ranges(genome.words, contig, start, span * (contig >= 0))
    headers, at = encode_headers(backend, containers, tags, has_block, digests)
    (container, second), sizes = divmod(np.arange(len(at) - 1), 2), np.diff(at)
    kinds = np.where(second, layout.SLICE_HEADER, layout.COMPRESSION_HEADER)
    blocks = [
        Blocks(headers, container, second - 2, RAW, kinds, 0, at[:-1], sizes, sizes),
        Blocks(headers, container[::2], 0, RAW, layout.CORE_DATA, 0, 0, 0, 0),
        *_external_blocks(backend, series),
    ]
    framed = frame(backend, containers, blocks)
    places = np.repeat(framed[1:], stretches, axis=1)
    return framed.data, np.column_stack([extents.contig, extents.start + 1, extents.span, *places])


def write_cram(
    backend: Backend,
    path: Path,
    reference: Reference,
    checksums: Checksums,
    header: str,
    pieces: Iterable[tuple[Bytes, Int32s]],
) -> None:
    """Write pieces of sorted BAM records, each with the records' sizes, and `path`.crai.

    The bytes depend neither on the device nor on how the records are cut into pieces.
    """
    shared = _Shared(reliable_bases(backend, reference), upload_read_groups(backend, _READ_GROUP_ID.findall(header)))
    batch_bytes = min(_BATCHES_AT_ONCE * backend.batch_bytes, _MOST_BATCH_BYTES)
    index = []

    def containers(file: IO[bytes]) -> Iterator[tuple[IO[bytes], Bytes]]:
        first = backend.to_device(np.frombuffer(_FILE_DEFINITION, np.uint8)), _header_container(backend, header).data
        last, offset = backend.to_device(np.frombuffer(_END_OF_FILE, np.uint8)), sum(map(len, first))
        yield from ((file, data) for data in first)
        for data, rows in backend.share(
            lambda shared, batch: _encode(backend, checksums, shared, batch),
            shared,
            batches(backend, pieces, batch_bytes),
        ):
            rows[:, _OFFSET_COLUMN] += offset
            index.append(("%d\t%d\t%d\t%d\t%d\t%d\n" * len(rows)) % tuple(rows.ravel().tolist()))
            offset += len(data)
            yield file, data
        yield file, last

    with path.open("wb") as file:
        write_pieces(backend, containers(file))
    Path(f"{path}.crai").write_bytes(gzip.compress("".join(index).encode(), compresslevel=1, mtime=0))

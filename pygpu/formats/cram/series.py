"""Deal the records' fields into data series (CRAM specification, section 10).

One kernel runs twice over squads of a few records: from MEASURING cursors to give the bytes that each squad adds to
each series, and after a prefix sum of those to write them. The output has series after series, and in each of them
slice after slice: so every external block is one range of it.
"""

from typing import NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.formats.bam.cigar import sum_lengths
from pygpu.formats.bam.tags import tag_end
from pygpu.formats.byte_cursor import MEASURING, get_bytes
from pygpu.formats.cram import layout
from pygpu.formats.cram.features import put_bases, put_features, read_at
from pygpu.formats.cram.layout import BA, QS, RN, SERIES, SEVERAL_CONTIGS, put_itf8
from pygpu.formats.cram.slices import Batch
from pygpu.formats.cram.survey import Survey, is_stored
from pygpu.formats.cram.tags import TagDictionaries, put_tag_value
from pygpu.formats.fasta.reference import Genome
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.device.spans import stack
from pygpu.runtime.device.subwarps import strided_range
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

SQUAD_RECORDS = 8


class Series(NamedTuple):
    data: Bytes
    edges: Int64s  # on the host: where block [series, slice] starts, and then the end
    bases: Int64s  # on the host, by slice


class _Slices(NamedTuple):
    total: int
    edges: Int64s  # in records
    first_squad: Int64s  # and then the number of squads
    contig: Int64s
    bases: Int64s


class _Output(NamedTuple):
    sizes: Int32s  # [series, squad]
    starts: Int64s
    data: Bytes
    name_at: Int64s  # by record: the room that is left for `_copy_name_and_qualities`
    qualities_at: Int64s


@portable
def _put(out: Bytes, cursors: Int64s, series: int, value: int) -> None:
    cursors[series] = put_itf8(out, cursors[series], value)


@portable
def _put_mate(out: Bytes, cursors: Int64s, data: Bytes, at: int, distance: int) -> int:
    """Write what is needed of the mate, and return the CRAM flag that says what that is."""
    if distance > 0:
        _put(out, cursors, layout.NF, distance - 1)
    if distance:
        return layout.MATE_DOWNSTREAM * (distance > 0)
    flag = data[at + bam.FLAG_AT]
    _put(out, cursors, layout.MF, (flag & bam.MATE_REVERSE > 0) | ((flag & bam.MATE_UNMAPPED > 0) << 1))
    _put(out, cursors, layout.NS, bam.get_int32(data, at + bam.MATE_CONTIG_AT))
    _put(out, cursors, layout.NP, bam.get_int32(data, at + bam.MATE_POSITION_AT) + 1)
    _put(out, cursors, layout.TS, bam.get_int32(data, at + bam.TEMPLATE_LENGTH_AT))
    return layout.DETACHED


@kernel(grain=128)
def _deal(
    squad: int,
    data: Bytes,
    offsets: Int64s,
    slices: _Slices,
    genome: Genome,
    survey: Survey,
    tags: TagDictionaries,
    measuring: bool,
    output: _Output,
) -> None:
    """Write a squad's records, but only leave room for their names and qualities."""
    item, squads = upper_bound(slices.first_squad, 1, slices.total, squad) - 1, slices.first_squad[slices.total]
    first = slices.edges[item] + SQUAD_RECORDS * (squad - slices.first_squad[item])
    out, cursors, bases = output.data, stack(0, SERIES), 0
    for series in range(SERIES):
        cursors[series] = MEASURING if measuring else output.starts[series * squads + squad]
    before = bam.get_int32(data, offsets[max(first - 1, slices.edges[item])] + bam.POSITION_AT)

    for record in range(first, min(first + SQUAD_RECORDS, slices.edges[item + 1])):
        at, end = offsets[record], offsets[record + 1]
        read, flag = read_at(data, at, genome), get_bytes(data, at + bam.FLAG_AT, 2)
        position, length = bam.get_int32(data, at + bam.POSITION_AT), read.length
        if slices.contig[item] == SEVERAL_CONTIGS:
            _put(out, cursors, layout.RI, bam.get_int32(data, at + bam.CONTIG_AT))
            before = -1  # positions are 1-based, and not differences
        if flag & bam.UNMAPPED:
            cursors[BA] = put_bases(out, cursors[BA], data, read, 0, length)
        else:
            _put(out, cursors, layout.FN, put_features(out, cursors, data, read, genome))
            _put(out, cursors, layout.MQ, data[at + bam.MAPQ_AT])
            length = length or sum_lengths(data, read.cigar, read.operations, bam.QUERY_KINDS)
        flags = _put_mate(out, cursors, data, at, survey.mate[record])
        _put(out, cursors, layout.CF, flags | (layout.HAS_QUALITIES if read.length else layout.NO_SEQUENCE))
        _put(out, cursors, layout.BF, flag)
        _put(out, cursors, layout.RL, length)
        _put(out, cursors, layout.AP, position - before)
        _put(out, cursors, layout.RG, survey.read_group[record])
        _put(out, cursors, layout.TL, tags.line[record])
        tag, key = read.qualities + read.length, 0
        while 0 < tag < end:
            following = tag_end(data, tag, end)
            if is_stored(data, tag, survey, record):
                key = put_tag_value(out, cursors, data, tag, following, tags, item, key)
            tag = following
        if not measuring:
            output.name_at[record], output.qualities_at[record] = cursors[RN], cursors[QS]
        cursors[RN], cursors[QS] = cursors[RN] + data[at + bam.NAME_LENGTH_AT], cursors[QS] + read.length
        before, bases = position, bases + length

    if measuring:
        atomic_add(slices.bases, item, bases)
        for series in range(SERIES):
            output.sizes[series * squads + squad] = cursors[series] - MEASURING


@kernel(subwarp=8)
def _copy_name_and_qualities(record: int, data: Bytes, offsets: Int64s, output: _Output) -> None:
    at, name_at, qualities_at = offsets[record], output.name_at[record], output.qualities_at[record]
    end, length = at + bam.tags_offset(data, at), get_bytes(data, at + bam.SEQ_LENGTH_AT, 4)
    for byte in strided_range(0, data[at + bam.NAME_LENGTH_AT]):
        output.data[name_at + byte] = data[at + bam.NAME_AT + byte]
    for byte in strided_range(0, length):
        output.data[qualities_at + byte] = data[end - length + byte]


def deal_series(
    backend: Backend, batch: Batch, contigs: Int64s, genome: Genome, survey: Survey, tags: TagDictionaries
) -> Series:
    """`contigs` are the slices' reference sequence IDs, on the host."""
    first_squad = np.append(0, np.cumsum(-(-np.diff(batch.slice_edges) // SQUAD_RECORDS)))
    records, squads, bases = len(survey.end), int(first_squad[-1]), backend.zeros(len(contigs), np.int64)
    edges, firsts, ids = map(backend.to_device, (batch.slice_edges, first_squad, contigs))
    slices = _Slices(len(contigs), edges, firsts, ids, bases)
    sizes, rooms = backend.empty(SERIES * squads, np.int32), backend.empty(2 * records, np.int64)
    output = _Output(sizes, bases, batch.data, rooms[:records], rooms[records:])
    _deal(backend, squads, batch.data, batch.offsets, slices, genome, survey, tags, True, output)
    starts, size = backend.offsets(sizes)
    output = output._replace(starts=starts, data=backend.empty(size, np.uint8))
    _deal(backend, squads, batch.data, batch.offsets, slices, genome, survey, tags, False, output)
    _copy_name_and_qualities(backend, records, batch.data, batch.offsets, output)
    blocks = np.append(np.add.outer(np.arange(SERIES) * squads, first_squad[:-1]), SERIES * squads)
    return Series(output.data, backend.to_host(backend.take(starts, backend.to_device(blocks))), backend.to_host(bases))

"""What is read from CIGARs on the host: their text, and the counts of BLAST's table."""

from typing import NamedTuple

from pygpu.align.engine.arrays import Coded, Pairs, Paths
from pygpu.formats.ascii import ASTERISK
from pygpu.formats.bam import DELETION, INSERTION, MATCH, put_operation_text
from pygpu.formats.byte_cursor import MEASURING, put_byte
from pygpu.formats.fasta.sequence_batch import PackedStrings
from pygpu.formats.tables import encode_rows
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, UInt32s, kernel


class ColumnCounts(NamedTuple):
    length: Int32s  # columns, gaps included
    identities: Int32s
    mismatches: Int32s
    gap_openings: Int32s


@kernel(only="cpu")
def _put_cigar(
    row: int, offsets: Int64s, operations: UInt32s, if_empty: int, measuring: bool, places: Int64s, text: Bytes
) -> None:
    """Write a row's CIGAR as text at `places[row]` or, when measuring, set that to its size."""
    cursor = MEASURING if measuring else places[row]
    for place in range(offsets[row], offsets[row + 1]):
        cursor = put_operation_text(text, cursor, operations[place])
    if if_empty and offsets[row] == offsets[row + 1]:
        cursor = put_byte(text, cursor, if_empty)
    if measuring:
        places[row] = cursor - MEASURING


def cigar_texts(host: CpuBackend, offsets: Int64s, operations: UInt32s, in_table: bool = False) -> PackedStrings:
    """In a table, an empty CIGAR is SAM's *."""
    return PackedStrings(*encode_rows(host, _put_cigar, len(offsets) - 1, offsets, operations, ASTERISK * in_table))


@kernel(grain=256, only="cpu")
def count_columns(
    row: int, queries: Coded, targets: Coded, pairs: Pairs, paths: Paths, identity_codes: Bytes, counts: ColumnCounts
) -> None:
    """Count one alignment's columns, identities, mismatches and gaps. The sequences hold ASCII letters, not codes."""
    query = queries.offsets[pairs.query[row]] + paths.query_start[row]
    target = targets.offsets[pairs.target[row]] + paths.target_start[row]
    length = paired = identities = gaps = 0
    for place in range(paths.cigar_offsets[row], paths.cigar_offsets[row + 1]):
        size, kind = paths.cigar[place] >> 4, paths.cigar[place] & 15
        for step in range(size if kind == MATCH else 0):
            letter = identity_codes[queries.codes[query + step]]
            identities += (letter != 0) & (letter == identity_codes[targets.codes[target + step]])
        length, paired, gaps = length + size, paired + size * (kind == MATCH), gaps + (kind != MATCH)
        query, target = query + size * (kind != DELETION), target + size * (kind != INSERTION)
    counts.length[row], counts.identities[row] = length, identities
    counts.mismatches[row], counts.gap_openings[row] = paired - identities, gaps

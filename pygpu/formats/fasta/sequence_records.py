"""Parse FASTA and FASTQ of any alphabet on the host.

One thread walks the text from its start: in wrapped FASTQ, a line by itself does not show what kind of line it is.
"""

from typing import NamedTuple

from pygpu.formats.ascii import AT_SIGN, CARRIAGE_RETURN, GREATER, NEWLINE, PLUS, SPACE, TAB, TILDE, UPPER_A
from pygpu.formats.byte_cursor import put_decimal, put_text
from pygpu.formats.letters import EACH_BYTE, at_least
from pygpu.runtime.device.bits import trailing_zeros
from pygpu.runtime.device.spans import load_word
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

FINE, NO_TITLE, BAD_LETTER, NO_PLUS, BAD_QUALITY, UNEQUAL_LENGTHS, TRUNCATED = range(7)
FASTA_MARK, FASTQ_MARK = GREATER, AT_SIGN
SENTINEL = b"\n" + bytes(8)  # follows the text, so that a scan of eight bytes at a time stops there
LONGEST_NUMBER = 19  # digits, for a record with no name


class Text(NamedTuple):
    data: Bytes
    size: int  # without the sentinel
    mark: int  # what a title starts with
    ended: bool  # whether the file ends with it
    first_record: int


class Parsed(NamedTuple):
    letters: Bytes
    qualities: Bytes
    offsets: Int64s
    names: Bytes
    name_offsets: Int64s
    most_records: int


@portable
def _run_end(data: Bytes, at: int, lowest: int) -> int:
    """Find the next byte that is below `lowest` or above '~'."""
    while True:
        word = load_word(data, at)
        low = word & (127 * EACH_BYTE)
        stops = (at_least(low, lowest) ^ EACH_BYTE) | at_least(low, TILDE + 1) | ((word >> 7) & EACH_BYTE)
        if stops:
            return at + (trailing_zeros(stops) >> 3)
        at += 8


@portable
def _ends_line(byte: int) -> bool:
    return (byte == NEWLINE) | (byte == CARRIAGE_RETURN)


@portable
def _is_blank(byte: int) -> bool:
    return (byte == SPACE) | (byte == TAB)


@portable
def _line_end(data: Bytes, at: int) -> int:
    while not _ends_line(data[at]):
        at = _run_end(data, at + 1, SPACE)
    return at


@portable
def _next_word(text: Text, at: int, lines: int) -> tuple[int, int]:
    """Skip white space. Return the next position, and `lines` plus the line ends that were passed."""
    while at < text.size and (_ends_line(text.data[at]) or _is_blank(text.data[at])):
        at, lines = at + 1, lines + (text.data[at] == NEWLINE)
    return at, lines


@portable
def _copy_line(data: Bytes, at: int, lowest: int, target: Bytes, cursor: int) -> tuple[int, int]:
    """Copy a line without its blanks, up to its end or a byte that is not allowed. Return that position and the cursor.

    Bytes from `lowest` up, which are the usual ones, are copied in runs.
    """
    while True:
        end = _run_end(data, at, lowest)
        cursor, at = put_text(target, cursor, data, at, end - at), end + 1
        if SPACE < data[end] < lowest and data[end] != FASTA_MARK:
            target[cursor] = data[end]
            cursor += 1
        elif not _is_blank(data[end]):
            return end, cursor


@portable
def _copy_name(text: Text, at: int, parsed: Parsed, record: int) -> int:
    """Copy a title's first word or, if it has none, write the record's number. Return the line's end."""
    while _is_blank(text.data[at]):
        at += 1
    end, cursor = at, parsed.name_offsets[record]
    while text.data[end] > SPACE:
        end += 1
    if end == at:
        parsed.name_offsets[record + 1] = put_decimal(parsed.names, cursor, text.first_record + record)
    else:
        parsed.name_offsets[record + 1] = put_text(parsed.names, cursor, text.data, at, end - at)
    return _line_end(text.data, end)


@portable
def _copy_qualities(text: Text, at: int, lines: int, parsed: Parsed, record: int) -> tuple[int, int, int, int]:
    """Copy lines until there is a quality for each letter. The result is that of `_parse_record`."""
    start = cursor = parsed.offsets[record]
    suspect = suspect_lines = suspect_count = last_lines = 0
    while cursor < parsed.offsets[record + 1] and at < text.size:
        if not suspect and cursor > start and text.data[at] == FASTQ_MARK:  # this may be the next title
            suspect, suspect_lines, suspect_count = at, last_lines, cursor - start
        last_lines = lines
        at, cursor = _copy_line(text.data, at, SPACE + 1, parsed.qualities, cursor)
        if not _ends_line(text.data[at]):
            return BAD_QUALITY, at, lines, 0
        if cursor > parsed.offsets[record + 1]:
            if suspect:
                return UNEQUAL_LENGTHS, suspect, suspect_lines, suspect_count
            return UNEQUAL_LENGTHS, at, lines, cursor - start
        at, lines = _next_word(text, at, lines)
    return TRUNCATED if cursor < parsed.offsets[record + 1] else FINE, at, lines, 0


@portable
def _parse_record(text: Text, at: int, lines: int, parsed: Parsed, record: int) -> tuple[int, int, int, int]:
    """Parse the record that starts at `at`.

    Return the problem, or FINE; the position of the problem, or else of the next record; the number of line ends before
    that position; and, for UNEQUAL_LENGTHS, the number of qualities found.
    """
    data, is_fastq = text.data, text.mark == FASTQ_MARK
    if data[at] != text.mark:
        return NO_TITLE, at, lines, 0
    at, lines = _next_word(text, _copy_name(text, at + 1, parsed, record), lines)
    cursor = parsed.offsets[record]
    while at < text.size and data[at] != text.mark and not (is_fastq and data[at] == PLUS):
        at, cursor = _copy_line(data, at, UPPER_A, parsed.letters, cursor)
        if not _ends_line(data[at]):
            return BAD_LETTER, at, lines, 0
        at, lines = _next_word(text, at, lines)
    parsed.offsets[record + 1] = cursor
    if not is_fastq:
        return FINE, at, lines, 0
    if at >= text.size or data[at] != PLUS:
        return TRUNCATED if at >= text.size else NO_PLUS, at, lines, 0
    at, lines = _next_word(text, _line_end(data, at), lines)
    return _copy_qualities(text, at, lines, parsed, record)


@kernel(only="cpu")
def parse_sequences(only: int, text: Text, parsed: Parsed, outcome: Int64s) -> None:
    """Parse the whole records at the start of the text. Launch it with one item.

    `outcome` gets their count, and then the four values of `_parse_record` for where the parsing stopped.
    """
    parsed.offsets[0] = parsed.name_offsets[0] = record = problem = found = 0
    at, lines = _next_word(text, 0, 0)
    while at < text.size and record < parsed.most_records and not problem:
        problem, end, end_lines, found = _parse_record(text, at, lines, parsed, record)
        if end >= text.size and not text.ended:
            problem = FINE
            break
        record, at, lines = record + (problem == FINE), end, end_lines
    outcome[0], outcome[1], outcome[2], outcome[3], outcome[4] = record, problem, at, lines, found


def explain(problem: int, rest: bytes, mark: int, letters: int, qualities: int) -> str:
    """Return the message for a problem. `rest` is the text from where the problem is."""
    line, byte = b"".join(rest.splitlines()[:1]), rest[:1]
    kind = {FASTA_MARK: "a FASTA title that starts with '>'", FASTQ_MARK: "a FASTQ title that starts with '@'"}
    joined = ". Is a line end missing before this title?" * (byte == b">")
    return {
        NO_TITLE: f"expected {kind.get(mark, 'FASTA or FASTQ, with a title that starts with > or @')}, found {line!r}",
        BAD_LETTER: f"expected the letters of a sequence, found {byte!r}{joined}",
        NO_PLUS: f"expected '+', found {line!r}. Is a line missing?",
        BAD_QUALITY: f"expected Phred+33 qualities, from '!' to '~', found {byte!r}",
        UNEQUAL_LENGTHS: f"expected {letters:,} qualities, one for each letter, found {qualities:,}",
        TRUNCATED: "the file ends inside this record. Is it truncated?",
    }[problem]

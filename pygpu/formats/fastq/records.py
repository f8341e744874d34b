"""Parse and check FASTQ records on the device."""

from typing import NamedTuple

from pygpu.formats.ascii import AT_SIGN, DOT, NINE, ONE, PLUS, SLASH, SPACE, TAB, TILDE, TWO, ZERO
from pygpu.formats.bases import NO_BASE, code_of, first_non_base, is_blank
from pygpu.runtime.device.atomics import raise_to
from pygpu.runtime.device.bits import int32, scramble, wrapped_product
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

PHRED = 33
NO_QUALITY = PHRED - 1  # the letter of every base of a read that has no qualities; BAM stores it as 0xff
BEFORE_QUALITIES = int.from_bytes(b"\n+\n", "little")
LINES = 4  # of a record: title, bases, plus line and qualities
LONGEST_NAME = 254  # BAM's limit
_FNV_PRIME = 0x100000001B3
# What may be wrong with a record.
FINE, NO_AT, BAD_NAME, BAD_BASE, NO_PLUS, OTHER_TITLE, UNEQUAL_LENGTHS, BAD_QUALITY, TOO_LONG = range(9)
# The places of what parsing finds out about a batch. Each is a maximum, from 0; the last three are there for each file.
# BAD_RECORD counts rows back from ROWS, above PROBLEM_BITS; BAD_PAIR, pairs. LOWEST_QUALITY counts back from TILDE.
BAD_RECORD, BAD_PAIR, BYTES_PARSED, LOWEST_QUALITY, HIGHEST_QUALITY, FINDINGS = 0, 1, 2, 4, 6, 8
ROWS, PROBLEM_BITS = 1 << 32, 4


class ReadColumns(NamedTuple):
    """One row a read; mates are rows 2i and 2i + 1. `name`, `bases` and `qualities` are offsets in the text."""

    name: Int64s
    name_length: Int32s  # up to the first blank, less a final /1 or /2, or the read's number that SRA gives mates
    name_hash: Int64s
    bases: Int64s
    qualities: Int64s
    length: Int32s


class FileText(NamedTuple):
    """One of the files whose records make up a batch's text."""

    start: int  # in that text
    newlines: Int64s  # counted from there
    number: int  # 0, or 1 for the file of second mates
    files: int
    phred: int  # the letter of quality 0
    longest: int  # bases: a longer read is refused


@portable
def line_start(newlines: Int64s, line: int) -> int:
    return newlines[line - 1] + 1 if line else 0


@portable
def has_qualities(text: Bytes, qualities: int, length: int) -> bool:
    return length == 0 or text[qualities] != NO_QUALITY


@portable
def line_end(text: Bytes, start: int, newline: int) -> int:
    """Return where a line ends, less its trailing blanks."""
    while newline > start and is_blank(text[newline - 1]):
        newline -= 1
    return newline


@portable
def same_text(text: Bytes, first: int, second: int, length: int) -> bool:
    changed = 0
    for place in range(length):
        changed |= text[first + place] ^ text[second + place]
    return changed == 0


@portable
def set_name(text: Bytes, start: int, end: int, reads: ReadColumns, row: int) -> None:
    hashed = 0
    for place in range(start, end):
        hashed = wrapped_product(hashed ^ text[place], _FNV_PRIME)
    reads.name[row], reads.name_length[row], reads.name_hash[row] = start, end - start, scramble(hashed)


@portable
def parse_name(text: Bytes, title: int, title_end: int, reads: ReadColumns, row: int) -> int:
    if text[title] != AT_SIGN:
        return NO_AT
    start = end = title + 1
    while end < title_end and SPACE < text[end] <= TILDE and text[end] != AT_SIGN:
        end += 1
    if end < title_end and text[end] != SPACE and text[end] != TAB:
        return BAD_NAME
    if end - start > 2 and text[end - 2] == SLASH and ONE <= text[end - 1] <= TWO:
        end -= 2
    if not 0 < end - start <= LONGEST_NAME:
        return BAD_NAME
    set_name(text, start, end, reads, row)
    return FINE


@portable
def _parse_record(
    text: Bytes, title: int, source: FileText, line: int, reads: ReadColumns, row: int, found: Int64s
) -> int:
    base, newlines = source.start, source.newlines
    bases, plus, qualities = base + newlines[line] + 1, base + newlines[line + 1] + 1, base + newlines[line + 2] + 1
    title_end, plus_end = line_end(text, title, bases - 1), line_end(text, plus, qualities - 1)
    length = line_end(text, bases, plus - 1) - bases
    problem = parse_name(text, title, title_end, reads, row)
    if problem:
        return problem
    if text[plus] != PLUS:
        return NO_PLUS
    repeated = 0  # of the name: a comment may differ from the title's, as in "+ length=150"
    while plus + 1 + repeated < plus_end and not is_blank(text[plus + 1 + repeated]):
        repeated += 1
    if repeated and (repeated >= title_end - title or not same_text(text, title + 1, plus + 1, repeated)):
        return OTHER_TITLE
    if line_end(text, qualities, base + newlines[line + 3]) - qualities != length:
        return UNEQUAL_LENGTHS
    if length > source.longest:
        return TOO_LONG
    bad_base, lowest, highest = False, int32(TILDE), int32(0)
    for place in range(length):
        bad_base |= code_of(text[bases + place]) == NO_BASE
        lowest, highest = min(lowest, int32(text[qualities + place])), max(highest, int32(text[qualities + place]))
    raise_to(found, LOWEST_QUALITY + source.number, TILDE - lowest)
    raise_to(found, HIGHEST_QUALITY + source.number, highest)
    if source.phred != PHRED:
        for place in range(qualities, qualities + length):
            text[place] += PHRED - source.phred
    reads.bases[row], reads.qualities[row], reads.length[row] = bases, qualities, length
    return BAD_BASE if bad_base else BAD_QUALITY if lowest < source.phred or highest > TILDE else FINE


@kernel(grain=1024)
def parse_records(record: int, text: Bytes, source: FileText, records: int, reads: ReadColumns, found: Int64s) -> None:
    """Fill in a record's row, or note its first problem. Qualities are rewritten in place as Phred+33."""
    title = source.start + line_start(source.newlines, LINES * record)
    row = record * source.files + source.number
    problem = _parse_record(text, title, source, LINES * record, reads, row, found)
    if problem:
        raise_to(found, BAD_RECORD, ((ROWS - row) << PROBLEM_BITS) | problem)
    if record == records - 1:
        found[BYTES_PARSED + source.number] = line_start(source.newlines, LINES * records)


@portable
def _has_read_number(text: Bytes, start: int, end: int) -> bool:
    """Say whether a name has SRA's form `run.spot.read`. In `run.spot` the last number is the template's."""
    place = end - 3
    while place > start and ZERO <= text[place] <= NINE:
        place -= 1
    return start < place < end - 3 and text[place] == DOT and text[end - 2] == DOT and ONE <= text[end - 1] <= NINE


@portable
def _shared_length(text: Bytes, one: int, other: int, length: int) -> int:
    """Return how much of two unequal names of one length is their template's, or 0 if they are not those of mates."""
    place = 0
    while text[one + place] == text[other + place]:
        place += 1
    if place < 2 or not same_text(text, one + place + 1, other + place + 1, length - place - 1):
        return 0
    if place == length - 1:
        is_numbered = _has_read_number(text, one, one + length) and _has_read_number(text, other, other + length)
    else:
        following = text[one + place + 1]  # with a digit or a slash, as in movie/1/ccs, the number is no mate's
        is_numbered = text[one + place - 1] == SLASH and not SLASH <= following <= NINE
        is_numbered &= ONE <= text[one + place] <= TWO and ONE <= text[other + place] <= TWO
    return (place - 1) * is_numbered


@portable
def template_name_length(text: Bytes, reads: ReadColumns, row: int) -> int:
    """Return how much of their names a read and the next have as mates, or 0 if those are not the names of mates."""
    one, other, length = reads.name[row], reads.name[row + 1], reads.name_length[row]
    if length != reads.name_length[row + 1]:
        return 0
    return length if same_text(text, one, other, length) else _shared_length(text, one, other, length)


@kernel()
def compare_names(pair: int, text: Bytes, reads: ReadColumns, found: Int64s) -> None:
    """Note the first pair whose names differ in more than the mate's number, and end the others' names before it.

    So SRR1.7.1 and SRR1.7.2, from `fastq-dump --readids`, both become SRR1.7; and r/1:umi and r/2:umi become r.
    """
    if found[BAD_RECORD]:
        return
    shared = template_name_length(text, reads, 2 * pair)
    if 0 < shared < reads.name_length[2 * pair]:
        for row in range(2 * pair, 2 * pair + 2):
            set_name(text, reads.name[row], reads.name[row] + shared, reads, row)
    if not shared:
        raise_to(found, BAD_PAIR, ROWS - pair)


def explain(problem: int, lines: list[bytes], phred: int, longest: int) -> tuple[int, str]:
    """Return which of a record's four lines is at fault, and why."""
    title, bases, plus, qualities = lines
    not_a_base = first_non_base(bases)
    not_a_quality = qualities.translate(None, bytes(range(phred, TILDE + 1)))[:1]
    return {
        NO_AT: (0, f"expected a FASTQ title that starts with '@', found {title[:40]!r}"),
        BAD_NAME: (
            0,
            f"expected {title[:1].decode(errors='replace')!r} and a name of 1 to {LONGEST_NAME} printable ASCII "
            f"characters but '@', found {title[:40]!r}",
        ),
        BAD_BASE: (1, f"expected A, C, G, T, N or another IUPAC base, found {not_a_base!r}"),
        TOO_LONG: (1, f"expected at most {longest:,} bases, found {len(bases):,}. Use a tool for long reads"),
        NO_PLUS: (2, f"expected '+', found {plus[:40]!r}. Is a line missing?"),
        OTHER_TITLE: (2, f"expected '+' alone or with the record's title, found {plus[:40]!r}"),
        UNEQUAL_LENGTHS: (3, f"expected {len(bases)} qualities, one for each base, found {len(qualities)}"),
        BAD_QUALITY: (3, f"expected Phred+{phred} qualities, from {chr(phred)!r} to '~', found {not_a_quality!r}"),
    }[problem]

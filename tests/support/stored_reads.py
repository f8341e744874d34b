"""Write reads as BAM records by hand, and read a lane back as plain tuples."""

import re
from typing import NamedTuple

import pysam

from pygpu.reads.collating import Sorting
from pygpu.reads.lane_groups import read_groups_of
from pygpu.reads.lanes import Lane, open_lanes
from pygpu.reads.sources import Reading, read_lane

_COMPLEMENTS = str.maketrans("ACGTRYKMBDHV", "TGCAYRMKVHDB")


class Read(NamedTuple):
    name: str
    bases: str
    qualities: str  # spaces if it has none
    tags: bytes = b""
    failed: bool = False


def sam_line(name, flag, bases, qualities, *tags, cigar=None, position=1):
    """Take a read as it was sequenced. With the flag 4 it is unmapped, and otherwise on the contig c."""
    if flag & 16:
        bases, qualities = bases.translate(_COMPLEMENTS)[::-1], qualities[::-1]
    place = ["*", 0, 0, "*"] if flag & 4 else ["c", position, 60, cigar or f"{len(bases) or 1}M"]
    return "\t".join(map(str, [name, flag, *place, "*", 0, 0, bases or "*", qualities.strip() or "*", *tags]))


def write_bam(path, lines, *header_lines, length=10_000):
    text = "".join(f"{line}\n" for line in [*header_lines, f"@SQ\tSN:c\tLN:{length}"])
    with pysam.AlignmentFile(str(path), "wb", header=pysam.AlignmentHeader.from_text(text)) as file:
        for line in lines:
            file.write(pysam.AlignedSegment.fromstring(line, file.header))
    return path


def text_tags(*tags):
    """Encode tags of the type Z as BAM does."""
    return b"".join(re.sub(rb"^(..):Z:", rb"\1Z", tag.encode()) + b"\0" for tag in tags)


def _reads_of(backend, batch):
    text = backend.to_host(batch.text).tobytes()
    for row, (name, size, _, bases, scores, length) in enumerate(zip(*map(backend.to_host, batch.reads), strict=True)):
        read = Read(*(text[at : at + n].decode() for at, n in ((name, size), (bases, length), (scores, length))))
        if batch.tags is not None:
            start = int(batch.tags.start[row])
            tags = backend.to_host(batch.tags.data[start : start + int(batch.tags.length[row])]).tobytes()
            read = read._replace(tags=tags, failed=bool(batch.qc_status[row]))
        yield read


def runs_of(backend, path, batch_bytes=1 << 20, memory=1 << 24, reference=None, **layout):
    """Return each run's read group ID and its templates, which are tuples of one read or two."""
    reading, runs = Reading(Sorting(memory, path.parent, batch_bytes), None, lambda size: None), []
    with open_lanes([Lane(path, **layout)], reading.advance) as opened:
        groups, (own,) = read_groups_of(opened, None, "s")
        for run in read_lane(backend, opened[0], own, reading, reference, False):
            reads = []
            for batch in run.batches:
                assert (batch.paired, batch.read_group) == (run.paired, run.read_group)
                reads += _reads_of(backend, batch)
            runs.append((groups[run.read_group]["ID"], list(zip(*[iter(reads)] * (1 + run.paired), strict=True))))
    return runs


def templates_of(backend, path, **options):
    return [template for _, templates in runs_of(backend, path, **options) for template in templates]

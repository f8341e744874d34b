"""Damaged records in sound BGZF, through the kernels of `depth` and `methylation`, which trust the reader."""

import functools
import gzip
import struct
import tempfile
from pathlib import Path

import numpy as np
import pysam
from support.samples.bgzf import bgzf
from support.samples.methylation import awkward_sample

from fuzz.damage import EDGES, damaged
from pygpu.depth.coverage import CoverageCounter, DepthScope
from pygpu.depth.weights import DepthRules
from pygpu.depth.windows import fixed_windows
from pygpu.formats.bam.reading import open_alignments
from pygpu.formats.fasta.reference import read_reference
from pygpu.methylation.calls import MethylationCaller
from pygpu.methylation.controls import Control, control_numbers
from pygpu.methylation.cytosines import CallRules
from pygpu.methylation.reference_check import ReferenceCheck
from pygpu.methylation.sites import SiteMarker, SiteSelection
from pygpu.methylation.strands import describe_reads
from pygpu.pileup.axis import reference_axis
from pygpu.pileup.filters import FATES, ReadFilters
from pygpu.runtime.backends.cpu import CpuBackend

BACKEND = CpuBackend(1)
NO_FILTERS = ReadFilters(0, 0)
TAGS = (
    b"MDZ3A99999C^T0\0",
    b"NHC\2",
    b"HIi\1\0\0\0",
    b"XGZGA\0",
    b"MQc\xff",
    b"ZZZ",
    b"ZZBI\xff\xff\xff\xff",
    b"CGBI\1\0\0\0",
)


@functools.cache
def _sample():
    """Return the reference, the header and the records, without their sizes."""
    with tempfile.TemporaryDirectory() as folder:
        _, fasta, bam = awkward_sample(Path(folder), 1, fragments=60)
        reference, content = read_reference(BACKEND, fasta), gzip.decompress(bam.read_bytes())
    at = 12 + int.from_bytes(content[4:8], "little") + sum(len(name) + 9 for name in reference.names)
    header, records = content[:at], []
    while at < len(content):
        end = at + 4 + int.from_bytes(content[at : at + 4], "little")
        records.append(content[at + 4 : end])
        at = end
    return reference, header, records


def _changed(rng, record):
    """Most changes leave a record that the reader may take."""
    record, cigar, operations = bytearray(record), 32 + record[8], record[12]
    kind = rng.choice(["bytes", "tags", "field", "flag", "operation", "operation", "long", "nested"])
    if kind == "bytes":
        return damaged(rng, record, TAGS)
    if kind == "tags":
        return record + damaged(rng, b"".join(rng.choices(TAGS, k=3)), TAGS)
    if kind == "nested":
        return record + b"ZZBC" + struct.pack("<I", 90 * (len(record) + 4)) + _sized(record) * 90
    if kind == "field":
        struct.pack_into("<I", record, rng.choice([0, 4, 12, 16, 20, 24, 24]), rng.choice([*EDGES, 159, 2999]))
    elif kind == "flag":
        struct.pack_into("<H", record, 14, rng.getrandbits(12))
    else:
        at = cigar + 4 * rng.randint(0, operations)
        length = rng.choice([0, 1, 3000, (1 << 28) - 1])
        record[at:at] = struct.pack("<I", (length << 4) | rng.choice([0, 1, 2, 2, 3, 4, 5, 6, 9]))
        operations += 1
        if kind == "long":
            real, size = record[cigar : cigar + 4 * operations], int.from_bytes(record[16:20], "little")
            record[cigar : cigar + 4 * operations] = struct.pack("<II", (size << 4) | 4, (9 << 4) | 3)
            record += b"CGBI" + struct.pack("<I", operations + rng.choice([0, 0, 0, -1, 1])) + real
        record[12] = 2 if kind == "long" else operations
    return record


def _sized(record):
    return struct.pack("<I", len(record)) + record


def _measure(rng, reference, contigs, batches):
    rules = DepthRules(NO_FILTERS, rng.randrange(3), True)
    scope = DepthScope(reference, fixed_windows(reference, contigs, 70), True, np.arange(len(reference.names)) == 1)
    counter = CoverageCounter(BACKEND, scope, rules, "", contigs)
    counter.add_all(batches)
    coverage = counter.total()
    assert coverage.windows.area.min() >= 0
    assert coverage.windows.area.sum() == coverage.genome.area.sum()


def _call(rng, reference, header, contigs, batches):
    rules = CallRules(5, *rng.choices([0, 0, 3, 200], k=4), True, rng.random() < 0.5)
    selection = SiteSelection(7, 1, True, int(rules.opposite), 200_000, rng.random() < 0.2)
    axis = reference_axis(BACKEND, header, reference.genome, contigs)
    controls = control_numbers([Control(0, None, True)], axis.contigs)
    reads = describe_reads(BACKEND, "", batches, NO_FILTERS, rng.randrange(3), np.zeros(len(FATES), np.int64))
    reads = ReferenceCheck(BACKEND, rules, axis).watch(reads)
    caller = MethylationCaller(BACKEND, axis, controls, rules, selection)
    marker = SiteMarker(BACKEND, axis, controls, selection)
    for finished in caller.pile_up(reads, rng.choice([500, 10_000])):
        marker.mark(finished)


def trial(rng, folder):
    reference, header, records = _sample()
    chosen = rng.sample(range(len(records)), rng.choice([1, 1, 3]))
    content = header + b"".join(
        _sized(_changed(rng, record) if number in chosen else record) for number, record in enumerate(records)
    )
    path = folder / "f.bam"
    path.write_bytes(bgzf(damaged(rng, content) if rng.random() < 0.15 else content, rng.choice([900, 60_000])))
    with open_alignments(BACKEND, path, rng.choice([4000, 9000, 1 << 20])) as file:
        contigs, batches = file.read(reference, folder)
        batches = list(batches)
    _measure(rng, reference, contigs, batches)
    _compare(path, batches)
    _call(rng, reference, file.header, contigs, batches)


def _compare(path, batches):
    """htslib refuses more headers and tags, and takes no CG tag that is shorter than the CIGAR it stands for."""
    ours = [
        (batch.fields.flag[record] | 4, max(batch.fields.operations[record], 2))
        for batch in batches
        for record in range(batch.size)
    ]
    verbosity = pysam.set_verbosity(0)
    try:
        with pysam.AlignmentFile(path) as file:
            theirs = [(record.flag | 4, max(len(record.cigartuples or ()), 2)) for record in file]
    except (OSError, ValueError):
        return
    finally:
        pysam.set_verbosity(verbosity)
    assert ours == theirs

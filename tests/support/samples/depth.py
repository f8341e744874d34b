"""Make alignments of every shape, count their depth naively, and read what `pygpu depth` writes."""

import gzip
import random
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysam

from support.commands import pygpu
from support.inflated import inflated
from support.sequences import fasta_text, random_bases

PROPER, UNMAPPED, SECONDARY, SUPPLEMENTARY = 2, 4, 256, 2048


class Read(NamedTuple):
    contig: str | None
    start: int
    cigar: str | None = "50M"
    flag: int = 0
    name: str = "read"
    mapq: int = 60
    mate: tuple[str, int] | None = None
    tags: tuple = ()
    bases: str | None = None


# A small, plain sample.
CONTIGS = {"chr1": random_bases(3000, 1), "chr2": random_bases(2000, 2)}
READS = [Read(contig, start, name=f"r{start}") for contig in CONTIGS for start in range(0, 1900, 2)]


def write_fasta(path, contigs):
    path.write_text(fasta_text(contigs))
    return path


def write_bam(path, contigs, reads, sort=True, mode="wb"):
    numbers = {name: number for number, name in enumerate(contigs)}
    if sort:
        reads = sorted(reads, key=lambda read: (numbers.get(read.contig, len(numbers)), read.start))
    header = {"HD": {"VN": "1.6"}, "SQ": [{"SN": name, "LN": len(bases)} for name, bases in contigs.items()]}
    with pysam.AlignmentFile(str(path), mode, header=header) as file:
        for read in reads:
            record = pysam.AlignedSegment(file.header)
            record.query_name, record.flag, record.mapping_quality = read.name, read.flag, read.mapq
            record.reference_id, record.reference_start = numbers.get(read.contig, -1), read.start
            record.cigarstring = read.cigar
            if read.mate:
                record.next_reference_id, record.next_reference_start = numbers[read.mate[0]], read.mate[1]
            if not read.flag & SECONDARY:
                record.query_sequence = read.bases or "A" * (record.infer_query_length() or 20)
            record.set_tags(read.tags)
            file.write(record)
    return path


def _cigar(rng):
    def match():
        return f"{rng.randint(1, 60)}{rng.choice('MMMM=X')}"

    def clip():
        return rng.choice(["", "", "", "7S", "9H"])

    gaps = (
        rng.choice(["3I", "1D", "12D", "150N", "2I4D", "1P", ""]) + match() for _ in range(rng.choice([0, 0, 1, 4]))
    )
    return clip() + match() + "".join(gaps) + clip()


def random_sample(folder, seed, contigs=6, pairs=300):
    """Write a reference and a BAM file. Mates overlap in every way, and reads overhang contigs and N."""
    rng = random.Random(seed)
    genome = {f"c{n}": random_bases(rng.choice([1, 90, 400, 1500]), seed + n) for n in range(contigs)}
    for name in rng.choices(list(genome), k=contigs):
        low = rng.choice([0, rng.randrange(len(genome[name]))])
        gap = genome[name][low : low + rng.choice([1, 16, 200])]
        genome[name] = genome[name][:low] + rng.choice("NNNR") * len(gap) + genome[name][low + len(gap) :]
    used, reads = rng.sample(list(genome), -(-2 * contigs // 3)), [Read(None, -1, None, UNMAPPED)] * rng.randint(0, 3)
    for number in range(pairs):
        contig = rng.choice(used)
        start, other = rng.randrange(len(genome[contig])), rng.choice([contig] * 9 + used[:1])
        places = (contig, start), (other, min(start + rng.choice([0, rng.randrange(120)]), len(genome[other]) - 1))
        shared = 1 | rng.choice([PROPER, PROPER, PROPER, 0]) | rng.choice([0] * 8 + [SECONDARY, 512, 1024])
        tags = rng.choice([[], [], [("XZ", "NHC\2"), ("XB", [1, 300]), ("XF", 0.5), ("NH", rng.choice([1, 2, 3, 7]))]])
        for mate, (own, partner) in enumerate([places, places[::-1]]):
            flag = shared | (64 << mate) | rng.choice([0, 16]) | rng.choice([0] * 20 + [UNMAPPED, 512, 1024])
            reads.append(Read(*own, _cigar(rng), flag, f"r{number}", rng.choice([0, 19, 20, 60, 60]), partner, tags))
            if not flag & SECONDARY and rng.random() < 0.2:
                near = max(own[1] - rng.randrange(80), 0)
                reads.append(reads[-1]._replace(start=near, cigar=_cigar(rng), flag=flag | SUPPLEMENTARY))
    return write_fasta(folder / "ref.fa", genome), write_bam(folder / "reads.bam", genome, reads)


def _weight(record, min_mapq=0, exclude_flags=1796, include_flags=0, multi_mappers="best"):
    places = record.get_tag("NH") if record.has_tag("NH") else 1
    if multi_mappers == "all":
        exclude_flags &= ~SECONDARY
    if record.is_unmapped or record.flag & exclude_flags or record.mapping_quality < min_mapq:
        return 0
    if include_flags and not record.flag & include_flags:
        return 0
    if multi_mappers == "unique":
        return int(record.mapping_quality > 0 and places == 1)
    if multi_mappers == "all":
        return 1 / places if places > 1 and not record.is_supplementary else int(not record.is_secondary)
    return 1


def naive_depth(path, mate_overlaps="once", **rules):
    """Return, by contig and base, the depth and the weight of the records that start there."""
    with pysam.AlignmentFile(str(path)) as file:
        depth, starts = ({c: np.zeros(n) for c, n in zip(file.references, file.lengths, strict=True)} for _ in "ds")
        fragments = {}
        for number, record in enumerate(file):
            if not (weight := _weight(record, **rules)):
                continue
            contig, start = record.reference_name, record.reference_start
            fragment = record.query_name if mate_overlaps == "once" and record.is_paired else number
            placement = sorted([start, record.next_reference_start]) * record.is_secondary
            mates = fragments.setdefault((contig, fragment, *placement), np.zeros((2, len(depth[contig]))))
            for low, high in record.get_blocks():
                mates[int(record.is_read2), low:high] += weight
            starts[contig][start] += weight
    for (contig, *_), mates in fragments.items():
        depth[contig] += mates.max(axis=0)
    return depth, starts


class Windows(NamedTuple):
    places: list[tuple[str, int, int]]
    depth: np.ndarray
    reads: np.ndarray
    gc: np.ndarray
    normalised: np.ndarray


def rows(path):
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rt") as file:
        return [line.rstrip("\n").split("\t") for line in file]


def windows_of(prefix):
    table = rows(f"{prefix}.windows.bed.gz")
    return Windows(
        [(row[0], int(row[1]), int(row[2])) for row in table], *np.array([row[3:] for row in table], float).T
    )


def depth(reference, alignments, prefix, *options, device="cpu"):
    pygpu("depth", reference, alignments, "-o", prefix, "--device", device, "-t", 2, *options)
    return windows_of(prefix)


def outputs(prefix):
    """Return the content of each file by its suffix."""
    return {path.name.removeprefix(prefix.name): inflated(path) for path in prefix.parent.glob(f"{prefix.name}.*")}


def ratios(prefix):
    """Return the .cnr's log2 by contig and start."""
    return {(row[0], int(row[1])): float(row[5]) for row in rows(Path(f"{prefix}.cnr"))[1:]}

"""Time whole `pygpu depth` commands beside mosdepth, on a BAM file that is grown to copies of its reference."""

import gzip
import re
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pysam

from benchmarks.support.timing import check_identical, parser_for, pygpu_map, simulated, timed
from pygpu.alignments.writing import write_alignments
from pygpu.formats.bam import CONTIG_AT, MATE_CONTIG_AT
from pygpu.formats.bam.reading import open_alignments
from pygpu.formats.fasta.reference import read_reference
from pygpu.runtime.backends.choice import open_backend
from pygpu.sorting.buffer import Records

ROUNDING = 0.0051  # mosdepth prints two decimals, and pygpu four


def grow(reference: Path, bam: Path, copies: int, stem: Path, threads: int) -> int:
    """Write STEM.fa and an indexed STEM.bam, with every contig and its records `copies` times. Return their number.

    The file is held in memory, inflated. Records with no position are left out, since they could only come once.
    """
    text = reference.read_bytes().rstrip()
    with Path(f"{stem}.fa").open("wb") as fasta:
        fasta.writelines(re.sub(rb">", b">copy%d_" % copy, text) + b"\n" for copy in range(copies))

    with (
        open_backend("cpu", threads) as backend,
        open_alignments(backend, bam, 64 << 20) as file,
        open_backend("auto", threads) as writer,
    ):
        contigs, batches = file.read(original := read_reference(backend, reference), stem.parent)
        if contigs.tolist() != list(range(len(original.names))):
            sys.exit(f"{bam} must list all the contigs of {reference}, in its order")
        held = []
        for batch in batches:
            words = np.ndarray(len(batch.data) - 3, "<i4", batch.data, strides=1)  # one at every byte
            if len(offsets := batch.offsets[words[batch.offsets + CONTIG_AT] >= 0]):
                sizes, fields = words[offsets] + 4, np.append(offsets + CONTIG_AT, offsets + MATE_CONTIG_AT)
                held.append((batch.data[: sizes.sum()], sizes, words, fields[words[fields] >= 0]))

        def records() -> Iterator[Records]:
            unused = writer.empty(0, np.int64)
            for copy in range(copies):
                for data, sizes, words, fields in held:
                    if copy:
                        words[fields] += len(contigs)
                    yield Records(unused, unused, writer.to_device(sizes), writer.to_device(data))

        grown = read_reference(writer, Path(f"{stem}.fa"))
        write_alignments(writer, Path(f"{stem}.bam"), grown, [], records(), False, stem.parent)
    return copies * sum(len(sizes) for _, sizes, _, _ in held)


def window_depths(path: str) -> dict[tuple[bytes, ...], float]:
    with gzip.open(path) as file:
        return {tuple(fields[:3]): float(fields[3]) for fields in map(bytes.split, file.read().splitlines())}


def explained(bam: pysam.AlignmentFile, window: tuple[bytes, ...], excess: float) -> bool:
    """Say whether mosdepth's excess fits in the records that it counts in full, even where their mates lie."""
    contig, start, end = window[0].decode(), int(window[1]), int(window[2])
    in_full = (read for read in bam.fetch(contig, start, end) if read.is_supplementary or not read.is_proper_pair)
    return 0 < excess <= sum(read.get_overlap(start, end) or 0 for read in in_full) / (end - start) + ROUNDING


def main() -> None:
    parser = parser_for(__doc__, pairs=7_000_000)
    parser.add_argument("--bam", type=Path, help="sorted; by default, --pairs are simulated and mapped")
    parser.add_argument("--copies", type=int, default=8)
    parser.add_argument("--devices", nargs="+", default=["cuda", "cpu"])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--mosdepth", default="mosdepth", help="the program; an empty name skips it")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    if not args.bam:
        args.bam = args.work / f"{args.reference.stem}-{args.pairs}.bam"
        if not args.bam.exists():
            pygpu_map(args, simulated(args, args.pairs), args.bam)

    stem = args.work / f"{args.bam.stem}-x{args.copies}"
    fasta, bam, done = (Path(f"{stem}.{suffix}") for suffix in ("fa", "bam", "done"))
    if not done.exists():
        started = time.perf_counter()
        done.write_text(str(grow(args.reference, args.bam, args.copies, stem, args.threads)))
        print(f"made {bam} in {time.perf_counter() - started:.1f} s")
    reads = int(done.read_text())
    print(f"{reads:,} records, {bam.stat().st_size:,} bytes; {args.threads} threads", flush=True)

    medians = {}
    for device in args.devices:
        options = "-o", args.work / device / "depth", "--device", device, "-t", args.threads
        first, *seconds = (
            timed(sys.executable, "-m", "pygpu", "depth", fasta, bam, *options) for _ in range(1 + args.runs)
        )
        medians[device] = statistics.median(seconds or [first])
        print(f"pygpu depth, {device}: {first:.1f} s, which includes any compiling; ", end="")
        print(f"then {', '.join(f'{s:.1f}' for s in seconds)} s; {reads / medians[device] / 1e6:.2f} M/s", flush=True)

    folder, *others = (args.work / device for device in args.devices)
    check_identical(folder, others)

    if args.mosdepth:
        peer = timed(args.mosdepth, "-n", "--by", 1000, "-t", args.threads, args.work / "mosdepth", bam)
        ratios = ", ".join(f"{device} {peer / seconds:.1f}" for device, seconds in medians.items())
        print(f"mosdepth -n --by 1000: {peer:.1f} s; {reads / peer / 1e6:.2f} M/s; ratio: {ratios}", flush=True)
        ours, theirs = map(window_depths, (f"{folder}/depth.windows.bed.gz", f"{args.work}/mosdepth.regions.bed.gz"))
        if ours.keys() != theirs.keys():
            sys.exit("the windows differ")
        gaps = np.array([abs(depth - theirs[window]) for window, depth in ours.items()])
        print(f"{(gaps <= ROUNDING).sum():,} of {len(gaps):,} mean depths agree; the widest gap is {gaps.max():.4f}")
        with pysam.AlignmentFile(str(bam)) as file:
            differing = (window for window, gap in zip(ours, gaps, strict=True) if gap > ROUNDING)
            unexplained = sum(not explained(file, window, theirs[window] - ours[window]) for window in differing)
        print(f"{unexplained:,} differ otherwise than by overlaps of improper pairs or supplementary records")
        sys.exit(int(unexplained > 0))


if __name__ == "__main__":
    main()

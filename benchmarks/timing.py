"""What the benchmarks share: simulated reads, the mappers' commands, and a clock."""

import argparse
import filecmp
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any


def parser_for(description: str | None, pairs: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("reference", type=Path, help="a plain FASTA file")
    parser.add_argument("work", type=Path, help="a folder for reads, bwa's index and results; they are reused")
    parser.add_argument("--pairs", type=int, default=pairs)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    return parser


def timed(*command: Any) -> float:
    """Run a whole command, and return its seconds."""
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - started


def check_identical(folder: Path, others: list[Path]) -> None:
    for other in others:
        same, *differing = filecmp.cmpfiles(folder, other, os.listdir(folder), shallow=False)  # noqa: PTH208
        if any(differing):
            sys.exit(f"{folder} and {other} differ: {differing}")
        print(f"{folder.name} and {other.name}: all {len(same)} files are identical", flush=True)


def simulated(
    args: argparse.Namespace, pairs: int, length: int = 150, seed: int = 1, library: str | None = None
) -> list[Path]:
    args.work.mkdir(parents=True, exist_ok=True)
    prefix = args.work / f"{args.reference.stem}-{pairs}x{length}-{seed}{f'-{library}' if library else ''}"
    if not Path(f"{prefix}.done").exists():
        options = "--pairs", pairs, "--length", length, "--seed", seed, *["--bisulfite", library] * bool(library)
        timed(sys.executable, Path(__file__).with_name("simulate_reads.py"), args.reference, prefix, *options)
        Path(f"{prefix}.done").touch()
    return [Path(f"{prefix}_{mate}.fq.gz") for mate in (1, 2)]


def pygpu_map(args: argparse.Namespace, reads: list[Path], output: Path, *options: Any) -> float:
    """Time everything from FASTA and gzip to the sorted, duplicate-marked, indexed file."""
    return timed(
        sys.executable, "-m", "pygpu", "map", args.reference, *reads, "-o", output, "-t", args.threads, *options
    )


def bwa_mem(args: argparse.Namespace, reads: list[Path], output: Path) -> float:
    """Time mapping to unsorted SAM. Indexing is not counted."""
    index = args.work / args.reference.stem
    if not Path(f"{index}.sa").exists():
        timed("bwa", "index", "-p", index, args.reference)
    return timed("bwa", "mem", "-t", args.threads, "-o", output, index, *reads)


def minibwa_meth(args: argparse.Namespace, reads: list[Path], output: Path) -> float:
    """The same for directional bisulfite reads."""
    index = args.work / f"{args.reference.stem}-minibwa"
    if not Path(f"{index}.meth.mbw").exists():
        timed("minibwa", "index", "--meth", "-t", args.threads, args.reference, index)
    return timed("minibwa", "map", "--meth", "-t", args.threads, "-o", output, index, *reads)

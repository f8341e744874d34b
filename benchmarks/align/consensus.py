"""Time `pygpu consensus` and abPOA on simulated groups, and count the errors of those two and of spoa.

python -m benchmarks.align.consensus WORK [--groups 10000] [--device cuda]
"""

import argparse
import os
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import parasail

from benchmarks.support.timing import PYGPU, median_time, timed
from pygpu.consensus import find_consensus
from pygpu.consensus.groups import Groups
from pygpu.consensus.poa.params import poa_params
from pygpu.consensus.schedule import build_in_batches
from pygpu.formats.fasta.sequences import SequenceBatch, read_sequences

BASES = np.frombuffer(b"ACGT", np.uint8)
EDITS = parasail.matrix_create("ACGT", 0, -1)
SPOA_SCORES = "-g", "-8", "-e", "-6", "-q", "-8", "-c", "-6"  # pygpu's defaults


def simulate(groups: int, reads: int, length: int, error: float, seed: int = 1) -> tuple[list[str], SequenceBatch]:
    """Return random sequences and their reads, with equal shares of substitutions, deletions and insertions."""
    rng = np.random.default_rng(seed)
    truths, letters, lengths = rng.integers(0, 4, (groups, length), np.uint8), [], []
    for truth in truths:
        pairs = np.tile(truth, 2 * reads).reshape(2, -1).T.copy()  # each letter, and one that may follow it
        places = rng.choice(len(pairs), rng.binomial(len(pairs), error), replace=False)
        changed, dropped, extended = places[0::3], places[1::3], places[2::3]
        pairs[changed, 0] = (pairs[changed, 0] + rng.integers(1, 4, len(changed))) % 4
        pairs[extended, 1] = rng.integers(0, 4, len(extended))
        kept = np.zeros(pairs.shape, bool)
        kept[:, 0], kept[dropped, 0], kept[extended, 1] = True, False, True
        letters.append(BASES[pairs[kept]])
        lengths.append(kept.reshape(reads, -1).sum(axis=1))
    batch = SequenceBatch(np.concatenate(letters), np.append(0, np.cumsum(lengths)))
    return [BASES[truth].tobytes().decode() for truth in truths], batch


def edit_distance(a: str, b: str) -> int:
    return -parasail.nw_scan_32(a, b, 1, 1, EDITS).score if a and b and a != b else abs(len(a) - len(b))


def _errors(tool: str, found: Sequence[str], truths: Sequence[str]) -> None:
    errors = [edit_distance(*pair) for pair in zip(found, truths, strict=True)]
    print(f"{tool}: {sum(errors):,} errors, in {np.count_nonzero(errors):,} of {len(errors):,} groups", flush=True)


def _outputs(commands: Sequence[Sequence[Any]], threads: int) -> tuple[float, list[str]]:
    """Run so many at a time. Return the seconds, and the sequences that they print."""
    started = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        done = list(pool.map(lambda line: subprocess.run(line, capture_output=True, text=True, check=True), commands))
    return time.perf_counter() - started, [line for run in done for line in run.stdout.splitlines() if line[0] != ">"]


def _write(work: Path, batch: SequenceBatch, reads: int) -> list[Path]:
    """pygpu gets one file. Its peers need one for each group."""
    (work / "groups").mkdir(parents=True, exist_ok=True)
    files = [work / "groups" / f"{group}.fa" for group in range(len(batch) // reads)]
    with (work / "reads.fa").open("w") as whole:
        for group, file in enumerate(files):
            own = batch[group * reads : (group + 1) * reads]
            file.write_text(text := "".join(f">{group}/{number}\n{read}\n" for number, read in enumerate(own)))
            whole.write(text)
    return files


def _dpx_ratio(batch: SequenceBatch, reads: int, args: argparse.Namespace) -> None:
    from pygpu.runtime.backends.cuda import CudaBackend

    groups = Groups.of(batch, np.arange(0, len(batch) + 1, reads), list(map(str, range(args.groups))))
    params = poa_params(args.mode, 5, 4, 2, 6, "auto")
    for dpx in True, False:
        backend, seconds = CudaBackend(args.threads, dpx=dpx), []
        for _ in range(args.repeats + 1):
            backend.seconds = defaultdict(float)
            list(build_in_batches(backend, groups, params, True, False, backend.buffer_bytes(None)))
            seconds.append(backend.seconds["consensus.poa.builder.build_groups"])
        print(f"kernel time, {backend.description}: {statistics.median(seconds[1:]):.4f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path, help="a folder for the reads and results")
    parser.add_argument("--groups", type=int, default=10_000)
    parser.add_argument("--reads", type=int, default=30)
    parser.add_argument("--length", type=int, default=500)
    parser.add_argument("--error", type=float, default=0.1)
    parser.add_argument("--mode", choices=["local", "global", "semiglobal"], default="global")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--spoa-groups", type=int, default=1000, help="how many of the groups spoa gets")
    args = parser.parse_args()
    truths, batch = simulate(args.groups, args.reads, args.length, args.error)
    files, sizes = _write(args.work, batch, args.reads), np.full(args.groups, args.reads)
    options = {"mode": args.mode, "device": args.device, "threads": args.threads}

    call, _ = median_time(lambda: find_consensus(batch, sizes=sizes, **options), args.repeats)
    command = *PYGPU, "consensus", args.work / "reads.fa", "--group-by", "/", "-o", args.work / "consensus.fa"
    whole, _ = median_time(
        lambda: timed(*command, *(f"--{name}={value}" for name, value in options.items())), args.repeats
    )
    print(f"pygpu: {call:.3f} s for the call, {whole:.2f} s for the whole command", flush=True)
    _errors("pygpu", found := list(read_sequences(args.work / "consensus.fa")), truths)
    if args.device == "cuda":
        _dpx_ratio(batch, args.reads, args)

    if sample := files[: args.spoa_groups]:
        mode = str(["local", "global", "semiglobal"].index(args.mode))
        theirs = _outputs([("spoa", "-l", mode, *SPOA_SCORES, file) for file in sample], args.threads)[1]
        _errors("spoa", theirs, truths[: len(sample)])
        _errors("pygpu on the same", found[: len(sample)], truths[: len(sample)])
    if args.mode == "global":
        lists = [args.work / f"list-{part}.txt" for part in range(args.threads)]
        for path, part in zip(lists, np.array_split(np.array(files), args.threads), strict=True):
            path.write_text("".join(f"{file}\n" for file in part))
        for name, gaps in ("abPOA", ()), ("abPOA with affine gaps", ("-O", "4,0")):
            seconds, theirs = _outputs([("abpoa", *gaps, "-l", path) for path in lists], args.threads)
            print(f"{name}: {seconds:.2f} s, {seconds / call:.1f} x the call, {seconds / whole:.1f} x the command")
            _errors(name, theirs, truths)


if __name__ == "__main__":
    main()

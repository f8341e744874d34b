"""Time `pygpu align` and `pygpu search`. A cell is a letter of a query against one of a target: padding is not counted.

Each figure is the median of the runs after a first one, and a sample of each result is checked against parasail.
"""

import argparse
import os
import statistics
import subprocess
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import parasail

from benchmarks.support.timing import PYGPU, median_time, timed
from pygpu.align import Scoring, SequenceBatch, align_sequences, read_sequences, search_database
from pygpu.align.engine.api import score_all, score_pairs
from pygpu.align.engine.arrays import Pairs
from pygpu.align.inputs.sources import load
from pygpu.align.scoring.options import choose_scheme
from pygpu.align.scoring.scheme import Mode
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.backends.cpu import CpuBackend

PROTEIN = Scoring(alphabet="protein", gap_open=10, gap_extend=1)  # CUDASW++'s and parasail's 11 and 1
DNA = Scoring(alphabet="dna", match=1, mismatch=4, gap_open=6, gap_extend=1)  # GASAL2's
PEERS = {"local": parasail.sw_scan_32, "global": parasail.nw_scan_32, "semiglobal": parasail.sg_scan_32}
rng = np.random.default_rng(1)


def drawn(lengths: Any, letters: Any) -> SequenceBatch:
    """Cut sequences from a random text of these letters, whose period is prime so that no two are alike."""
    offsets = np.append(0, np.cumsum(lengths))
    return SequenceBatch(np.resize(rng.choice(letters, 10_000_019), offsets[-1]), offsets)


def check(score: int, query: str, target: str, scoring: Scoring, mode: Mode = "local") -> None:
    matrix, first = (parasail.blosum62, 11) if scoring is PROTEIN else (parasail.matrix_create("ACGT", 1, -4), 7)
    if score != (expected := PEERS[mode](query, target, first, 1, matrix).score):
        raise SystemExit(f"a score is {score}, and parasail's is {expected}")


def on_device(backend: Backend, batches: tuple[SequenceBatch, ...], scoring: Scoring, mode: Mode = "local") -> Any:
    sources = [load(batch, "sequences", 0) for batch in batches]
    scheme = choose_scheme(scoring, None, mode).scheme
    return *(source.coded(backend, scheme) for source in sources), scheme


def gpus(args: argparse.Namespace) -> list[Backend]:
    from pygpu.runtime.backends.cuda import CudaBackend

    return [CudaBackend(args.threads, dpx) for dpx in (True, False)[: 1 + args.without_dpx]]


def proteins(args: argparse.Namespace) -> tuple[SequenceBatch, SequenceBatch]:
    return read_sequences(args.data / "cudasw_queries20.fasta.gz"), read_sequences(
        args.data / "uniprot_query500.fasta.gz"
    )


def of_real_lengths(real: SequenceBatch, letters: int) -> SequenceBatch:
    """Lengths are drawn from real proteins'. One in 100,000 is as long as titin."""
    lengths = rng.choice(np.diff(real.offsets), letters * len(real) // len(real.letters))
    lengths[99_999::100_000] = 35_213
    return drawn(lengths, real.letters)


def cell_rate(args: argparse.Namespace, backend: Backend, queries: SequenceBatch, database: SequenceBatch) -> float:
    """Return cells a second, from codes on the device to scores there."""
    task = on_device(backend, (queries, database), PROTEIN)
    seconds, (scores, _) = median_time(lambda: (score_all(backend, *task), backend.wait()), args.runs)
    for target in int(np.diff(database.offsets).argmax()), *rng.integers(len(database), size=100).tolist():
        check(int(scores[target % len(queries), target]), queries[target % len(queries)], database[target], PROTEIN)
    return len(queries.letters) * len(database.letters) / seconds


def search(args: argparse.Namespace) -> None:
    queries, real = proteins(args)
    for length in args.lengths:
        database = drawn(np.full(1_000_000, length), real.letters) if length else of_real_lengths(real, 200_000_000)
        name = f"search, {len(database):,} targets of {length or 'real lengths'}"
        for backend in gpus(args):
            print(f"{name}: {cell_rate(args, backend, queries, database) / 1e12:.2f} TCUPS; {backend.description}")
        if args.whole:
            seconds, _ = median_time(
                partial(search_database, queries, database, scoring=PROTEIN, device="cuda"), args.runs
            )
            rate = len(queries.letters) * len(database.letters) / seconds / 1e12
            print(f"{name}: search_database, host arrays to aligned hits: {seconds:.2f} s, {rate:.2f} TCUPS")


def pairs(args: argparse.Namespace) -> None:
    """Scores only, in the kernel's own time."""
    bases, amino_acids = np.frombuffer(b"ACGT", np.uint8), proteins(args)[1].letters
    shapes: list[tuple[int, int, Mode, Scoring]] = [(150, 150, "local", DNA), (150, 250, "local", DNA)]
    shapes += [(length, length, "local", DNA) for length in (256, 300, 512, 1024, 4096)]
    shapes += [(300, 300, "global", DNA), (300, 300, "local", PROTEIN)]
    for columns, rows, mode, scoring in shapes:
        count = min(2_000_000, 500_000_000 // rows)
        batches = [
            drawn(np.full(count, length), bases if scoring is DNA else amino_acids) for length in (columns, rows)
        ]
        for backend in gpus(args):
            *sides, scheme = on_device(backend, tuple(batches), scoring, mode)
            numbers, times = backend.xp.arange(count), []
            for _ in range(args.runs + 1):
                backend.seconds = defaultdict(float)
                scores = score_pairs(backend, sides[0], sides[1], Pairs(numbers, numbers), scheme, None)
                times.append(sum(seconds for name, seconds in backend.seconds.items() if name.startswith("align.")))
            for pair in rng.integers(count, size=20):
                check(int(scores[pair]), batches[0][pair], batches[1][pair], scoring, mode)
            rate = count * columns * rows / statistics.median(times[1:]) / 1e12
            name = f"{count:,} {scoring.alphabet} pairs of {columns} x {rows}, {mode}"
            print(f"{name}: {rate:.2f} TCUPS; {backend.description}")


def repeated(batch: SequenceBatch, times: int) -> SequenceBatch:
    return SequenceBatch(np.tile(batch.letters, times), np.append(0, np.tile(np.diff(batch.offsets), times).cumsum()))


def gasal_pairs(args: argparse.Namespace) -> list[SequenceBatch]:
    return [repeated(read_sequences(args.data / f"gasal2_{side}.fasta.gz"), 100) for side in ("query", "target")]


def time_cigars(
    args: argparse.Namespace, name: str, batches: list[SequenceBatch], mode: Mode, band: int | None
) -> None:
    queries, targets = batches
    options: Any = {"scoring": DNA, "mode": mode, "band": band, "device": args.device}
    seconds, found = median_time(lambda: align_sequences(queries, targets, **options), args.runs)
    for pair in np.unique(rng.integers(len(queries), size=200))[: 10**9 // len(queries[0]) ** 2]:
        check(found.score[pair], queries[pair], targets[pair], DNA, mode)
    print(f"{name}, {mode}, band {band}, with CIGARs, host arrays to host arrays: {seconds:.3f} s")


def cigars(args: argparse.Namespace) -> None:
    time_cigars(args, "2,000,000 GASAL2 pairs", gasal_pairs(args), "local", None)


def long(args: argparse.Namespace) -> None:
    hifi = [read_sequences(args.data / f"hifi.{side}.fasta.gz") for side in ("query", "target")]
    joined = [SequenceBatch.of(["".join(batch[i] for i in range(8))]) for batch in hifi]
    for band in None, 200:
        time_cigars(args, "50 HiFi pairs of 11 to 15 kb", hifi, "global", band)
        time_cigars(args, f"one pair of {len(joined[0].letters):,} bases", joined, "global", band)


def _parasail_share(name: str, queries: list[str], targets: list[str]) -> None:
    create, align = getattr(parasail, f"profile_create_{name.rpartition('_')[2]}"), getattr(parasail, f"sw_{name}")
    for query in queries:
        profile = create(query, parasail.blosum62)
        for target in targets:
            align(profile, target, 11, 1)


def cpu(args: argparse.Namespace) -> None:
    """parasail runs a query's profile against each target, in a process for each thread."""
    queries, real = proteins(args)
    database = of_real_lengths(real, 400_000 * args.threads)
    rate = cell_rate(args, CpuBackend(args.threads), queries, database)
    print(f"CPU search, {len(database):,} targets: {rate / 1e9:.1f} GCUPS on {args.threads} threads")
    targets = sorted((database[number] for number in range(len(database))), key=len)
    shares = [targets[first :: args.threads] for first in range(args.threads)]
    with ProcessPoolExecutor(args.threads) as pool:
        for name in "striped_profile_sat", "striped_profile_16":
            share = partial(_parasail_share, name, [queries[number] for number in range(len(queries))])
            seconds, _ = median_time(partial(lambda share: list(pool.map(share, shares)), share), args.runs)
            print(f"parasail sw_{name}: {len(queries.letters) * len(database.letters) / seconds / 1e9:.1f} GCUPS")


def commands(args: argparse.Namespace) -> None:
    """Whole commands, from plain FASTA files to a table."""
    queries, real = proteins(args)
    with TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.fa") for number in range(4)]
        for file, batch in zip(files, [queries, of_real_lengths(real, 200_000_000), *gasal_pairs(args)], strict=True):
            file.write_text("".join(f">s{number}\n{batch[number]}\n" for number in range(len(batch))))
        options = "-o", Path(folder, "out.tsv"), "--device", args.device, "--gap-extend", 1, "--gap-open"
        for command in (
            ("search", *files[:2], *options, 10),
            ("align", *files[2:], *options, 6, "--match", 1, "--mismatch", 4),
        ):
            seconds, _ = median_time(partial(timed, *PYGPU, *command), args.runs)
            print(f"pygpu {command[0]}, the whole command: {seconds:.2f} s")


def _evalues(args: argparse.Namespace, queries: Path, targets: Path) -> dict[str, dict[tuple[str, str], float]]:
    """Return each program's lowest E-value for each pair of different records, up to 1."""
    found: dict[str, dict[tuple[str, str], float]] = {}
    subprocess.run(["makeblastdb", "-in", targets, "-dbtype", "prot"], check=True, capture_output=True)
    commands = {
        "blastp": ["blastp", "-query", queries, "-db", targets, "-outfmt", "6", "-evalue", "1"],
        "pygpu": [*PYGPU, "search", queries, targets, "--device", args.device, "--evalue", "1"],
    }
    for name, command in {**commands, "uncorrected": [*commands["pygpu"], "--no-composition"]}.items():
        rows = map(str.split, subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines())
        found[name] = {(row[0], row[1]): float(row[10]) for row in reversed(list(rows)) if row[0] != row[1]}
    return found


def evalues(args: argparse.Namespace) -> None:
    """Search real proteins against themselves, and against their reversals, which keep only bias and repeats."""
    real, limits = proteins(args)[1], (1, 0.1, 0.01, 1e-3, 1e-5, 1e-10)
    with TemporaryDirectory() as folder:
        files = {"themselves": Path(folder, "forward.fa"), "reversed": Path(folder, "reversed.fa")}
        for file, step in zip(files.values(), (1, -1), strict=True):
            file.write_text("".join(f">s{number}\n{one[::step]}\n" for number, one in enumerate(real)))
        for kind, file in files.items():
            found = _evalues(args, files["themselves"], file)
            for name, hits in found.items():
                counts = [sum(evalue <= limit for evalue in hits.values()) for limit in limits]
                print(f"{kind}, {name}: hits with an E-value up to {limits}: {counts}")
            strong = [found["pygpu"].get(pair, 1) for pair, evalue in found["blastp"].items() if evalue <= 1e-5]
            print(
                f"{kind}: of blastp's {len(strong)} up to 1e-5, pygpu has {sum(e <= 1e-3 for e in strong)} up to 1e-3"
            )


def main() -> None:
    parts = {part.__name__: part for part in (search, pairs, cigars, long, cpu, commands, evalues)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real sequences")
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--lengths", type=int, nargs="+", default=[256, 512, 1024, 0], help="0 stands for real ones")
    parser.add_argument("--without-dpx", action="store_true", help="also take the path of older cards")
    parser.add_argument("--whole", action="store_true", help="also time search_database")
    parser.add_argument("--device", default="cuda", help="for cigars, long, commands and evalues")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()

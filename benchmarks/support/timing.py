"""What the benchmarks share: simulated reads, the mappers' commands, and a clock."""

import argparse
import gzip
import importlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

PYGPU = sys.executable, "-m", "pygpu"
_PEAK = """import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
open(sys.argv[1], "w").write(str(usage.ru_maxrss))
sys.exit(bool(status))"""


def parser_for(description: str | None, pairs: int | None, reference: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    if reference:
        parser.add_argument("reference", type=Path, help="a plain FASTA file")
    parser.add_argument("work", type=Path, help="a folder for reads, bwa's index and results; they are reused")
    if pairs is not None:
        parser.add_argument("--pairs", type=int, default=pairs)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    return parser


def run_parts(parser: argparse.ArgumentParser, parts: Mapping[str, Callable[[argparse.Namespace, Any], None]]) -> None:
    """Run the parts that the command line names, on one back end."""
    from pygpu.runtime.backends.choice import open_backend

    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    with open_backend(args.device, args.threads) as backend:
        print(backend.description)
        for name in args.parts:
            parts[name](args, backend)


def timed(*command: Any) -> float:
    """Run a whole command, and return its seconds."""
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - started


def _free_on_card(device: str) -> int:
    return importlib.import_module("cupy").cuda.runtime.memGetInfo()[0] if device == "cuda" else 0


def measured(command: Sequence[Any], device: str | None) -> tuple[float, int, int]:
    """Run a command of pygpu's. Return its seconds, and the most bytes that it took of the host and of the card."""
    words = [*map(str, command), *(["--device", device] if device else [])]
    least = free = _free_on_card(device or "cpu")
    with tempfile.TemporaryDirectory() as folder:
        # A child's peak starts at its parent's size, so a small program stands between them.
        peak, log = Path(folder, "peak"), Path(folder, "log")
        started = time.perf_counter()
        with log.open("w") as file:
            process = subprocess.Popen([sys.executable, "-S", "-c", _PEAK, peak, *words], stdout=file, stderr=file)
        while process.poll() is None:
            least = min(least, _free_on_card(device or "cpu"))
            time.sleep(0.02)
        if process.returncode:
            sys.exit(log.read_text())
        return time.perf_counter() - started, 1024 * int(peak.read_text()), free - least


def median_time(work: Callable[[], Any], runs: int) -> tuple[float, Any]:
    """Return the median seconds of the runs after a first one, and the last result."""
    result, times = work(), []
    for _ in range(runs):
        del result
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return statistics.median(times), result


def _contents(path: Path) -> bytes:
    """Metrics and reports record the command line, which names the device; and devices compress differently."""
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return re.sub(rb'("command": |<code>).*', b"", data) if path.suffix in (".json", ".html") else data


def check_identical(folder: Path, others: list[Path]) -> None:
    files = sorted(path for path in folder.iterdir() if path.suffix not in (".csi", ".tbi"))
    for other in others:
        if differing := [path.name for path in files if _contents(path) != _contents(other / path.name)]:
            sys.exit(f"{folder} and {other} differ: {differing}")
        print(f"{folder.name} and {other.name}: all {len(files)} files are identical", flush=True)


def simulated(
    args: argparse.Namespace,
    pairs: int,
    length: int = 150,
    seed: int = 1,
    library: str | None = None,
    divergence: int = 1,
) -> list[Path]:
    args.work.mkdir(parents=True, exist_ok=True)
    prefix = args.work / f"{args.reference.stem}-{pairs}x{length}-{seed}-{divergence}-{library or 'plain'}"
    if not Path(f"{prefix}.done").exists():
        options: tuple[Any, ...] = "--pairs", pairs, "--length", length, "--seed", seed, "--divergence", divergence
        options += ("--bisulfite", library) * bool(library)
        timed(sys.executable, Path(__file__).with_name("simulate_reads.py"), args.reference, prefix, *options)
        Path(f"{prefix}.done").touch()
    return [Path(f"{prefix}_{mate}.fq.gz") for mate in (1, 2)]


def flawed_library(args: argparse.Namespace, pairs: int) -> list[Path]:
    """Return reads as a sequencer delivers them: in no order, and with duplicates, adapters, chimeras and bad tails."""
    args.work.mkdir(parents=True, exist_ok=True)
    prefix = args.work / f"{args.reference.stem}-{pairs}-flawed"
    if not Path(f"{prefix}.done").exists():
        timed(sys.executable, "-m", "benchmarks.support.simulate_library", args.reference, prefix, "--pairs", pairs)
        Path(f"{prefix}.done").touch()
    return [Path(f"{prefix}_{mate}.fq.gz") for mate in (1, 2)]


def scored(alignments: Path, reads: int) -> str:
    scorer = Path(__file__).with_name("score_mapping.py")
    return subprocess.check_output([sys.executable, scorer, alignments, "--reads", str(reads)], text=True).strip()


def stored_index(args: argparse.Namespace, bisulfite: bool = False) -> Path:
    folder = args.work / f"{args.reference.stem}{'-bisulfite' * bisulfite}-index"
    if not (folder / "index.json").exists():
        seconds = timed(*PYGPU, "index", args.reference, "-o", folder, "-t", args.threads, *["--bisulfite"] * bisulfite)
        print(f"pygpu index: {seconds:.1f} s; {sum(path.stat().st_size for path in folder.iterdir()):,} bytes")
    return folder


def map_command(args: argparse.Namespace, reads: list[Path], output: Path, *options: Any) -> list[str]:
    return list(map(str, [*PYGPU, "map", args.reference, *reads, "-o", output, "-t", args.threads, *options]))


def pygpu_map(args: argparse.Namespace, reads: list[Path], output: Path, *options: Any) -> float:
    """Time everything from FASTA and gzip to the sorted, duplicate-marked, indexed file."""
    output.unlink(missing_ok=True)
    return timed(*map_command(args, reads, output, *options))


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

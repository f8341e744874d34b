"""Run every command on a routine job and on ten times as much. Report the whole command's time and peak memory.

python -m benchmarks.scaling X.fa WORK [--device cpu --scale 0.1] [--parts reads edges]
"""

import argparse
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.align import consensus
from benchmarks.align.alignment import drawn
from benchmarks.graph.dense import power_law
from benchmarks.reads import snp_placement
from benchmarks.reads.extremes import random_codes, write_fasta
from benchmarks.support.timing import PYGPU, measured, parser_for, simulated, stored_index, timed
from pygpu.formats.fasta.sequences import SequenceBatch

Jobs = Iterator[tuple[str, tuple[Any, ...]]]  # a name, and the command's arguments
AMINO_ACIDS = np.frombuffer(b"ACDEFGHIKLMNPQRSTVWY", np.uint8)


def _write(path: Path, lines: Iterable[str]) -> Path:
    with path.open("w") as file:
        file.writelines(lines)
    return path


def _fasta(path: Path, batch: SequenceBatch, group: int = 1) -> Path:
    return _write(path, (f">{number // group}/{number}\n{batch[number]}\n" for number in range(len(batch))))


def _edges(path: Path, sources: Any, targets: Any) -> Path:
    return _write(path, (f"g{a}\tg{b}\n" for a, b in zip(sources.tolist(), targets.tolist(), strict=True)))


def bases(args: argparse.Namespace, count: int, out: Path) -> Jobs:
    reference = write_fasta(args.work / "random.fa", [random_codes(np.random.default_rng(1), count)])
    yield "index", ("index", reference, "-o", args.work / "random-index")


def reads(args: argparse.Namespace, count: int, out: Path) -> Jobs:
    files, shard, bam = simulated(args, count // 2), out.with_suffix(".shard"), out.with_suffix(".bam")
    mapping = "map", args.reference, *files, "--index", stored_index(args), "--sample", "s"
    yield "qc", ("qc", *files, "-o", out)
    yield "qc --dedup", ("qc", *files, "-o", out, "--dedup")
    yield "map --shard 1/1", (*mapping, "--shard", "1/1", "-o", shard)
    yield "gather", ("gather", args.reference, shard, "-o", bam)
    yield "depth", ("depth", args.reference, bam, "-o", out)


def bisulfite_reads(args: argparse.Namespace, count: int, out: Path) -> Jobs:
    files, bam = simulated(args, count // 2, library="directional"), out.with_suffix(".bam")
    options = "--index", stored_index(args, bisulfite=True), "--bisulfite", "auto", "-o", bam
    yield "map --bisulfite", ("map", args.reference, *files, *options)
    yield "methylation", ("methylation", args.reference, bam, "-o", out)


def markers(args: argparse.Namespace, count: int, out: Path) -> Jobs:
    snp_placement.simulate(args.reference, flanks := args.work / "flanks.tsv", args.work / "truth.tsv", count, 1)
    yield "snpmap", ("snpmap", args.reference, flanks, "--index", stored_index(args), "-o", out)


def pairs(args: argparse.Namespace, count: int, out: Path) -> Jobs:
    files = [_fasta(args.work / f"{size}.fa", drawn(np.full(count, size), consensus.BASES)) for size in (150, 250)]
    yield "align", ("align", *files, "-o", out)


def proteins(args: argparse.Namespace, count: int, out: Path) -> Jobs:
    files = [_fasta(args.work / f"{number}.faa", drawn(np.full(number, 350), AMINO_ACIDS)) for number in (20, count)]
    yield "search", ("search", *files, "-o", out)


def groups(args: argparse.Namespace, count: int, out: Path) -> Jobs:
    file = _fasta(args.work / "groups.fa", consensus.simulate(count, 30, 500, 0.1)[1], group=30)
    yield "consensus", ("consensus", file, "--group-by", "/", "-o", out)


def vertices(args: argparse.Namespace, count: int, out: Path) -> Jobs:
    file = _edges(args.work / "random.tsv", *np.random.default_rng(1).integers(0, count, (2, 16 * count)))
    yield "graph paths --closeness", ("graph", "paths", file, "--closeness", out)


def edges(args: argparse.Namespace, count: int, out: Path) -> Jobs:
    network, shard = power_law(count), out.with_suffix(".shard")
    file = _edges(args.work / "power-law.tsv", network.sources, network.targets)
    named = np.union1d(network.sources, network.targets).tolist()
    labels = _write(args.work / "labels.tsv", (f"g{vertex}\tclass{vertex % 8}\n" for vertex in named))
    for name, *options in (
        ("cliques --shard 1/1 --min-size 3", "-o", shard),
        ("quasi-cliques --gamma 0.9 --min-size 10 --top 1000", "-o", out),  # their number grows exponentially
        ("plexes -k 2 --min-size 10", "--count"),
        ("match", "1-2,2-3,3-1", "--distinct", "-o", out),
        ("motifs --size 4",),
        ("frequent --max-edges 2", "--labels", labels, "--support", len(named) // 20),
    ):
        command, *shown = name.split()
        yield f"graph {name}", ("graph", command, file, *shown, *options)
    yield "graph merge", ("graph", "merge", shard, "-o", out)


def samples(args: argparse.Namespace, count: int, out: Path) -> Jobs:
    timed(*PYGPU, "qc", *simulated(args, 10_000), "-o", out)
    metrics = json.loads(out.with_suffix(".json").read_text())
    files = [_write(args.work / f"{n}.json", [json.dumps(metrics | {"sample": f"s{n}"})]) for n in range(count)]
    yield "report", ("report", *files, "-o", out.with_suffix(".html"))


ROUTINE = {
    bases: 100_000_000,
    reads: 2_000_000,
    bisulfite_reads: 1_000_000,
    markers: 200_000,
    pairs: 500_000,
    proteins: 200_000,
    groups: 2_000,
    vertices: 3_000,
    edges: 500_000,
    samples: 100,
}


def main() -> None:
    parts = {part.__name__: part for part in ROUTINE}
    parser = parser_for(__doc__, pairs=None)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    print("| command | input | seconds | GB of the host | GB of the card |")
    for name in args.parts:
        counts = [round(ROUTINE[parts[name]] * args.scale) * times for times in (1, 10)]
        rows: dict[str, list[tuple[float, int, int]]] = {}
        for count in counts:
            for job, words in parts[name](args, count, args.work / "result"):
                command = [*PYGPU, *words], None if job == "report" else args.device
                if job not in rows:
                    measured(*command)  # fills the kernel cache
                rows.setdefault(job, []).append(measured(*command))
        for job, row in rows.items():
            seconds, host, card = np.transpose(row) / [[1], [1e9], [1e9]]
            cells = (", ".join(f"{value:.1f}" for value in column) for column in (seconds, host, card))
            print(f"| `{job}` | {counts[0]:,} {name.replace('_', ' ')} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()

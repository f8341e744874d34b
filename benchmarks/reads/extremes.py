"""Time and check `pygpu map` on extreme inputs: satellites and poly-A, very many contigs, and a very large genome."""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.support.simulate_reads import LETTERS
from benchmarks.support.timing import parser_for, pygpu_map, scored, simulated

CASES = "repeats", "contigs", "large"
UNITS = {"poly-A": 1, "GGAAT-like": 5, "alpha-like": 171}  # the bases in each repeat's unit
Codes = NDArray[np.uint8]


def write_fasta(path: Path, contigs: list[Codes] | Codes) -> Path:
    with path.open("wb") as file:
        for number, codes in enumerate(contigs):
            file.writelines([b">c%d\n" % number, codes.tobytes().translate(LETTERS.tobytes().ljust(256)), b"\n"])
    return path


def random_codes(rng: np.random.Generator, size: int) -> Codes:
    return np.frombuffer(rng.bytes(size), np.uint8) & np.uint8(3)


def tandem_array(rng: np.random.Generator, unit: int, size: int) -> Codes:
    """A tandem repeat whose copies differ from the unit at 2 %."""
    codes = np.resize(random_codes(rng, unit) * (unit > 1), size)
    return np.where(rng.random(size) < 0.027, random_codes(rng, size), codes).astype(np.uint8)


def run(args: argparse.Namespace, name: str, contigs: list[Codes] | Codes) -> None:
    case = argparse.Namespace(**vars(args) | {"reference": write_fasta(args.work / f"{name}.fa", contigs)})
    output = args.work / "extreme.bam"
    seconds = pygpu_map(case, simulated(case, args.pairs), output, "--device", args.device)
    print(f"{name}, {2 * args.pairs:,} reads: {seconds:.1f} s; {scored(output, 2 * args.pairs)}", flush=True)
    case.reference.unlink()


def main() -> None:
    parser = parser_for(__doc__, pairs=500_000, reference=False)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--device", default="cuda")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(1)
    if "repeats" in args.cases:
        run(args, "unique-10M", [random_codes(rng, 10**7)])
        for name, unit in UNITS.items():
            for megabases in 1, 10:
                run(args, f"{name}-{megabases}M", [tandem_array(rng, unit, megabases * 10**6)])
    if "contigs" in args.cases:
        run(args, "100000-contigs", random_codes(rng, 4000 * 10**5).reshape(-1, 4000))
    if "large" in args.cases:
        run(args, "4.8-Gb", [random_codes(rng, 600 * 10**6) for _ in range(8)])


if __name__ == "__main__":
    main()

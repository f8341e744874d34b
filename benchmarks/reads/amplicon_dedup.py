"""Time whole `pygpu qc --dedup` commands on one amplicon's 2x250 reads, and on a quarter as many.

The amplicon has an allele at 30 %. Errors follow the qualities, so nearly every read is distinct.
"""

import gzip
import json
from pathlib import Path

import numpy as np

from benchmarks.support.simulate_reads import COMPLEMENT, digits, to_fastq
from benchmarks.support.timing import PYGPU, check_identical, measured, parser_for, timed

LENGTH, AMPLICON, ALLELE_AT, CHUNK = 250, 450, 100, 50_000


def simulate(folder: Path, pairs: int) -> list[Path]:
    rng, paths = np.random.default_rng(1), [folder / f"amplicon-{pairs}_{mate}.fq.gz" for mate in (1, 2)]
    amplicon, done = rng.integers(0, 4, AMPLICON, np.uint8), folder / f"amplicon-{pairs}.done"
    if not done.exists():
        with gzip.open(paths[0], "wb", 1) as first, gzip.open(paths[1], "wb", 1) as second:
            for numbers in np.split(np.arange(pairs), range(CHUNK, pairs, CHUNK)):
                molecules, names = np.tile(amplicon, (len(numbers), 1)), digits(numbers, 9, b"\n")
                molecules[rng.random(len(numbers)) < 0.3, ALLELE_AT] ^= 1
                second.write(to_fastq(names, COMPLEMENT[molecules[:, : -LENGTH - 1 : -1]], rng))
                first.write(to_fastq(names, molecules[:, :LENGTH], rng))
        done.touch()
    return paths


def main() -> None:
    parser = parser_for(__doc__, pairs=1_000_000, reference=False)
    parser.add_argument("--devices", nargs="+", default=["cuda", "cpu"])
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    folders = [args.work / f"amplicon-{device}" for device in args.devices]
    print("device\tpairs\tseconds without --dedup\twith it\tGB of the host\tof the card\tpairs kept")
    for device, folder in zip(args.devices, folders, strict=True):
        command = *PYGPU, "qc", "-o", folder / "s", "-t", args.threads
        timed(*command, *simulate(args.work, 1000), "--dedup", "--device", device)  # compiles the kernels
        for pairs in args.pairs // 4, args.pairs:
            reads = simulate(args.work, pairs)
            plain = timed(*command, *reads, "--device", device)
            seconds, *memory = measured([*command, *reads, "--dedup"], device)
            kept = json.loads((folder / "s.json").read_text())["filtering_result"]["passed_filter_reads"] // 2
            cells = (f"{value:.1f}" for value in (plain, seconds, *np.divide(memory, 1e9)))
            print(device, f"{pairs:,}", *cells, f"{kept:,}", sep="\t", flush=True)
    check_identical(folders[0], folders[1:])


if __name__ == "__main__":
    main()

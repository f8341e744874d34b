"""Map some reads and ten times as many on a GPU that has only so much memory free. Report time and peak memory.

The larger input is ten lanes of the same reads, since a disk seldom holds so many different ones.
"""

from pathlib import Path

import cupy

from benchmarks.support.timing import map_command, measured, parser_for, simulated, stored_index


def linked(path: Path, lane: int) -> Path:
    link = path.with_name(f"lane{lane}-{path.name}")
    link.unlink(missing_ok=True)
    link.hardlink_to(path)
    return link


def main() -> None:
    parser = parser_for(__doc__, pairs=10_000_000)
    parser.add_argument("--gigabytes", type=float, default=20, help="left free on the card, for CUDA's context too")
    args = parser.parse_args()
    reads, index, output = simulated(args, args.pairs), stored_index(args), args.work / "memory.bam"
    held = cupy.cuda.Memory(cupy.cuda.runtime.memGetInfo()[0] - int(args.gigabytes * 1e9))
    free = cupy.cuda.runtime.memGetInfo()[0]
    print(f"holding {held.size / 1e9:.1f} GB of the card, which leaves {free / 1e9:.1f}")
    for lanes in 1, 10:
        files = [linked(path, lane) for lane in range(lanes) for path in reads]
        seconds, host, card = measured(map_command(args, files, output, "--index", index), "cuda")
        written = int(output.with_suffix(".flagstat").read_text().splitlines()[1].split()[0])
        peaks = f"{host / 1e9:.1f} GB of the host, {card / 1e9:.1f} of the card"
        print(f"{written:,} reads: {seconds:.1f} s, {written / seconds / 1e6:.2f} M reads/s; {peaks}", flush=True)
        output.unlink()


if __name__ == "__main__":
    main()

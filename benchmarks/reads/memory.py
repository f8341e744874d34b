"""Map a library on a GPU that has only so much memory free, and a share of the host's. Report time and peak memory.

With --lanes, the library is given that many times. Such lanes are all duplicates, and their BAM is too small.
"""

from pathlib import Path

import cupy

from benchmarks.support.timing import flawed_library, map_command, measured, parser_for, stored_index


def linked(path: Path, lane: int) -> Path:
    link = path.with_name(f"lane{lane}-{path.name}")
    link.unlink(missing_ok=True)
    link.hardlink_to(path)
    return link


def main() -> None:
    parser = parser_for(__doc__, pairs=80_000_000)
    parser.add_argument("--lanes", type=int, default=1)
    parser.add_argument("--gigabytes", type=float, default=20, help="left free on the card, for CUDA's context too")
    parser.add_argument("--host-memory", nargs="+", default=["24G", "0"], help="values of map's option, a run for each")
    args = parser.parse_args()
    reads, index, output = flawed_library(args, args.pairs), stored_index(args), args.work / "memory.bam"
    files = [linked(path, lane) for lane in range(args.lanes) for path in reads]
    held = cupy.cuda.Memory(max(0, cupy.cuda.runtime.memGetInfo()[0] - int(args.gigabytes * 1e9)))
    free = cupy.cuda.runtime.memGetInfo()[0]
    print(f"holding {held.size / 1e9:.1f} GB of the card, which leaves {free / 1e9:.1f}")
    for share in args.host_memory:
        command = map_command(args, files, output, "--index", index, "--host-memory", share)
        seconds, host, card = measured(command, "cuda")
        written = int(output.with_suffix(".flagstat").read_text().splitlines()[1].split()[0])
        speed = f"{written:,} reads in {seconds:.1f} s, {written / seconds / 1e6:.2f} M reads/s"
        peaks = f"{host / 1e9:.1f} GB of the host, {card / 1e9:.1f} of the card"
        print(f"--host-memory {share}: {speed}; {peaks}", flush=True)
        output.unlink()


if __name__ == "__main__":
    main()

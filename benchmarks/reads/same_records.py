"""Map simulated reads on each device, with 1 and many threads and with tiny batches; compare the records."""

import gzip
import hashlib
import sys
from pathlib import Path

from benchmarks.support.timing import parser_for, pygpu_map, simulated


def digest(bam: Path) -> str:
    """Hash all but the header's text, which holds the command line."""
    with gzip.open(bam) as file:
        file.read(int.from_bytes(file.read(8)[4:], "little"))
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def main() -> None:
    parser = parser_for(__doc__, pairs=100_000)
    parser.add_argument("--devices", nargs="+", default=["cuda", "cpu"])
    parser.add_argument("--bisulfite", metavar="LIBRARY", help="simulate and map this kind of library")
    args = parser.parse_args()
    reads, output, digests = simulated(args, args.pairs, library=args.bisulfite), args.work / "same.bam", set()
    bisulfite = ["--bisulfite", "auto"] if args.bisulfite else []
    for device in args.devices:
        for options in [], ["--threads", "1"], ["--batch-size", "200K", "--memory", "20M"]:
            pygpu_map(args, reads, output, "--device", device, *options, *bisulfite)
            digests.add(found := digest(output))
            print(found, device, *options)
    sys.exit("the records differ" if len(digests) > 1 else 0)


if __name__ == "__main__":
    main()

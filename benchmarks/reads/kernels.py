"""Add up the card's own time in every kernel of a mapping run, CuPy's too, from the first read to the finished BAM.

Batches run one at a time. Only the threads that inflate the input work beside them, which makes both sides' kernels
seem slower: so the time in which any kernel runs is given too. This needs PyTorch, for its profiler.
"""

import importlib
import logging
from collections import Counter

from benchmarks.support.timing import flawed_library, parser_for, stored_index
from pygpu.mapping import Lane, map_reads
from pygpu.runtime.kernels import KERNELS

STAGES = {  # a kernel belongs to the first stage with a string that its name holds
    "copies to and from the host": ("Memcpy HtoD", "Memcpy DtoH"),
    "inflating": ("inflate", "block_search", "stretches"),
    "parsing": ("fastq", "reads.", "short.read_packing"),
    "seeds": ("index.syncmers", "seeding"),
    "ungapped scores": ("short.candidates",),
    "gapped alignment": ("align.", "short.extension", "short.rescue", "short.traceback"),
    "sorting records": ("sorting.", "alignments.sorter"),
    "BAM records": ("alignments.", "bam.index"),
    "pairing and MAPQ": ("mapping.",),
    "compression": ("formats.gzip",),
    "radix sorts": ("Sort", "sort"),
    "scans and array steps": ("",),
}


def main() -> None:
    args = parser_for(__doc__, pairs=20_000_000).parse_args()
    reads, index = flawed_library(args, args.pairs), stored_index(args)
    profiler = importlib.import_module("torch.profiler")
    logging.getLogger("pygpu").setLevel(logging.DEBUG)  # which is what makes the batches take turns
    with profiler.profile(activities=[profiler.ProfilerActivity.CUDA]) as profile:
        lanes, output = [Lane(reads[0], reads[1])], args.work / "speed.bam"
        map_reads(args.reference, lanes, output, index=index, device="cuda", threads=args.threads)
    events = [event for event in profile.profiler.kineto_results.events() if event.device_type().name == "CUDA"]
    loaded = max(event.start_ns() for event in events if "_sum_tile" in event.name())  # the index's checksum
    by_symbol, by_kernel, by_stage = Counter[str](), Counter[str](), Counter[str]()
    for event in events:
        by_symbol[event.name()] += event.duration_ns() * (event.start_ns() > loaded)
    for symbol, time in by_symbol.items():
        own = [kernel.name for kernel in KERNELS if kernel.name.replace(".", "_") in symbol]
        name = max(own, key=len, default=symbol)
        by_kernel[name[:100]] += time
        by_stage[next(stage for stage, marks in STAGES.items() if any(mark in name for mark in marks))] += time
    for name, time in [*by_kernel.most_common(40), *by_stage.most_common()]:
        print(f"{time / 1e9:7.3f} s  {name}")
    seconds, busy_until = 0.0, loaded
    for event in sorted(events, key=lambda event: event.start_ns()):
        if not any(mark in event.name() for mark in next(iter(STAGES.values()))):
            seconds += max(0, (event.start_ns() + event.duration_ns()) - max(busy_until, event.start_ns())) / 1e9
            busy_until = max(busy_until, event.start_ns() + event.duration_ns())
    rate = 2 * args.pairs / seconds / 1e6
    print(f"some kernel runs: {seconds:.2f} s for {2 * args.pairs:,} reads; {rate:.1f} M reads/s")


if __name__ == "__main__":
    main()

"""Examine this machine and this installation. Private."""

import logging
import platform
from collections.abc import Iterator
from pathlib import Path

from pygpu import __version__
from pygpu.errors import DeviceError, PygpuError
from pygpu.example import write_example
from pygpu.formats.outputs import scratch_folder
from pygpu.mapping import Lane, map_reads
from pygpu.runtime.backends.choice import Device, describe_gpus, open_backend
from pygpu.runtime.cache.files import kernel_folder
from pygpu.runtime.cache.folder import is_writable

LEAST_ON_TRUE_CONTIG = 0.97  # of the example's reads; the rest are chimeric or in its duplication


def _map_example(folder: Path, device: Device, threads: int | None) -> list[list[str]]:
    lane, output = Lane(*sorted(folder.glob("paired_L001_R?.fastq.gz"))), folder / "example.sam"
    map_reads(folder / "reference.fa", [lane], output, device=device, threads=threads)
    return [line.split("\t") for line in output.read_text().splitlines() if not line.startswith("@")]


def _self_test(with_gpu: bool, threads: int | None) -> str:
    with scratch_folder(None) as folder:
        write_example(folder)
        records = _map_example(folder, "cpu", threads)
        placed = sum(record[0].partition(":")[0] == record[2] for record in records)
        if placed < LEAST_ON_TRUE_CONTIG * len(records):
            raise PygpuError(f"self-test failed: the CPU put {placed} of {len(records)} records on the right contig")
        if not with_gpu:
            return f"passed on the CPU ({len(records):,} records); not compared with a GPU"
        if _map_example(folder, "cuda", threads) != records:
            raise DeviceError(
                "self-test failed: the GPU's records differ from the CPU's. Use --device cpu, and report this"
            )
        return f"passed: the GPU and the CPU wrote the same {len(records):,} records"


def examine(device: Device, threads: int | None) -> Iterator[tuple[str, str]]:
    """Yield (subject, finding) as each is known. A failed self-test, or no GPU for device "cuda", raises."""
    logging.getLogger("pygpu").setLevel(logging.WARNING)  # the findings say it all
    yield "pygpu", f"{__version__} on Python {platform.python_version()}"
    yield from describe_gpus()
    yield (
        "kernel cache",
        f"{kernel_folder()}{'' if is_writable(kernel_folder()) else ' cannot be written; set PYGPU_CACHE_DIR'}",
    )
    with open_backend(device, threads) as backend:
        yield "back end", backend.description
    yield "self-test", _self_test(backend.name == "cuda", threads)

"""Write cleaned reads to gzipped FASTQ files: in one pass, or in two if duplicates are removed."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple, TypeVar

from pygpu.errors import writing
from pygpu.formats.fastq.records import PHRED, ReadColumns
from pygpu.formats.gzip.bgzf import write_bgzf_files
from pygpu.formats.outputs import scratch_folder
from pygpu.formats.streams.inputs import stored_size
from pygpu.qc.cleaner import Cleaned, Cleaner, unpaired_reads
from pygpu.qc.dedup.keys import DuplicateCriteria, duplicate_keys, renumber
from pygpu.qc.dedup.near_duplicates import find_duplicates
from pygpu.qc.read_stats import BatchStats, ReadStats
from pygpu.reads.batch import ReadBatch, numbered
from pygpu.reads.collating import Run
from pygpu.reads.fastq import read_fastq
from pygpu.reads.fastq_writing import encode_fastq
from pygpu.reads.tagging import tag_barcodes
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes
from pygpu.runtime.progress import Progress, counter
from pygpu.sorting.buffer import Records
from pygpu.sorting.external import ExternalSorter

Result = TypeVar("Result")


class OutputFiles(NamedTuple):
    mates: list[Path]  # one file for single reads, two for pairs
    unpaired: list[Path]  # one file, or none. It takes the reads that came without their mates
    keep_unpaired: bool  # and with this, those whose mates failed


class DedupSettings(NamedTuple):
    criteria: DuplicateCriteria
    memory: int  # bytes, for the sort
    scratch: Path  # the folder for temporary files
    batch_bytes: int
    progress: Progress | None


def _write(backend: Backend, paths: Sequence[Path], batches: Iterable[list[Bytes]]) -> None:
    """Each batch has a text for each file."""
    with ExitStack() as stack:
        write_bgzf_files(backend, [stack.enter_context(path.open("wb")) for path in paths], batches)


def _holds_orphans(batch: ReadBatch, outputs: OutputFiles) -> bool:
    return len(outputs.mates) == 2 and not batch.paired


def _encoder(backend: Backend, outputs: OutputFiles) -> Callable[[Cleaned], list[Bytes]]:
    def encode(cleaned: Cleaned) -> list[Bytes]:
        texts, nothing = encode_fastq(backend, cleaned.passed), cleaned.passed.text[:0]
        if _holds_orphans(cleaned.passed, outputs):
            return [nothing, nothing, *texts]
        unpaired = encode_fastq(backend, unpaired_reads(backend, cleaned)) if outputs.keep_unpaired else [nothing]
        return texts + unpaired[: len(outputs.unpaired)]

    return encode


def _clean_runs(
    cleaner: Cleaner, runs: Iterable[Run], lane: str, finish: Callable[[Cleaned], Result]
) -> Generator[Result]:
    for run in runs:
        yield from cleaner.clean_lane(run.batches, lane, finish, run.orphans)


def write_cleaned(backend: Backend, cleaner: Cleaner, runs: Iterable[Run], lane: str, outputs: OutputFiles) -> None:
    with closing(_clean_runs(cleaner, runs, lane, _encoder(backend, outputs))) as texts:
        _write(backend, [*outputs.mates, *outputs.unpaired], texts)


def write_deduplicated(
    backend: Backend,
    cleaner: Cleaner,
    runs: Iterable[Run],
    lane: str,
    outputs: OutputFiles,
    settings: DedupSettings,
) -> None:
    """Clean the reads into temporary files while their duplicate keys are sorted; then copy all but the duplicates.

    Two passes are needed because the copy to keep, the one with the best qualities, may be the last read.
    """
    encode, templates, orphans = _encoder(backend, outputs), 0, ReadStats(backend)
    runs = (run._replace(batches=tag_barcodes(backend, run.batches)) for run in runs)

    def finish(cleaned: Cleaned) -> tuple[list[Bytes], Records | BatchStats]:
        if _holds_orphans(cleaned.passed, outputs):  # which are all kept
            return encode(cleaned), orphans.measure(cleaned.passed)
        return encode(cleaned), duplicate_keys(backend, cleaned.clipped, settings.criteria.key_bases)

    def sorting(results: Iterator[tuple[list[Bytes], Records | BatchStats]]) -> Iterator[list[Bytes]]:
        nonlocal templates
        for texts, found in results:
            if isinstance(found, BatchStats):
                orphans.add(found)
            else:
                renumber(backend, found, templates)
                sorter.add(found)
                templates += len(found.key)
            yield texts

    with ExitStack() as stack:
        with writing(f"temporary files in {settings.scratch}"):
            folder = stack.enter_context(scratch_folder(settings.scratch))
            temporary = [folder / path.name for path in outputs.mates]
            sorter = stack.enter_context(closing(ExternalSorter(backend, settings.memory, settings.scratch)))
            results = stack.enter_context(closing(_clean_runs(cleaner, runs, lane, finish)))
            _write(backend, [*temporary, *outputs.unpaired], sorting(results))
        with backend.timed("finding duplicates"):
            is_duplicate = find_duplicates(backend, sorter.sorted(), templates, settings.criteria.mismatches)
        advance = counter(settings.progress, "removing duplicates", stored_size(temporary))
        again = read_fastq(backend, temporary, settings.batch_bytes, advance, PHRED, warn=False)
        cleaner.after = orphans
        texts = _without_duplicates(backend, stack.enter_context(closing(again)), is_duplicate, cleaner.after)
        _write(backend, outputs.mates, texts)


def _without_duplicates(
    backend: Backend, batches: Iterator[ReadBatch], is_duplicate: Bytes, stats: ReadStats
) -> Iterator[list[Bytes]]:
    def process(_: None, work: tuple[int, ReadBatch]) -> tuple[list[Bytes], BatchStats]:
        first, batch = work
        flags = is_duplicate[first : first + batch.templates].repeat(1 + batch.paired)
        rows = backend.find(backend.to_device(flags), 0)
        reads = ReadColumns._make(backend.take(column, rows) for column in batch.reads)
        kept = ReadBatch(batch.text, reads, len(rows), batch.paired)
        return encode_fastq(backend, kept), stats.measure(kept)

    for texts, of_batch in backend.share(process, None, numbered(batches)):
        stats.add(of_batch)
        yield texts

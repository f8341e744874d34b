"""Write cleaned reads to gzipped FASTQ files: in one pass, or in two if duplicates are removed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from pygpu.errors import writing
from pygpu.formats.fastq.records import PHRED
from pygpu.formats.gzip.bgzf import write_bgzf_files
from pygpu.formats.outputs import scratch_folder
from pygpu.formats.streams.inputs import stored_size
from pygpu.qc.cleaner import Cleaned, Cleaner
from pygpu.qc.duplicates import find_copies
from pygpu.qc.profile import Counts, Profile, count
from pygpu.qc.signatures import Likeness, renumber, sign
from pygpu.reads.batch import ReadBatch, numbered
from pygpu.reads.fastq import read_fastq
from pygpu.reads.fastq_writing import encode_fastq
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes
from pygpu.runtime.progress import Progress, counter
from pygpu.sorting.buffer import Records
from pygpu.sorting.external import ExternalSorter


class Targets(NamedTuple):
    mates: list[Path]
    unpaired: list[Path]  # one file, or none


class Deduplication(NamedTuple):
    likeness: Likeness
    memory: int
    scratch: Path
    batch_bytes: int
    progress: Progress | None


def _write(backend: Backend, paths: Sequence[Path], batches: Iterable[list[Bytes]]) -> None:
    """Each batch has a text for each file."""
    with ExitStack() as stack:
        write_bgzf_files(backend, [stack.enter_context(path.open("wb")) for path in paths], batches)


def _encoder(backend: Backend, targets: Targets) -> Callable[[Cleaned], list[Bytes]]:
    return lambda cleaned: [
        text
        for batch in (cleaned.passed, cleaned.unpaired)[: 1 + len(targets.unpaired)]
        for text in encode_fastq(backend, batch)
    ]


def write_cleaned(
    backend: Backend, cleaner: Cleaner, batches: Iterator[ReadBatch], lane: str, targets: Targets
) -> None:
    with closing(cleaner.clean_lane(batches, lane, _encoder(backend, targets))) as texts:
        _write(backend, [*targets.mates, *targets.unpaired], texts)


def write_distinct(
    backend: Backend,
    cleaner: Cleaner,
    batches: Iterator[ReadBatch],
    lane: str,
    targets: Targets,
    settings: Deduplication,
) -> None:
    """The best copy may be the last read, so the cleaned reads wait in temporary files until all are known."""
    encode, templates = _encoder(backend, targets), 0

    def finish(cleaned: Cleaned) -> tuple[list[Bytes], Records]:
        return encode(cleaned), sign(backend, cleaned.clipped, settings.likeness.shared)

    def sorting(results: Iterator[tuple[list[Bytes], Records]]) -> Iterator[list[Bytes]]:
        nonlocal templates
        for texts, signatures in results:
            sorter.add(renumber(signatures, templates))
            templates += len(signatures.key)
            yield texts

    with ExitStack() as stack:
        with writing(f"temporary files in {settings.scratch}"):
            folder = stack.enter_context(scratch_folder(settings.scratch))
            waiting = [folder / path.name for path in targets.mates]
            sorter = stack.enter_context(closing(ExternalSorter(backend, settings.memory, settings.scratch)))
            results = stack.enter_context(closing(cleaner.clean_lane(batches, lane, finish)))
            _write(backend, [*waiting, *targets.unpaired], sorting(results))
        with backend.timed("finding duplicates"):
            is_copy = find_copies(backend, sorter.sorted(), templates, settings.likeness.mismatches)
        advance = counter(settings.progress, "removing duplicates", stored_size(waiting))
        again = read_fastq(backend, waiting, len(waiting) == 2, settings.batch_bytes, advance, PHRED, warn=False)
        cleaner.after = Profile()
        texts = _without_copies(backend, stack.enter_context(closing(again)), is_copy, cleaner.after)
        _write(backend, targets.mates, texts)


def _without_copies(
    backend: Backend, batches: Iterator[ReadBatch], is_copy: Bytes, profile: Profile
) -> Iterator[list[Bytes]]:
    def process(work: tuple[int, ReadBatch]) -> tuple[list[Bytes], Counts]:
        first, batch = work
        flags = is_copy[first : first + batch.templates].repeat(1 + batch.paired)
        kept = batch.rows(backend.where(backend.to_device(flags) == 0))
        return encode_fastq(backend, kept), count(backend, kept)

    for texts, counts in backend.map(process, numbered(batches)):
        profile.add(counts)
        yield texts

"""Finish a sample: mark its duplicates, and write its alignments, its metrics and its report."""

import logging
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pygpu.alignments.duplicates import Duplicates, find_duplicates, mark_duplicates
from pygpu.alignments.flow_cells import PATTERNED_DISTANCE
from pygpu.alignments.sample import AlignedSample
from pygpu.alignments.stats.findings import MAPPED_TO_USE, judge_mapping
from pygpu.alignments.stats.insert_sizes import insert_size_metrics
from pygpu.alignments.stats.metrics import MappingSummary, duplication_metrics, flagstat, mapping_metrics, summarise
from pygpu.alignments.writing import SUFFIXES, write_alignments
from pygpu.errors import UsageError
from pygpu.formats.bam import FLAGS
from pygpu.formats.cram.checksums import Checksums
from pygpu.formats.fasta.reference import Reference
from pygpu.formats.outputs import staged
from pygpu.reads.read_groups import libraries_of, read_group_line
from pygpu.report import write_report
from pygpu.report.metrics_files import earlier_header, write_metrics
from pygpu.report.parts import Json
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.backends.side_streams import side_stream
from pygpu.runtime.kernels import Bytes, Int32s, Int64s
from pygpu.runtime.overlap import ReadAhead
from pygpu.runtime.progress import Progress, counter
from pygpu.sorting.buffer import Records

logger = logging.getLogger(__name__)
# The files beside the output have these in place of its suffix.
_DUPLICATES, _FLAGSTAT = ".duplicate_metrics.txt", ".flagstat"
_MAPPING, _QC, _REPORT = ".mapping.json", ".mapping.qc.json", ".mapping.html"


@dataclass(frozen=True)
class ExtraResults:
    """What a mapper adds to a sample's results, from its extra counts and its notes."""

    metrics: Json = field(default_factory=dict)  # further members of the mapping metrics
    files: Mapping[str, str] = field(default_factory=dict)  # texts, by the ending that replaces the output's suffix
    mapped_to_use: float = MAPPED_TO_USE


def check_output(output: Path, csi: bool, suffixes: Sequence[str] = SUFFIXES) -> None:
    if output.suffix not in suffixes:
        endings = " or ".join(filter(None, [", ".join(suffixes[:-1]), suffixes[-1]]))
        raise UsageError(f"the output's name must end in {endings}, not {output.name!r}")
    if os.path.isdir(output):  # noqa: PTH112 (Path.is_dir raises where it may not look)
        raise UsageError(f"the output {output} is a folder")
    if csi and output.suffix != ".bam":
        raise UsageError("only a BAM file has a CSI index")


def printable_name(output: Path) -> str:
    """Return the output's name in ASCII, as the headings of the files beside it give it."""
    return ascii(output.name)[1:-1]


def _has_heading(path: Path, words: str) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return words.encode() in file.read(4096)
    return False


def _earlier_metrics(output: Path, extra_headings: Mapping[str, str]) -> list[Path]:
    """Return the optional files that an earlier run wrote for this output, and not for one of another format."""
    stem = output.with_suffix("")
    headings = {_DUPLICATES: f"[{printable_name(output)}] written by pygpu", **extra_headings}
    files = [path for ending, words in headings.items() if _has_heading(path := Path(f"{stem}{ending}"), words)]
    qc = Path(f"{stem}{_QC}")  # which names no output, and so is taken to belong to the one that is replaced
    return [*files, qc] if output.exists() and earlier_header(qc) else files


def staged_results(
    output: Path, extra_headings: Mapping[str, str], others: Callable[[Path], list[Path]]
) -> AbstractContextManager[Path]:
    """Give a folder for `finish_sample` to write in. Its files then replace all those of an earlier run.

    `extra_headings` has the ending of each extra file that a mapper may write, and words that show it is this output's.
    `others(output)` names any further files that go with the earlier run's.
    """
    return staged(output.parent, output.name, lambda: _earlier_metrics(output, extra_headings) + others(output))


def _write_metrics(
    output: Path,
    reference: Path,
    sample: AlignedSample,
    extra: ExtraResults,
    duplicates: Duplicates,
    by_high_byte: Int64s,
) -> None:
    counts, stem = sample.counts, str(output.with_suffix(""))
    texts = {_FLAGSTAT: flagstat(counts.by_flag, counts.histograms, by_high_byte), **extra.files}
    if sample.mark_duplicates:
        libraries = libraries_of(sample.read_groups)
        texts[_DUPLICATES] = duplication_metrics(printable_name(output), libraries, counts.by_flag, duplicates)
    for ending, text in texts.items():
        Path(stem + ending).write_text(text)
    metrics = mapping_metrics(counts.by_flag, duplicates, counts.histograms, sample.mark_duplicates)
    metrics |= insert_size_metrics(counts) | extra.metrics
    files = [write_metrics(Path(stem + _MAPPING), "mapping", sample.name, metrics, reference)]
    if counts.qc:
        files.append(write_metrics(Path(stem + _QC), "qc", sample.name, counts.qc, reference))
    write_report(files, stem + _REPORT)


def _patterned(duplicates: Duplicates) -> str:
    """List the read groups that were given the larger optical distance."""
    return ", ".join(group for group, pixels in duplicates.optical_distances.items() if pixels == PATTERNED_DISTANCE)


def _made_ahead(backend: Backend, pieces: Iterable[Records]) -> Generator[Records]:
    """Make the next pieces on another thread and stream, so that the device has work while this thread is in Python."""
    if backend.seconds is not None:  # kernels that run side by side would blur each other's times
        yield from pieces
        return

    def finished() -> Generator[Records]:
        with side_stream(backend):
            for piece in pieces:
                backend.wait()
                yield piece

    backend.wait()
    with closing(ReadAhead(finished(), 1)) as ahead:
        for piece in ahead:
            # The caller may let a piece go while its kernels still run, which only its own stream's memory allows.
            own = piece.copied(backend) if backend.name == "cuda" else piece
            backend.wait()
            del piece
            yield own


def finish_sample(
    backend: Backend,
    reference: Reference,
    sample: AlignedSample,
    extra: ExtraResults,
    output: Path,
    *,
    csi: bool = False,
    optical_distance: int | None = None,
    scratch: Path,
    checksums: Checksums | None = None,
    progress: Progress | None = None,
    watch: Callable[[Bytes, Int32s], None] | None = None,
) -> MappingSummary:
    """`watch` is given the bytes and the sizes of each piece of marked records, in the file's order."""
    counts, by_high_byte = sample.counts, np.zeros(FLAGS >> 8, np.int64)
    groups = sample.read_groups
    with backend.timed("finding duplicates, in all"), closing(_made_ahead(backend, sample.duplicate_keys)) as keys:
        duplicates = find_duplicates(backend, keys, counts.templates, groups, optical_distance)
    if optical_distance is None and (patterned := _patterned(duplicates)):
        logger.info("%s: the flow cell looks patterned, so the optical distance is %d", patterned, PATTERNED_DISTANCE)

    def marked_records() -> Iterator[Records]:
        nonlocal by_high_byte
        for piece in sample.records:
            by_high_byte += mark_duplicates(backend, piece, duplicates.is_duplicate)
            yield piece

    def watched(pieces: Iterable[Records]) -> Iterator[Records]:
        advance = counter(progress, "writing", int(counts.by_flag.sum()))
        for piece in pieces:
            if watch:
                watch(piece.data, piece.size)
            yield piece
            advance(len(piece.key))

    header_lines = [*map(read_group_line, groups), *sample.programs]
    with backend.timed("writing, in all"), closing(_made_ahead(backend, marked_records())) as records:
        write_alignments(backend, output, reference, header_lines, watched(records), csi, scratch, checksums)
    summary = summarise(counts.by_flag, duplicates.counts)
    lanes = [group["ID"] for group in groups]
    judge_mapping(counts, summary, duplicates.reads_with_umis, lanes, reference.path.name, extra.mapped_to_use)
    _write_metrics(output, reference.path, sample, extra, duplicates, by_high_byte)
    return summary

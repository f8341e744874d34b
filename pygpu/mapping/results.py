"""Finish a sample: mark its duplicates, and write its alignments and their figures."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pygpu import __version__
from pygpu.alignments.writing import SUFFIXES, write_alignments
from pygpu.errors import UsageError
from pygpu.formats.bam import FLAGS
from pygpu.formats.fasta.reference import Reference
from pygpu.formats.outputs import staged
from pygpu.mapping.bisulfite.metrics import REPORT_SUFFIXES, alignment_report, bisulfite_metrics
from pygpu.mapping.counts import Counts
from pygpu.mapping.duplicates import find_duplicates, mark
from pygpu.mapping.findings import judge_mapping
from pygpu.mapping.lanes import libraries_of
from pygpu.mapping.metrics import MappingSummary, duplication_metrics, flagstat, mapping_metrics, summarise
from pygpu.report import write_report
from pygpu.report.metrics_files import earlier_header, write_metrics
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s
from pygpu.runtime.progress import Progress, counter
from pygpu.sorting.buffer import Records

_DUPLICATES, _FLAGSTAT, _MAPPING, _QC, _REPORT = (
    ".duplicate_metrics.txt",
    ".flagstat",
    ".mapping.json",
    ".mapping.qc.json",
    ".mapping.html",
)


class Sample(NamedTuple):
    """Mapped reads. The signatures and the records come sorted by key, and are used in that order."""

    name: str
    groups: Sequence[dict[str, str]]
    programs: Sequence[str]  # @PG lines
    mark_duplicates: bool
    counts: Counts
    signatures: Iterable[Records]
    records: Iterable[Records]


def program_line(command: str | None, fields: str = "ID:pygpu") -> str:
    """CL may be UTF-8. Only what a header cannot hold is escaped, so that the command can be run again."""
    text = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in command or "")
    return f"@PG\t{fields}\tPN:pygpu\tVN:{__version__}" + f"\tCL:{text}" * bool(text)


def check_output(output: Path, csi: bool, suffixes: Sequence[str] = SUFFIXES) -> None:
    if output.suffix not in suffixes:
        endings = " or ".join(filter(None, [", ".join(suffixes[:-1]), suffixes[-1]]))
        raise UsageError(f"the output's name must end in {endings}, not {output.name!r}")
    if os.path.isdir(output):  # noqa: PTH112 (Path.is_dir raises where it may not look)
        raise UsageError(f"the output {output} is a folder")
    if csi and output.suffix != ".bam":
        raise UsageError("only a BAM file has a CSI index")


def _named(output: Path) -> str:
    return ascii(output.name)[1:-1]


def _says(path: Path, words: str) -> bool:
    """Say whether a file starts with a heading that holds these words."""
    with suppress(OSError), path.open("rb") as file:
        return words.encode() in file.read(4096)
    return False


def _earlier_figures(output: Path) -> list[Path]:
    """Return the optional figures that an earlier run wrote for this file, and not for one of another format."""
    name, stem = _named(output), output.with_suffix("")
    headings = {_DUPLICATES: f"[{name}] written by pygpu"}
    headings |= dict.fromkeys(REPORT_SUFFIXES, f": {name} (written by pygpu")
    figures = [path for ending, words in headings.items() if _says(path := Path(f"{stem}{ending}"), words)]
    qc = Path(f"{stem}{_QC}")  # which names no file, and so goes with the one that is replaced
    return [*figures, qc] if output.exists() and earlier_header(qc) else figures


def staged_results(output: Path) -> AbstractContextManager[Path]:
    return staged(output.parent, output.name, lambda: _earlier_figures(output))


def _write_figures(output: Path, reference: Path, sample: Sample, verdicts: Int64s, marked: Int64s) -> None:
    """`marked` is the sum of what `mark` returned."""
    counts, stem, name = sample.counts, str(output.with_suffix("")), _named(output)
    if sample.mark_duplicates:
        text = duplication_metrics(name, libraries_of(sample.groups), counts.by_flag, verdicts)
        Path(stem + _DUPLICATES).write_text(text)
    Path(stem + _FLAGSTAT).write_text(flagstat(counts.by_flag, counts.tallies, marked))
    metrics = mapping_metrics(counts.by_flag, verdicts, counts.tallies, sample.mark_duplicates)
    for paired, conversions in counts.conversions.items():
        report = alignment_report(name, paired, conversions, counts.bisulfite_libraries)
        Path(stem + REPORT_SUFFIXES[paired]).write_text(report)
    if counts.conversions:
        conversions = np.sum([*counts.conversions.values()], axis=0)
        metrics["bisulfite"] = bisulfite_metrics(conversions, counts.bisulfite_libraries)
    files = [write_metrics(Path(stem + _MAPPING), "mapping", sample.name, metrics, reference)]
    if counts.qc:
        files.append(write_metrics(Path(stem + _QC), "qc", sample.name, counts.qc, reference))
    write_report(files, stem + _REPORT)


def write_results(
    backend: Backend,
    reference: Reference,
    sample: Sample,
    output: Path,
    csi: bool,
    scratch: Path,
    progress: Progress | None,
) -> MappingSummary:
    counts, marked = sample.counts, np.zeros(FLAGS >> 8, np.int64)
    with backend.timed("finding duplicates, in all"):
        is_duplicate, verdicts = find_duplicates(backend, sample.signatures, counts.templates, len(counts.by_flag))

    def records() -> Iterator[Records]:
        nonlocal marked
        advance = counter(progress, "writing", int(counts.by_flag.sum()))
        for piece in sample.records:
            marked += mark(backend, piece, is_duplicate)
            yield piece
            advance(len(piece.key))

    lines = ["\t".join(["@RG", *(f"{name}:{value}" for name, value in group.items())]) for group in sample.groups]
    with backend.timed("writing, in all"):
        write_alignments(backend, output, reference, [*lines, *sample.programs], records(), csi, scratch)
    summary = summarise(counts.by_flag, verdicts)
    judge_mapping(counts, summary, [group["ID"] for group in sample.groups], reference.path.name)
    _write_figures(output, reference.path, sample, verdicts, marked)
    return summary

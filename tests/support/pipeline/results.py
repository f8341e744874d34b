"""Read what a run of the pipeline published."""

import json
from pathlib import Path

import pysam

from support.pipeline.runner import Run

MAPPING = ["flagstat", "mapping.json", "mapping.qc.json", "mapping.html"]
BAM = ["bam", "bam.bai", "duplicate_metrics.txt", *MAPPING]


def metrics(run: Run, path: str) -> dict:
    return json.loads((run.folder / "results" / path).read_text())


def records(path: Path, reference: Path | None = None) -> list[str]:
    with pysam.AlignmentFile(str(path), reference_filename=reference and str(reference)) as alignments:
        return [record.to_string() for record in alignments]

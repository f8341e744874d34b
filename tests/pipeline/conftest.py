from pathlib import Path

import pytest
from support.pipeline.runner import pygpu


@pytest.fixture(scope="package")
def example_folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("pipeline") / "example"
    pygpu("example", folder)
    return folder


@pytest.fixture(scope="package")
def example_inputs(example_folder: Path) -> list[str | Path]:
    sheet, fasta = example_folder / "samplesheet.csv", example_folder / "reference.fa"
    return ["--input", sheet, "--fasta", fasta, "--outdir", "results"]

"""Local tasks share out the machine's cards. These are only named, so the tasks are stubs."""

import uuid
from pathlib import Path

import pytest
from support.pipeline.runner import brief_nextflow

pytestmark = pytest.mark.nextflow

# A task holds its card for two seconds, and finds a marker there if another does too.
CONFIG = """
executor.$local.queueSize = 8
executor.cpus = 64
executor.memory = 512.GB
process.afterScript = {
    task.accelerator ? 'held=../../$CUDA_VISIBLE_DEVICES; mkdir $held || touch shared; sleep 2; rmdir $held' : null
}
"""


def test_tasks_at_once_never_share_a_card(example_folder, tmp_path):
    cards = [f"GPU-{uuid.uuid4()}" for _ in range(2)]
    for name in "abcd":
        (tmp_path / f"{name}.fastq").touch()
    (tmp_path / "sheet.csv").write_text("sample,fastq_1\n" + "".join(f"{name},{name}.fastq\n" for name in "abcd"))
    options = ["--input", "sheet.csv", "--fasta", example_folder / "reference.fa", "--outdir", "results"]
    options += ["-stub", "-profile", "gpu", "--skip_depth", "--skip_multiqc"]
    run = brief_nextflow(tmp_path, *options, config=CONFIG, env={"CUDA_VISIBLE_DEVICES": ",".join(cards)})
    run.assert_passed()
    assert len(run.commands("PYGPU_MAP")) == 4
    assert list(tmp_path.glob("work/??/*/shared")) == []
    for card in cards:
        Path(f"/tmp/pygpu-card-{card}").rmdir()  # each was tried

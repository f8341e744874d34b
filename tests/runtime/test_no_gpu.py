import pytest
from support.commands import PYGPU, run

from pygpu.runtime.backends.no_gpu import explain_no_card


@pytest.mark.parametrize(
    ("environment", "driver", "expected"),
    [
        ({"CUDA_VISIBLE_DEVICES": ""}, 13000, "CUDA_VISIBLE_DEVICES='' hides every card"),
        ({"CUDA_VISIBLE_DEVICES": "NoDevFiles", "SLURM_JOB_ID": "1"}, 0, "hides every card"),
        ({"SLURM_JOB_ID": "1"}, 13000, "this SLURM job was given no GPU"),
        ({"CUDA_VISIBLE_DEVICES": "0", "SLURM_JOB_ID": "1"}, 0, "has no NVIDIA driver"),
        ({}, 12040, "the driver supports CUDA 12 and this installation needs 13; use the cuda12 image"),
        ({}, 11080, "it must be 525 or later"),
        ({"CUDA_VISIBLE_DEVICES": "7"}, 13000, "the driver shows no card for CUDA_VISIBLE_DEVICES='7'"),
    ],
)
def test_the_cause_is_named(monkeypatch, environment, driver, expected):
    for name in "CUDA_VISIBLE_DEVICES", "SLURM_JOB_ID":
        monkeypatch.delenv(name, raising=False)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert expected in explain_no_card(driver, 13)


@pytest.mark.gpu
@pytest.mark.parametrize(("visible", "expected"), [("", "hides every card"), ("99", "the driver shows no card")])
def test_a_command_gives_the_doctors_explanation(example, tmp_path, visible, expected):
    hidden = {"env": {"CUDA_VISIBLE_DEVICES": visible}, "status": 3}
    error = run(*PYGPU, "index", example / "reference.fa", "-o", tmp_path, "--device", "cuda", **hidden).stderr
    assert expected in error
    assert expected in run(*PYGPU, "doctor", "--device", "cuda", **hidden).stdout

"""Say why CUDA finds no card, from what the process can see of its job and its container."""

import os
from pathlib import Path


def _gpu_flag() -> str | None:
    """The option that gives a card to this container, if the process is in one."""
    if Path("/.singularity.d").exists():
        return "--nv"
    if os.environ.get("container") == "podman":  # noqa: SIM112 (Podman's own spelling)
        return "--device nvidia.com/gpu=all"
    return "--gpus all" if Path("/.dockerenv").exists() else None


def explain_no_card(driver: int, release: int) -> str:
    """`driver` is the newest CUDA that the driver supports, as 12040, or 0 for none; `release` is the one installed."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible in ("", "-1", "NoDevFiles"):
        return f"CUDA_VISIBLE_DEVICES={visible!r} hides every card"
    if visible is None and "SLURM_JOB_ID" in os.environ:
        return "this SLURM job was given no GPU; ask for one with --gres=gpu:1, or run the pipeline with -profile gpu"
    if not driver:
        if flag := _gpu_flag():
            return f"this container has no NVIDIA driver: start it with {flag}, on a machine that has a GPU"
        return "this machine has no NVIDIA driver"
    if driver // 1000 < release:
        remedy = "use the cuda12 image or extra" if driver >= 12000 else "it must be 525 or later"
        return f"the driver supports CUDA {driver // 1000} and this installation needs {release}; {remedy}"
    return "the driver shows no card" + (f" for CUDA_VISIBLE_DEVICES={visible!r}" if visible else "")

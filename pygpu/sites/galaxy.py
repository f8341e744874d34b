"""Write a site as a job configuration of Galaxy, for the tools in conf/galaxy/."""

from typing import Any

import yaml

from pygpu.errors import UsageError
from pygpu.run_log import warn
from pygpu.sites.settings import Limits, Site

_GRAPH_COMMANDS = "cliques", "frequent", "match", "motifs", "paths", "plexes", "quasi_cliques"
_COMMANDS = "align", "consensus", "depth", "map", "methylation", "qc", "search", "snpmap"
GPU_TOOLS = tuple(f"pygpu_{name}" for name in (*_COMMANDS, *(f"graph_{name}" for name in _GRAPH_COMMANDS)))
CPU_TOOLS = ("pygpu_report",)
# The first suits a human genome's bisulfite reads. Galaxy does not retry with more.
_COMPUTING, _LIGHT = Limits(12, 32 << 10, 8 * 3600), Limits(1, 4 << 10, 8 * 3600)

# Docker and Podman see every card of the node, and a job may number its own from 0, so they get the card's UUID.
_CARD = (
    '$(nvidia-smi --id="$CUDA_VISIBLE_DEVICES" --query-gpu=uuid --format=csv,noheader 2>/dev/null'
    ' | grep ^GPU- || echo "$CUDA_VISIBLE_DEVICES")'
)
_GPU_FLAGS = {
    "apptainer": "--nv",
    "singularity": "--nv",
    "docker": f'--gpus "device={_CARD}"',
    "podman": f'--device "nvidia.com/gpu={_CARD}" --security-opt label=disable',
}
# Galaxy gives each job an empty home, in which the GPU's kernels would be compiled anew.
_CACHE = 'export PYGPU_CACHE_DIR="${PYGPU_CACHE_DIR:-$HOME/.cache/pygpu}"; mkdir -p "$PYGPU_CACHE_DIR"'
# Galaxy takes a job that left no exit code for a success, so this one stands until the command's own replaces it.
_UNFINISHED = (
    'for script in "$_GALAXY_JOB_DIR"/galaxy_*.sh; do [ -e "${script%.sh}.ec" ] || echo 143 >"${script%.sh}.ec"; done'
)


def _slurm(site: Site, wanted: Limits, gpu: bool) -> dict[str, Any]:
    """The runner writes a line `#SBATCH KEY VALUE` for each `job_KEY`."""
    most = site.gpu_limits if gpu else site.cpu_limits
    cpus, memory, seconds = (min(value, getattr(most, name) or value) for name, value in vars(wanted).items())
    options = {
        "partition": site.gpu_queue if gpu else site.cpu_queue,
        "cpus-per-task": cpus,
        "mem": f"{memory}M",
        "time": max(1, seconds // 60),
        "account": site.account,
        "qos": site.qos,
        site.gpu_request: gpu and ":".join(filter(None, ["gpu" * (site.gpu_request == "gres"), site.gpu_type, "1"])),
    }
    return {
        "runner": "slurm_commands",
        "shell_plugin": "LocalShell",
        "job_plugin": "Slurm",
        **{f"job_--{name}": str(value) for name, value in options.items() if value},
        **{f"job_{option}": "" for option in site.options + site.gpu_options * gpu},
        "env": [{"execute": _UNFINISHED}],
    }


def _container(site: Site, gpu: bool) -> dict[str, Any]:
    if site.engine == "none":
        return {}
    kind, mount = ("docker", "--volume") if site.engine in ("docker", "podman") else ("singularity", "--bind")
    passed = ["PYGPU_CACHE_DIR", "PYGPU_DEVICE", "SLURM_JOB_ID", *["CUDA_VISIBLE_DEVICES"] * (kind != "docker")]
    flags = [f'{mount} "$PYGPU_CACHE_DIR:$PYGPU_CACHE_DIR"', *[_GPU_FLAGS[site.engine]] * gpu]
    image = str(site.container)
    if kind == "singularity" and "://" not in image and not image.startswith("/") and not image.endswith(".sif"):
        image = f"docker://{image}"
    return {
        f"{kind}_enabled": True,
        f"{kind}_cmd": site.engine,
        f"{kind}_sudo": False,
        f"{kind}_run_extra_arguments": " ".join(flags),
        **{f"{kind}_env_{name}": f"${name}" for name in passed},
        # Results belong to Galaxy's user, who in rootless Podman is the container's root.
        **({"docker_set_user": "0:0"} if site.engine == "podman" else {}),
        "container_override": [{"type": kind, "identifier": image, "shell": "/bin/bash"}],
        "require_container": True,
    }


def _environment(site: Site, wanted: Limits, gpu: bool) -> dict[str, Any]:
    """Galaxy reads the outputs' metadata in the job. Outside it, this runner races with the job's clean-up."""
    scripts = [{"execute": script} for script in (_UNFINISHED, site.before_script, _CACHE) if script]
    return {
        **_slurm(site, wanted, gpu),
        "env": [{"name": "PYGPU_DEVICE", "value": "cuda" if gpu else "cpu"}, *scripts],
        **_container(site, gpu),
    }


def _check(site: Site) -> None:
    if site.engine != "none" and not site.container:
        raise UsageError(f"Galaxy needs the image that {site.engine} is to run: give --container, or --engine none")
    if site.account_required and not site.account:
        raise UsageError("this cluster needs an account for Galaxy's jobs: give --account")
    if any(option.startswith("--clusters") for option in site.options + site.gpu_options):
        raise UsageError(
            "Galaxy cannot follow jobs that are sent with --clusters: "
            "run it on a login node of that cluster, and take the option out of the description"
        )
    if not site.gpu_queue:
        warn("there is no GPU queue, so every tool computes on the CPU; name one with --gpu-queue")
    for name in "submit_rate", "poll_interval":
        if getattr(site, name):
            warn("%s is left out: a job configuration of Galaxy has no such setting", name)


def format_job_conf(site: Site) -> str:
    _check(site)
    environments = {
        "pygpu_compute": _environment(site, _COMPUTING, bool(site.gpu_queue)),
        "pygpu_light": _environment(site, _LIGHT, False),
        "other_tools": _slurm(site, _LIGHT, False),
    }
    settings: dict[str, Any] = {
        "runners": {"slurm_commands": {"load": "galaxy.jobs.runners.cli:ShellJobRunner"}},
        "execution": {"default": "other_tools", "environments": environments},
        "tools": [
            {"id": tool, "environment": "pygpu_compute" if tool in GPU_TOOLS else "pygpu_light"}
            for tool in GPU_TOOLS + CPU_TOOLS
        ],
    }
    if site.queue_size:
        limit = {"type": "environment_total_concurrent_jobs", "tag": "slurm", "value": site.queue_size}
        settings["limits"] = [limit]
        for environment in environments.values():
            environment["tags"] = ["slurm"]
    title = "# Galaxy's job configuration for pygpu on one SLURM cluster, written by `pygpu site`.\n"
    return title + yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, width=1000)

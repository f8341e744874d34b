"""These tests run only when asked for, so a missing program fails them."""

import os
import shutil
import ssl
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from support.commands import run
from support.folders import ROOT
from support.pipeline.servers import container_engine, slurm_cluster

PROGRAMS = "actionlint apptainer docker docker-registry ip mmdebstrap munged podman runc sbatch slurmctld slurmd"


@pytest.fixture(scope="session", autouse=True)
def _requirements():
    missing = [program for program in PROGRAMS.split() if not shutil.which(program)]
    assert not missing, f"install {', '.join(missing)}, as .ci/run does"
    assert os.geteuid() == 0, "the cluster tests start their own SLURM, which needs root"


@dataclass(frozen=True)
class Image:
    name: str
    env: dict[str, str]
    """For the clients of Docker and Podman."""


def make_base(folder, env):
    """Debian with this machine's package sources and certificates, so that no registry need be reached."""
    sources = next(filter(Path.exists, map(Path, ["/etc/apt/sources.list.d/debian.sources", "/etc/apt/sources.list"])))
    copies = (
        f"--customize-hook=upload {os.environ.get('PIP_CERT') or ssl.get_default_verify_paths().cafile} /etc/pip.pem"
    )
    dates = '--aptopt=Acquire::Check-Valid-Until "false"'
    slim = [f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in ("doc", "info", "locale", "man")]
    run("mmdebstrap", "--variant=apt", dates, copies, *slim, "bookworm", folder / "base.tar", sources)
    run("podman", "import", "--change", "ENV=PIP_CERT=/etc/pip.pem", folder / "base.tar", "localhost/base", env=env)


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    """Built and pushed by the release script, then deleted here and pulled again.

    The build's layers stay, since they take minutes to unpack. Apptainer fetches each of them from the registry.
    """
    folder = tmp_path_factory.mktemp("engine")
    with container_engine(folder) as (env, registry):
        make_base(folder, env)
        options = ["--cuda", "13", "--base", "localhost/base", "--push", f"{registry}/lab/pygpu"]
        (name,) = run(sys.executable, ROOT / "bin/build_images.py", *options, env=env).stdout.split()
        run("podman", "rmi", "--no-prune", name, env=env)
        run("podman", "image", "exists", name, env=env, status=1)
        run("docker", "pull", name, env=env)
        yield Image(name, env)
    shutil.rmtree(folder / "registry")


@pytest.fixture(scope="session")
def sif(image, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sif")
    # `apptainer pull` is this with a compression that takes minutes.
    options = ["--no-https", "--disable-cache", "--mksquashfs-args", "-comp lz4"]
    run("apptainer", "build", *options, folder / "pygpu.sif", f"docker://{image.name}")
    yield folder / "pygpu.sif"
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def slurm(tmp_path_factory):
    cpu_queues = ["short Default=YES MaxTime=10", "batch MaxTime=1-0", "paid AllowAccounts=lab"]
    with slurm_cluster(tmp_path_factory.mktemp("slurm"), cpu_queues, ["cards MaxTime=4:00:00"], "a100") as cluster:
        yield cluster

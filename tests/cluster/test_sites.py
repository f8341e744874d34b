"""Each site's profile, on a SLURM with that site's names. A stub run submits the same jobs as a real one."""

import os
from pathlib import Path

import pytest
from support.commands import PYGPU, run
from support.folders import ROOT
from support.pipeline.runner import brief_nextflow, environment
from support.pipeline.servers import slurm_cluster
from support.pipeline.settings import QUICK, launch_line

pytestmark = pytest.mark.xdist_group("image")

# The partitions with no GPU and with one, the node's card, the request as SLURM records it, and the engine.
SITES = {
    "binac2": ("compute", "gpu", "a100", "TresPerNode=gres:gpu:1", "apptainer"),
    "crg": ("genoa64", "gpu", "1g.10gb", "TresPerNode=gres:gpu:1g.10gb:1", "apptainer"),
    "embl": ("htc-el8", "gpu-el8", "a100", "TresPerNode=gres:gpu:1", "apptainer"),
    "humantechnopole": ("cpuq", "gpuq", "v100", "TresPerNode=gres:gpu:1", "singularity"),
    "pelle": ("pelle", "gpu", "l40s", "TresPerJob=gres:gpu:l40s:1", "singularity"),
    "wice": (
        "batch batch_sapphirerapids batch_icelake",
        "gpu_a100 gpu",
        "a100",
        "TresPerNode=gres:gpu:1",
        "singularity",
    ),
}


@pytest.fixture
def stub(example, sif):
    inputs = ["--input", example / "markers.tsv", "--fasta", example / "reference.fa"]
    return ["-stub", "--analysis", "snps", *inputs, "--outdir", "results", "--container", sif]


def requests(job):
    return [f"{key}={job[key]}" for key in ("TresPerNode", "TresPerJob") if key in job]


def test_every_site_is_listed():
    assert sorted(path.stem for path in ROOT.glob("conf/sites/*.config")) == list(SITES)


@pytest.mark.parametrize("site", SITES)
def test_slurm_accepts_a_sites_jobs(stub, tmp_path, tmp_path_factory, site):
    cpu_queues, gpu_queues, card, request, engine = SITES[site]
    default = "pelle" if site == "pelle" else "other"  # Pelle's profile names no CPU queue
    queues = [f"{queue} Default={'YES' if queue == default else 'NO'}" for queue in {default, *cpu_queues.split()}]
    # What Human Technopole's profile calls. Its arguments end up beside the job.
    (tmp_path / "module").write_text('#!/bin/sh\necho "$@" > module.txt\n')
    (tmp_path / "module").chmod(0o755)
    with slurm_cluster(tmp_path_factory.mktemp("slurm"), queues, gpu_queues.split(), card) as slurm:
        env = slurm.env | {"PATH": environment()["PATH"] + os.pathsep + str(tmp_path)}
        arguments, config = [*stub, "-profile", f"{site},gpu", "--account", "lab"], QUICK
        if site == "wice":  # --clusters needs SLURM's database
            assert "export SLURM_CLUSTERS=wice" in brief_nextflow(tmp_path, *arguments, config=config, env=env).output
            (script,) = tmp_path.glob("work/??/*/.command.run")
            assert "#SBATCH --gres=gpu:1 --account=lab --clusters=wice\n" in script.read_text()
            config += "params.site.options = []"
        brief_nextflow(tmp_path, *arguments, config=config, env=env).assert_passed()
        on_gpu, on_cpu = slurm.jobs(tmp_path)
    assert (on_gpu["Partition"] in gpu_queues.split(), requests(on_gpu), on_gpu["Account"]) == (True, [request], "lab")
    assert (on_cpu["Partition"] in cpu_queues.split(), requests(on_cpu), on_cpu["Account"]) == (True, [], "lab")
    launches = [launch_line(Path(job["WorkDir"])) for job in (on_gpu, on_cpu)]
    assert [(f" {engine} exec " in line, " --nv " in line) for line in launches] == [(True, True), (True, False)]
    loaded = [path.read_text() for path in tmp_path.glob("work/??/*/module.txt")]
    assert loaded == ["load singularity\n"] * 2 * (site == "humantechnopole")


def test_a_profile_made_from_sinfo_fits_jobs_to_a_small_cluster(stub, tmp_path, tmp_path_factory):
    cpu_queues, gpu_queues = ["debug Default=YES MaxTime=10", "main MaxTime=5:00:00"], ["accel MaxTime=30"]
    with slurm_cluster(
        tmp_path_factory.mktemp("slurm"), cpu_queues, gpu_queues, "t4", "CPUs=4 RealMemory=7000"
    ) as slurm:
        run(*PYGPU, "site", "-o", tmp_path / "ours.config", env=slurm.env)
        brief_nextflow(
            tmp_path, *stub, "-c", "ours.config", "-profile", "gpu", config=QUICK, env=slurm.env
        ).assert_passed()
        jobs = slurm.jobs(tmp_path)
    assert [
        [job[key] for key in ("Partition", "NumCPUs", "MinMemoryNode", "TimeLimit")] + requests(job) for job in jobs
    ] == [
        ["accel", "4", "7000M", "00:30:00", "TresPerNode=gres:gpu:1"],
        ["main", "1", "2G", "02:00:00"],
    ]

"""The image under Docker's client and Podman."""

import json
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest
from support.commands import lines, pygpu, run
from support.folders import ROOT
from support.pipeline.runner import brief_nextflow, nextflow
from support.pipeline.settings import launch_line

pytestmark = pytest.mark.xdist_group("image")

SNPS = ["--analysis", "snps", "--outdir", "results"]


def test_the_pulled_image_maps_as_any_user_with_no_home_and_compiles_nothing(image, example, tmp_path):
    tmp_path.chmod(0o777)
    mounts = ["--volume", f"{example}:/data:ro", "--volume", f"{tmp_path}:/out", "--workdir", "/out"]
    example.chmod(0o755)
    reads = ["reference.fa", "paired_L001_R1.fastq.gz", "paired_L001_R2.fastq.gz"]
    command = ["pygpu", "map", *(f"/data/{name}" for name in reads), "-o", "s.bam", "--verbose"]
    done = run(
        "docker", "run", "--rm", "--read-only", "--user", "4321:4321", *mounts, image.name, *command, env=image.env
    )
    assert "this container has no NVIDIA driver" in done.stderr
    assert "compiling" not in done.stderr
    assert (tmp_path / "s.bam").stat().st_uid == 4321

    pygpu("map", *(example / name for name in reads), "-o", tmp_path / "outside/s.bam", "--device", "cpu")
    assert lines(tmp_path / "s.bam") == lines(tmp_path / "outside/s.bam") != []


def test_the_image_compiles_a_kernel_that_the_clone_did_not_bring(image):
    script = """
        kernel=$(echo /opt/pygpu/lib/*/site-packages/pygpu/__kernels__/*/*/*/qc.trimming.mask_poor_bases)
        rm $kernel && python -I -m pygpu.precompile && ls $kernel
    """
    done = run("podman", "run", "--rm", "--user", "0", image.name, "sh", "-c", script, env=image.env)
    assert done.stdout.startswith("compiled 1 kernels for x86")
    assert "compiled 1 kernels for cuda13-sm_75, cuda13-sm_80, cuda13-sm_90-dpx, cuda13-sm_100-dpx" in done.stdout


def test_the_image_is_not_root_unless_asked(image):
    assert run("podman", "run", "--rm", image.name, "id", "-u", env=image.env).stdout == "65534\n"


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_a_profile_runs_the_pipeline(image, tmp_path, engine):
    done = nextflow(tmp_path, "-profile", f"test,{engine}", "--container", image.name, *SNPS, env=image.env)
    done.assert_passed()
    launches = [launch_line(Path(task["workdir"])) for task in done.tasks]
    assert [line.split()[0] for line in launches] == [engine] * 3
    assert not [line for line in launches if "device" in line]
    assert (tmp_path / "results/snps/markers.tsv").read_text().count("\tplaced\t") > 100


def run_absent_image(image, example, folder, engine):
    inputs = ["--input", example / "markers.tsv", "--fasta", example / "reference.fa"]
    absent = ["--container", image.name.replace("lab/pygpu", "lab/absent")]
    env = image.env | {"CUDA_VISIBLE_DEVICES": "5", "NXF_DEBUG": "2"}
    done = brief_nextflow(folder, "-profile", f"gpu,{engine}", *inputs, *absent, *SNPS, env=env)
    assert done.returncode == 1
    assert "The image could not be pulled. Set --container" in done.output
    return done


@pytest.mark.parametrize(("engine", "flag"), [("docker", "--gpus device=5"), ("podman", "--device nvidia.com/gpu=5")])
def test_a_gpu_task_is_given_its_card_and_a_missing_image_is_named(image, example, tmp_path, engine, flag):
    """There is no card here, so the test reads the flag as the shell expands it."""
    (task,) = run_absent_image(image, example, tmp_path, engine).tasks
    log = (Path(task["workdir"]) / ".command.log").read_text()
    (started,) = (line for line in log.splitlines() if f"+ {engine} run " in line)
    assert f" {flag} " in started
    assert f"PYGPU_CACHE_DIR={tmp_path}/work/pygpu-kernels" in started


def test_a_task_that_has_no_card_is_given_none_and_says_why(image, example, tmp_path):
    inputs = ["--input", example / "markers.tsv", "--fasta", example / "reference.fa", "--container", image.name]
    done = brief_nextflow(
        tmp_path, "-profile", "gpu,docker", *inputs, *SNPS, env=image.env | {"CUDA_VISIBLE_DEVICES": ""}
    )
    assert [task["exit"] for task in done.tasks] == ["3"]
    assert "no usable GPU: this container has no NVIDIA driver" in done.output


def test_an_image_that_apptainer_cannot_pull_is_named(image, example, tmp_path):
    assert "Failed to pull" in run_absent_image(image, example, tmp_path, "apptainer").output


def test_a_failed_build_is_an_error_and_pushes_nothing(image):
    repository = image.name.rpartition(":")[0] + "-broken"
    options = ["--cuda", "13", "--base", image.name, "--push", repository]  # whose user cannot install packages
    done = run(sys.executable, ROOT / "bin/build_images.py", *options, env=image.env, status=1)
    assert done.stderr.splitlines()[-1].startswith("error: ")
    assert done.stdout == ""
    with urlopen(f"http://{image.name.partition('/')[0]}/v2/_catalog") as answer:
        assert json.load(answer) == {"repositories": ["lab/pygpu"]}


@pytest.mark.parametrize("name", ["pygpu", "lab/pygpu", "registry.example/pygpu:1.0"])
def test_the_script_pushes_only_to_a_named_registry(name):
    assert "expected HOST/PATH" in run(sys.executable, ROOT / "bin/build_images.py", "--push", name, status=2).stderr


def test_the_release_workflow_is_valid():
    assert run("actionlint", ROOT / ".github/workflows/release.yml").stdout == ""

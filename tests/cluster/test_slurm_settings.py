"""Wrong settings and other people's configs, on SLURM with no container."""

import pytest
from support.folders import ROOT
from support.pipeline.runner import brief_nextflow, without
from support.pipeline.settings import QUICK

pytestmark = pytest.mark.xdist_group("no image")


@pytest.fixture
def stub(example):
    inputs = ["--input", example / "markers.tsv", "--fasta", example / "reference.fa"]
    return ["-stub", "--analysis", "snps", *inputs, "--outdir", "results"]


def test_a_wrong_queue_and_account_are_named_before_any_job(slurm, stub, tmp_path):
    options = ["--cpu_queue", "paid", "--gpu_queue", "crads", "--account", "other"]
    run = brief_nextflow(tmp_path, *stub, "-profile", "slurm,gpu", *options, env=slurm.env)
    run.assert_refused("- --account or --cpu_queue: SLURM refuses", "- --gpu_queue: SLURM refuses")


@pytest.mark.parametrize(
    ("options", "warning", "hint"),
    [
        ("-profile slurm --cpu_queue paid", "--account or --cpu_queue", "--account or --cpu_queue"),
        (
            "-profile slurm,gpu --gpu_queue cards --gpu_type h100",
            "--gpu_queue or --gpu_type",
            "--cpu_queue or --gpu_queue or --gpu_type",
        ),
    ],
    ids=["no account", "wrong card"],
)
def test_a_doubtful_setting_is_left_to_the_real_job_and_then_named(slurm, stub, tmp_path, options, warning, hint):
    run = brief_nextflow(tmp_path, *stub, *options.split(), config=QUICK, env=slurm.env)
    assert run.returncode == 1
    assert f"WARN: {warning}: SLURM refuses" in run.output
    assert f"SLURM refused a job. Set {hint}" in run.output


def test_a_task_with_no_pygpu_names_the_parameter(slurm, example, tmp_path):
    options = ["-profile", "slurm,test", "--cpu_queue", "batch", "--outdir", "results"]
    run = brief_nextflow(tmp_path, *options, config=QUICK, env=slurm.env | without("pygpu", tmp_path))
    assert "Tasks have no pygpu. Activate its environment, or set --container" in run.output


def test_a_job_out_of_memory_is_submitted_again_with_more(slurm, stub, tmp_path):
    """The first job dies with no exit status, as when the kernel kills its whole group."""
    config = f"""{QUICK}
        executor.queueStatInterval = '1s'
        executor.exitReadTimeout = '1s'
        process.beforeScript = {{ task.attempt > 1 ? 'true' : task.cpus > 1 ? 'kill -9 $$' : 'exit 104' }}
    """
    brief_nextflow(
        tmp_path, *stub, "-profile", "slurm", "--cpu_queue", "batch", config=config, env=slurm.env
    ).assert_passed()
    assert [job["MinMemoryNode"] for job in slurm.jobs(tmp_path)] == ["12G", "24G", "2G", "4G"]


def test_a_profile_stored_by_an_earlier_release_still_works(slurm, stub, tmp_path):
    options = ["-c", ROOT / "tests/stored/site-1.config", "-profile", "gpu"]
    brief_nextflow(tmp_path, *stub, *options, config=QUICK, env=slurm.env).assert_passed()
    keys = "Partition", "Account", "TresPerJob", "NumCPUs", "MinMemoryNode", "TimeLimit", "Comment", "Nice"
    assert [[job.get(key) for key in keys] for job in slurm.jobs(tmp_path)] == [
        ["cards", "007", "gres:gpu:a100:1", "4", "8G", "00:45:00", "ours", "5"],
        ["batch", "007", None, "1", "1G", "01:30:00", "ours", "0"],
    ]
    assert [path.read_text() for path in tmp_path.glob("work/??/*/before.txt")] == ["it's \\ $here\n"] * 2


# The three ways in which nf-core's institutional configs pick out GPU work.
ON_GPU = "queue = 'cards'\nclusterOptions = '--gres=gpu:1'"
INSTITUTIONS = {
    "label process_gpu": f"withLabel: process_gpu {{ {ON_GPU} }}",
    "label gpu": f"withLabel: gpu {{ {ON_GPU} }}",
    "accelerator": """
        queue = { task.accelerator ? 'cards' : 'batch' }
        clusterOptions = { task.accelerator ? "--gres=gpu:${task.accelerator.request}" : null }
    """,
}


@pytest.mark.parametrize("style", INSTITUTIONS)
def test_an_institutional_config_gives_the_modules_their_gpu(slurm, stub, tmp_path, style):
    config = f"""
        params.config_profile_name = 'institute'
        params.scratch_root = '/scratch'
        params.qos = ''
        executor.account = params.project
        process.executor = 'slurm'
        process.queue = 'batch'
        process {{ {INSTITUTIONS[style]} }}
    """
    run = brief_nextflow(tmp_path, *stub, "-profile", "gpu", "--project", "p1", config=QUICK + config, env=slurm.env)
    run.assert_passed()
    assert "--project is not a parameter of pygpu" in run.output
    assert "scratch_root" not in run.output
    assert [(job["Partition"], job.get("TresPerNode"), job["Account"]) for job in slurm.jobs(tmp_path)] == [
        ("cards", "gres:gpu:1", "p1"),
        ("batch", None, "p1"),
    ]

"""`pygpu site`. tests/cluster runs its profiles on SLURM."""

import pytest
import yaml
from support.commands import PYGPU, pygpu, run
from support.folders import ROOT
from support.samples.site import SINFO

from pygpu.sites import write_site_profile
from pygpu.sites.settings import READERS

DESCRIPTION = "gpu_queue: gpu\ncpu_queue: a,b\naccount: 007\ngpu_limits: {memory: 1.5 GB, time: 36 h}\n"


def profile(tmp_path, content, *options, status=0):
    """`options` end with the one that takes the file, if any."""
    source, output = tmp_path / "input", tmp_path / "site.config"
    source.write_bytes(content if isinstance(content, bytes) else content.encode())
    output.unlink(missing_ok=True)
    result = pygpu("site", *options, source, "-o", output, status=status)
    assert output.exists() == (not status)
    return result.output if status else output.read_text()


@pytest.mark.parametrize("description", sorted(ROOT.glob("conf/sites/*.yml")), ids=lambda path: path.stem)
def test_each_profile_is_made_from_its_description_and_named_everywhere(description, tmp_path):
    write_site_profile(tmp_path / "site.config", description)
    assert (tmp_path / "site.config").read_text() == description.with_suffix(".config").read_text()
    assert "Never run at the site" in description.read_text()
    assert f"includeConfig 'conf/sites/{description.stem}.config'" in (ROOT / "nextflow.config").read_text()
    assert f"| `{description.stem}` |" in (ROOT / "docs/pipeline/clusters.md").read_text()


def test_it_chooses_long_queues_that_are_up_and_the_limits_of_one_node(tmp_path):
    assert profile(tmp_path, SINFO, "--sinfo").splitlines()[3:] == [
        "params.cpu_queue = 'batch'",
        "params.gpu_queue = 'accel'",
        "params.site = [",
        "    gpu_request: 'gres',",
        "    cpu_limits: [cpus: 48, memory: 1000.GB, time: 3.d],",
        "    gpu_limits: [cpus: 96, memory: 750.GB, time: 36.h],",
        "]",
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--gpu-type a100", "gpu_limits: [cpus: 48, memory: 500.GB, time: 36.h]"),
        ("--gpu-type t4", "params.gpu_queue = 'gpu_test'"),
        ("--cpu-queue debug,batch", "cpu_limits: [cpus: 32, memory: 125.GB, time: 30.min]"),
        ("--engine Podman", "podman.enabled = true"),
    ],
)
def test_options_replace_the_choices(tmp_path, options, expected):
    assert expected in profile(tmp_path, SINFO, *options.split(), "--sinfo")


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + SINFO.replace("\n", "\r\n"),
        SINFO.replace("|", "   "),
        "$ sinfo -M here\nCLUSTER: here\n" + SINFO + "\n\n",
    ],
    ids=["windows", "spaces", "pasted"],
)
def test_sinfo_as_users_save_it(tmp_path, saved):
    assert profile(tmp_path, saved, "--sinfo") == profile(tmp_path, SINFO, "--sinfo")


def test_counts_as_sinfo_abbreviates_and_splits_them(tmp_path):
    rows = "big*|up|infinite|1|1.50K|9000|(null)\na|up|infinite|1|8|9000|gpu:t4:3\n"
    rows += "b|up|infinite|1|8|9000|gpu:t4:2(S:0),gpu:t4:2(S:1)\n"
    text = profile(tmp_path, SINFO.splitlines(keepends=True)[0] + rows, "--sinfo")
    assert "cpu_limits: [cpus: 1536," in text
    assert "gpu_queue = 'b'" in text


@pytest.mark.parametrize("time", ["1-12", "1-12:00", "1-12:00:00", "36:00:00", "1.5 days"])
def test_limits_in_each_of_slurms_clear_forms(tmp_path, time):
    assert "[memory: 512.GB, time: 36.h]" in profile(tmp_path, f"cpu_limits:\n  memory: 0.5 TB\n  time: {time}")


@pytest.mark.parametrize(
    ("content", "options", "status", "message"),
    [
        (SINFO, "--gpu-queue batch", 2, "batch has no GPU; those that have are: gpu_test, accel"),
        (SINFO, "--cpu-queue long", 2, "no partition 'long'; it has: debug, batch, old, gpu_test, accel"),
        (SINFO, "--gpu-type v100", 2, "its types are: 1g.10gb, a100, h100, t4"),
        (SINFO, "--account $(id)", 2, "--account: expected an account's name"),
        (SINFO + "x|up|1:00|1|1|1|gpu:a100\n", "", 1, "line 11: GRES: cannot count the GPUs"),
        (SINFO + "x|up|1:00\n", "", 1, "line 11: expected 7 columns, found 3"),
        (SINFO + "CLUSTER: other\n" + SINFO, "", 1, "line 11: a second cluster"),
        ("PARTITION AVAIL TIMELIMIT NODES STATE NODELIST\ncpu up 1:00 1 idle n1\n", "", 1, "sinfo --exact --format"),
    ],
)
def test_a_wrong_table_or_option_is_named(tmp_path, content, options, status, message):
    assert message in profile(tmp_path, content, *options.split(), "--sinfo", status=status)


def test_a_description_keeps_values_as_written(tmp_path):
    text = profile(tmp_path, DESCRIPTION + "qos: no\nsource: it's ${x} \\\n", "--gpu-queue", "other")
    for line in "gpu_queue = 'other'", "account = '007'", "qos = 'no'", "memory: 1536.MB, time: 36.h":
        assert line in text
    assert r"source: 'it\'s ${x} \\'," in text


@pytest.mark.parametrize(
    "saved",
    [
        ("\ufeff" + DESCRIPTION.replace("\n", "\r\n")).encode(),
        DESCRIPTION.encode("utf-16"),
        "---\nGPU-Queue: 'gpu' # ours\ncpu_queue: [a, b]\naccount: '007'\nqos:\n"
        "gpu_limits:\n  memory: 1536M\n  time: 1-12:00:00\n",
    ],
    ids=["windows", "utf-16", "other spellings"],
)
def test_descriptions_as_users_write_them(tmp_path, saved):
    assert profile(tmp_path, saved) == profile(tmp_path, DESCRIPTION)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("engine: none\ngpu_queues: gpu", "line 2: gpu_queues: no such setting; write gpu_queue"),
        ("qos: a\nqos: b", "line 2: qos: it is set twice"),
        ("cpu_limits: {time: 30:00}", "time: expected a time such as 72 h"),
        ("cpu_limits: {memory: 240}", "memory: expected a size such as 240 GB"),
        ("options: -C avx2", "options of sbatch in their long form"),
        ("gpu_queue: gpu; reboot", "gpu_queue: expected partitions' names"),
        ("gpu_queue: [gpu", "not valid YAML"),
        ("", "expected lines such as"),
        (SINFO, "use --sinfo"),
        (b"#" * (17 << 20), "is over 16 MB"),
        ("cpu_limits: {memory: 0 GB}", "memory: expected a size of 1 MB or more"),
        ("source: " + "[" * 600, "nested too deep"),
        ('source: "\\ud800"', "line 1: source: "),
    ],
    ids=range(13),
)
def test_a_wrong_description_is_named(tmp_path, content, message):
    assert message in profile(tmp_path, content, status=1)


def test_the_manuals_description_has_every_setting(tmp_path):
    text = (ROOT / "docs/commands/site.md").read_text().partition("```yaml\n")[2].partition("```")[0]
    assert [line.partition(":")[0] for line in text.splitlines()] == list(READERS)
    assert "gpu_options: ['--nodes=1']" in profile(tmp_path, text)


def test_without_sinfo_it_says_what_to_run(tmp_path):
    done = run(*PYGPU, "site", "-o", tmp_path / "site.config", env={"PATH": str(tmp_path)}, status=1)
    assert "give its output to --sinfo" in done.stderr


def job_conf(tmp_path, description, *options, status=0):
    (tmp_path / "site.yml").write_text(description)
    result = pygpu("site", tmp_path / "site.yml", *options, "-o", tmp_path / "job_conf.yml", status=status)
    assert (tmp_path / "job_conf.yml").exists() == (not status)
    if status:
        return result.output
    settings = yaml.safe_load((tmp_path / "job_conf.yml").read_text())
    environments = settings["execution"]["environments"]
    return {tool["id"]: environments[tool["environment"]] for tool in settings["tools"]}


def requests(environment):
    return {key[6:]: value for key, value in environment.items() if key.startswith("job_--")}


def test_galaxys_jobs_get_the_descriptions_queues_and_limits(tmp_path):
    tools = job_conf(tmp_path, DESCRIPTION + "gpu_options: --nodes=1")
    assert requests(tools["pygpu_map"]) == {
        **{"partition": "gpu", "cpus-per-task": "12", "mem": "1536M", "time": "480"},
        **{"account": "007", "gres": "gpu:1", "nodes=1": ""},
    }
    light = {"partition": "a,b", "cpus-per-task": "1", "mem": "4096M", "time": "480", "account": "007"}
    assert requests(tools["pygpu_report"]) == light
    assert tools["pygpu_map"]["env"][0] == {"name": "PYGPU_DEVICE", "value": "cuda"}


def test_without_a_gpu_queue_galaxys_jobs_ask_for_no_card(tmp_path):
    mapping = job_conf(tmp_path, "cpu_queue: batch")["pygpu_map"]
    assert requests(mapping) == {"partition": "batch", "cpus-per-task": "12", "mem": "32768M", "time": "480"}
    assert mapping["env"][0] == {"name": "PYGPU_DEVICE", "value": "cpu"}


@pytest.mark.parametrize(
    ("engine", "kind", "flag", "image"),
    [
        ("apptainer", "singularity", "--nv", "docker://lab/pygpu"),
        ("singularity", "singularity", "--nv", "docker://lab/pygpu"),
        ("docker", "docker", "--gpus", "lab/pygpu"),
        ("podman", "docker", "nvidia.com/gpu=", "lab/pygpu"),
    ],
)
def test_only_galaxys_gpu_jobs_see_a_card_in_the_container(tmp_path, engine, kind, flag, image):
    tools = job_conf(tmp_path, "gpu_queue: gpu\ngpu_request: gpus", "--engine", engine, "--container", "lab/pygpu")
    assert requests(tools["pygpu_map"])["gpus"] == "1"
    for tool, has_card in ("pygpu_map", True), ("pygpu_report", False):
        assert (flag in tools[tool][f"{kind}_run_extra_arguments"]) == has_card
        assert (tools[tool][f"{kind}_cmd"], tools[tool]["container_override"][0]["identifier"]) == (engine, image)


@pytest.mark.parametrize(
    ("description", "message"),
    [
        ("engine: apptainer", "give --container"),
        ("account_required: true", "give --account"),
        ("options: --clusters=wice", "cannot follow jobs that are sent with --clusters"),
    ],
)
def test_what_galaxy_could_not_run_is_refused(tmp_path, description, message):
    assert message in job_conf(tmp_path, description, status=2)


def test_a_job_configuration_does_not_replace_its_description(tmp_path):
    (tmp_path / "site.yml").write_text(DESCRIPTION)
    pygpu("site", tmp_path / "site.yml", "-o", tmp_path / "site.yml", status=2)
    assert (tmp_path / "site.yml").read_text() == DESCRIPTION

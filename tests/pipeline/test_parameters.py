import json
import re

import pytest
from support.folders import ROOT
from support.pipeline.runner import STRING_PARAMS, brief_nextflow, pygpu

pytestmark = pytest.mark.nextflow

SCHEMA = json.loads((ROOT / "nextflow_schema.json").read_text())
PARAMETERS = {name: spec for group in SCHEMA["$defs"].values() for name, spec in group["properties"].items()}
CONFIG = (ROOT / "nextflow.config").read_text()


def test_config_has_the_schemas_defaults():
    block = CONFIG.partition("params {")[2].partition("}")[0]
    defaults = {name: json.loads(value.replace("'", '"')) for name, value in re.findall(r"(\w+) += (.+)", block)}
    assert defaults == {
        name: spec.get("default", False if spec["type"] == "boolean" else None) for name, spec in PARAMETERS.items()
    }


def test_manifest_has_the_packages_version():
    assert re.findall(r" version += '(.+)'", CONFIG) == [pygpu("--version").split()[1]]


def test_manual_lists_every_parameter():
    manual = (ROOT / "docs/pipeline/parameters.md").read_text()
    assert re.findall(r"^\| `--(\w+)", manual, re.MULTILINE) == list(PARAMETERS)


def test_help_lists_every_parameter(tmp_path):
    run = brief_nextflow(tmp_path, "--help")
    run.assert_passed()
    assert re.findall(r"^  --(\w+)", run.output, re.MULTILINE) == list(PARAMETERS)
    assert "--output_format bam|cram (default: bam)" in run.output
    assert run.tasks == []


def test_missing_parameters_are_named(tmp_path):
    run = brief_nextflow(tmp_path, "--help", "false", env=STRING_PARAMS)
    run.assert_refused("--input is required", "--fasta is required", "--outdir is required")


@pytest.mark.parametrize("env", [{}, STRING_PARAMS], ids=["typed", "strings"])
def test_every_wrong_parameter_is_named(tmp_path, env):
    (tmp_path / "ref.fa").touch()
    arguments = (
        "--input absent.csv second.csv --fasta . --index ref.fa --output_format sam --skip_markduplicates no "
        "--window 1.5 --regions absent.bed --skip_qc --dedup_reads --save_trimmed false --control "
        "--multi-mappers all --genome hg38 --config_profile_name site --site pelle "
        "--analysis paths --distances none --evalue 0 --group_by $(id) --all_pairs --gamma 0.4 --steps clique "
        "--rrbs_site C-CGA --rrbs_sizes 220-40 --account $(id) --qos 0042 "
        "--alt ref.fa --ignore_alt --umi rx --insert_size 400;id --match 0 --outdir"
    )
    run = brief_nextflow(tmp_path, *arguments.split(), env=env)
    run.assert_refused(
        f"--input: {tmp_path}/absent.csv does not exist",
        "'second.csv' belongs to no parameter",
        f"--fasta: {tmp_path} is not a file",
        f"--index: {tmp_path}/ref.fa is not a folder",
        "--output_format: expected one of bam, cram, found 'sam'",
        "--skip_markduplicates: expected true or false, found 'no'",
        "is not a parameter; write --multi_mappers",
        "--genome is not a parameter",
        "--site is not a parameter",
        "--account: expected a value such as my_project, found '$(id)'",
        "--rrbs_site: expected a palindromic site of 4 to 8 bases, found 'C-CGA'",
        "--rrbs_sizes: expected the shortest and then the longest",
        "--alt and --ignore_alt exclude each other",
        "--dedup_reads and --umi rx exclude each other",
        "--insert_size: expected a value such as 400,50, found '400;id'",
        "--match: expected a whole number from 1 to 10, found '0'",
        "--outdir: needs a value",
        "--window: expected a whole number from 1 up, found '1.5'",
        f"--regions: {tmp_path}/absent.bed does not exist",
        "--window and --regions exclude each other",
        "--dedup_reads and --skip_qc exclude each other",
        "--control: needs a value (NAME)",
        "--fasta needs --analysis dna or",
        "--all_pairs needs --analysis align\n",
        "--distances none needs --save_closeness",
        "--evalue: expected a number above 0, found '0'",
        "--gamma: expected a number from 0.5 up to 1, found '0.4'",
        "--steps: expected a value such as cliques,",
        "--group_by: expected a value such as /, found '$(id)'",
    )
    makes_numbers = not env and "version 25." in run.output
    assert ("--qos: Nextflow reads 0042 as the number 42" in run.output) == makes_numbers
    assert "--save_trimmed" not in run.output
    assert "--config_profile_name" not in run.output


def test_the_control_must_be_in_the_sheet(tmp_path, example_inputs):
    run = brief_nextflow(tmp_path, *example_inputs, "--control", "normal")
    run.assert_refused("--control: expected one of the sheet's samples (paired, single), found 'normal'")


@pytest.mark.parametrize(
    ("options", "messages"),
    [
        (
            "--container pygpu.sif --gpu_queue gpu --account lab",
            ["--container needs one of the profiles", "--gpu_queue needs -profile slurm", "--account needs -profile"],
        ),
        ("-profile pelle,gpu", ["--container is required with singularity", "--account is required on this cluster"]),
        ("-profile apptainer --container absent.sif", ["/absent.sif does not exist"]),
    ],
    ids=["no profile", "no parameters", "no image"],
)
def test_a_profile_and_its_parameters_need_each_other(tmp_path, example_inputs, options, messages):
    brief_nextflow(tmp_path, *example_inputs, *options.split()).assert_refused(*messages)

"""Every module alone, with a name that a shell, Nextflow or sbatch would take for more than text."""

import json
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from support.folders import ROOT
from support.pipeline.runner import nextflow

pytestmark = pytest.mark.nextflow

MODULES = sorted(path.name for path in ROOT.glob("modules/pygpu/pygpu/*"))
NAME = """-=a b'c"d$(touch x)`touch y`$HOME/{1,2}*[e]\\;<f>"""
FILE_NAME = "_=a b_c_d_(touch x)`touch y`_HOME__1,2___e_\\;<f>"
INCLUDES = "".join(
    f"include {{ PYGPU_{name.upper()} }} from '{ROOT}/modules/pygpu/pygpu/{name}/main'\n" for name in MODULES
)
# In a stub run each module gets another's output where it can. Otherwise none finishes, so each gets its own input.
WORKFLOW = """
workflow {
    def meta = [id: params.id]
    def fasta = [meta, file("${params.data}/reference.fa")]
    def reads = [meta, file("${params.data}/single_L001_R1.fastq.gz")]
    def network = [meta, file("${params.data}/interactions.tsv"), file("${params.data}/classes.tsv")]
    def chained = workflow.stubRun
    PYGPU_QC(reads)
    PYGPU_INDEX(fasta)
    PYGPU_MAP(chained ? PYGPU_QC.out.reads : reads, fasta, [[], []], 'bam')
    PYGPU_DEPTH(reads + [[]], fasta, [[], []])
    PYGPU_METHYLATION(chained ? PYGPU_MAP.out.bam : reads, fasta)
    PYGPU_SNPMAP([meta, file("${params.data}/markers.tsv"), []], fasta, [[], []])
    PYGPU_ALIGN(reads, reads, [[], []])
    PYGPU_SEARCH(reads, fasta, [[], []])
    PYGPU_CONSENSUS(reads, true, true)
    PYGPU_GRAPHPATHS([meta, file("${params.data}/network.tsv")], 'tsv', true)
    PYGPU_GRAPHCLIQUES(network, 5, 'tsv', true)
    PYGPU_GRAPHQUASICLIQUES(network, 0.9, 5, 'gmt', true)
    PYGPU_GRAPHPLEXES(network, 2, 5, 'tsv', true)
    PYGPU_GRAPHMATCH(network, [[:], file("${params.data}/pattern.lg")], 'tsv')
    PYGPU_GRAPHMOTIFS(network, 'tsv', true)
    PYGPU_GRAPHFREQUENT(network, 20, chained ? 'shard' : 'tsv')
    if (chained) {
        PYGPU_GATHER(reads, fasta, 'cram')
        PYGPU_GRAPHMERGE(PYGPU_GRAPHFREQUENT.out.shard, 'tsv', true)
        PYGPU_REPORT(PYGPU_QC.out.json.mix(PYGPU_MAP.out.json, PYGPU_DEPTH.out.json).groupTuple())
    }
}
"""


def run_modules(folder, data, name, *options, config):
    (folder / "main.nf").write_text(INCLUDES + WORKFLOW)
    (folder / "params.json").write_text(json.dumps({"id": name, "data": str(data)}))
    return nextflow(folder, "-params-file", "params.json", *options, script=folder / "main.nf", config=config)


def test_stubs_pass_their_files_on_and_publish_them_from_a_scratch_folder(example_folder, tmp_path):
    config = """
        process.scratch = true
        process.publishDir = [path: { "results/${task.process}" }, mode: 'copy']
        process.afterScript = 'test -z "$(find -L . -type l -o -name x -o -name y)"'
    """
    run = run_modules(tmp_path, example_folder, NAME + "\t\ng", "-stub", config=config)
    run.assert_passed()
    assert [task["tag"] for task in run.tasks] == [FILE_NAME + "__g"] * len(MODULES)
    published = [Path(name) for name in run.published()]
    assert {str(path.parent) for path in published} == {f"PYGPU_{name.upper()}" for name in MODULES if name != "index"}
    assert [path for path in published if not path.name.startswith(FILE_NAME + "__g")] == []


def test_gpu_profile_asks_for_cuda_and_never_falls_back(example_folder, tmp_path):
    shutil.copy(ROOT / "nextflow.config", tmp_path)
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    config = "env.CUDA_VISIBLE_DEVICES = '-1'\nprocess.errorStrategy = 'ignore'"
    run = run_modules(tmp_path, example_folder, NAME, "-profile", "gpu", config=config)
    assert [task["exit"] for task in run.tasks] == ["3"] * 16, run.output
    assert not list(tmp_path.glob("work/??/*/[xy]"))
    for command in run.commands(""):
        words = shlex.split(command.replace("\\ ", ""))
        options = dict(pairwise(words))
        assert (options["--device"], "--memory" in options) == ("cuda", False)
        assert options["-o"].startswith(FILE_NAME) or "index" in words
        assert options.get("--sample", NAME) == options.get("--name", NAME) == NAME

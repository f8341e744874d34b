"""The modules under nf-core's own tools."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from support.commands import lines, run
from support.folders import ROOT
from support.pipeline.runner import environment, nextflow

pytestmark = pytest.mark.xdist_group("no image")

MODULES = sorted(path.name for path in ROOT.glob("modules/pygpu/pygpu/*"))


def offline(folder, *command, env=None):
    """nf-core would ask registries about images and download a formatter, so it gets no network."""
    (folder / ".home").mkdir()
    home = dict.fromkeys(["XDG_CONFIG_HOME", "NXF_HOME"], str(folder / ".home"))
    env = environment() | {"NFCORE_NO_VERSION_CHECK": "1", "COLUMNS": "200"} | home | (env or {})
    script = 'ip link set lo up && exec "$@"'
    return run("unshare", "--net", "sh", "-c", script, "-", *command, cwd=folder, env=env)


def commit_all(folder):
    run("git", "init", "--quiet", "--initial-branch=master", folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm", "Start", cwd=folder)


def bare_clone(source, folder):
    run("git", "clone", "--quiet", "--bare", source, folder / "pygpu.git")
    return (folder / "pygpu.git").as_uri()


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).stdout.splitlines():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    commit_all(folder)
    return folder


# The command prints a table for people, so this asks the class behind it.
LINT = """
from nf_core.components.nfcore_component import NFCoreComponent
from nf_core.modules.lint import ModuleLint
NFCoreComponent.get_container_with_inspect = lambda *_, **__: None  # runs of Nextflow, for checks that are left out
lint = ModuleLint(".", hide_progress=True)
lint.lint(all_modules=True, print_results=False)
for verdict in "passed", "warned", "failed":
    for result in getattr(lint, verdict):
        print(verdict, result.component_name, result.parent_lint_test, result.lint_test, result.message, sep="\\t")
"""


def test_every_module_passes_lint_but_for_images_and_nf_test(repository, tmp_path):
    remote = os.environ.get("NF_CORE_MODULES_REMOTE")
    if not remote:  # lint needs nf-core's schemas to start; these admit anything
        (tmp_path / "schemas/modules/nf-core").mkdir(parents=True)
        for name in "meta-schema.json", "environment-schema.json", "nf-core/.keep":
            (tmp_path / "schemas/modules" / name).write_text("{}")
        (tmp_path / "schemas/.nf-core.yml").write_text("repository_type: modules\norg_path: nf-core\n")
        commit_all(tmp_path / "schemas")
        remote = bare_clone(tmp_path / "schemas", tmp_path / "remote")
    copy = shutil.copytree(repository, tmp_path / "copy")  # lint rewrites files
    report = offline(copy, sys.executable, "-c", LINT, env={"NF_CORE_MODULES_REMOTE": remote}).stdout
    results = [line.split("\t") for line in report.splitlines() if line.count("\t") == 4]
    for check in "correct_meta_inputs", "correct_meta_outputs", "environment_yml_sorted", "main_nf_version_topic":
        passed = {module for verdict, module, _, name, _ in results if (verdict, name) == ("passed", check)}
        assert passed == {f"pygpu/{module}" for module in MODULES}, check
    left_out = {"module_tests", "docker_tag", "singularity_tag"}
    assert [result for result in results if result[0] == "failed" and not left_out & set(result)] == []


PIPELINE = """
include {{ PYGPU_MAP as PYGPU_MAP_BISULFITE }} from './modules/pygpu/pygpu/map/main'
include {{ PYGPU_MAP as PYGPU_MAP_SHARD }} from './modules/pygpu/pygpu/map/main'
{includes}
workflow {{
    ch_fasta = channel.value([[id: 'genome'], file('{example}/reference.fa')])
    ch_reads = channel.of([[id: 'dna', single_end: false], files('{example}/paired_L001_R?.fastq.gz').sort()])
    ch_bisulfite_reads = channel.of([[id: 'converted'], files('{example}/bisulfite*.fastq.gz').sort()])
{swaps}
    PYGPU_GATHER(PYGPU_MAP_SHARD(ch_reads, ch_fasta, PYGPU_INDEX.out.index, 'shard').shard, ch_fasta, 'bam')
    PYGPU_SNPMAP([[id: 'chip'], file('{example}/markers.tsv'), []], ch_fasta, PYGPU_INDEX.out.index)
    def queries = [[id: "Ann's \\"best\\" queries"], file('{example}/queries.fa')]
    def proteins = [[id: 'proteins'], file('{example}/proteins.fa')]
    PYGPU_ALIGN(queries, proteins, [[], []])
    PYGPU_SEARCH(queries, proteins, [[], []])
    PYGPU_CONSENSUS([[id: 'a $b'], file('{example}/amplicon.fastq')], true, true)
    PYGPU_GRAPHPATHS([[id: '-genes'], file('{example}/network.tsv')], 'npy', true)
    def network = [[id: "-Ann's pairs"], file('{example}/interactions.tsv'), file('{example}/classes.tsv')]
    PYGPU_GRAPHMERGE(PYGPU_GRAPHCLIQUES(network, 8, 'shard', false).shard, 'gmt', true)
    PYGPU_GRAPHQUASICLIQUES(network, 0.8, 9, 'tsv', true)
    PYGPU_GRAPHPLEXES(network, 2, 9, 'gmt', false)
    PYGPU_GRAPHMATCH(network, [[id: 'triangle'], file('{example}/pattern.lg')], 'tsv')
    PYGPU_GRAPHMOTIFS(network, 'tsv', true)
    PYGPU_GRAPHFREQUENT(network, 50, 'tsv')
    PYGPU_REPORT(PYGPU_QC.out.json.mix(PYGPU_MAP.out.json, PYGPU_DEPTH.out.json).groupTuple())
    ch_depth.mix(ch_calls).view {{ _meta, path -> "made ${{path.name}}" }}
}}
"""
CONFIG = """
manifest.name = 'lab/small'
manifest.homePage = ''
process { withName: PYGPU_MAP_BISULFITE { ext.args = '--bisulfite auto' } }
process { withName: PYGPU_MAP_SHARD { ext.args2 = '--shard 1/1' } }
process { withName: PYGPU_GRAPHCLIQUES { ext.args2 = '--shard 1/1' } }
process { withName: PYGPU_SEARCH { ext.args = '--top 1 --view' } }
"""
# With a file: URL, nf-core installs one module and refuses the next. The network is private, so any port is free.
INSTALL = """
python3 -m http.server --bind 127.0.0.1 --directory "$1" 8000 > /dev/null 2>&1 &
trap "kill $!" EXIT
url=http://127.0.0.1:8000/lab/pygpu.git
timeout 60 sh -c "until git ls-remote $url; do sleep 0.1; done"
for name in "${@:2}"; do nf-core modules --git-remote $url install "pygpu/$name"; done
"""


@pytest.fixture(scope="module")
def pipeline(repository, example, tmp_path_factory):
    """A pipeline that has only what nf-core installs, and the manual's swaps."""
    folder = tmp_path_factory.mktemp("small")
    (folder / "modules.json").write_text('{"name": "lab/small", "homePage": "", "repos": {}}')
    (folder / ".nf-core.yml").write_text("repository_type: pipeline\n")
    (folder / "nextflow.config").write_text(CONFIG)
    swaps = re.findall(r"^\+(.+)", (ROOT / "docs/pipeline/modules.md").read_text(), re.MULTILINE)
    includes = [f"include {{ PYGPU_{name.upper()} }} from './modules/pygpu/pygpu/{name}/main'" for name in MODULES]
    (folder / "main.nf").write_text(
        PIPELINE.format(includes="\n".join(includes), swaps="\n".join(swaps), example=example)
    )
    served = tmp_path_factory.mktemp("served")
    bare_clone(repository, served / "lab")
    run("git", "update-server-info", cwd=served / "lab/pygpu.git")
    offline(folder, "bash", "-ec", INSTALL, "-", served, *MODULES)
    return folder


def outputs(done):
    """The files that each process wrote, by name."""
    found = {}
    for task in done.tasks:
        paths = (path for path in Path(task["workdir"]).glob("[!.]*") if path.is_file() or path.name == "pygpu")
        found[task["process"]] = {path.name: path for path in paths}
    return found


def test_installed_modules_run_the_manuals_swaps_and_their_stubs_make_the_same_files(pipeline, tmp_path_factory):
    real = nextflow(tmp_path_factory.mktemp("real"), script=pipeline)
    stub = nextflow(tmp_path_factory.mktemp("stub"), "-stub", script=pipeline)
    for done in real, stub:
        done.assert_passed()
        assert "made dna.mosdepth.summary.txt" in done.output
        assert "made converted.bismark.cov.gz" in done.output
    made = outputs(real)
    assert set(made) == {f"PYGPU_{name.upper()}" for name in [*MODULES, "map_bisulfite", "map_shard"]}
    assert {name: set(files) for name, files in outputs(stub).items()} == {name: set(made[name]) for name in made}
    assert len(lines(made["PYGPU_MAP"]["dna.bam"])) > 3900
    assert len(lines(made["PYGPU_GATHER"]["dna.bam"])) > 3900
    assert "XM:Z:" in lines(made["PYGPU_MAP_BISULFITE"]["converted.bam"])[0]
    assert set(made["PYGPU_ALIGN"]) == {"Ann_s _best_ queries.tsv"}
    assert made["PYGPU_SEARCH"]["Ann_s _best_ queries.txt"].read_text().startswith("# query1 against protein1")
    assert set(made["PYGPU_CONSENSUS"]) == {"a _b.consensus.fa", "a _b.msa.fa", "a _b.gfa"}
    assert set(made["PYGPU_GRAPHPATHS"]) == {"_genes.distances.npy", "_genes.closeness.tsv"}
    assert made["PYGPU_GRAPHMERGE"]["_Ann_s pairs.gmt"].read_text().endswith("\tB7\tB8\n")
    complex_a = made["PYGPU_GRAPHQUASICLIQUES"]["_Ann_s pairs.quasi-cliques.tsv"].read_text().split()
    assert set(complex_a) == {f"A{number}" for number in range(1, 11)}

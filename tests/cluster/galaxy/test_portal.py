import gzip
import json
import re
import subprocess
from collections import Counter
from xml.etree import ElementTree

import pytest
import yaml
from support.commands import lines, pygpu, records
from support.pipeline.portal import GALAXY, SETTINGS
from support.pipeline.servers import wait_for

from pygpu.sites.galaxy import CPU_TOOLS, GPU_TOOLS

DATA = SETTINGS / "tools/test-data"
AWKWARD = """-it's "a" $(touch escaped) `b`; c & <d> ${HOME} #e \\f *"""


def check_queue(cluster, job):
    (record,) = (record for record in cluster.records() if record["JobId"] == job["external_id"])
    found = [record.get(key) for key in ("Partition", "TresPerNode", "NumCPUs", "TimeLimit", "Comment")]
    if job["tool_id"] in GPU_TOOLS:
        assert found == ["cards", "gres:gpu:a100:1", "2", "03:00:00", "portal"]
    else:
        assert found == ["batch", None, "1", "08:00:00", "portal"]


@pytest.mark.parametrize("kind", ["depth", "methylation"])
def test_a_workflow_gives_the_command_lines_results(portal, cluster, example, tmp_path, kind):
    stems = {"liver": "paired_L001", AWKWARD: "paired_L002"} if kind == "depth" else {"blood": "bisulfite"}
    pairs = {sample: [example / f"{stem}_R{mate}.fastq.gz" for mate in (1, 2)] for sample, stem in stems.items()}
    history, reference = portal.history(), example / "reference.fa"
    inputs = portal.upload(history, genome=(reference, reference.name, "fasta"))
    inputs["reads"] = portal.upload_pairs(history, "samples", pairs)
    (workflow,) = SETTINGS.glob(f"workflows/*_to_{kind}.gxwf.yml")
    invocation, jobs = portal.invoke(history, workflow, inputs)

    assert [job["tool_stderr"] for job in jobs if job["state"] != "ok"] == []
    tools = Counter(job["tool_id"] for job in jobs)
    assert tools == {"pygpu_map": len(pairs), f"pygpu_{kind}": len(pairs), "pygpu_report": 1}
    for job in portal.get("jobs", history_id=history):
        check_queue(cluster, portal.finished(job))

    made = {name: portal.elements(collection) for name, collection in invocation["output_collections"].items()}
    files = {
        "depth": {"depth": "windows.bed.gz", "ratios": "cnr", "track": "bw"},
        "methylation": {"coverage": "bismark.cov.gz", "track": "bedGraph.gz"},
    }[kind]
    for number, (sample, reads) in enumerate(pairs.items()):
        bam, named = tmp_path / f"{number}.bam", ("--sample", sample)
        pygpu("map", reference, *reads, "-o", bam, "--qc", *named, *["--bisulfite", "auto"] * (kind != "depth"))
        pygpu(kind, reference, bam, "-o", tmp_path / str(number), *named)
        (tmp_path / "galaxy.bam").write_bytes(portal.content(made["alignments"][sample]))
        assert lines(tmp_path / "galaxy.bam") == lines(bam)
        assert len(lines(bam)) > 3900
        for output, suffix in files.items():
            expected = (tmp_path / f"{number}.{suffix}").read_bytes()
            assert portal.content(made[output][sample]) == (gzip.decompress(expected) if "gz" in suffix else expected)
    pygpu("report", *tmp_path.glob("*.json"), "-o", tmp_path / "report.html")
    pages = portal.content(invocation["outputs"]["report"]), (tmp_path / "report.html").read_bytes()
    from_galaxy, direct = (re.sub(rb"Command: <code>.*</code>", b"", page) for page in pages)
    assert from_galaxy == direct


@pytest.mark.parametrize(("choice", "marks"), [({}, True), ({"deduplicate": False}, False)])
def test_the_methylation_workflow_can_keep_duplicates(portal, example, tmp_path, choice, marks):
    twice = [tmp_path / f"R{mate}.fastq.gz" for mate in (1, 2)]
    for path in twice:
        path.write_bytes(2 * (example / f"bisulfite_{path.name}").read_bytes())
    history = portal.history()
    inputs = portal.upload(history, genome=(example / "reference.fa", "genome", "fasta"))
    inputs["reads"] = portal.upload_pairs(history, "samples", {"blood": twice})
    invocation, jobs = portal.invoke(history, SETTINGS / "workflows/bisulfite_to_methylation.gxwf.yml", inputs | choice)

    assert [job["state"] for job in jobs] == ["ok"] * 3
    alignments = portal.elements(invocation["output_collections"]["alignments"])["blood"]
    (tmp_path / "galaxy.bam").write_bytes(portal.content(alignments))
    assert {record.is_duplicate for record in records(tmp_path / "galaxy.bam")} == {False, marks}


def test_a_saved_workflow_runs_without_the_settings_under_more(portal, tmp_path):
    reading = dict.fromkeys(["direction", "titles", "columns", "min_score", "organism"])
    state = {"network": {"$link": "network"}, "reading": reading | {"format": "auto", "physical": False}}
    state |= {"min_size": 2, "size": 8, "result": {"kind": "count"}}
    steps = {"count": {"tool_id": "pygpu_graph_cliques", "state": state}}
    workflow = {"class": "GalaxyWorkflow", "label": "saved", "inputs": {"network": "data"}, "steps": steps}
    (tmp_path / "saved.gxwf.yml").write_text(yaml.safe_dump(workflow))
    history = portal.history()
    network = portal.upload(history, network=(DATA / "interactions.tsv", "network", "tabular"))
    _, (job,) = portal.invoke(history, tmp_path / "saved.gxwf.yml", network)
    assert portal.content(job["outputs"]["sets"]) == b"1\n"


def test_names_stay_text(portal, tmp_path):
    history = portal.history()
    given = portal.upload(
        history,
        genome=(DATA / "genome.fa", f"../{AWKWARD}", "fasta"),
        reads=(DATA / "reads_R1.fastq.gz", f"{AWKWARD}.fastq.gz", "fastqsanger.gz"),
    )
    inputs = {"reference|fasta": given["genome"], "reads|layout": "single", "reads|first": given["reads"]}
    typed = f"{AWKWARD} typed"
    for name, extra in (AWKWARD, {}), (typed, {"sample_name": typed}):
        job = portal.run(history, "pygpu_map", inputs | extra)
        assert job["state"] == "ok", job["tool_stderr"]
        (tmp_path / "out.bam").write_bytes(portal.content(job["outputs"]["alignments"]))
        assert {record.get_tag("RG") for record in records(tmp_path / "out.bam")} == {name}
        page = portal.page(job["outputs"]["report"])
        assert page.headers["content-type"].startswith("text/html")
        assert ("&lt;d&gt;" in page.text, "<d>" in page.text) == (True, False)


def test_a_sample_keeps_its_name_from_tool_to_tool(portal):
    history = portal.history()
    given = portal.upload(
        history,
        first=(DATA / "reads_R1.fastq.gz", f"{AWKWARD}_R1_001.fastq.gz", "fastqsanger.gz"),
        second=(DATA / "reads_R2.fastq.gz", "Müller 肝.fq.gz", "fastqsanger.gz"),
    )
    genome = {"reference|source": "table", "reference|genome": "tiny"}
    mapped = portal.run(history, "pygpu_map", genome | {f"reads|{mate}": given[mate] for mate in given})
    measured = portal.run(history, "pygpu_depth", genome | {"alignments": mapped["outputs"]["alignments"]})
    alone = {"reads|layout": "single", "reads|first": given["second"]}
    jobs = mapped, measured, portal.run(history, "pygpu_qc", alone | {"adapters|poly_g": "--trim-poly-g"})
    names = [json.loads(portal.content(job["outputs"]["metrics"]))["pygpu"]["sample"] for job in jobs]
    assert names == [AWKWARD, AWKWARD, "Müller 肝"]
    assert "--trim-poly-g" in jobs[2]["command_line"]
    assert "printable ASCII, not 'Müller 肝'" in portal.run(history, "pygpu_map", genome | alone)["tool_stderr"]


def test_a_list_of_lanes_makes_one_sample(portal, tmp_path):
    history, pair = portal.history(), [DATA / f"reads_R{mate}.fastq.gz" for mate in (1, 2)]
    lanes = portal.upload_pairs(history, "liver", {"L1": pair, "L2": pair})
    inputs = {"reference|source": "table", "reference|genome": "tiny", "reads|layout": "lanes", "reads|lanes": lanes}
    job = portal.run(history, "pygpu_map", inputs | {"advanced|mark_duplicates": False})
    (tmp_path / "out.bam").write_bytes(portal.content(job["outputs"]["alignments"]))
    found = Counter((record.get_tag("RG"), record.is_duplicate) for record in records(tmp_path / "out.bam"))
    assert found == {("liver.1", False): 158, ("liver.2", False): 158}


def test_text_cannot_name_a_file_of_the_server(portal):
    history = portal.history()
    network = portal.upload(history, network=(DATA / "interactions.tsv", "network", "tabular"))
    for field, text in ("pattern|edges", DATA / "pattern.lg"), ("labels|labels", DATA / "classes.tsv"):
        with pytest.raises(AssertionError, match=r"Start with a vertex|must have no slash"):
            portal.run(history, "pygpu_graph_match", network | {"labels|source": "attribute", field: str(text)})


def test_a_failure_turns_the_job_red_with_pygpus_message(portal, before_script):
    history = portal.history()
    reads = portal.upload(history, reads=(DATA / "truncated.fastq", "my reads.fastq", "fastqsanger"))["reads"]

    def failure():
        job = portal.run(history, "pygpu_qc", {"reads|layout": "single", "reads|first": reads})
        dataset = portal.get(f"datasets/{job['outputs']['single']['id']}")
        assert (job["state"], dataset["state"]) == ("error", "error")
        return job["exit_code"], dataset["misc_info"]

    code, shown = failure()
    assert code == 1
    assert shown.startswith("Error: my reads.fastq: record 3, line 12: expected 150 qualities")

    script = before_script.read_text()
    before_script.write_text(script.replace("export PYGPU_DEVICE=cpu", ""))
    try:
        code, shown = failure()
    finally:
        before_script.write_text(script)
    assert code == 3
    assert shown.startswith("Error: this job needs a GPU")


def test_a_job_that_slurm_stops_turns_red(portal, cluster, before_script, tmp_path):
    history, script = portal.history(), before_script.read_text()
    network = portal.upload(history, network=(DATA / "interactions.tsv", "network", "tabular"))
    before_script.write_text(f"apptainer() {{ touch {tmp_path}/started; sleep 600; }}; export -f apptainer")
    try:
        started = portal.post("tools", history_id=history, tool_id="pygpu_graph_paths", inputs=network)["jobs"][0]
        wait_for((tmp_path / "started").exists, "the job", 300)
    finally:
        before_script.write_text(script)
    cluster("scancel", "--partition", "cards")
    job = portal.finished(started)
    assert (job["state"], job["exit_code"]) == ("error", 143)
    assert "Stopped by the cluster" in str(job["job_messages"])


@pytest.fixture(scope="module")
def tool_results(portal, tmp_path_factory):
    results = tmp_path_factory.mktemp("tools") / "results.json"
    options = "--galaxy-url", portal.address, "--key", portal.key, "--with-reference-data", "--parallel-tests", "3"
    subprocess.run([GALAXY / "bin/galaxy-tool-test", *options, "--output-json", results], check=False)
    return [test["data"] for test in json.loads(results.read_text())["tests"]]


@pytest.mark.parametrize("tool", GPU_TOOLS + CPU_TOOLS)
def test_a_tools_own_tests_pass(portal, cluster, tool_results, tool):
    results = [result for result in tool_results if result["tool_id"] == tool]
    assert len(results) == len(ElementTree.parse(SETTINGS / f"tools/{tool[6:]}.xml").findall("tests/test")) > 0
    for result in results:
        assert result["status"] == "success", result
        check_queue(cluster, portal.finished(result["job"]))

"""What a user reads in the history and the report."""

import json
import re
from collections import Counter

import pysam
from lxml import html
from support.commands import records
from support.pipeline.portal import SETTINGS

DATA = SETTINGS / "tools/test-data"
TINY = {"reference|source": "table", "reference|genome": "tiny"}


def read_names(pair):
    return Counter(read.name.removesuffix(f"/{mate}") for mate in (1, 2) for read in pysam.FastxFile(pair[mate - 1]))


def test_a_sample_of_the_wrong_species_is_marked_beside_na12878(portal, real_reads, example, tmp_path):
    human, history = real_reads / "dna_na12878_chr20", portal.history()
    pairs = {
        "NA12878": [human / f"R{mate}.fastq.gz" for mate in (1, 2)],
        "stray": [example / f"paired_L001_R{mate}.fastq.gz" for mate in (1, 2)],
    }
    inputs = portal.upload(history, genome=(human / "ref.fa.gz", "GRCh37 chr20", "fasta.gz"))
    inputs["reads"] = portal.upload_pairs(history, "samples", pairs)
    invocation, jobs = portal.invoke(history, SETTINGS / "workflows/reads_to_depth.gxwf.yml", inputs)
    assert [job["state"] for job in jobs] == ["ok"] * 5
    made = {name: portal.elements(collection) for name, collection in invocation["output_collections"].items()}

    for sample, pair in pairs.items():
        (tmp_path / "out.bam").write_bytes(portal.content(made["alignments"][sample]))
        reads = [record for record in records(tmp_path / "out.bam") if not record.flag & 0x900]
        assert Counter(read.query_name for read in reads) == read_names(pair)
        assert any(read.is_qcfail for read in reads) == (sample == "NA12878")

    findings = {sample: [] for sample in pairs}
    for name, dataset in (output for job in jobs for output in job["outputs"].items()):
        if name.endswith("metrics"):
            metrics = json.loads(portal.content(dataset))
            findings[metrics["pygpu"]["sample"]] += metrics["findings"]
    failures = [finding["message"] for finding in findings["stray"] if finding["level"] == "fail"]
    assert findings["NA12878"] == []
    assert not re.search(r"/000000/|--[a-z]", str(findings))

    assert re.fullmatch(r"51,678 reads in .* mapped, .* duplicates", portal.info(made["alignments"]["NA12878"]))
    assert re.fullmatch(r"[\d,]+ records in .*", portal.info(made["depth"]["NA12878"]))
    marked = r"FAIL( 1 of \d)?: "
    assert re.match(marked + ".* of the reads map to GRCh37 chr20", portal.info(made["alignments"]["stray"]))
    report = invocation["outputs"]["report"]
    assert re.match(marked + "stray: ", portal.info(report))
    page = html.fromstring(portal.page(report).text)
    assert all(text in page.text_content() for text in failures)
    assert "/000000/" not in page.text_content()
    overview = {row.findtext(".//a"): row.findtext(".//b") for row in page.xpath("//tr[.//a and .//b]")}
    assert overview == {"NA12878": "pass", "stray": "fail"}


def test_a_finding_names_the_dataset_and_the_field(portal):
    history = portal.history()
    pair = [DATA / f"bisulfite_R{mate}.fastq.gz" for mate in (1, 2)]
    lanes = portal.upload_pairs(history, "blood", {"lane 1": pair})
    job = portal.run(history, "pygpu_map", TINY | {"reads|layout": "lanes", "reads|lanes": lanes})
    assert ": lane 1 (forward) looks bisulfite-treated" in job["tool_stdout"]
    assert "“Bisulfite or EM-seq library: Find its kind from the reads”" in job["tool_stdout"]
    assert job["tool_stdout"].startswith(portal.info(job["outputs"]["alignments"]))
    assert "--bisulfite auto" in job["tool_stderr"]

    blood = portal.upload(history, alignments=(DATA / "bisulfite.bam", "my blood", "bam"))
    job = portal.run(history, "pygpu_methylation", TINY | blood | {"control_contig": "chrM, phage"})
    assert "--control-contig chrM --control-contig phage" in job["command_line"]
    assert portal.info(job["outputs"]["coverage"]).startswith("Error: my blood lacks the control contig phage")

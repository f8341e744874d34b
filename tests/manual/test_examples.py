"""The manual's examples run as they are written."""

import gzip
import json
import os
import re
import shlex
import shutil
import sys
from itertools import combinations
from pathlib import Path

import pytest
from support.commands import pygpu, run
from support.folders import ROOT
from support.interface import public_names
from support.manual import PAGES
from support.samples.network import EDGE, RECORD, TAB3, graphml, nodes

# Commands that are skipped: installation, and the programs that tests/cluster or the benchmarks run.
NOT_RUN = re.compile(r"(source|pip|docker|apptainer|bin/build_images.py|nf-core|sinfo|plink|cnvkit.py) |pygpu site -o")

PAIRS = [pair for pair in combinations(["TP53", "MDM2", "ATM", "CHEK2", "BRCA1"], 2) if pair != ("MDM2", "ATM")]
PAIRS += [("MDM2", "AKT1"), ("AKT1", "EGFR"), ("EGFR", "MYC"), ("EGFR", "FOS")]
PRIMER = "ACGTTGCAAGGCTTAACCGGATCGTA"
# The input files of the examples. A key lists all the names that the manual gives to one content.
WRITTEN = {
    "network.tsv interactions.tsv big.tsv ppi.tsv edges.tsv": "".join(f"{a}\t{b}\n" for a, b in PAIRS),
    "regulation.sif signalling.sif": "".join(f"{a} pd {b}\n" for a, b in PAIRS),
    "families.tsv classes.tsv": "TP53\tscaffold\nMDM2\tkinase\nATM\tkinase\n",
    "HPRD.graph citeseer.lg queries/1.graph queries/2.graph": RECORD,
    "9606.protein.links.txt.gz": "protein1 protein2 combined_score\n" + "".join(f"{a} {b} 900\n" for a, b in PAIRS),
    "BIOGRID-ALL.tab3.txt": TAB3,
    "session.graphml": graphml(["c/node/compartment"], nodes("c", a="nucleus", b="cytosol") + EDGE, "directed"),
    "q.fa": ">q\nTGTTACGG\n",
    "t.fa": ">t\nGGTTGACTA\n",
    "primers.fa amplicons.fa long.fa assembled.fa reads.fa": f">one\n{PRIMER}\n",
    "haplotypes.txt": "haplotype\n",
    "exons.bed": "chr1\t1000\t3000\nchr1\t9000\t12000\n",
}
COPIED = {  # from `pygpu example`
    "queries.fa": "queries.fa",
    "proteins.fa uniprot_sprot.fasta.gz": "proteins.fa",
    "window1.fastq window2.fastq families.fastq.gz reads.fq.gz": "amplicon.fastq",
}


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page].read_text(), re.DOTALL | re.MULTILINE)
    return [text for kind, text in found if kind == language]


def commands_of(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [re.sub(" +# .*", "", line) for line in lines]


@pytest.fixture(scope="module")
def files(example, tmp_path_factory, outside_tools):
    """Small files, under the names that the manual uses."""
    (folder := tmp_path_factory.mktemp("manual")).joinpath("queries").mkdir()

    def write(names, text):
        for name in names.split():
            (folder / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())

    def reads(name):
        return "".join(gzip.decompress((example / name).read_bytes()).decode().splitlines(keepends=True)[:1200])

    for names, text in (WRITTEN | {names: (example / name).read_text() for names, name in COPIED.items()}).items():
        write(names, text)
    genome = (example / "reference.fa").read_text().replace(">chr2", ">chr20").replace(">chrM", ">lambda")
    write("ref.fa GRCh37.fa GRCh38.fa", genome)
    write("pangenome.fa", f"{genome}>haplotype\n{genome[6:600]}\n")
    write("windows.fa", f">window\n{genome[6:600]}\n" * 20)
    write("R1.fastq.gz a_R1.fq.gz reads.fastq.gz a.fq", reads("bisulfite_R1.fastq.gz"))
    write("R2.fastq.gz a_R2.fq.gz", reads("bisulfite_R2.fastq.gz"))
    write("b_R1.fq.gz b.fq", reads("paired_L002_R1.fastq.gz"))
    write("b_R2.fq.gz", reads("paired_L002_R2.fastq.gz"))
    markers = [line.split() for line in (example / "markers.tsv").read_text().splitlines()[1:9]]
    write("manifest.csv", "IlmnID,Name,SourceSeq,TopGenomicSeq\n" + "".join(f"{n},{n},{f},{f}\n" for n, f in markers))

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        pygpu("map", "ref.fa", "R1.fastq.gz", "R2.fastq.gz", "--bisulfite", "auto", "-o", "sample.bam")
        pygpu("depth", "ref.fa", "sample.bam", "-o", "results/depth/sample")
        pygpu("snpmap", "ref.fa", "manifest.csv", "-o", "sites")
        Path("results/mapping").mkdir()
        shutil.copy("sample.mapping.json", "results/mapping")
        run("samtools", "sort", "-n", "sample.bam", "-o", "bismark.bam")
        run("samtools", "import", "b_R1.fq.gz", "b_R2.fq.gz", "-o", "unaligned.bam")
        run("samtools", "fastq", "unaligned.bam", "-o", "interleaved.fastq.gz")
        for lane in "lane1", "lane2":
            run("samtools", "import", "-r", f"ID:{lane}", "b_R1.fq.gz", "b_R2.fq.gz", "-o", f"{lane}.unaligned.bam")
        run("zstd", "proteins.fa", "-o", "uniref50.fa.zst")
        for name in "tumour.cram", "normal.cram", "old.cram":
            run("samtools", "view", "-T", "ref.fa", "sample.bam", "-o", name)
    return folder


@pytest.fixture
def _among_the_files(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "copy"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")


def check_nextflow(words):
    """Check only the parameters and profiles. Running an analysis is slow, and tests/pipeline runs each."""
    groups = json.loads((ROOT / "nextflow_schema.json").read_text())["$defs"].values()
    parameters = {f"--{name}": spec for group in groups for name, spec in group["properties"].items()}
    profiles = re.findall(r"^    (\w+) \{", (ROOT / "nextflow.config").read_text().partition("profiles {")[2], re.M)
    for word, value in zip(words, [*words[1:], None], strict=True):
        if word.startswith("--"):
            assert value in parameters[word].get("enum", [value])
        if word == "-profile":
            assert set(value.split(",")) <= set(profiles)


@pytest.mark.usefixtures("_among_the_files")
@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)])
def test_the_commands_run(page):
    for command in commands_of(page):
        program, *words = shlex.split(command)
        if program == "nextflow":
            check_nextflow(words)
        elif program == "make":
            run("make", "--dry-run", "-C", ROOT, *words)
        elif NOT_RUN.match(command):
            continue
        elif program == "bcftools" or re.search("[|<>&]", re.sub("'.*?'", "", command)):
            run("bash", "-o", "pipefail", "-c", command)
        else:
            assert program == "pygpu"
            pygpu(*(name for word in words for name in (sorted(Path().glob(word)) if "*" in word else [word])))


# test_engine.py runs the engine's example, and the architecture's is a fragment.
@pytest.mark.usefixtures("_among_the_files")
@pytest.mark.parametrize(
    "page", [name for name in PAGES if blocks(name, "python") and name not in ("engine", "architecture")]
)
def test_the_scripts_run(page):
    for script in blocks(page, "python"):
        exec(script, {})
        for module, names in re.findall(r"^from (pygpu\S*) import (.*)", script, re.MULTILINE):
            assert set(names.split(", ")) <= set(public_names()[module])


@pytest.mark.usefixtures("_among_the_files")
def test_the_shown_files_and_output():
    record, labels = blocks("networks", "")
    Path("record").write_text(record)
    Path("labels").write_text(labels)
    assert pygpu("graph", "match", "record", "1:kinase-2:ligand").stdout == "1\t2\n"
    found = pygpu("graph", "match", "network.tsv", "1:transcription%20factor-2:ligase", "--labels", "labels")
    assert found.stdout == "TP53\tMDM2\n"
    command, _, shown = next(text for text in blocks("align", "") if text.startswith("$")).partition("\n")
    assert pygpu(*command.split()[2:]).stdout.strip() == shown.strip()

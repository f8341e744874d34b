"""The examples in the manual's pages on graph mining run as they are written."""

import gzip
import re
import shlex
from itertools import combinations
from pathlib import Path

import pytest
from commands import pygpu
from test_networks_mining import EDGE, RECORD, TAB3, graphml, nodes

DOCS = Path(__file__).parents[1] / "docs"
PAIRS = [pair for pair in combinations(["TP53", "MDM2", "ATM", "CHEK2", "BRCA1"], 2) if pair != ("MDM2", "ATM")]
LABELS = "TP53\tscaffold\nMDM2\tkinase\nATM\tkinase\n"
FILES = {
    "network.tsv interactions.tsv big.tsv ppi.tsv edges.tsv": "".join(f"{a}\t{b}\n" for a, b in PAIRS),
    "regulation.sif signalling.sif": "".join(f"{a} pd {b}\n" for a, b in PAIRS),
    "families.tsv classes.tsv": LABELS,
    "HPRD.graph citeseer.lg queries/1.graph queries/2.graph": RECORD,
    "9606.protein.links.txt.gz": "protein1 protein2 combined_score\n" + "".join(f"{a} {b} 900\n" for a, b in PAIRS),
    "BIOGRID-ALL.tab3.txt": TAB3,
    "session.graphml": graphml(["c/node/compartment"], nodes("c", a="nucleus", b="cytosol") + EDGE, "directed"),
}


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", (DOCS / f"{page}.md").read_text(), re.DOTALL | re.MULTILINE)
    return [text for kind, text in found if kind == language]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("queries").mkdir()
    for names, text in FILES.items():
        for name in names.split():
            Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())


@pytest.mark.parametrize("page", ["networks", "complexes", "match", "frequent", "motifs"])
def test_the_examples_run(page):
    commands, (script,) = "".join(blocks(page, "sh")).splitlines(), blocks(page, "python")
    assert len(commands) > 2
    for command in commands:
        command = command.partition(" | ")[0]
        assert not re.search("[<>]", re.sub("'.*?'", "", command)), "a shell would take it for a redirection"
        _, *words = shlex.split(command, comments=True)
        pygpu(*(name for word in words for name in (Path().glob(word) if "*" in word else [word])))
    exec(script, {})


def test_the_example_files_are_read():
    record, labels = blocks("networks", "")
    Path("record").write_text(record)
    Path("labels").write_text(labels)
    assert pygpu("graph", "match", "record", "1:kinase-2:ligand").stdout == "1\t2\n"
    found = pygpu("graph", "match", "network.tsv", "1:transcription%20factor-2:ligase", "--labels", "labels")
    assert found.stdout == "TP53\tMDM2\n"

"""A small run of each command that writes files, for tests of what they all must do."""

import shutil

from support.commands import pygpu
from support.folders import ROOT

_READS = "@paired_L001_R1.fastq.gz @paired_L001_R2.fastq.gz"
_SINGLE = "@reference.fa @single_L001_R1.fastq.gz"
_MADE = (
    f"map {_SINGLE} -o @single.bam",
    f"map {_SINGLE} --sample s --shard 1/1 -o @single.shard",
    "map @reference.fa @bisulfite_R1.fastq.gz --bisulfite directional -o @bisulfite.bam",
    "graph cliques @interactions.tsv --shard 1/1 -o @cliques.shard",
)
# These print a table unless they are given -o.
PRINTING = {
    "align": "@queries.fa @proteins.fa --all-pairs",
    "search": "@queries.fa @proteins.fa",
    "consensus": "@amplicon.fastq --msa msa.fa --gfa graph.gfa",
    "graph paths": "@network.tsv",
    "graph cliques": "@interactions.tsv --report report.html",
    "graph quasi-cliques": "@interactions.tsv --gamma 0.9 --min-size 5",
    "graph plexes": "@interactions.tsv -k 2 --min-size 4",
    "graph match": "@interactions.tsv 1-2,2-3 --memory 64K",
    "graph motifs": "@interactions.tsv --report report.html",
    "graph frequent": "@interactions.tsv --labels @classes.tsv --support 10 --max-edges 2",
    "graph merge": "@cliques.shard",
}
COMPUTING = {name: f"{words} -o table.txt" for name, words in PRINTING.items()} | {
    "qc": f"{_READS} -o p",
    "qc --dedup": f"{_READS} -o p --memory 64K",
    "index": "@reference.fa -o index",
    "map": f"{_SINGLE} -o o.bam --memory 64K",
    "map --qc": f"{_SINGLE} -o o.cram",
    "map --sample s": f"{_SINGLE} -o o.sam",
    "gather": "@reference.fa @single.shard -o o.bam",
    "depth": "@reference.fa @single.bam -o p --window 50",
    "methylation": "@reference.fa @bisulfite.bam -o p --cytosine-report",
    "snpmap": "@reference.fa @markers.tsv -o p",
}
RUNS = COMPUTING | {"report": "@single.mapping.json -o o.html", "site": "@embl.yml -o o.config", "example": "data"}


def arguments(folder, *texts):
    """@ stands for the folder of inputs."""
    return [word.replace("@", f"{folder}/") for text in texts for word in text.split()]


def make_inputs(example, folder):
    shutil.copytree(example, folder, dirs_exist_ok=True)
    shutil.copy(ROOT / "conf/sites/embl.yml", folder)
    for text in _MADE:
        pygpu(*arguments(folder, text))


def files_in(folder):
    """Return the size of each file, and None for each folder, hidden ones too."""
    return {
        str(path.relative_to(folder)): path.stat().st_size if path.is_file() else None for path in folder.rglob("*")
    }

"""Alignment, search, consensus and shortest paths, each in one run whose answer is known."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse.csgraph import floyd_warshall
from support.pipeline.runner import STRING_PARAMS, Run, nextflow

pytestmark = pytest.mark.nextflow


def analyse(folder: Path, analysis: str, *options: str | Path, env: dict[str, str] | None = None) -> Run:
    run = nextflow(folder, "-profile", "test", "--analysis", analysis, "--outdir", "results", *options, env=env)
    run.assert_passed()
    assert "WARN" not in run.output and "No findings." in run.output
    assert [name.partition("/")[0] for name in run.logs()] == [analysis]
    return run


def rows(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text().splitlines()]


def only_results(run: Run, *names: str) -> list[Path]:
    assert run.published() == {*names, "pipeline_info/versions.yml"}
    return [run.folder / "results" / name for name in names]


def test_all_pairs_of_a_users_files_are_aligned_by_their_matrix(tmp_path):
    queries, targets, matrix = (tmp_path / name for name in ("Ann's reads.fa", 'the "targets".fa', "my matrix"))
    queries.write_text(">q\nTGTTACGG\n")
    targets.write_text(">same\nTGTTACGG\n>other\nAGTTACGG\n")
    matrix.write_text("A C G T\nA 7 -3 -3 -3\nC -3 7 -3 -3\nG -3 -3 7 -3\nT -3 -3 -3 7\n")
    inputs = "--input", queries, "--fasta", targets, "--matrix_file", matrix
    run = analyse(tmp_path, "align", *inputs, "--all_pairs", "--align_mode", "global")
    (table,) = only_results(run, "align/Ann_s_reads.tsv")
    assert [" ".join(row) for row in rows(table)[1:]] == ["q same 56 0 8 0 8 8M", "q other 46 0 8 0 8 8M"]


def test_each_query_finds_only_its_protein(tmp_path):
    run = analyse(tmp_path, "search", "--top", "2", "--evalue", "0.00001", "--alphabet", "protein")
    assert {"--top 2", "--alphabet protein"} <= set(re.findall(r"--\w+ \w+", run.commands("PYGPU_SEARCH")[0]))
    (table,) = only_results(run, "search/queries.tsv")
    assert [row[:2] for row in rows(table)] == [[f"query{i}", f"protein{i}"] for i in range(1, 31)]


def test_noisy_reads_give_back_their_amplicon(example, tmp_path):
    run = analyse(tmp_path, "consensus", "--group_by", "/", "--save_msa", "--save_gfa", "false", env=STRING_PARAMS)
    consensus, msa = only_results(run, "consensus/amplicon.consensus.fa", "consensus/amplicon.msa.fa")
    amplicon = (example / "reference.fa").read_text().partition(">chrM\n")[2].replace("\n", "")[:500]
    assert consensus.read_text() == f">chrM\n{amplicon}\n"
    reads = (example / "amplicon.fastq").read_text().splitlines()[1::4]
    assert msa.read_text().replace("-", "").splitlines()[1::2] == [*reads, amplicon]


def test_a_network_gets_scipys_distances(example, tmp_path):
    run = analyse(tmp_path, "paths", "--directed", "--distances", "npy", "--save_closeness")
    distances, closeness = only_results(run, "paths/network.distances.npy", "paths/network.closeness.tsv")
    names = [row[0] for row in rows(closeness)[1:]]
    weights = np.zeros((40, 40))
    for source, target, weight in rows(example / "network.tsv")[1:]:
        weights[names.index(source), names.index(target)] = float(weight)
    assert np.isfinite(np.load(distances)).all()
    np.testing.assert_allclose(np.load(distances), floyd_warshall(weights))

"""ALT contigs change nothing that is said of the primary assembly."""

import json

import pytest
from support.commands import pygpu
from support.samples.depth import CONTIGS, READS, Read, rows, write_bam, write_fasta

ALT = "chr1_a_alt"
WITH_ALT = {"chr1": CONTIGS["chr1"], ALT: CONTIGS["chr1"][:2500] + "N" * 100, "chr2": CONTIGS["chr2"]}
SUPPLEMENTARY = [Read(ALT, start, flag=0x800, name=f"r{start}", mapq=0) for start in range(0, 1900, 10)]


@pytest.fixture
def measure(tmp_path, device):
    def measured(name, contigs, reads, *options):
        files = write_fasta(tmp_path / f"{name}.fa", contigs), write_bam(tmp_path / f"{name}.bam", contigs, reads)
        pygpu("depth", *files, "-o", tmp_path / name, "--device", device, *options)
        return json.loads((tmp_path / f"{name}.depth.json").read_text())

    return measured


@pytest.mark.parametrize("by_regions", [False, True])
def test_the_results_are_those_of_the_primary_assembly(measure, tmp_path, by_regions):
    def options(contigs):
        (tmp_path / "r.bed").write_text("".join(f"{name}\t0\t{len(bases) - 700}\n" for name, bases in contigs.items()))
        return ("--regions", tmp_path / "r.bed") if by_regions else ("--window", 100)

    alone = measure("alone", CONTIGS, READS, *options(CONTIGS))
    both = measure("both", WITH_ALT, READS + SUPPLEMENTARY, *options(WITH_ALT))
    on_alt = [row for row in rows(tmp_path / "both.windows.bed.gz") if row[0] == ALT]
    assert float(on_alt[0][3]) > 0
    assert {row[6] for row in on_alt} == {"NaN"}
    more = dict.fromkeys(["records", "counted_reads"], len(SUPPLEMENTARY))
    more |= dict.fromkeys(["windows", "masked_windows"], len(on_alt))
    assert both["summary"] == alone["summary"] | {name: alone["summary"][name] + more[name] for name in more}
    for part in "covered", "gc_bias", "track", "findings":
        assert both[part] == alone[part]
    assert rows(tmp_path / "both.cnr") == rows(tmp_path / "alone.cnr")
    assert ALT in [row[0] for row in rows(tmp_path / "both.mosdepth.summary.txt")]


def test_alt_contigs_are_measured_on_request(measure, tmp_path):
    (tmp_path / "r.bed").write_text(f"{ALT}\t100\t1100\n")
    assert measure("s", WITH_ALT, READS + SUPPLEMENTARY, "--regions", tmp_path / "r.bed")["summary"]["mean_depth"] == 5
    assert measure("s", WITH_ALT, READS + SUPPLEMENTARY, "--ignore-alt", "--max-n", 1)["summary"]["masked_windows"] == 0
    (tmp_path / "list").write_text(f"{ALT}\nchr2\n")
    measure("s", WITH_ALT, READS, "--alt", tmp_path / "list")
    assert {row[0] for row in rows(tmp_path / "s.cnr")[1:]} == {"chr1"}


@pytest.mark.parametrize(("mapq", "findings"), [(0, 1), (60, 0)])
def test_a_mapper_that_ignored_them_is_a_finding(measure, mapq, findings):
    reads = READS + [read._replace(flag=0, mapq=mapq, name=f"alt{read.name}") for read in SUPPLEMENTARY]
    messages = [finding["message"] for finding in measure("s", WITH_ALT, reads)["findings"]]
    assert sum("without regard to ALT contigs: 190 reads" in message for message in messages) == findings

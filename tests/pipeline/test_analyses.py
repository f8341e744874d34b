"""The analyses besides the default one."""

import gzip
import shutil

import pytest
from support.pipeline.results import BAM, metrics, records
from support.pipeline.runner import STRING_PARAMS, brief_nextflow, nextflow, pygpu

pytestmark = pytest.mark.nextflow

EVERY_RUN = {"report.html", "pipeline_info/versions.yml"}
METHYLATION = [".bismark.cov.gz", ".bedGraph.gz", ".methylation.json", ".methylation.html"]
METHYLATION += ["_bismark_splitting_report.txt", "_bismark.M-bias.txt"]
BISULFITE_RESULTS = {
    *EVERY_RUN,
    "multiqc/multiqc_report.html",
    "mapping/bisulfite_bismark_PE_report.txt",
    *(f"mapping/bisulfite.{suffix}" for suffix in BAM),
    *(f"methylation/bisulfite{suffix}" for suffix in METHYLATION),
}
SNPS = ["vcf.gz", "vcf.gz.tbi", "tsv", "snpmap.json", "snpmap.html"]
SNPS += ["update-chr.txt", "update-map.txt", "flip.txt", "exclude.txt"]
SNP_RESULTS = EVERY_RUN | {f"snps/markers.{suffix}" for suffix in SNPS}


def test_bisulfite_reads_in_a_methylseq_sheet_become_calls(example_folder, tmp_path):
    assert (example_folder / "bisulfite.csv").read_text().startswith("sample,fastq_1,fastq_2,genome\n")
    run = nextflow(tmp_path, "-profile", "test", "--analysis", "bisulfite", "--outdir", "results")
    run.assert_passed()
    assert "WARN" not in run.output
    assert run.published() == BISULFITE_RESULTS
    assert metrics(run, "mapping/bisulfite.mapping.json")["bisulfite"]["libraries"] == ["directional"]
    summary = metrics(run, "methylation/bisulfite.methylation.json")["summary"]
    assert summary["cpg_methylation"] == pytest.approx(0.7, abs=0.02)
    assert summary["conversion_rate"] == pytest.approx(0.995, abs=0.003)

    multiqc = metrics(run, "multiqc/multiqc_data/multiqc_data.json")
    assert {name for table in multiqc["report_general_stats_data"].values() for name in table} == {"bisulfite"}
    for table in "multiqc_bismark_alignment", "multiqc_bismark_methextract":
        assert multiqc["report_saved_raw_data"][table]["bisulfite"]["percent_cpg_meth"] == pytest.approx(70, abs=2)


def test_every_bisulfite_option_reaches_its_command(example_folder, tmp_path):
    reference, reads = example_folder / "reference.fa", example_folder / "bisulfite_R2.fastq.gz"
    (tmp_path / "sheet.csv").write_text(f"sample,fastq_1,fastq_2,genome\ns,{reads},,\n")
    mapping = "--rrbs --rrbs-site T-CGA --rrbs-sizes 50-300"
    calling = "--context all --merge-cpg --cytosine-report --methylkit "
    calling += "--ignore 1 --ignore-r2 2 --ignore-3prime 3 --ignore-3prime-r2 4"
    words = f"--library pbat --skip-qc --skip-multiqc {mapping} {calling}".split()
    parameters = ["--" + word[2:].replace("-", "_") if word.startswith("--") else word for word in words]
    inputs = "--analysis", "bisulfite", "--input", "sheet.csv", "--fasta", reference, "--outdir", "results"
    run = nextflow(tmp_path, *inputs, *parameters, "--control_contig", "chrM,chr2", env=STRING_PARAMS)
    run.assert_passed()
    assert run.published() >= {"mapping/s_bismark_SE_report.txt", "methylation/s.CX_report.txt.gz"}
    assert "--ignore-r2 2 --ignore-3prime 3 --ignore-3prime-r2 4" in run.commands("PYGPU_METHYLATION")[0]
    assert "--control-contig 'chrM' --control-contig 'chr2'" in run.commands("PYGPU_METHYLATION")[0]

    controls = "--control-contig", "chrM", "--control-contig", "chr2"
    pygpu("map", reference, reads, "-o", tmp_path / "s.bam", "--bisulfite", "pbat", *mapping.split())
    pygpu("methylation", reference, tmp_path / "s.bam", "-o", tmp_path / "s", *calling.split(), *controls)
    assert records(tmp_path / "results/mapping/s.bam") == records(tmp_path / "s.bam")
    for name in "s.bismark.cov.gz", "s.methylKit.txt.gz":
        assert (tmp_path / "results/methylation" / name).read_bytes() == (tmp_path / name).read_bytes()


def test_markers_are_placed_and_their_vcf_can_be_placed_again_but_not_over_itself(example_folder, tmp_path):
    def sites(path):
        return [
            line.split("\t")[:5] for line in gzip.decompress(path.read_bytes()).decode().splitlines() if line[0] != "#"
        ]

    options = "--analysis", "snps", "--genotype_strand", "flanks", "--any_chromosome"
    run = nextflow(tmp_path, "-profile", "test", *options, "--outdir", "results")
    run.assert_passed()
    assert "--genotype-strand flanks --any-chromosome" in run.commands("PYGPU_SNPMAP")[0]
    assert run.published() == SNP_RESULTS
    placed = sites(tmp_path / "results/snps/markers.vcf.gz")
    assert len(placed) > 0.95 * (example_folder / "markers.tsv").read_text().count("[")
    assert all(name == f"{contig}_{position}" for contig, position, name, ref, alt in placed if len(ref) == len(alt))

    reference = example_folder / "reference.fa"
    vcf = shutil.copy(tmp_path / "results/snps/markers.vcf.gz", tmp_path / "Ann's v1.2.vcf.gz")
    vcf.rename(kept := tmp_path / "results/snps/Ann_s_v1.2.vcf.gz")
    vcf.symlink_to(kept)
    before = run.contents()
    pygpu("index", reference, "-o", tmp_path / "index")
    options = "--input", vcf, "--fasta", reference, "--old_fasta", reference, "--index", "index"
    run = brief_nextflow(tmp_path, "--analysis", "snps", *options, "--outdir", "results")
    assert run.returncode == 1 and f"{kept} is both an input and an output" in run.output
    assert run.contents() == before
    brief_nextflow(tmp_path, "--analysis", "snps", *options, "--outdir", "again", "-resume").assert_passed()
    assert sites(tmp_path / "again/snps/Ann_s_v1.2.vcf.gz") == placed


@pytest.mark.parametrize(("analysis", "expected"), [("bisulfite", BISULFITE_RESULTS), ("snps", SNP_RESULTS)])
def test_stub_runs_make_the_same_files(tmp_path, analysis, expected):
    run = brief_nextflow(tmp_path, "-stub", "-profile", "test", "--analysis", analysis, "--outdir", "results")
    run.assert_passed()
    assert run.published() == expected


def test_parameters_of_another_analysis_are_refused(example_inputs, tmp_path):
    options = "--analysis", "snps", "--skip_qc", "--window", "500", "--library", "pbat", "--rrbs_site", "$(date)"
    brief_nextflow(
        tmp_path, *example_inputs, *options, "--merge_cpg", "--context", "CHH", "--seed", "1"
    ).assert_refused(
        "--seed needs --shuffles",
        "--merge_cpg has nothing to merge with --context CHH",
        "--skip_qc needs --analysis dna or bisulfite",
        "--window needs --analysis dna",
        "--library needs --analysis bisulfite",
        "--rrbs_site needs --rrbs",
        "--rrbs_site: expected a value such as C-CGG, found '$(date)'",
    )

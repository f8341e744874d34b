"""ALT contigs, UMIs, each format of reads and bwa's options, through the pipeline. Each run serves several purposes."""

import functools
import gzip
import lzma
import random
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pysam
import pytest
from support.commands import records
from support.pipeline.results import metrics
from support.pipeline.runner import STRING_PARAMS, brief_nextflow, pygpu

pytestmark = pytest.mark.nextflow

RANDOM = random.Random(27)
CHROMOSOME = "".join(RANDOM.choices("ACGT", k=6000))
PAIRS = [
    (
        CHROMOSOME[start : start + 80],
        CHROMOSOME[start + 220 : start + 300][::-1].translate(str.maketrans("ACGT", "TGCA")),
    )
    for start in range(2100, 3500, 100)
]
UMIS = "ACGTAC", "ACGTAC", "TTGACA"  # of each pair's copies
# A task then has only what was staged, as in a container.
COPIES = "process.stageInMode = 'copy'\n"


def fastq(*mates: int, form: str = "@{title}\n{bases}\n+\n{qualities}\n") -> str:
    """The copies of one molecule are 500 pixels apart."""
    return "".join(
        form.format(title=f"M:1:FC:1:{tile}:{500 * copy}:1/{mate} RX:Z:{umi}", bases=pair[mate - 1], qualities="I" * 80)
        for tile, pair in enumerate(PAIRS, 1101)
        for copy, umi in enumerate(UMIS)
        for mate in mates
    )


@pytest.fixture
def data(tmp_path):
    """All reads lie in the part of the chromosome that the contig `other` repeats. Only a list says that it is ALT."""
    (tmp_path / "store").mkdir()
    (tmp_path / "store/Ann's.fa").write_text(f">chr1\n{CHROMOSOME}\n>other\n{CHROMOSOME[2000:4000]}\n")
    (tmp_path / "store/Ann's.fa.64.alt").write_text("other\n")
    (tmp_path / "ref.fa").symlink_to("store/Ann's.fa")
    for mate in 1, 2:
        (tmp_path / f"R{mate}.fq").write_text(fastq(mate))
    return tmp_path


def run_sheet(folder, sheet, *options, fasta="ref.fa", config="", **settings):
    (folder / "sheet.csv").write_text(sheet)
    inputs = "--input", "sheet.csv", "--fasta", fasta, "--outdir", "results", "--skip_multiqc"
    run = brief_nextflow(folder, *inputs, *options, config=COPIES + config, **settings)
    run.assert_passed()
    return run


def mapped(run, sample):
    return records(run.folder / f"results/mapping/{sample}.bam")


def test_every_format_keeps_its_mates_umis_and_read_groups_and_the_alt_list_is_found(data):
    (data / "old").mkdir()
    (data / "old/ref.fa").write_text(f">1\nGATTACA{CHROMOSOME}\n")
    pygpu("map", data / "old/ref.fa", data / "R1.fq", data / "R2.fq", "-o", data / "a.cram", "-R", r"@RG\tID:old\tLB:L")
    pysam.samtools.fqimport("-1", str(data / "R1.fq"), "-2", str(data / "R2.fq"), "-T", "RX", "-o", str(data / "u.bam"))
    (data / "both.fa.xz").write_bytes(lzma.compress(fastq(1, 2, form=">{title}\n{bases}\n").encode()))
    sheet = "sample,lane,library,fastq_1,fastq_2,cram\ncram,L1,,,,a.cram\nfasta,,,both.fa.xz,,\n"
    sheet += "mixed,L1,A,u.bam,,\nmixed,L2,B,R1.fq,R2.fq,\n"
    run = run_sheet(data, sheet, "--cram_reference", "old/ref.fa", "--optical_distance", "600")

    for sample, groups in {"cram": ["old"], "fasta": ["fasta"], "mixed": ["mixed.L1", "mixed.L2"]}.items():
        reads = mapped(run, sample)
        assert {(read.reference_name, read.is_proper_pair, read.mapping_quality > 20) for read in reads} == {
            ("chr1", True, True)
        }
        kept = sorted((read.get_tag("RG"), read.get_tag("RX")) for read in reads if not read.is_duplicate)
        assert kept == sorted([(group, umi) for group in groups for umi in set(UMIS)] * 2 * len(PAIRS))
        assert len(reads) == 2 * len(PAIRS) * len(UMIS) * len(groups)
        distances = metrics(run, f"mapping/{sample}.mapping.json")["duplicate_marking"]["optical_distance"]
        assert distances == dict.fromkeys(groups, 600)
        assert b"1 ALT contig, such as other" in run.contents()[f"logs/depth/{sample}.log"]
    assert not [command for command in run.commands("") if "--alt" in command]


def test_a_file_of_two_samples_that_the_sheets_check_cannot_read_stops_its_task(data):
    sam = "@RG\tID:1\tSM:tumour\n@RG\tID:2\tSM:normal\nr\t4\t*\t0\t0\t*\t*\t0\t0\tACGT\tIIII\tRG:Z:1\n"
    (data / "two.sam.xz").write_bytes(lzma.compress(sam.encode()))
    (data / "sheet.csv").write_text("sample,fastq_1\ns,two.sam.xz\n")
    run = brief_nextflow(data, "--input", "sheet.csv", "--fasta", "ref.fa", "--outdir", "results", "--skip_multiqc")
    assert "two.sam.xz holds the samples tumour and normal" in run.output
    assert not list(data.glob("results/mapping/*.bam"))


def test_shards_take_the_parameters_beside_a_users_own_options(data):
    (data / "Ann's list").write_text("other\n")
    (data / "store/Ann's.fa.64.alt").unlink()
    (data / "both.fq").write_text(fastq(1, 2))
    (data / "again.fq").write_text(fastq(1, 2))
    flags = ["copy_comments", "soft_clip_supplementary", "split_as_secondary", "five_prime_primary", "skip_rescue"]
    values = {"umi": "rx", "match": 2, "mismatch": 7, "gap_open": 0, "gap_extend": 3, "clip_penalty": 0}
    given = [f"--{name}" for name in flags] + [f"--{name}={value}" for name, value in values.items()]
    others = "--insert_size=-300,20.5", "--min_alignment_score", "50", "--alt", "Ann's list", "--shards", "2"
    config = "process { withName: PYGPU_MAP { ext.args = '-P' } }"
    sheet = "sample,library,fastq_1\ns,A,both.fq\ns,B,again.fq\n"
    run = run_sheet(
        data, sheet, *given, *others, "--optical_distance", "600", "--skip_depth", config=config, env=STRING_PARAMS
    )

    options = [word.replace("_", "-") for word in given] + ["--insert-size=-300,20.5", "--min-score=50"]
    for command in run.commands("PYGPU_MAP"):
        assert set(command.split()) >= {*options, "-P", "--alt", "--interleaved"}
    options += ["-pP", "--alt", data / "Ann's list", "-R", r"@RG\tID:s.1\tLB:A", "-R", r"@RG\tID:s.2\tLB:B"]
    pygpu("map", data / "ref.fa", data / "both.fq", data / "again.fq", "-o", data / "s.bam", *options)
    assert mapped(run, "s") == records(data / "s.bam") != []
    distances = metrics(run, "mapping/s.mapping.json")["duplicate_marking"]["optical_distance"]
    assert distances == {"s.1": 600, "s.2": 600}


def test_dedup_reads_loses_no_molecule_and_alt_contigs_can_be_ignored(data):
    """Each molecule has three copies. With one each, a UMI that differs in one base would pass for an error."""
    umis = ["ACGTAC", "ACGTAA", "TTGACA"]
    reads = "".join(f"@r{copy}_{umi}\n{PAIRS[0][0]}\n+\n{'I' * 80}\n" for umi in umis for copy in range(3))
    (data / "umis.fq").write_text(reads)
    (data / "R1.fq.xz").write_bytes(lzma.compress(fastq(1).encode()))
    config = r"""process { withName: PYGPU_MAP { ext.args = /-R '@RG\tID:own'/ } }"""
    marked = [*umis, "GGATCC", "CATGCA"]
    reads = "".join(f"@r{n} 1:N:0:ACGT+{umi}\n{PAIRS[0][0]}\n+\n{'I' * 80}\n" for n, umi in enumerate(marked))
    (data / "late.fq").write_text(reads)
    sheet = "sample,lane,fastq_1\nlate,L1,late.fq\nseen,L1,umis.fq\nunseen,L1,R1.fq.xz\n"
    run = run_sheet(data, sheet, "--dedup_reads", "--ignore_alt", config=config)

    assert "seen has UMIs, so --dedup_reads leaves its reads in" in run.output
    assert "late has UMIs" in run.output
    assert sorted(read.get_tag("RX") for read in mapped(run, "seen") if not read.is_duplicate) == sorted(umis)
    assert sorted(read.get_tag("RX") for read in mapped(run, "unseen")) == sorted([*set(UMIS)] * len(PAIRS))
    assert {(read.mapping_quality, read.get_tag("RG")) for read in mapped(run, "unseen")} == {(0, "own")}
    assert {"--ignore-alt", "--depth"} <= set(run.commands("PYGPU_MAP")[0].split())


def test_the_alt_list_beside_a_remote_reference_places_a_marker(data):
    (data / "store/genome.fa.gz").write_bytes(gzip.compress((data / "ref.fa").read_bytes()))
    (data / "store/genome.fa.alt").write_text("other\n")
    left, base, right = CHROMOSOME[2900:2960], CHROMOSOME[2960], CHROMOSOME[2961:3021]
    marker = f"m\t{left}[{base}/{min(set('ACGT') - {base})}]{right}\n"
    handler = functools.partial(SimpleHTTPRequestHandler, directory=data / "store")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            run = run_sheet(
                data, marker, "--analysis", "snps", fasta=f"http://127.0.0.1:{server.server_port}/genome.fa.gz"
            )
        finally:
            server.shutdown()
    assert b"chr1\t2961\tm\t" in gzip.decompress(run.contents()["snps/sheet.vcf.gz"])

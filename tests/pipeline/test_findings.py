"""A sound sample beside one of another species: every read is kept, and only the second is marked."""

import gzip
import html
import random
import re
from collections import Counter
from pathlib import Path

import pysam
import pytest
from support.pipeline.results import metrics
from support.pipeline.runner import Run, brief_nextflow

from benchmarks.reads.real_reads import agreement_with_bwa

pytestmark = pytest.mark.nextflow

ARGUMENTS = "--input", "sheet.csv", "--outdir", "results", "--skip_multiqc"


def read_names(fastqs: list[Path]) -> Counter[str]:
    names: Counter[str] = Counter()
    for path in fastqs:
        with pysam.FastxFile(str(path)) as reads:
            names.update(read.name for read in reads)
    return names


def primaries(run: Run, sample: str) -> list[pysam.AlignedSegment]:
    with pysam.AlignmentFile(str(run.folder / f"results/mapping/{sample}.bam")) as alignments:
        return [read for read in alignments if not (read.is_secondary or read.is_supplementary)]


def verdicts(page: str) -> dict[str, str]:
    """Read the overview: a row's first cell is the sample, and another is its verdict."""
    rows = (re.sub(r"<[^>]*>", " ", row).split() for row in re.findall(r"<tr\b.*?</tr>", page, re.DOTALL))
    return {row[0]: word.lower() for row in rows for word in row[1:] if word.lower() in ("pass", "warn", "fail")}


def run_side_by_side(folder: Path, reference: Path, **samples: list[Path]) -> Run:
    """The first sample is the sound one."""
    sound, foreign = samples
    rows = "".join(f"{name},{one},{two}\n" for name, (one, two) in samples.items())
    (folder / "sheet.csv").write_text("sample,fastq_1,fastq_2\n" + rows)
    run = brief_nextflow(folder, *ARGUMENTS, "--fasta", reference)
    run.assert_passed()
    for name, fastqs in samples.items():
        assert Counter(read.query_name for read in primaries(run, name)) == read_names(fastqs)
    assert any(read.is_qcfail for read in primaries(run, sound))

    kinds = "mapping/{}.mapping.json", "mapping/{}.mapping.qc.json", "depth/{}.depth.json"
    found = {name: [each for kind in kinds for each in metrics(run, kind.format(name))["findings"]] for name in samples}
    assert found[sound] == []
    ((heading, lines),) = run.findings().items()
    assert heading == f"FAIL  {foreign}"
    assert lines[0].startswith("fail (map): ") and "another species" in lines[0]
    messages = sorted({finding["message"] for finding in found[foreign]})
    assert sorted(line.partition("): ")[2] for line in lines) == messages

    page = (folder / "results/report.html").read_text()
    assert verdicts(page) == {sound: "pass", foreign: "fail"}
    assert [message for message in messages if message.lower() not in html.unescape(page).lower()] == []
    return run


def test_real_human_reads_beside_a_mouses(real_reads, tmp_path):
    human, mouse = real_reads / "dna_na12878_chr20", real_reads / "bs_bwameth_capture"
    fastqs = {"NA12878": sorted(human.glob("R?.fastq.gz")), "mouse": sorted(mouse.glob("R?.fastq.gz"))}
    run = run_side_by_side(tmp_path, human / "ref.fa.gz", **fastqs)
    same, confident = agreement_with_bwa(human, tmp_path / "results/mapping/NA12878.bam")
    assert same >= 0.995 * confident > 0
    assert sum(read.is_duplicate for read in primaries(run, "NA12878")) > 200


def test_simulated_reads_beside_another_genomes_and_again_on_resuming(example_folder, tmp_path):
    rng = random.Random(25)
    fragments = ["".join(rng.choices("ACGT", k=300)) for _ in range(2000)]
    sound, foreign = ([tmp_path / f"{name}_R{mate}.fastq" for mate in (1, 2)] for name in ("sound", "foreign"))
    for mate in 0, 1:
        lines = gzip.decompress((example_folder / f"paired_L001_R{mate + 1}.fastq.gz").read_bytes()).splitlines()
        poor = slice(3 + 4 * mate, None, 400)  # one read in a hundred, and never its mate
        lines[poor] = [b"#" * len(qualities) for qualities in lines[poor]]
        sound[mate].write_bytes(b"\n".join(lines) + b"\n")
        ends = (fragment[200 * mate :][:100] for fragment in fragments)
        foreign[mate].write_text("".join(f"@r{i}\n{bases}\n+\n{'I' * 100}\n" for i, bases in enumerate(ends)))
    reference = example_folder / "reference.fa"
    run = run_side_by_side(tmp_path, reference, sound=sound, foreign=foreign)

    resumed = brief_nextflow(tmp_path, *ARGUMENTS, "--fasta", reference, "-resume", "--save_trimmed")
    assert (resumed.returncode, resumed.findings()) == (0, run.findings())
    assert [task["status"] for task in resumed.tasks if task["process"].endswith("PYGPU_MAP")] == ["CACHED"] * 2
    assert read_names([tmp_path / "results/qc/sound/sound_1.fastq.gz"]).total() == 2000 - 40
    assert len(primaries(resumed, "sound")) == 4000


def test_an_empty_lane_fails_no_sample_and_another_programs_error_log_stays(example_folder, tmp_path):
    (tmp_path / "empty.fastq").touch()
    rows = f"s,{example_folder / 'single_L001_R1.fastq.gz'}\ns,empty.fastq\n"
    (tmp_path / "sheet.csv").write_text("sample,fastq_1\n" + rows)
    (theirs := tmp_path / "results/logs/error.log").parent.mkdir(parents=True)
    theirs.write_text("another program's")
    options = "--fasta", example_folder / "reference.fa", "--save_trimmed", "--skip_depth"
    run = brief_nextflow(tmp_path, *ARGUMENTS, *options)
    run.assert_passed()
    assert list(run.findings()) == ["WARN  s"]
    assert theirs.read_text() == "another program's"

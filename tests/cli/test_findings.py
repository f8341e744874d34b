"""A bad sample is marked in its metrics, and a sound one is not. `map --qc` keeps every read."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pysam
import pytest
from support.commands import lines, picard, pygpu, records
from support.sequences import fasta_text, fastq_text, hard_sample, random_bases, reverse_complement

from pygpu.mapping import Lane, map_reads

GENOME = random_bases(60_000, 1)
# A gene of 150-base exons, whose introns have 850 bases from GT to AG.
EXONS = [random_bases(150, 100 + number) for number in range(12)]
GENE = "".join(f"{exon}GT{random_bases(846, exon)}AG" for exon in EXONS)
ADAPTER = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCACATCACGATCTCGTATGCCGTCTTCTGCTTG"


def fragments(source, count=300, size=300):
    rng = random.Random(count)
    return [source[start : start + size] for start in (rng.randrange(len(source) - size) for _ in range(count))]


def pairs(fragments, length=100):
    return [(bases[:length], reverse_complement(bases)[:length]) for bases in fragments]


def write(folder, templates, name="r"):
    """Return the reference, and a file for each mate."""
    (folder / "ref.fa").write_text(fasta_text({"plain": GENOME, "gene": GENE}))
    paths = [folder / f"{name}{mate}.fq" for mate in range(len(templates[0]) if templates else 1)]
    for mate, path in enumerate(paths):
        reads = (each[mate] if isinstance(each[mate], tuple) else (each[mate],) for each in templates)
        path.write_text(fastq_text((f"{name}{number}", *read) for number, read in enumerate(reads)))
    return folder / "ref.fa", *paths


def findings(path):
    return [(finding["level"], finding["message"]) for finding in json.loads(path.read_text())["findings"]]


SOUND, FOREIGN = pairs(fragments(GENOME)), pairs(fragments(random_bases(60_000, 2)))
SKIPPING = "".join(GENOME[start : start + 120] for start in range(0, 58_000, 2000))
BEFORE_GT = [GENOME.index("GTT", start) for start in (1000, 2000, 3000)]
LIGATED = [GENOME[(start := 997 * number % 59_000) : start + 75] for number in range(900)]
random.Random(1).shuffle(LIGATED := [*LIGATED, *map(reverse_complement, LIGATED)])
HI_C = [(LIGATED[n] + LIGATED[n + 1], LIGATED[n + 2] + LIGATED[n + 3]) for n in range(0, 1200, 4)]
LIBRARIES = {
    "sound": (SOUND, []),
    "another species": (FOREIGN, [("fail", "none of the reads map to ref.fa")]),
    "mostly foreign": (SOUND[:120] + FOREIGN[:180], [("fail", "only 40.0 % of the reads map")]),
    "contaminated": (SOUND[:210] + FOREIGN[:90], [("warn", "only 70.0 % of the reads map")]),
    "small RNA": (
        [(bases + ADAPTER[:35],) for bases in fragments(GENOME, size=19)],
        [("fail", "small RNA do: --qc cuts them")],
    ),
    "index reads": ([(bases,) for bases in fragments(GENOME, size=8)], [("fail", "index or UMI reads")]),
    "empty": ([], [("fail", "no reads"), ("warn", "holds no reads")]),
    "chimeric": (
        SOUND[:210] + [(one[0], other[1]) for one, other in zip(SOUND[210:], SOUND, strict=False)],
        [("warn", "of the mapped reads are in proper pairs")],
    ),
    "copied file": (
        [(first, first) for first, _ in SOUND],
        [("fail", "mates are identical in 100 %"), ("warn", "face inwards"), ("warn", "proper pairs")],
    ),
    "amplicons": (SOUND[:3] * 100, [("warn", "99.0 % of the mapped reads are duplicates, as amplicons")]),
    "spliced": ([(bases,) for bases in fragments("".join(EXONS), size=100)], [("warn", "look spliced")]),
    "spliced, too short to split": (
        [(bases,) for bases in fragments("".join(EXONS), 1000, 58)],
        [("warn", "end at a splice site")],
    ),
    "adapters": ([(bases + ADAPTER[:30],) for bases in fragments(GENOME, size=70)], [("warn", "which --qc cuts")]),
    "spliced, with few introns": (
        [(bases,) for bases in fragments("".join(EXONS[:3]), size=100)],
        [("warn", "spliced")],
    ),
    "spliced, with no motifs": (pairs(fragments(SKIPPING, size=230)), [("warn", "skip an intron's length")]),
    "a deletion at depth": ([(bases,) for bases in fragments(GENOME[:400] + GENOME[1400:1800], size=100)], []),
    "amplicons that end before GT": (
        [(GENOME[end - 70 : end] + ADAPTER[:30],) for end in BEFORE_GT] * 100,
        [("warn", "which --qc cuts"), ("warn", "duplicates")],
    ),
    "Hi-C": (
        HI_C,
        [("warn", "split between two places. Map Hi-C"), ("warn", "proper pairs"), ("warn", "face inwards")],
    ),
}


@pytest.mark.parametrize("kind", LIBRARIES)
def test_each_kind_of_library_gets_its_findings(device, tmp_path, kind):
    templates, expected = LIBRARIES[kind]
    log = pygpu("map", *write(tmp_path, templates), "-o", tmp_path / "o.bam", "--device", device).stderr
    found = findings(tmp_path / "o.mapping.json")
    assert len(found) == len(expected), found
    for level, words in expected:
        assert any(level == each and words in message for each, message in found), found
    assert log.count("pygpu: warning: ") == len(found)
    assert all(message in log for _, message in found)


def test_hi_c_that_is_mapped_as_such_has_no_finding(tmp_path):
    reference, *reads = write(tmp_path, HI_C)
    pygpu("map", reference, *reads, "-5SP", "-o", tmp_path / "whole.bam")
    pygpu("map", reference, *reads, "-5SP", "--sample", "s", "--shard", "1/1", "-o", tmp_path / "1.shard")
    pygpu("gather", reference, tmp_path / "1.shard", "-o", tmp_path / "gathered.bam")
    assert findings(tmp_path / "whole.mapping.json") == findings(tmp_path / "gathered.mapping.json") == []


def test_only_the_lane_of_index_reads_is_called_too_short(tmp_path):
    lanes = [
        *write(tmp_path, pairs(fragments(GENOME, 3000)), "a"),
        *write(tmp_path, pairs(fragments(GENOME), 12), "b")[1:],
    ]
    lanes += write(tmp_path, FOREIGN, "c")[1:]
    pygpu("map", *lanes, "--sample", "s", "--shard", "1/1", "-o", tmp_path / "1.shard")
    pygpu("gather", lanes[0], tmp_path / "1.shard", "-o", tmp_path / "o.bam")
    found = [message for _, message in findings(tmp_path / "o.mapping.json") if "reads of the lane" in message]
    assert [("s.2" in message, "too short" in message) for message in found] == [(True, True), (False, False)]


def test_alt_contigs_with_unknown_names_are_a_finding_until_listed(tmp_path):
    reference, *reads = write(tmp_path, SOUND)
    reference.write_text(fasta_text({"plain": GENOME, "other": GENOME[:50_000]}))
    pygpu("map", reference, *reads, "-o", tmp_path / "o.bam")
    [(level, message)] = findings(tmp_path / "o.mapping.json")
    assert (level, "have MAPQ 0" in message, "--alt" in message) == ("warn", True, True)
    (tmp_path / "list").write_text("other\n")
    pygpu("map", reference, *reads, "--alt", tmp_path / "list", "-o", tmp_path / "o.bam")
    assert findings(tmp_path / "o.mapping.json") == []


def test_a_bad_lane_is_not_hidden_by_the_others_nor_by_shards(tmp_path):
    lanes = [*write(tmp_path, pairs(fragments(GENOME, 5000)), "a"), *write(tmp_path, FOREIGN, "b")[1:]]
    lanes += write(tmp_path, [(first, first) for first, _ in SOUND[:20]], "c")[1:]
    pygpu("map", *lanes, "--sample", "s", "-o", tmp_path / "whole.bam")
    for number in 1, 2:
        pygpu("map", *lanes, "--sample", "s", "--shard", f"{number}/2", "-o", tmp_path / f"{number}.shard")
    pygpu("gather", lanes[0], *tmp_path.glob("*.shard"), "-o", tmp_path / "gathered.bam")
    (_, copied), (_, foreign) = whole = findings(tmp_path / "whole.mapping.json")
    assert "c0.fq: the two mates are identical" in copied
    assert "0 % of the reads of the lane s.2 map" in foreign
    assert findings(tmp_path / "gathered.mapping.json") == whole


@pytest.mark.parametrize(
    ("templates", "words"),
    [
        ([], "holds no reads"),
        ([(first, first) for first, _ in SOUND], "mates are identical"),
        ([((first, "#" * 100),) for first, _ in SOUND], "only 0 of 300 reads passed"),
    ],
    ids=["empty", "copied file", "poor"],
)
def test_qc_fails_a_useless_lane(tmp_path, templates, words):
    pygpu("qc", *write(tmp_path, templates)[1:], "-o", tmp_path / "p")
    [(level, message)] = findings(tmp_path / "p.json")
    assert level == "fail"
    assert words in message


@pytest.mark.parametrize(
    ("sound", "poor", "level"), [(240, 60, None), (180, 120, "warn"), (120, 180, "fail"), (0, 3, "warn")]
)
def test_pairs_that_fail_the_filters_are_a_finding_though_the_rest_map(tmp_path, sound, poor, level):
    templates = SOUND[:sound] + [(first, (second, "#" * 100)) for first, second in SOUND[sound : sound + poor]]
    pygpu("map", *write(tmp_path, templates), "--qc", "-o", tmp_path / "o.bam")
    message = f"{tmp_path}/r0.fq: only {sound} of {sound + poor} pairs passed the filters. The report says why"
    assert findings(tmp_path / "o.mapping.json") == [(level, message)] * bool(level)


def test_a_report_gives_the_cause_before_what_later_steps_make_of_it(tmp_path):
    reference, *reads = write(tmp_path, FOREIGN)
    pygpu("map", reference, *reads, "-o", tmp_path / "s.bam")
    pygpu("depth", reference, tmp_path / "s.bam", "-o", tmp_path / "s")
    pygpu("report", *tmp_path.glob("*.json"), "-o", tmp_path / "all.html")
    page = (tmp_path / "all.html").read_text()
    assert page.index("none of the reads map") < page.index("every depth is 0")


def test_runs_on_threads_of_one_process_keep_their_own_findings(tmp_path):
    inputs = {name: write(tmp_path, templates, name) for name, templates in (("good", SOUND), ("bad", FOREIGN))}

    def run(name):
        map_reads(inputs[name][0], [Lane(*inputs[name][1:])], tmp_path / f"{name}.bam", device="cpu", threads=1)
        return [level for level, _ in findings(tmp_path / f"{name}.mapping.json")]

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, ["bad", "good"])) == [["fail"], []]


def test_a_failing_read_is_flagged_and_its_mate_counts(device, tmp_path):
    (first, second), poor = pairs([GENOME[1000:1300]])[0], "#" * 50 + "I" * 50
    templates = [
        ((first, "I" * 100), (second, poor)),  # has the higher sum of qualities, and still loses to its copy
        ((first, "5" * 100), (second, "5" * 100)),
        (GENOME[5000:5100], (reverse_complement(GENOME[5200:5300]), poor)),
        (GENOME[9000:9100], "G" * 100),
        (ADAPTER, ADAPTER[:13] + random_bases(51, 3)),
        *pairs(fragments(GENOME[20_000:])),
    ]
    options = "--qc", "--trim-poly-g", "--adapter-sequence", ADAPTER[:13], "--device", device
    pygpu("map", *write(tmp_path, templates), "-o", tmp_path / "o.bam", *options)
    found = {(record.query_name, 1 + record.is_read2): record for record in records(tmp_path / "o.bam")}
    assert len(found) == 2 * len(templates)
    failed = [("r0", 2), ("r2", 2), ("r3", 2), ("r4", 1), ("r4", 2)]
    assert sorted(key for key, record in found.items() if record.is_qcfail) == failed
    assert [found[name, 1].flag for name in ("r0", "r1", "r2", "r3")] == [99 + 1024, 99, 99, 73]
    assert [found[key].query_sequence for key in failed[2:4]] == ["G" * 100, ADAPTER]  # nothing is left once trimmed
    assert all(found[key].is_unmapped for key in failed[2:])
    assert json.loads((tmp_path / "o.mapping.json").read_text())["summary"]["failed_filters"] == 5
    assert pysam.depth("-r", "plain:5050-5250", str(tmp_path / "o.bam")).count("\t1\n") == 51


@pytest.mark.usefixtures("outside_tools")
def test_picard_accepts_the_flagged_reads(tmp_path):
    pygpu("map", *hard_sample(tmp_path, pairs=700), "-o", tmp_path / "o.bam", "--qc", "--qualified-quality-phred", 16)
    assert any(record.is_qcfail and record.is_unmapped for record in records(tmp_path / "o.bam"))
    assert "No errors found" in picard("ValidateSamFile", "-I", tmp_path / "o.bam")


def test_flagged_reads_are_counted_as_by_samtools_and_through_shards(device, tmp_path):
    reference, *reads = hard_sample(tmp_path, pairs=700)
    options = "--qc", "--qualified-quality-phred", 16, "--multi-mappers", "all", "--sample", "s", "--device", device
    pygpu("map", reference, *reads, "-o", tmp_path / "o.bam", *options)
    flagstat = (tmp_path / "o.flagstat").read_text()
    assert flagstat == pysam.flagstat(str(tmp_path / "o.bam"))
    assert " + 0 " not in flagstat
    pygpu("map", reference, *reads, "-o", tmp_path / "1.shard", "--shard", "1/1", "--batch-size", "30K", *options)
    pygpu("gather", reference, tmp_path / "1.shard", "-o", tmp_path / "g.bam", "--device", device)
    assert lines(tmp_path / "g.bam") == lines(tmp_path / "o.bam")
    assert (tmp_path / "g.flagstat").read_text() == flagstat


@pytest.mark.parametrize(("name", "reads"), [("na12878_chr20", 51678), ("hg002_chr20", 21014), ("na12878_chrM", 11786)])
def test_real_samples_keep_every_read_and_pass(real_reads, tmp_path, name, reads):
    files = (real_reads / f"dna_{name}" / file for file in ("ref.fa.gz", "R1.fastq.gz", "R2.fastq.gz"))
    pygpu("map", *files, "-o", tmp_path / "o.bam", "--qc")
    assert int(pysam.view("-c", "-F", "0x900", str(tmp_path / "o.bam"))) == reads
    assert findings(tmp_path / "o.mapping.json") == []

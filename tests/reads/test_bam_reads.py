"""BAM, CRAM and SAM as reads."""

import gzip
import os
import random
import struct
from concurrent.futures import ThreadPoolExecutor

import pysam
import pytest
from support.samples.bgzf import bgzf
from support.sequences import random_bases
from support.stored_reads import Read, runs_of, sam_line, templates_of, text_tags, write_bam

from pygpu.errors import InputError
from pygpu.formats.fasta.reference import read_reference
from pygpu.reads import collating

GROUPS = [f"@RG\tID:{name}\tSM:s" for name in ("b", "ab", "a")]
GENOME = random_bases(10_000, 3)


def mixed_sample(count=400):
    """Return records grouped by name, and each read group's templates: pairs, single reads and orphans."""
    rng, lines, expected = random.Random(1), [], []
    for number in range(count):
        name, group, template = f"r{number // 2}", rng.choice(["b", "ab"]) if number % 2 else "a", []
        for mate in rng.choice([(65, 129)] * 6 + [(129, 65), (0,), (65,), (129,)]):
            length, failed = rng.randint(2, 60), rng.random() < 0.1
            bases, qualities = ("".join(rng.choices(letters, k=length)) for letters in ("ACGTNRYB", "!5I~"))
            flag, tag = mate | rng.choice([0, 4, 16, 16 | 1024]) | 512 * failed, f"RX:Z:{number}"
            lines.append(sam_line(name, flag, bases, qualities, "MD:Z:9", tag, f"RG:Z:{group}"))
            lines += [sam_line(name, mate | rng.choice([256, 2048]), "AC", "II")] * (rng.random() < 0.1)
            template.append((mate, Read(name, bases, qualities, text_tags(tag), failed)))
        expected.append((group, tuple(read for _, read in sorted(template))))
    return lines, expected


@pytest.mark.parametrize("order", ["grouped", "shuffled", "some moved", "claimed sorted"])
def test_any_order_gives_the_templates_whatever_the_batches_and_memory(backend, tmp_path, order, caplog):
    lines, expected = mixed_sample()
    if order == "shuffled":
        random.Random(2).shuffle(lines)
    elif order == "some moved":
        lines = [line for number, line in enumerate(lines) if number % 9] + lines[::9]
    path = write_bam(tmp_path / "r.bam", lines, *["@HD\tVN:1.6\tSO:coordinate"] * (order == "claimed sorted"), *GROUPS)
    runs = runs_of(backend, path)
    assert sorted((group, template) for group, templates in runs for template in templates) == sorted(expected)
    pairs = [(group, templates) for group, templates in runs if len(templates[0]) == 2]
    assert sorted(group for group, _ in pairs) == ["a", "ab", "b"]
    for group, templates in pairs:
        in_file = [template for own, template in expected if own == group and len(template) == 2]
        assert (templates == in_file) == (order == "grouped")
    assert "no mate was found for" in caplog.text
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pygpu.reads.collating.READS_TO_JUDGE_BY", 100)
        assert runs_of(backend, path, batch_bytes=900, memory=40_000) == runs_of(backend, path)


def test_names_with_one_hash_are_told_apart(backend, tmp_path, monkeypatch):
    lines, expected = mixed_sample()
    random.Random(2).shuffle(lines)
    monkeypatch.setattr(collating, "HASH_MASK", 3)
    found = templates_of(backend, write_bam(tmp_path / "r.bam", lines, *GROUPS))
    assert sorted(found) == sorted(template for _, template in expected)


def test_reads_whose_name_is_not_unique_are_not_paired_by_guessing(backend, tmp_path, caplog):
    lines = [sam_line(name, flag, "ACGT", "IIII") for flag in (77, 141) for name in "xxyz"]
    found = templates_of(backend, write_bam(tmp_path / "r.bam", lines))
    assert sorted((one[0].name, len(one)) for one in found) == [("x", 1)] * 4 + [("y", 2), ("z", 2)]
    assert "no mate was found for 4 reads" in caplog.text


def test_what_a_record_lacks_is_said(backend, tmp_path, caplog):
    lines = [
        sam_line("original", 16, "AACG", "IIII", "OQ:Z:DCBA"),
        sam_line("clipped", 0, "AACG", "FGHI", "OQ:Z:ABCDEF", cigar="2H4M"),
        sam_line("unscored", 16, "AACG", ""),
        sam_line("empty", 0, "", "", "RG:Z:lost"),
    ]
    assert [read for (read,) in templates_of(backend, write_bam(tmp_path / "r.bam", lines))] == [
        Read("original", "AACG", "ABCD"),
        Read("clipped", "AACG", "FGHI"),
        Read("unscored", "AACG", "    "),
        Read("empty", "", ""),
    ]
    for finding in "clipped bases of", "no bases for", "does not fit the bases of", "RG tag of":
        assert f"{finding} 1 read" in caplog.text


def test_only_the_old_alignments_tags_are_dropped(backend, tmp_path):
    old = "NM:i:1 MD:Z:4 AS:i:3 XS:A:+ XA:Z:c SA:Z:c MC:Z:4M MQ:i:1 ms:i:9 NH:i:1 HI:i:1 PG:Z:p pa:f:0.5 XT:A:U DT:Z:LB"
    own = ["RX:Z:AC", "QX:Z:II", "BC:Z:GG", "CB:Z:TT-1", "MI:Z:1/A", "XC:Z:ACGT", "XM:Z:TTTT", "zz:Z:"]
    lines = [
        sam_line("drop-seq", 0, "ACGT", "IIII", *own[:3], *old.split(), *own[3:]),
        sam_line("bismark", 0, "ACGT", "IIII", "XM:Z:.z..", "XR:Z:CT", "XG:Z:CT", "XT:i:3"),
        sam_line("modified", 16, "ACGT", "IIII", "MM:Z:C+m,0;", "ML:B:C,200"),
    ]
    assert [read.tags for (read,) in templates_of(backend, write_bam(tmp_path / "r.bam", lines))] == [
        text_tags(*own),
        b"XTC\3",
        b"MMZC+m,0;\0MLBC\1\0\0\0\xc8MNC\4",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (sam_line("b", 0, "A=GT", "IIII", "RG:Z:a"), "found '='"),
        (sam_line("b", 4, "A" * 1001, "", "RG:Z:a"), "at most 1,000 bases"),
        (sam_line("b@", 4, "A", "I", "RG:Z:a"), "printable ASCII"),
        (sam_line("b", 4, "A", "I"), "expected an RG tag.*-R puts all"),
        (sam_line("b", 4, "A", "I", "RG:Z:aa"), "one of the header's read groups"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_record_is_named(backend, tmp_path, line, message):
    path = write_bam(tmp_path / "r.bam", [sam_line("a", 4, "A", "I", "RG:Z:b")] * 30 + [line], *GROUPS)
    with pytest.raises(InputError, match=rf"r.bam: record 31 \(b@?\): .*{message}"):
        runs_of(backend, path, batch_bytes=500)


def test_damage_is_refused_and_padding_is_not(backend, tmp_path):
    whole = write_bam(path := tmp_path / "r.bam", [sam_line("a", 4, "AC", "II", "RX:Z:AC")]).read_bytes()
    content = gzip.decompress(whole)
    for stored, message in {
        whole[:-28]: "truncated",
        whole[:40]: "truncated",
        whole + bytes(200_000) + b"?": "corrupt",
        bgzf(content[:-1], 999): "truncated: it ends inside record 1",
        bgzf(content[:-1] + b"T", 999): "a tag is malformed",
        bgzf(content.replace(struct.pack("2B", 40, 40), b"\x28\x64"), 999): "qualities of 0 to 93",
    }.items():
        path.write_bytes(stored)
        with pytest.raises(InputError, match=message):
            runs_of(backend, path)
    for padding in b"\n", bytes(200_000):
        path.write_bytes(whole + padding)
        assert len(templates_of(backend, path)) == 1


def piped(backend, path, stored, **options):
    def write():
        with path.open("wb") as pipe:
            pipe.write(stored)

    os.mkfifo(path)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(write)
        return templates_of(backend, path, **options)


def fasta(backend, path, **contigs):
    path.write_text("".join(f">{name}\n{bases}\n" for name, bases in contigs.items()))
    return read_reference(backend, path)


@pytest.fixture
def placed(backend, tmp_path):
    """Return a BAM file of reads that match the genome, and its templates."""
    lines = [sam_line(f"r{at}", 0, GENOME[at : at + 50], "I" * 50, position=at + 1) for at in range(0, 9000, 100)]
    path = write_bam(tmp_path / "r.bam", lines)
    return path, templates_of(backend, path)


def as_cram(bam, *options):
    (original := bam.with_name("original.fa")).write_text(f">c\n{GENOME}\n")
    pysam.view("-C", "-T", str(original), *options, "-o", str(bam.with_name("r.cram")), str(bam), catch_stdout=False)
    return bam.with_name("r.cram")


def test_every_format_may_come_from_a_pipe(backend, tmp_path, placed):
    (bam, expected), reference = placed, fasta(backend, tmp_path / "ref.fa", other="ACGT", renamed=GENOME)
    cram, sam = as_cram(bam).read_bytes(), pysam.view("-h", str(bam)).encode()
    saved_sam = gzip.compress(b"\xef\xbb\xbf" + sam.replace(b"\n", b"\r\n"))
    for name, stored in {"bam": bam.read_bytes(), "cram": cram, "sam": saved_sam}.items():
        assert piped(backend, tmp_path / name, stored, reference=reference) == expected
    for name, stored in {"cut-cram": cram[:-38], "cut-sam": gzip.compress(sam)[:-9]}.items():
        with pytest.raises(InputError, match="truncated"):
            piped(backend, tmp_path / name, stored, reference=reference)
    with pytest.raises(InputError, match=r"cannot decode the SAM \(.*line 93"):
        piped(backend, tmp_path / "bad-sam", sam + b"r\t4\n" * 2)


@pytest.mark.parametrize("slices", ["multi_seq_per_slice=0", "multi_seq_per_slice=1"])
def test_cram_is_decoded_with_no_other_reference_than_the_given_one(backend, tmp_path, placed, slices):
    """Its header leads to the right file. A slice of several contigs has no checksum."""
    cram = as_cram(placed[0], "--output-fmt-option", slices)
    other = fasta(backend, tmp_path / "ref.fa", c=GENOME[::-1])
    with pytest.raises(InputError, match=r"ref.fa does not have the bases of its contig c\. .* --cram-reference"):
        runs_of(backend, cram, reference=other)


def test_cram_that_holds_its_bases_needs_no_reference(backend, tmp_path, placed):
    cram = as_cram(placed[0], "--output-fmt-option", "embed_ref=1")
    assert templates_of(backend, cram, reference=fasta(backend, tmp_path / "ref.fa", x="ACGT")) == placed[1]

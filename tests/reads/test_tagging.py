"""UMIs and SAM tags in reads' titles."""

import logging
import random

import numpy as np
import pytest
from support.commands import only_error, picard, pygpu, records, run
from support.sequences import fasta_text, fastq_text, random_bases, substituted
from support.titles import batches_of, naive_tags, tags_of, tags_of_batches

from pygpu.errors import InputError, UsageError
from pygpu.reads.batch import EncodedTags
from pygpu.reads.tagging import Tagging, check_tagging, lanes

ILLUMINA = "A00001:5:HAAAADSX2:2:2202:1000:5000"
EVERY_TYPE = [
    *("Xa:A:!", "Xh:H:1AFF", "Xz:Z:a:b", "Xi:i:-2147483648", "Xj:i:+255", "Xk:i:65536", "Xf:f:-.1e-3", "Xg:f:16777217"),
    *("Xm:f:3.4028235e38", "Xn:f:1e-45", "Xb:B:c,-128,127", "Xs:B:S,65535", "Xc:B:f,1,0.1", "X1:B:i,-5"),
]
MALFORMED = [
    *("Xa:A:ab", "Xa:A:", "Xh:H:1AF", "Xh:H:1G", "Xz:Z:é", "Xi:i:4294967296", "Xi:i:1.0", "Xi:i:", "Xf:f:1e39"),
    *("Xf:f:1.", "Xb:B:c,128", "Xb:B:C,-1", "Xb:B:c,", "Xb:B:A,1", "Xb:B:c1", "Xq:q:1", "CB:Z:again"),
]


@pytest.mark.parametrize(
    ("title", "umi", "cell"),
    [
        (ILLUMINA + ":{a} 1:N:0:ACGTACGT", "{a}", None),
        (ILLUMINA + ":{a}+{b}", "{a}-{b}", None),
        (ILLUMINA + ":{a}+rAACGN", "{a}-NCGTT", None),
        (ILLUMINA + ":{a}_{b}", "{a}-{b}", None),
        (ILLUMINA + ":UMI_{a}", "{a}", None),
        (ILLUMINA + ":{a}_1:N:0:ACGTACGT/1", "{a}", None),
        (ILLUMINA + "_{b}_{a} 1:N:0:ACGT", "{a}", "{b}"),
        (ILLUMINA + "_1:N:0:ACGTACGT_{a}", "{a}", None),
        ("SRR1.{n}_{a}", "{a}", None),
        ("SRR1.{n}_{a}/1\r", "{a}", None),
        ("SRR1.{n} " + ILLUMINA + ":{a} length=20", "{a}", None),
        ("HS2:1:1212:0:{n}#ACGTAC_{a}", "{a}", None),
        ("r{n}_A_{a}", "{a}", None),
        ("r{n} RX:Z:{a}+{b}", "{a}-{b}", None),
        ("r{n}_{b}\tRX:Z:{a}\tCB:Z:{b}-1", "{a}", "{b}-1"),
        ("HS2:1:1212:0:{n}#{a}/1", "{a}", None),
        ("r{n}|{a} 1:N:0:{index}", "{a}", None),
        ("r{n}#{a} RX:Z:{b}", "{b}", None),
        (ILLUMINA + " 1:N:0:{index}+{a}", "{a}", None),
        (ILLUMINA + " 1:N:0:{a}+{b}", "{a}-{b}", None),
        (ILLUMINA + " 1:N:0:ACGTACGT{b}+TTGACCAA", "ACGTACGT{b}-TTGACCAA", None),
        (ILLUMINA + "_1:N:0:{index}+{a}/1", "{a}", None),
        ("r{n}_{index} 1:N:0:{index}+{a}", "{a}", None),
        ("SRR1.{n} {a} length=20", "{a}", None),
        # These have none.
        (ILLUMINA + " 1:N:0:{index}+{index}", None, None),
        (ILLUMINA + "_1:N:0:{index}/1", None, None),
        (ILLUMINA + ":ACGTACGT", None, None),
        ("HS2:1:1212:0:{n}#{index}/1", None, None),
        ("SRR1.{n} {index} length=20", None, None),
        ("r{n}_ACGTACGT", None, None),
        ("r{n}_{index}", None, None),
        ("variant{n}_{a:.1}", None, None),
        ("r{n}_{a}_{n}", None, None),
        ("r{n}_" + "{a}" * 9, None, None),
    ],
)
def test_umis_are_found_and_nothing_else_is(backend, tmp_path, title, umi, cell):
    indexes = [random_bases(8, seed) for seed in range(4)]
    values = [{"n": n, "a": random_bases(8, n), "b": random_bases(6, -n), "index": indexes[n % 4]} for n in range(80)]
    for own in values[::10]:
        own["index"] = substituted(own["index"], own["n"] % 7)
    expected = [{name: form.format(**own) for name, form in (("RX", umi), ("CB", cell)) if form} for own in values]
    assert tags_of(backend, tmp_path, [title.format(**own) for own in values]) == expected


@pytest.mark.parametrize(
    ("values", "parts", "length", "reads", "are_umis"),
    [
        *((count, 1, 8, 400, False) for count in (1, 2, 4, 8, 12)),
        *((1, 2, 8, 400, False), (2, 2, 10, 400, False), (1, 2, 20, 400, False), (4, 1, 6, 60, False)),
        *((16, 1, 6, 400, True), (16, 1, 8, 60, True), (32, 2, 8, 400, True), (96, 1, 8, 400, True)),
        (1000, 1, 4, 400, True),
    ],
)
def test_misread_indexes_are_told_from_sets_of_umis(backend, tmp_path, caplog, values, parts, length, reads, are_umis):
    rng = random.Random(1)

    def misread(seed):
        return "".join(rng.choice("ACGT") if rng.random() < 0.03 else base for base in random_bases(length, seed))

    suffixes = [
        "+".join(misread(rng.randrange(values) if part else n % values) for part in range(parts)) for n in range(reads)
    ]
    with caplog.at_level(logging.INFO, "pygpu"):
        found = tags_of(backend, tmp_path, [f"{ILLUMINA}:{suffix}" for suffix in suffixes])
    assert found == [{"RX": suffix.replace("+", "-")} if are_umis else {} for suffix in suffixes]
    assert f"have {len(set(suffixes))} distinct values" in caplog.text
    assert ("use --umi name" in caplog.text) != are_umis


@pytest.mark.parametrize(
    ("title", "source", "umi"),
    [
        (ILLUMINA + "#{a}/1", "name", "{a}"),
        (ILLUMINA + "|{a} 1:N:0:ACGT", "name", "{a}"),
        (ILLUMINA + "+{a}-{b}", "name", "{a}-{b}"),
        ("{n}readA+{a}", "name", "{a}"),
        ("r{n}_{a}", "name", "{a}"),
        ("r{n}#ACGTAC 1:N:0:ACGTACGT+{a}", "comment", "{a}"),
        ("r{n} 1:N:0:{a}+{b}", "comment", "{a}-{b}"),
        ("r{n} 1:N:0:ACGT{a}", "comment", "ACGT{a}"),
        ("r{n} {a}", "comment", "{a}"),
    ],
)
def test_the_advice_after_a_wrong_source_finds_the_umis(backend, tmp_path, title, source, umi):
    values = [{"n": n, "a": random_bases(8, n), "b": random_bases(6, -n)} for n in range(80)]
    titles = [title.format(**own) for own in values]
    for wrong in sorted({"name", "comment", "rx"} - {source}):
        with pytest.raises(InputError, match=f"use --umi {source}$"):
            tags_of(backend, tmp_path, titles, umi=wrong)
    assert tags_of(backend, tmp_path, titles, umi=source) == [{"RX": umi.format(**own)} for own in values]


def test_the_advice_names_tags_and_never_an_index(backend, tmp_path):
    with pytest.raises(InputError, match=r"use --umi rx$"):
        tags_of(backend, tmp_path, ["r UB:Z:ACGT"], umi="name")
    for source in "name", "comment":
        with pytest.raises(InputError, match="Write each UMI"):
            tags_of(backend, tmp_path, [f"r{n}#ACGTAC 1:N:0:ACGT+TTGA" for n in range(80)], umi=source)


def test_mates_whose_names_are_cut_at_the_slash_keep_their_umi(backend, tmp_path):
    titles = [f"V3L1C001R00{n}/{mate}:umi_ACGT{base}_TTGCA" for n, base in enumerate("AC") for mate in (1, 2)]
    assert tags_of(backend, tmp_path, titles, paired=True) == [{"RX": f"ACGT{base}-TTGCA"} for base in "AACC"]


def test_a_lone_read_keeps_its_umi(backend, tmp_path):
    assert tags_of(backend, tmp_path, ["a_ACGTA"]) == [{"RX": "ACGTA"}]


def test_many_copies_of_few_molecules_are_no_index(backend, tmp_path):
    (batch,) = batches_of(backend, tmp_path, ["a_ACGTA", "b_TTGCA"])
    deep = batch.rows(backend.to_device(np.arange(2).repeat([500, 3])))
    assert tags_of_batches(backend, iter([deep])) == [{"RX": "ACGTA"}] * 500 + [{"RX": "TTGCA"}] * 3


@pytest.mark.parametrize("batch_bytes", [200, 1 << 20])
def test_what_starts_late_in_a_file_is_found_with_any_batches(backend, tmp_path, monkeypatch, caplog, batch_bytes):
    monkeypatch.setattr(lanes, "TEMPLATES_TO_SURVEY", 10)
    titles = [ILLUMINA] * 10 + ["r_ACGTA", f"{ILLUMINA}:ACGTA", "r CB:Z:A", "r"]
    with caplog.at_level(logging.INFO, "pygpu"):
        found = tags_of(backend, tmp_path, titles, batch_bytes=batch_bytes)
    assert found == [{}] * 11 + [{"RX": "ACGTA"}, {"CB": "A"}, {}]
    assert caplog.messages.count(f"lane: UMIs found in the read names, first for {ILLUMINA}:ACGTA") == 1


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("auto", ["TTTT", None, None]),
        ("name", ["AC", "AC", None]),
        ("comment", ["TTTT", "GGGG", None]),
        ("rx", ["TTTT", None, None]),
        ("none", ["TTTT", None, None]),
    ],
)
def test_the_source_can_be_named(backend, tmp_path, source, expected):
    found = tags_of(backend, tmp_path, ["a_AC RX:Z:TTTT Xi:i:1", "b_AC GGGG", "c 1:N:0:ACGT"], umi=source)
    assert [tags.get("RX") for tags in found] == expected
    assert found[0]["Xi"] == 1


@pytest.mark.parametrize("source", ["name", "comment", "rx"])
def test_a_named_source_must_have_umis(backend, tmp_path, source):
    with pytest.raises(InputError, match=f"lane: --umi {source} expects .* starting with first"):
        tags_of(backend, tmp_path, ["first 1:N:0:ACGT", "second CB:Z:ACGT"], umi=source)
    assert tags_of(backend, tmp_path, [], umi=source) == []


def test_a_name_that_ends_in_an_index_is_refused_with_the_cause(backend, tmp_path):
    with pytest.raises(InputError, match="another mark and bases that vary as UMIs do"):
        tags_of(backend, tmp_path, [f"r{number}#ACGTAA" for number in range(60)], umi="name")


def test_an_unknown_source_is_refused():
    with pytest.raises(UsageError, match="umi must be auto, name, comment, rx or none"):
        check_tagging(Tagging("RX"))


@pytest.mark.parametrize(("source", "first"), [("auto", "GG-TT"), ("name", "ACGTA")])
def test_a_read_keeps_the_tags_that_it_came_with(backend, tmp_path, source, first):
    (batch,) = batches_of(backend, tmp_path, ["a_ACGTA", "b_TTGCA", "c"])
    columns = np.frombuffer(b"RXZGG-TT\0XiC\5", np.uint8), np.array([0, 9, 0]), np.array([13, 4, 0], np.int32)
    batch = batch._replace(tags=EncodedTags._make(map(backend.to_device, columns)))
    assert tags_of_batches(backend, iter([batch]), umi=source) == [{"RX": first, "Xi": 5}, {"RX": "TTGCA", "Xi": 5}, {}]


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("r 1:N:0:ACGT CB:Z:AC  length=5 Xi:i:1 \r", {"CB": "AC", "Xi": 1}),
        ("r\tQT:Z:FF:F FF:F:F\tXe:Z:\tXi:i:4294967295", {"QT": "FF:F FF:F:F", "Xe": "", "Xi": 2**32 - 1}),
        ("r\tQT:Z:FF FF:A:F CB:Z:AC", {"QT": "FF FF:A:F", "CB": "AC"}),
        ("r CO:Z:two words Xi:i:1", {"CO": "two words", "Xi": 1}),
        ("r NM:i:1 RG:Z:a XM:Z:z ms:i:5 Xi:i:1", {"Xi": 1}),
    ],
)
def test_the_fields_of_a_comment(backend, tmp_path, caplog, title, expected):
    assert tags_of(backend, tmp_path, [title]) == [expected] == [naive_tags(title.encode())]
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


@pytest.mark.parametrize("field", MALFORMED)
def test_a_bad_tag_is_left_out_with_a_warning_or_kept_as_text(backend, tmp_path, caplog, field):
    titles = ["good CB:Z:AC Xy:i:1", f"bad CB:Z:AC {field} Xy:i:1"]
    text = field.replace("é", "\\xc3\\xa9")
    assert tags_of(backend, tmp_path, titles, copy_comments=True)[1] == {"CB": "AC", "Xy": 1, "CO": text}
    assert "malformed" not in caplog.text
    assert tags_of(backend, tmp_path, titles) == [{"CB": "AC", "Xy": 1}] * 2
    assert "malformed or repeated tags are left out of comments, first for bad" in caplog.text


def test_the_whole_comment_can_be_kept(backend, tmp_path):
    titles = ["a 1:N:0:ACGT+TTGA", "b 2:Y:0:7 Xi:i:1 NM:i:0", "c 1:N:0:AC\tBC:Z:GG\tCO:Z:my words", "d"]
    assert tags_of(backend, tmp_path, titles, copy_comments=True) == [
        {"BC": "ACGT-TTGA", "CO": "1:N:0:ACGT+TTGA"},
        {"Xi": 1, "CO": "2:Y:0:7 NM:i:0"},
        {"BC": "GG", "CO": "1:N:0:AC my words"},
        {},
    ]


@pytest.mark.usefixtures("outside_tools")
def test_tags_reach_the_records_as_samtools_reads_them(device, tmp_path):
    bases, reference, reads = random_bases(2000, 1), tmp_path / "r.fa", tmp_path / "r.fq"
    reference.write_text(fasta_text({"c": bases}))
    comments = ["\t".join(EVERY_TYPE), " ".join(["CB:Z:A", "NM:i:9", "RG:Z:x", *MALFORMED]), "1:N:0:AC+GT", "CB:Z:A"]
    sequences = bases[:100], bases[200:300], bases[400:470] + bases[1400:1470], random_bases(100, 2)
    titles = [f"r{n}_{random_bases(6, n)} {comment}" for n, comment in enumerate(comments)]
    reads.write_text(fastq_text(zip(titles, sequences, strict=True)))
    pygpu("map", reference, reads, "-C", "--qc", "-o", tmp_path / "o.bam", "--device", device)
    assert "No errors found" in picard("ValidateSamFile", "-I", tmp_path / "o.bam", "-R", reference)
    found = records(tmp_path / "o.bam")
    assert [record.get_tag("RX") for record in found] == [record.query_name[3:] for record in found]
    assert len(found) == 5
    sam = "\t".join(["r", "4", "*", "0", "0", "*", "*", "0", "0", "*", "*", *EVERY_TYPE])
    run("samtools", "view", "-o", tmp_path / "peer.bam", input=f"@SQ\tSN:c\tLN:1\n{sam}\n")
    expected = records(tmp_path / "peer.bam")[0].get_tags(with_value_type=True)
    assert found[0].get_tags(with_value_type=True)[-len(expected) - 1 : -1] == expected
    message = only_error(pygpu("map", reference, reads, "--umi", "rx", "-o", tmp_path / "x.bam", status=1).stderr)
    assert "--umi rx expects an RX tag" in message
    assert not (tmp_path / "x.bam").exists()

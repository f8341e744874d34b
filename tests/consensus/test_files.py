"""`pygpu consensus`: how files become groups, and what it writes."""

import gzip
import re
from collections import Counter
from itertools import pairwise

import pytest
from support.commands import pygpu

from benchmarks.align.consensus import simulate
from pygpu.consensus import find_consensus, gfa, groups, msa, schedule, write_consensus
from pygpu.errors import InputError, UsageError

NAME = r"[!-)+-<>-~][!-~]*"
GFA_LINES = {  # the fields of GFA 1.0
    "H": r"H\tVN:Z:1\.0",
    "S": rf"S\t{NAME}\t[A-Za-z=.]+\tRC:i:[0-9]+",
    "L": rf"L\t{NAME}\t[+-]\t{NAME}\t[+-]\t0M\tRC:i:[0-9]+",
    "P": rf"P\t{NAME}\t{NAME}\t\*",
}
READS = list(simulate(12, 5, 90, 0.1)[1])
GROUPS = [READS[first : first + 5] for first in range(0, len(READS), 5)]
RECORDS = [(f"m/{number // 5}/{number % 5}", read) for number, read in enumerate(READS)]


def fasta(records):
    return "".join(f">{name}\n{read}\n" for name, read in records)


def saved(path, records):
    path.parent.mkdir(exist_ok=True)
    path.write_text(fasta(records))
    return path


def expected(names):
    return fasta(zip(names, find_consensus(GROUPS[: len(names)], device="cpu").sequences, strict=True))


def test_a_file_is_a_group_named_after_it(tmp_path, device):
    files = [tmp_path / name for name in ("a.1.fa", "my reads.FASTA", "x/b.fa", "y/b.fa")]
    for number, file in enumerate(files):
        saved(file, RECORDS[5 * number : 5 * number + 5])
    assert pygpu("consensus", *files, "--device", device).stdout == expected(["a.1", "my_reads", *files[2:]])


def test_names_make_groups_wherever_the_reads_lie(tmp_path):
    answer = expected([f"m/{number}" for number in range(12)])
    assert pygpu("consensus", saved(tmp_path / "all.fa", RECORDS), "--group-by", "/").stdout == answer
    mixed = sorted(RECORDS, key=lambda record: record[0][-1])
    files = saved(tmp_path / "a.fa", mixed[:17]), saved(tmp_path / "b.fa", mixed[17:])
    assert pygpu("consensus", *files, "--group-by", "/").stdout == answer


def test_only_the_last_mark_ends_a_groups_name(tmp_path):
    names = ["a_b_1", "a_1", "a_", "ab_1", "a_b_2", "a_b_c_1", "a_b_3"]
    done = pygpu(
        "consensus",
        saved(tmp_path / "a.fa", [(name, "AC") for name in names]),
        "--group-by",
        "_",
        "-o",
        "/dev/null",
        "--msa",
        "-",
    )
    titles = "a_b_1 a_b_2 a_b_3 a_b consensus a_1 a_ a consensus ab_1 ab consensus a_b_c_1 a_b_c consensus"
    assert " ".join(re.findall(">(.*)", done.stdout)) == titles


def test_a_file_as_users_save_it_gives_the_same(tmp_path):
    text = "".join(f">{name} note\r\n{read[:50].lower()}\r\n{read[50:]}\r\n" for name, read in RECORDS[:5]).rstrip()
    (tmp_path / "a.fa.gz").write_bytes(gzip.compress(text.encode("utf-8-sig")))
    assert pygpu("consensus", tmp_path / "a.fa.gz").stdout == expected(["a"])


def test_fastq_keeps_its_weights_beside_fasta(tmp_path):
    (tmp_path / "q.fq").write_text("@1\nACGTACGT\n+\nIIIIIIII\n" + "@2\nACGAACGT\n+\n++++++++\n" * 2)
    files = saved(tmp_path / "a.fa", RECORDS[:5]), tmp_path / "q.fq"
    assert pygpu("consensus", *files).stdout == expected(["a"]) + ">q\nACGTACGT\n"
    assert pygpu("consensus", *files, "--no-qualities").stdout == expected(["a"]) + ">q\nACGAACGT\n"


def test_options_reach_the_alignment(tmp_path):
    options = {"mode": "local", "match": 1, "mismatch": 9, "gap_open": 7, "gap_extend": 3, "band": 5}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    pygpu("consensus", saved(tmp_path / "a.fa", RECORDS[:5]), "--msa", tmp_path / "msa.fa", *flags)
    rows = list(find_consensus(GROUPS[:1], msa=True, **options).msa)
    assert (
        (tmp_path / "msa.fa").read_text().splitlines()[1::2] == rows != list(find_consensus(GROUPS[:1], msa=True).msa)
    )


@pytest.mark.parametrize("mode", ["local", "global", "semiglobal"])
def test_the_gfa_is_valid_and_spells_the_reads(tmp_path, device, mode, monkeypatch):
    records = [*RECORDS, ("*é,%/1", "acgu"), ("*é,%/1", "ACNU"), ("*é,%/empty", ""), ("none/1", "")]
    files = [tmp_path / name for name in ("c.fa", "m.fa", "g.gfa")]
    options = {"msa": files[1], "gfa": files[2], "group_by": "/", "mode": mode, "device": device, "threads": 1}
    summary = write_consensus(saved(tmp_path / "a.fa", records), files[0], **options)
    assert (summary.groups, summary.reads) == (14, 64)
    texts = [file.read_text() for file in files]
    assert all(re.fullmatch(GFA_LINES[line[0]], line) for line in texts[2].splitlines())
    lines = [line.split("\t") for line in texts[2].splitlines()]
    names = [line[1] for line in lines if line[0] in "SP"]
    assert len(set(names)) == len(names)
    assert {"read61:*%C3%A9%2C%25/1", "consensus:m/11"} <= set(names)
    letters = {line[1] + "+": line[2] for line in lines if line[0] == "S"}
    reads, consensus = (
        [line[2].split(",") for line in lines if re.match(kind, "".join(line))] for kind in ("Pr", "Pc")
    )
    assert ["".join(map(letters.get, path)) for path in reads] == [read.upper() for _, read in records if read]
    assert ["".join(map(letters.get, path)) for path in consensus] == texts[0].splitlines()[1:-1:2]
    assert {line[1] + "+": int(line[3][5:]) for line in lines if line[0] == "S"} == Counter(sum(reads, []))  # noqa: RUF017
    links = {(line[1] + "+", line[3] + "+"): int(line[6][5:]) for line in lines if line[0] == "L"}
    assert links == Counter(link for path in reads for link in pairwise(path))
    assert all(link in links for path in consensus for link in pairwise(path))
    assert len(letters) < sum(map(len, reads)) / 2

    for module, constant in (schedule, "CPU_BATCH_LETTERS"), (schedule, "GPU_BATCH_LETTERS"), (gfa, "_PIECE_LETTERS"):
        monkeypatch.setattr(module, constant, 700)
    monkeypatch.setattr(msa, "_PIECE_BYTES", 300)
    write_consensus(tmp_path / "a.fa", files[0], **options)
    assert [file.read_text() for file in files] == texts


def test_empty_reads_are_reported(tmp_path):
    done = pygpu("consensus", saved(tmp_path / "a.fa", [("1", "ACGT"), ("blank", "")]))
    assert done.stdout == ">a\nACGT\n"
    assert "empty reads add nothing: 1, such as blank" in done.stderr


@pytest.mark.parametrize(
    ("text", "options", "status", "message"),
    [
        (">a\nACGT\n>b\nACXT\n", [], 1, r"b\.fa: record 2 \(b\), letter 3: expected a nucleotide .*found 'X'"),
        ("", [], 1, r"b\.fa has no reads"),
        ("ACGT\n", [], 1, r"b\.fa: record 1, line 1"),
        (">a/1\nA\n>b\nA\n", ["--group-by", "/"], 1, r"b\.fa: record 2: .*'group/read', found 'b'"),
        (">/1\nA\n", ["--group-by", "/"], 1, "found '/1'"),
        (">a\nA\n", ["b.fa"], 1, "2 files would give their groups the name b.fa"),
        (">a\nA\n", ["missing.fa"], 1, "cannot read missing.fa"),
        (">a\nA\n", ["--gfa", "/dev/full"], 1, "cannot write /dev/full"),
        (">a\nA\n", ["--group-by", "ab"], 2, "one punctuation mark"),
        (">a\nA\n", ["--band", "9", "--no-band"], 2, "exclude each other"),
        (">a\nA\n", ["--gfa", "./out.fa"], 2, "a file of their own"),
        (">a\nA\n", ["--gfa", "b.fa"], 2, "both an input and an output"),
        (f">a\n{'A' * 50_000}\n" * 2, ["--no-band", "--memory", "1G"], 104, "the group b needs more than"),
    ],
    ids=range(13),
)
def test_a_failure_names_its_cause_and_leaves_nothing(tmp_path, monkeypatch, text, options, status, message):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path / "a.fa", RECORDS[:5])
    (tmp_path / "b.fa").write_text(text)
    done = pygpu("consensus", "a.fa", "b.fa", "-o", "out.fa", "--msa", "msa.fa", *options, status=status)
    assert re.search(message, done.stderr)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.fa", "b.fa"]


def test_a_file_given_twice_and_an_output_named_gz_are_refused(tmp_path):
    reads = saved(tmp_path / "a.fa", RECORDS)
    assert "is given 2 times" in pygpu("consensus", reads, reads, "--group-by", "/", status=1).stderr
    assert "would not be compressed" in pygpu("consensus", reads, "--msa", tmp_path / "m.fa.gz", status=2).stderr
    assert list(tmp_path.iterdir()) == [reads]


def test_a_file_past_a_groups_limit_is_not_read_to_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(groups, "_BATCH_BYTES", 300)
    assert pygpu("consensus", saved(tmp_path / "a.fa", RECORDS[:5])).stdout == expected(["a"])
    monkeypatch.setattr(groups, "MOST_READS", 9)
    with pytest.raises(InputError, match="the group a: a group may have at most 9 reads"):
        write_consensus(saved(tmp_path / "a.fa", [*RECORDS, ("damaged", "\0")]), device="cpu")


def test_groups_whose_names_cannot_be_decoded_are_not_merged(tmp_path):
    (tmp_path / "a.fa").write_bytes(">é/1\nAC\n>è/1\nGT\n".encode("latin-1"))
    assert "expected names in UTF-8" in pygpu("consensus", tmp_path / "a.fa", "--group-by", "/", status=1).stderr


def test_a_files_name_stays_one_word(tmp_path):
    reads = saved(tmp_path / '="a"\t$(id)\n<b>+,.fa', [("<script>", "AC")])
    done = pygpu("consensus", reads, "--gfa", tmp_path / "g.gfa")
    assert done.stdout == '>="a"_$(id)_<b>+,\nAC\n'
    paths = re.findall("P\t(.*)\t1", (tmp_path / "g.gfa").read_text())
    assert paths == ["read1:<script>", 'consensus:="a"_$(id)_<b>+%2C']


@pytest.mark.parametrize("options", [{"reads": None}, {"reads": [["AC"]]}, {"msa": True}, {"group_by": ["/"]}], ids=str)
def test_arguments_of_the_wrong_type(options):
    with pytest.raises(UsageError, match="must be"):
        write_consensus(**{"reads": "a.fa", **options})

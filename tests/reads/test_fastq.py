import bz2
import gzip
import os
import tarfile
import zlib
from concurrent.futures import ThreadPoolExecutor

import pysam
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.sequences import fastq_text, random_bases

from pygpu.errors import InputError
from pygpu.formats.streams import inputs
from pygpu.reads.fastq import read_fastq

GOOD = b"@a\nACGT\n+\nFFFF\n"


def parsed(backend, paths, batch_bytes=1 << 16, phred=None, **options):
    found = []
    for batch in read_fastq(backend, paths, batch_bytes, lambda size: None, phred, **options):
        text = backend.to_host(batch.text).tobytes().decode()
        for name, size, _, bases, qualities, length in zip(*map(backend.to_host, batch.reads), strict=True):
            found.append((text[name : name + size], text[bases : bases + length], text[qualities : qualities + length]))
    return found


def written(folder, *texts):
    paths = [folder / f"R{number}.fq" for number in range(1, len(texts) + 1)]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text)
    return paths


def wrapped(line, width):
    return "\n".join(line[start : start + width] for start in range(0, len(line), width))


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.text("ACGTNacgtRy", max_size=30), st.text("ACGT", max_size=90)), max_size=60),
    st.sampled_from([7, 300, 10**5]),
    st.sampled_from(["\n", "\r\n", " \t\r\n"]),
    st.sampled_from([0, 1, 2, 11, 200]),
    st.sampled_from([1000, 1000, 25, 2]),
)
def test_mates_stay_in_step_in_any_batches(backend, tmp_path, pairs, batch_bytes, newline, final_newlines, width):
    reads = [(f"r{n}", bases, ("@+!" * 30)[: len(bases)]) for n, pair in enumerate(pairs) for bases in pair]

    def saved(reads, suffix):
        text = fastq_text((name + suffix, *(wrapped(line, width) for line in rest)) for name, *rest in reads)
        text = text.removesuffix("\n") + "\n" * final_newlines
        return text.replace("\n", newline).encode()

    first, second, both = written(tmp_path, saved(reads[::2], "/1"), saved(reads[1::2], "/2 x"), saved(reads, "\t1:N"))
    assert parsed(backend, [first, second], batch_bytes) == reads
    assert parsed(backend, [both], batch_bytes) == reads


@pytest.mark.parametrize("batch_bytes", [16, 1 << 16])
def test_blank_lines_between_records_make_no_difference(backend, tmp_path, batch_bytes):
    """They come of joining files with cat."""
    empty = b"@a\n\n+\n\n"
    paths = written(tmp_path, (b"\n" + GOOD * 20 + empty + b" \r\n") * 2, (GOOD * 20 + empty) * 2 + b"\n" * 300)
    assert parsed(backend, paths, batch_bytes) == ([("a", "ACGT", "FFFF")] * 40 + [("a", "", "")] * 2) * 2


def from_sra(*names):
    return "".join(f"@{name} HWI:1:2 length=4\nACGT\n+{name} HWI:1:2 length=4\nFFFF\n" for name in names).encode()


def test_mates_lose_the_read_numbers_of_fastq_dump(backend, tmp_path, caplog):
    def names(*texts):
        batch = next(read_fastq(backend, written(tmp_path, *texts), 1 << 16, lambda size: None))
        return backend.to_host(batch.reads.name_length).tolist(), backend.to_host(batch.reads.name_hash).tolist()

    clean = names(*[from_sra("SRR1.1", "SRR1.12")] * 2)
    assert clean[0] == [6, 6, 7, 7]
    assert names(from_sra("SRR1.1.1", "SRR1.12.2"), from_sra("SRR1.1.2", "SRR1.12.4")) == clean
    for strangers in ("SRR1.1", "SRR1.2"), ("SRR1.1.1", "SRR1.2.2"), ("SRR1.1.11", "SRR1.1.12"), ("a.b.1", "a.b.2"):
        with pytest.raises(InputError, match="expected the mate of"):
            names(*map(from_sra, strangers))
    assert parsed(backend, written(tmp_path, from_sra("SRR1.1", "SRR1.2")))[1][0] == "SRR1.2"
    assert "--interleaved" not in caplog.text
    assert parsed(backend, written(tmp_path, from_sra("SRR1.1.1", "SRR1.1.2")))[1][0] == "SRR1.1.2"
    assert "--interleaved" in caplog.text


@pytest.mark.parametrize("form", ["V3L1C001R001/{}:umi_ACGTA_TTGCA", "HS2:1:1212:0:2051#ACGTAC/{};1", "r/{}_x"])
def test_a_mates_number_may_have_more_of_the_name_after_it(backend, tmp_path, caplog, form):
    def record(name):
        return f"@{name}\nACGT\n+\nFFFF\n".encode()

    first, second = record(form.format(1)), record(form.format(2))
    assert [read[0] for read in parsed(backend, written(tmp_path, first, second))] == [form.partition("/")[0]] * 2
    for stranger in form.format(2)[:-1] + "?", "?" + form.format(2)[1:], form.format(7):
        with pytest.raises(InputError, match="expected the mate of"):
            parsed(backend, written(tmp_path, first, record(stranger)))
    for hole in "movie/{}/ccs", "movie/{}0":
        with pytest.raises(InputError, match="expected the mate of"):
            parsed(backend, written(tmp_path, record(hole.format(1)), record(hole.format(2))))
    parsed(backend, written(tmp_path, first + second))
    assert "use --interleaved" in caplog.text


@pytest.mark.parametrize("plus", ["+ length=4", "+a length=4", "+a\tother comment"])
def test_the_plus_line_may_have_a_comment_of_its_own(backend, tmp_path, plus):
    assert parsed(backend, written(tmp_path, f"@a 1:N:0\nACGT\n{plus}\nFFFF\n".encode())) == [("a", "ACGT", "FFFF")]


def test_other_packed_formats_are_refused_by_name(backend, tmp_path):
    for kind, packed in {
        "a file that was compressed twice": gzip.compress(bz2.compress(GOOD)),
        "gzip inside gzip": gzip.compress(gzip.compress(GOOD)),
        "a tar archive": gzip.compress(tarfile.TarInfo("R1.fq").tobuf() + GOOD),
        "BAM or CRAM": gzip.compress(b"BAM\1" + bytes(8)),
        "an SRA archive": b"NCBI.sra\x88\x19\x03\x05",
    }.items():
        with pytest.raises(InputError, match=f"R1.fq: expected text, plain or compressed, found {kind}"):
            parsed(backend, written(tmp_path, packed))


def test_every_compression_gives_the_same_reads(backend, tmp_path, caplog):
    reads = [(f"r{number}", random_bases(100, number), "F" * 100) for number in range(2000)]
    text = fastq_text(reads).encode()
    paths = written(
        tmp_path, b"\xef\xbb\xbf" + text, gzip.compress(text), gzip.compress(text[:999]) + gzip.compress(text[999:])
    )
    pysam.tabix_compress(str(paths[0]), str(tmp_path / "R.bgz"))
    for path in *paths, tmp_path / "R.bgz":
        assert parsed(backend, [path]) == reads
    assert not caplog.text.count("WARNING")
    (tmp_path / "R.bgz").write_bytes((tmp_path / "R.bgz").read_bytes()[:-28])
    assert parsed(backend, [tmp_path / "R.bgz"]) == reads
    assert "no BGZF end-of-file block" in caplog.text


def test_one_writer_can_feed_two_pipes_with_unequal_reads(backend, tmp_path):
    paths = [tmp_path / "1", tmp_path / "2"]
    for path in paths:
        os.mkfifo(path)

    def write():
        with paths[0].open("w") as short, paths[1].open("w") as long:
            for number in range(2500):
                short.write(fastq_text([(number, "A" * 28)]))
                long.write(fastq_text([(number, "C" * 500)]))

    with ThreadPoolExecutor(1) as pool:
        pool.submit(write)
        assert [len(bases) for _, bases, _ in parsed(backend, paths, 200_000)] == [28, 500] * 2500


@pytest.mark.parametrize("batch_bytes", [64, 1 << 16])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b">b\nACGT\n+\nFFFF\n", "line 401: expected a FASTQ title"),
        (b"@\nACGT\n+\nFFFF\n", "line 401: expected '@' and a name"),
        (b"@" + b"n" * 255 + b"\nACGT\n+\nFFFF\n", "line 401: expected '@' and a name of 1 to 254"),
        (b"@caf\xc3\xa9\nACGT\n+\nFFFF\n", "line 401: .*printable ASCII"),
        (b"@a@b\nACGT\n+\nFFFF\n", "line 401: .*but '@'"),
        (b"@b\rACGT\r+\rFFFF\r", "line 401: lines end in a carriage return alone"),
        (b"@b\nAC-T\n+\nFFFF\n", "line 402: .*found b'-'"),
        (b"@b\n" + b"A" * 1001 + b"\n+\n" + b"F" * 1001 + b"\n", "line 402: expected at most 1,000 bases, found 1,001"),
        (b"@b\nACGT\nFFFF\n" + GOOD, "line 403: expected '\\+'.*missing"),
        (b"@b\nACGT\n+\nF\n" + GOOD * 30, "line 404: expected 4 qualities, one for each base, found 1"),
        (b"@b\nACGT\n+c\nFFFF\n", "line 403: expected '\\+' alone"),
        (b"@b\nACGT\n+\nFFF\n", "line 404: expected 4 qualities, one for each base, found 3"),
        (b"@b\nACGT\n+\nFF F\n", "line 404: .*found b' '"),
        (b"@b\nACGT\n", "line 403: the file ends inside this record"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_is_named(backend, tmp_path, text, message, batch_bytes):
    with pytest.raises(InputError, match=f"R1.fq: record 101, {message}"):
        parsed(backend, written(tmp_path, GOOD * 100 + text), batch_bytes=batch_bytes)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ((GOOD * 2, GOOD * 3), "R1.fq ends after 2 reads, but .*R2.fq has more"),
        ((GOOD * 300, b""), "R2.fq ends after 0 reads, but .*R1.fq has more"),
        (
            (GOOD * 2, GOOD + GOOD.replace(b"@a", b"@ab")),
            "R2.fq: record 2, line 5: expected the mate of @a .*found @ab",
        ),
        ((GOOD.replace(b"FFFF", b"Bhhh") * 2,), "Phred\\+64"),
        ((b"@" * (5 << 20),), "a record of a megabyte"),
        ((GOOD.replace(b"\n", b"\r") * (1 << 19),), "carriage return alone"),
        (((b"@a\n" + b"A" * 300_000 + b"\n+\n" + b"F" * 300_000 + b"\n") * 9,), "found 300,000. Use a tool for long"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_named(backend, tmp_path, texts, message):
    with pytest.raises(InputError, match=message):
        parsed(backend, written(tmp_path, *texts))


def test_a_gzip_cut_anywhere_is_refused(backend, tmp_path):
    packed = gzip.compress(GOOD * 3) * 2
    for size in set(range(1, len(packed))) - {len(packed) // 2}:
        with pytest.raises(InputError, match="the gzip data is"):
            parsed(backend, written(tmp_path, packed[:size]))


def test_inflating_on_several_threads_misses_no_damage(backend, tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "BYTES_WORTH_IT", 100)
    monkeypatch.setattr(backend, "spare_threads", 4)
    reads = [(f"r{number}", random_bases(100, number), "F" * 100) for number in range(3000)]
    text = fastq_text(reads).encode()
    packed, unfinished, heard = gzip.compress(text), zlib.compressobj(wbits=31), []
    assert parsed(backend, written(tmp_path, packed * 2)) == reads * 2
    for padding in *map(bytes, (1, 4, 5, 9, 512)), b"\n", b"\r\n" * 2, b"\n" * 5:
        assert parsed(backend, written(tmp_path, packed + padding)) == reads
    list(read_fastq(backend, written(tmp_path, packed), 1 << 16, heard.append))
    assert sum(heard) == len(packed)
    flushed = unfinished.compress(text) + unfinished.flush(zlib.Z_SYNC_FLUSH)  # as a killed pigz leaves it
    cuts = [packed[:-size] for size in (*range(1, 12), 500, 40000)]
    for damaged in *cuts, flushed, packed + flushed, packed[:-8] + bytes(4) + packed[-4:]:
        with pytest.raises(InputError, match="the gzip data is"):
            parsed(backend, written(tmp_path, damaged))


def test_an_error_after_wrapped_records_names_no_wrong_line(backend, tmp_path):
    with pytest.raises(InputError, match="record 3: expected 4 qualities"):
        parsed(backend, written(tmp_path, b"@a\nAC\nGT\n+\n@F\n+F\n" * 2 + b"@b\nACGT\n+\nFFFFF\n"))


def test_phred_64_is_converted_or_refused(backend, tmp_path):
    paths = written(tmp_path, b"@a\nACGT\n+\nBBBB\n" * 2000 + b"@b\nACGT\n+\n@JYh\n")
    with pytest.raises(InputError, match=r"looks like Phred\+64. Use --phred64"):
        parsed(backend, paths)
    assert parsed(backend, paths, phred=64)[-1] == ("b", "ACGT", "!+:I")
    assert parsed(backend, paths, phred=33)[-1] == ("b", "ACGT", "@JYh")
    with pytest.raises(InputError, match=r"record 1, line 4: expected Phred\+64 qualities, .* found b'5'"):
        parsed(backend, written(tmp_path, b"@a\nACGT\n+\nF5FF\n"), phred=64)


@pytest.mark.parametrize(
    "qualities", ["?GMM", "IJNN", "SSSS", "NZ]]", "N{{{", "~~~~"], ids=["Q30-44", "Q40-45", "Q50", "Q60", "Q90", "none"]
)
def test_high_qualities_are_phred_33(backend, tmp_path, qualities):
    assert parsed(backend, written(tmp_path, f"@a\nACGT\n+\n{qualities}\n".encode())) == [("a", "ACGT", qualities)]


@pytest.mark.parametrize("qualities", ["BBB^", "Bffh", "hhhh", "ciin"])
def test_phred_64_of_any_instrument_is_not_taken_for_high_qualities(backend, tmp_path, qualities):
    with pytest.raises(InputError, match="Use --phred64"):
        parsed(backend, written(tmp_path, f"@a\nACGT\n+\n{qualities}\n".encode()))


def test_interleaved_pairs_read_as_single_get_a_warning(backend, tmp_path, caplog):
    assert len(parsed(backend, written(tmp_path, b"@a/1\nA\n+\nF\n@a/2\nC\n+\nF\n"))) == 2
    assert "use --interleaved" in caplog.text


def test_the_invalid_files_of_the_open_bio_suite_are_refused(backend, real_reads):
    paths = sorted((real_reads / "fastq_obf").glob("error_*"))
    assert len(paths) == 22
    for path in paths:
        with pytest.raises(InputError, match=r"record \d+, line \d+"):
            parsed(backend, [path])


@pytest.mark.parametrize("batch_bytes", [1 << 18, 1 << 25])
def test_a_batch_holds_reads_as_long_as_its_taker_allows(backend, tmp_path, batch_bytes):
    lengths = [1_500_000, 5, *[300_000] * 20]
    reads = [(f"r{number}", "ACGTN" * (length // 5), "5" * length) for number, length in enumerate(lengths)]
    paths = written(tmp_path, fastq_text(reads).encode())
    assert parsed(backend, paths, batch_bytes=batch_bytes, longest=1_500_000) == reads
    with pytest.raises(InputError, match="record 1, line 2: expected at most 1,499,999 bases, found 1,500,000"):
        parsed(backend, paths, batch_bytes=batch_bytes, longest=1_499_999)

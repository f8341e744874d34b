"""Normalising, writing and reading VCF, with bcftools and htslib as oracles."""

import gzip
import random
from itertools import accumulate

import numpy as np
import pysam
import pytest
from support.commands import run
from support.sequences import fasta_text, random_bases

from pygpu.errors import InputError
from pygpu.formats import tables
from pygpu.formats.ascii import NEWLINE
from pygpu.formats.bases import LETTERS
from pygpu.formats.byte_cursor import MEASURING, put_byte
from pygpu.formats.device_strings import DeviceStrings, put_string, upload_strings
from pygpu.formats.fasta.reference import read_reference
from pygpu.formats.vcf import writing
from pygpu.formats.vcf.alleles import AltAlleles, Variants, normalise
from pygpu.formats.vcf.reading import SiteReader, alt_alleles, looks_like_vcf
from pygpu.formats.vcf.writing import (
    VcfSites,
    check_contig_names,
    put_site,
    sort_by_position,
    vcf_header,
    vcf_sites,
    write_sites,
    write_vcf,
)
from pygpu.runtime.kernels import Bytes, Int64s, kernel

REPEATS = "AAACGCACACATTNNNGRT"


def reference_of(backend, folder, contigs):
    (folder / "ref.fa").write_text(fasta_text(contigs))
    return read_reference(backend, folder / "ref.fa")


def normalised(backend, reference, rows):
    """Each row is a contig's name, a 0-based position, the length of REF, and a list of ALT alleles."""
    alts = [alt for *_, alleles in rows for alt in alleles]

    def column(values, kind):
        return backend.to_device(np.array(list(values), kind))

    def starts(sizes):
        return column([0, *accumulate(sizes)], np.int64)

    variants = Variants(
        contig=column((reference.names.index(row[0]) for row in rows), np.int32),
        position=column((row[1] for row in rows), np.int64),
        ref_length=column((row[2] for row in rows), np.int32),
        first_alt=starts(len(row[3]) for row in rows),
        alt_count=column((len(row[3]) for row in rows), np.int32),
        alts=AltAlleles(
            starts(map(len, alts)),
            column(map(len, alts), np.int32),
            column(map(LETTERS.index, "".join(alts)), np.uint8),
        ),
    )
    return normalise(backend, reference.genome, variants)


def written(backend, folder, contigs, rows, ids=None):
    reference, path = reference_of(backend, folder, contigs), folder / "out.vcf.gz"
    sites = vcf_sites(backend, reference, normalised(backend, reference, rows), ids and upload_strings(backend, ids))
    write_sites(backend, path, reference, "test", sites, backend.to_device(np.arange(len(rows))))
    return path


def data_lines(text):
    return [line.split("\t") for line in text.splitlines() if not line.startswith("#")]


def records(path):
    return data_lines(gzip.decompress(path.read_bytes()).decode())


@pytest.mark.parametrize(
    ("position", "ref_length", "alts", "expected"),
    [
        (4, 1, ["T"], "5 G T"),
        (3, 3, ["CTC"], "5 G T"),
        (9, 2, [""], "5 GCA G"),
        (11, 0, ["CA"], "5 G GCA"),
        (7, 2, ["", "CACA"], "5 GCA G,GCACA"),
        (7, 2, ["", "TT"], "7 ACA A,ATT"),
        (5, 4, ["TT"], "6 CACA TT"),
        (2, 1, [""], "1 AA A"),
        (0, 0, ["G"], "1 A GA"),
        (0, 4, [""], "1 AAACG G"),
        (19, 0, ["C"], "19 T TC"),
        (16, 1, [""], "16 NG N"),
        (17, 1, ["A"], "18 N A"),
        (4, 3, [], "5 GCA ."),
        (5, 0, [], "5 G ."),
    ],
)
def test_alleles_are_left_aligned_trimmed_and_anchored(backend, tmp_path, position, ref_length, alts, expected):
    path = written(backend, tmp_path, {"before": "A" * 30, "c": REPEATS}, [("c", position, ref_length, alts)])
    pos, ref, alt = expected.split()
    assert records(path) == [["c", pos, ".", ref, alt, ".", ".", "."]]


def _random_variant(rng, contigs):
    """Favour contigs' ends, and indels of the bases that follow, which can shift."""
    name, bases = rng.choice(list(contigs.items()))
    size = rng.randint(0, 6)
    site = rng.choice([rng.randrange(4), len(bases) - size, *(rng.randrange(len(bases) - size) for _ in range(8))])
    own, alts = bases[site : site + size], []
    while len(alts) < rng.choice([1, 1, 2, 3]):
        new = "".join(rng.choices("ACGT", k=rng.choice([0, 0, 1, 2, 60])))
        alt = bases[site : site + rng.randint(0, 8)] + new + own[rng.randint(0, 2 * size) :]
        alts += [alt] * (alt not in (own, *alts))
    return name, site, size, alts


def _anchored(contigs, name, site, size, alts):
    """Return POS, REF and ALT with a base of the genome added on each side that has one, and nothing shifted."""
    bases = contigs[name]
    before, after = bases[max(0, site - 1) : site], bases[site + size : site + size + 1]
    ref, *alts = (before + allele + after for allele in (bases[site : site + size], *alts))
    return site + 1 - len(before), ref, ",".join(alts)


def test_normalising_agrees_with_bcftools(backend, tmp_path, outside_tools):
    rng = random.Random(5)

    def repetitive(units):
        return "".join("".join(rng.choices("ACGT", k=rng.randint(1, 3))) * rng.choice([1, 1, 6]) for _ in range(units))

    contigs = {"z": repetitive(900), "run": "A" * 300 + "CA" * 200, "a": "TTTTT" + repetitive(30)}
    rows = [_random_variant(rng, contigs) for _ in range(5000)]
    path = written(backend, tmp_path, contigs, rows, list(map(str, range(len(rows)))))
    given = [(row[0], *_anchored(contigs, *row), number) for number, row in enumerate(rows)]
    lines = [f"{name}\t{pos}\t{number}\t{ref}\t{alt}\t.\t.\t.\n" for name, pos, ref, alt, number in sorted(given)]
    (tmp_path / "raw.vcf").write_text(vcf_header(reference_of(backend, tmp_path, contigs), "test") + "".join(lines))
    expected = data_lines(run("bcftools", "norm", "-c", "e", "-f", tmp_path / "ref.fa", tmp_path / "raw.vcf").stdout)
    expected.sort(key=lambda record: (list(contigs).index(record[0]), int(record[1]), int(record[2])))
    assert records(path) == expected
    assert sum(int(record[1]) < given[int(record[2])][1] for record in expected) > 300, "too few moved left"


@pytest.mark.parametrize(("longest_for_tbi", "index"), [(writing.LONGEST_FOR_BAI, "tbi"), (1000, "csi")])
def test_a_file_in_many_pieces_is_indexed(backend, tmp_path, monkeypatch, longest_for_tbi, index):
    monkeypatch.setattr(writing, "LONGEST_FOR_BAI", longest_for_tbi)
    monkeypatch.setattr(tables, "_PIECE_ROWS", 999)
    contigs = {"b": random_bases(9000, 1), "a": random_bases(3000, 2)}
    rows = [(name, site, 1, ["N"]) for name in sorted(contigs) for site in reversed(range(len(contigs[name])))]
    path = written(backend, tmp_path, contigs, rows)
    assert [file.name for file in tmp_path.glob("out.vcf.gz.*")] == [f"out.vcf.gz.{index}"]
    with pysam.VariantFile(str(path)) as file:
        assert {name: contig.length for name, contig in file.header.contigs.items()} == {"b": 9000, "a": 3000}
        assert "".join(record.ref for record in file) == contigs["b"] + contigs["a"]
        assert "".join(record.ref for record in file.fetch("b", 5000, 7000)) == contigs["b"][5000:7000]


def test_no_variants_make_a_whole_file(backend, tmp_path):
    with pysam.VariantFile(str(written(backend, tmp_path, {"c": REPEATS}, []))) as file:
        assert list(file.fetch("c")) == []


@kernel()
def _put_call(
    row: int, chosen: Int64s, sites: VcfSites, rest: DeviceStrings, measuring: bool, places: Int64s, data: Bytes
) -> None:
    cursor = put_site(data, MEASURING if measuring else places[row], sites, chosen[row])
    cursor = put_byte(data, put_string(data, cursor, rest, chosen[row]), NEWLINE)
    if measuring:
        places[row] = cursor - MEASURING


def test_a_caller_adds_its_own_columns(backend, tmp_path):
    reference, path = reference_of(backend, tmp_path, {"c": REPEATS}), tmp_path / "calls.vcf.gz"
    variants = normalised(backend, reference, [("c", 6, 1, ["T"]), ("c", 0, 1, ["T"]), ("c", 9, 2, ["CACA", ""])])
    rest = upload_strings(backend, ["\t30\tPASS\t.\tGT\t1/1", "not chosen", "\t50\tPASS\t.\tGT\t1/2"])
    chosen = sort_by_position(backend, variants, backend.to_device(np.array([0, 2])))
    header = vcf_header(reference, "test", ['##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">'], ["s"])
    pieces = tables.encode_pieces(backend, _put_call, chosen, vcf_sites(backend, reference, variants), rest)
    write_vcf(backend, path, reference, header, pieces)
    with pysam.VariantFile(str(path)) as file:
        calls = [(record.pos, record.qual, record.samples["s"].alleles) for record in file]
    assert calls == [(5, 50, ("GCACA", "G")), (7, 30, ("T", "T"))]


@pytest.mark.parametrize(("name", "message"), [("#1", "for comments"), ("a,b", "do not allow the contig name")])
def test_contig_names_that_vcf_cannot_hold(backend, tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        check_contig_names(reference_of(backend, tmp_path, {name: REPEATS}))


def test_malformed_records_keep_their_lines():
    lines = ["#CHROM\n", "c\t5\trs1\tA\tC,*\t.\t.\t.\tGT\t0/1\n", " \n", "c\t 6 \t.\tA\t.\r\n", "c\tx\t.\tA\tC\n"]
    assert list(SiteReader([*lines, "c 7 . A C\n", "c\t8\t.\tA"])) == [
        (2, "c", "5", "rs1", "A", "C,*", True),
        (4, "c", "6", ".", "A", ".", True),
        (5, "c", "x", ".", "A", "C", False),
        (6, "c 7 . A C", "", "", "", "", False),
        (7, "c", "8", ".", "A", "", False),
    ]


@pytest.mark.parametrize(("source", "expected"), [("other", [("a", 12), ("b", 7)]), ("PLINKv1.90", [])])
def test_only_true_contig_lengths_are_given(source, expected):
    contigs = "ID=a,length=12", 'length=7,ID=b,note="x"', "ID=c", "ID=d,length=0", "ID=e,length=2147483647"
    reader = SiteReader([f"##source={source}\n", *(f"##contig=<{contig}>\n" for contig in contigs)])
    assert (list(reader), reader.contig_lengths()) == ([], expected)


def test_placeholders_are_no_alleles():
    assert alt_alleles("C,*,<DEL>,<*>,<NON_REF>") == ["C", "<DEL>"]
    assert alt_alleles(".") == []


def test_a_real_vcf_is_read_as_htslib_reads_it(real_reads):
    path = real_reads / "dna_na12878_chr20" / "bcftools_calls.vcf.gz"
    lines = gzip.decompress(path.read_bytes()).decode().splitlines(keepends=True)
    assert looks_like_vcf(lines)
    reader = SiteReader(lines)
    found = [(chrom, int(pos), ref, *alt_alleles(alt)) for _, chrom, pos, _, ref, alt, _ in reader]
    with pysam.VariantFile(str(path)) as file:
        assert found == [(record.chrom, record.pos, *record.alleles) for record in file] != []
        assert reader.contig_lengths() == [(name, contig.length) for name, contig in file.header.contigs.items()]

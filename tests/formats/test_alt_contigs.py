"""Which contigs count as ALT: by a listing, or by the archives' names and titles."""

import gzip

import pytest

from pygpu.errors import InputError, UsageError
from pygpu.formats.fasta.alt_contigs import find_alt_contigs
from pygpu.formats.fasta.reference import read_reference
from pygpu.run_log import current_run, logged_run

ALT_TITLES = [
    *("chr6_GL000250v2_alt", "chr1_KN196472v1_fix", "chr6_cox_hap2", "HLA-A*01:01:01:01\tHLA00001 3503 bp"),
    *("HLA-DRB1_15_03_01_01", "CHR_HSCHR6_MHC_COX_CTG1", "HSCHR15_4_CTG8", "CHR_HG76_PATCH", "HG1342_HG2282_PATCH"),
    *("CHR_WSB_EIJ_MMCHR11_CTG1", "CHR_ALT_CTG1_1_1", "KQ759759.1 HG107_PATCH", "KV766199.1 HSCHRX_3_CTG7"),
    "a  AC:KI270762.1  LN:354444  rg:chr1:2448811-2791270  rl:alt-scaffold  AS:GRCh38",
    "b dna:chromosome chromosome:GRCh38:b:1:144938989:1 PATCH_FIX",
    "NT_187600.1 Homo sapiens chromosome 14 genomic scaffold, GRCh38.p14 alternate locus group ALT_REF_LOCI_1",
    "NW_013171804.1 Homo sapiens chromosome 9 genomic patch of type NOVEL, GRCh38.p14 PATCHES HSCHR9_1_CTG6",
    "KN196487.1 Homo sapiens chromosome Y genomic contig HG2062_PATCH, GRC reference assembly FIX PATCH for GRCh38",
    *("chr6_GL000251v2_ALT", "chr1_KN196473v1_Fix", "GL000250.2", "KI270938v1", "NT_167244.2", "NW_003315905.1"),
    "GL000209.2",
]
PRIMARY_TITLES = [
    *("GL000209.1", "GL000249.1", "GL000259.1", "KI270757.1", "NT_187513.1", "snp_REF", "snp_ALT"),
    *("chr6", "chr1_KI270706v1_random", "chrUn_KI270302v1", "chrUn_JTFH01001998v1_decoy", "hs37d5", "chrEBV"),
    *("chr6_hap2", "chr9_scaffolded_hap1", "HLA-A", "site_ref", "site_alt", "cobalt", "HSCHR1_CTG1_UNLOCALIZED"),
    *("GL000008.2 GL000008.2", "KI270302.1 HSCHRUN_RANDOM_100", "1 dna:chromosome chromosome:GRCh38:1:1:9:1 REF"),
    "NT_187361.1 Homo sapiens chromosome 1 unlocalized genomic scaffold, GRCh38.p14 Primary Assembly HSCHR1_CTG1",
    "NC_060938.1 Homo sapiens isolate CHM13 chromosome 14, alternate assembly T2T-CHM13v2.0",
]
PLAIN = "chr1", "one", "two"


@pytest.fixture
def alts_of(backend, tmp_path):
    """Write a reference with these titles, unless it is there. Return its ALT contigs, and then the warnings."""

    def find(titles, listing=None, ignore=False, name="ref.fa"):
        if not (path := tmp_path / name).exists():
            text = "".join(f">{title}\r\nACGT\r\n" for title in titles).encode()
            path.write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
        reference = read_reference(backend, path)
        with logged_run():
            flags = find_alt_contigs(reference, listing, ignore)
            warnings = [finding.message for finding in current_run().findings]
        return [name for name, is_alt in zip(reference.names, flags, strict=True) if is_alt] + warnings

    return find


def test_names_and_titles(alts_of):
    assert alts_of(PRIMARY_TITLES + ALT_TITLES) == [title.split()[0] for title in ALT_TITLES]
    assert alts_of([], ignore=True) == []


def test_a_database_of_alleles_has_no_alt_contigs(alts_of):
    assert alts_of(["HLA-A*01:01", "HLA-A*02:01"]) == []


@pytest.mark.parametrize("listing", ["ref.fa.gz.alt", "ref.fa.alt", "ref.fa.64.alt"])
@pytest.mark.parametrize("linked", [False, True])
def test_a_listing_is_found_beside_the_reference(alts_of, tmp_path, listing, linked):
    assert alts_of(PLAIN, name="ref.fa.gz") == []
    (tmp_path / listing).write_text("@SQ\tSN:chr1\tLN:4\ntwo\t0\tchr1\t1\t60\t4M\t*\t0\t0\t*\t*\nabsent\t4\n")
    (tmp_path / "link.fa.gz").symlink_to(tmp_path / "ref.fa.gz")
    assert alts_of(PLAIN, name="link.fa.gz" if linked else "ref.fa.gz") == ["two"]


@pytest.mark.parametrize(
    "text", [b"one\ntwo", b"\xef\xbb\xbfone \r\n\r\n# note\r\n two\r\n", b"one\rtwo\r", b'name,n\n"one",1\n>two;2\n']
)
def test_a_stated_listing_as_people_save_it(alts_of, tmp_path, text):
    (tmp_path / "ref.fa.alt").write_text("chr1\n")
    (tmp_path / "list").write_bytes(text)
    assert alts_of(PLAIN, tmp_path / "list") == ["one", "two"]


def test_listed_decoys_stay_in_the_primary_assembly(alts_of, tmp_path):
    (tmp_path / "ref.fa.alt").write_text("one\t0\nchrUn_KN707606v1_decoy\t4\n")
    assert alts_of([*PLAIN, "chrUn_KN707606v1_decoy"]) == ["one"]


@pytest.mark.parametrize(
    ("text", "alts", "warning"),
    [
        ("other_alt\n", ["chr1_a_fix"], "found only others, such as 'other_alt'. The file is ignored"),
        ("", ["chr1_a_fix"], "found no name. The file is ignored"),
        ("one\n", ["one"], "leaves out 1 contig named as ALT, such as chr1_a_fix"),
        ("chr1\none\ntwo\nchr1_a_fix\n", [], "so none is treated as one"),
    ],
)
def test_a_listing_that_does_not_fit_is_a_finding(alts_of, tmp_path, text, alts, warning):
    (tmp_path / "ref.fa.alt").write_text(text)
    *found, message = alts_of([*PLAIN, "chr1_a_fix"])
    assert found == alts
    assert warning in message


def test_refusals(alts_of, tmp_path):
    with pytest.raises(InputError, match="list"):
        alts_of(PLAIN, tmp_path / "list")
    (tmp_path / "list").write_text("other\n")
    with pytest.raises(InputError, match="found only others, such as 'other'"):
        alts_of(PLAIN, tmp_path / "list")
    with pytest.raises(UsageError, match="exclude each other"):
        alts_of(PLAIN, tmp_path / "list", ignore=True)
    with pytest.raises(UsageError, match="standard input"):
        alts_of(PLAIN, "-")

"""What `pygpu snpmap` reads: manifests, tables, dbSNP's FASTA and VCF."""

import gzip
import shlex

import pytest
from support.commands import pygpu, run
from support.samples.snp import (
    BASES,
    GENOME,
    ONE,
    TWO,
    VCF_HEADER,
    cells,
    flanked,
    other_base,
    other_strand,
    snpmap,
    table,
    variants,
)
from support.sequences import fasta_text, random_bases, reverse_complement

ILLUMINA = f"""Illumina, Inc.,,,,
[Heading],,,,,
Descriptor File Name,chip.bpm,,,,
Loci Count ,2,,,,
[Assay],,,,,
IlmnID,Name,SNP,Chr,SourceSeq,TopGenomicSeq
one-0_T_F,one,[A/G],1,{ONE},{other_strand(ONE)}
two-0_B_R,two,[T/C],1,{TWO.lower()},{TWO}
[Controls],,,,,
0027630314,Staining,Red,DNP (High),,
"""
AFFYMETRIX = f"""##For information about the Annotation file content, please see the bundled README file.
#%chip_type=Axiom
"Probe Set ID","dbSNP RS ID","Associated Gene","Chromosome","Flank","Allele A"
"one","rs1","a, b // ""c""; d","1","{ONE}","A"
"two","---","---","1","{TWO}","C"
"""
GENES = "c," * 70_000


@pytest.mark.parametrize(
    "text",
    [
        ILLUMINA,
        "\ufeff" + ILLUMINA.replace("\n", "\r\n"),
        ILLUMINA.replace(",", ";"),
        AFFYMETRIX,
        f"one\t{ONE}\t1\n\ntwo\t{TWO}\tchr1",
        f'one,"{ONE}",1,,\r,,,,\r"two", "{TWO}" ,1,,\r',
        f"# chip 7\none   {ONE} 1\n two {TWO}  1\n",
        f"My chip\n\n#Chrom\tbases\tSNP name\n1\t{ONE.replace('[', ' [')}\tone\n1\t{TWO}\ttwo\n",
        f"name;note;chr;flank\none;a\tb,c,d,e,f;1.0;{ONE}\ntwo;;1.0;{TWO}\n",
        f'name genes flank chr\n"one" "a,b" "{ONE}" 1\n"two" "{GENES}" "{TWO}" 1\n',
    ],
    ids=["illumina", "windows", "semicolons", "affymetrix", "tabs", "spreadsheet", "spaces", "titles", "pandas", "R"],
)
def test_tables(tmp_path, text):
    rows = snpmap(tmp_path, GENOME, text)
    assert [cells(row, "name status chrom pos strand") for row in rows.values()] == [
        "one placed chr1 501 +",
        "two placed chr1 2201 -",
    ]
    assert text.splitlines()[int(rows["two"]["line"]) - 1].count("two")


def test_joined_manifests_lose_no_probe(tmp_path):
    rows = snpmap(tmp_path, GENOME, ILLUMINA + ILLUMINA.replace("one", "three").replace(TWO.lower(), "ACGT"))
    assert [rows[name]["status"] for name in ("one", "three", "two")] == ["placed", "placed", "malformed"]


def test_the_flank_column_decides_the_strand(tmp_path):
    assert snpmap(tmp_path, GENOME, ILLUMINA, "--flank-column", "TopGenomicSeq")["one"]["strand"] == "-"


def test_dbsnp_fasta(tmp_path):
    left, right, alleles = BASES[300:500], BASES[501:700], f"{BASES[500]}/{other_base(BASES[500])}"
    blocks = " ".join(left[at : at + 10] for at in range(0, 200, 10))
    rows = snpmap(
        tmp_path,
        GENOME,
        f'>gnl|dbSNP|rs1 rs=1|pos=201|len=400|class=1|alleles="{alleles}"|build=131\n{blocks}\nR\n{right}\n\n'
        f">gnl|dbSNP|rs2|allelePos=201|totalLen=400|alleles='-/{BASES[500]}'|mol=Genomic\n{left}n{right.lower()}\n"
        f'>gnl|dbSNP|rs3 rs=3|pos=201|alleles="A/G"\n{left[80:]}\nR\n{right}\n'
        f'>gnl|dbSNP|rs4 rs=4|pos=201|alleles="(CA)11/12"\n{left}\nN\n{right}\n'
        f">rs5\n{left}\n"
        f'>rs6 pos=201|len=400|alleles="A/G"\n{left}R{right[:80]}\n# the end\n',
    )
    assert cells(rows["rs1"], "status pos") == "placed 501"
    assert (len(rows["rs2"]["ref"]), len(rows["rs2"]["alt"])) == (2, 1)
    assert [cells(rows[name], "status line") for name in ("rs3", "rs4", "rs5", "rs6")] == [
        f"malformed {line}" for line in (8, 12, 16, 18)
    ]


def test_a_vcf_moves_to_another_build(tmp_path, device):
    old = BASES[:1499] + "GTTTC" + BASES[1504:]
    new = {"chr1": random_bases(70, 13) + old[:1000] + reverse_complement(old[1000:2000])}
    (tmp_path / "old.fa").write_text(fasta_text({"1": old}))
    base, other = old[99], other_base(old[99])
    records = [
        f"chr1\t100\trs1\t{base}\t{other}\t.\t.\t.\tGT\t0/1",
        "1\t1500\t.\tGT\tG,GTT",
        f"1\t1\tfirst\t{old[0].lower()}\t.",
        f"1\t100\twrong\t{other}\t{base}",
        f"1\t100\tsymbolic\t{base}\t<DEL>",
        "9\t100\tabsent\tA\tG",
        "1\tx\tbroken\tA\tG",
    ]
    options = "--old-reference", tmp_path / "old.fa", "--device", device
    rows = snpmap(tmp_path, new, VCF_HEADER + "\n".join(records), *options)
    assert variants(tmp_path / "out.vcf.gz") == [
        ("chr1", 71, "first", old[0]),
        ("chr1", 170, "rs1", base, other),
        ("chr1", 1567, "1:1500:GT:G,GTT", "GA", "G", "GAA"),
    ]
    assert [row["line"] for row in rows.values() if row["status"] == "malformed"] == ["6", "7", "8", "9"]
    assert len({row["reason"] for row in rows.values()}) == 5


def test_malformed_rows_are_reported_and_none_is_lost(tmp_path, device):
    left, right = BASES[:50], BASES[51:101]
    bad = {
        left: "one marker",
        "": "one marker",
        f"{left}[A/G{right}": "one marker",
        f"{left}]A/G[{right}": "one marker",
        f"{left}[A/G]A[C/T]{right}": "one marker",
        f'"{left}': "one marker",
        f"{left}é[A/G]{right}": "IUPAC",
        **{f"{left}[{alleles}]{right}": "two alleles" for alleles in ("AG", "A/", "N/A", "-/-", "", "-A/G", "I/D")},
        f"{left}[-/{'A' * 501}]{right}": "at most",
        f"{left}[{'A/' * 16}G]{right}": "at most",
    }
    text = "".join(f"p{line},{flanks}\n" for line, flanks in enumerate([*bad, ONE], 1)) + f",{ONE}\n"
    (tmp_path / "ref.fa").write_text(fasta_text(GENOME))
    (tmp_path / "p.csv.gz").write_bytes(gzip.compress(text.encode()))
    log = pygpu("snpmap", tmp_path / "ref.fa", tmp_path / "p.csv.gz", "-o", tmp_path / "out", "--device", device).stderr
    *rows, good, nameless = table(tmp_path / "out")
    for line, (row, reason) in enumerate(zip(rows, bad.values(), strict=True), 1):
        assert cells(row, "name status line") == f"p{line} malformed {line}"
        assert reason in row["reason"]
    assert (good["status"], nameless["reason"]) == ("placed", "expected a name")
    assert "p.csv.gz: line 1: expected flanks" in log
    assert f"{len(bad) + 1} malformed probes" in log


def test_a_manifest_that_is_cut_short_gets_a_warning(tmp_path, caplog):
    snpmap(tmp_path, GENOME, ILLUMINA[: ILLUMINA.index("two-0")])
    assert "has 1 rows, but its heading counts 2 loci" in caplog.text


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", [], "expected a manifest or table"),
        (b"name,sequence\na,ACGT\n", [], "expected a manifest or table"),
        (ILLUMINA.encode("utf-16"), [], "UTF-16"),
        (gzip.compress(ILLUMINA.encode())[:-20], [], "truncated"),
        (b">chr1\nACGT\n", [], "line 1: expected dbSNP's header"),
        (ILLUMINA.encode(), ["--flank-column", "Top"], "a column with the title 'Top'"),
        (ILLUMINA.encode(), ["--old-reference", "ref.fa"], "expected a VCF"),
        (ILLUMINA.encode(), ["--index", "."], "not a whole pygpu index"),
        (f"a\t{ONE}".encode(), ["--genotype-strand", "plus"], "IlmnStrand and RefStrand"),
        (VCF_HEADER.encode(), [], "--old-reference"),
        (VCF_HEADER.encode(), ["--old-reference", "ref.fa"], "expected probes, found none"),
        (VCF_HEADER.encode(), ["--old-reference", "none.fa"], "cannot read none.fa"),
        (f"{VCF_HEADER}1\t9\ta\t{other_base(BASES[8])}\tA\n".encode(), ["--old-reference", "ref.fa"], "REF differs"),
    ],
    ids=range(13),
)
def test_bad_input(tmp_path, monkeypatch, content, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ref.fa").write_text(fasta_text(GENOME))
    (tmp_path / "probes").write_bytes(content)
    assert message in pygpu("snpmap", "ref.fa", "probes", "-o", "out/p", *options, status=1).stderr.splitlines()[-1]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["probes", "ref.fa"]


@pytest.mark.parametrize("line", ["{name} {flanks} 1", "{name}  {flanks} 1 a,b", "{name},{flanks},1"])
@pytest.mark.parametrize("name", ["a;b", "rs1;rs2"])
def test_a_semicolon_in_a_name_splits_no_cell(tmp_path, line, name):
    rows = snpmap(tmp_path, GENOME, line.format(name=name, flanks=ONE))
    assert cells(rows[name], "status pos penalty stated_chrom") == "placed 501 0 1"


def test_a_first_line_with_no_known_title_is_a_probe(tmp_path):
    bases = random_bases(300, 5)
    rows = snpmap(tmp_path, {"c": bases}, f"APOE\tmissing\ngood\t{flanked(bases, 100)}\n")
    assert {name: row["status"] for name, row in rows.items()} == {"APOE": "malformed", "good": "placed"}


def test_a_title_does_not_draw_the_flanks_to_a_column_without_them(tmp_path):
    bases = random_bases(300, 5)
    rows = snpmap(tmp_path, {"c": bases}, f"Name,Sequence,Context\ngood,ACGT,{flanked(bases, 100)}\n")
    assert cells(rows["good"], "status pos") == "placed 101"


def test_a_vcf_keeps_its_ids_and_loses_its_placeholder_alleles(tmp_path):
    bases = random_bases(400, 5)
    alleles = f"{bases[200]}\t{other_base(bases[200])}"
    text = f"##fileformat=VCFv4.2\nc\t201\trs1;rs2\t{alleles},*,<NON_REF>\n"
    snpmap(tmp_path, {"c": bases}, text, "--old-reference", tmp_path / "ref.fa")
    assert f"c\t201\trs1;rs2\t{alleles}\t" in gzip.decompress((tmp_path / "out.vcf.gz").read_bytes()).decode()
    assert (tmp_path / "out.update-map.txt").read_text() == "rs1;rs2\t201\n"


def test_records_without_ids_get_the_names_that_the_advised_command_gives(tmp_path, caplog, outside_tools):
    text = VCF_HEADER.replace("#CHROM", "##contig=<ID=1>\n#CHROM") + f"1\t501\t.\t{BASES[500]}\tAA,CC\t.\t.\t.\n"
    snpmap(tmp_path, GENOME, text, "--old-reference", tmp_path / "ref.fa")
    command = shlex.split(caplog.text.partition("named as here: ")[2].splitlines()[0])
    named = run(*command, tmp_path / "probes.txt").stdout.splitlines()[-1].split("\t")[2]
    assert (tmp_path / "out.update-chr.txt").read_text() == f"{named}\tchr1\n"

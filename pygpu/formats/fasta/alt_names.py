"""How the genome archives name and describe alternative (ALT) haplotypes and patches, and decoys, in their FASTA."""

import re
from collections.abc import Container

# The Genome Reference Consortium's names, which Ensembl takes over: HSCHR6_MHC_COX_CTG1, CHR_HG76_PATCH, ALT_CTG1_1_1.
# It names the scaffolds of the primary assembly likewise, as HSCHR1_CTG1_UNLOCALIZED and HSCHRUN_RANDOM_CTG1.
_GRC = (
    r"(?!\S*(?:RANDOM|UNLOCALIZED))(?:CHR_)?(?:(?:\w+_)?(?:HS|MM)CHR\w+|ALT_CTG\w+|[HM]G\d\w*_(?:PATCH|NOVEL_TEST)\w*)"
)
_LONGEST_NAME = 200  # which bounds the time that matching takes
_ALT_NAME = re.compile(rf"{_GRC}|HLA-\w+[*_]\d\d.*")
_UCSC_NAME = re.compile(r"(.+)_(?:alt|fix)", re.IGNORECASE)
_HG19_NAME = re.compile(r"(chr[^_]+)_[a-z\d]+_hap\d")  # chr6_cox_hap2, and not a diploid assembly's chr6_hap2
_ALT_DESCRIPTION = re.compile(
    r"\brl:(?:alt-scaffold|fix-patch|novel-patch)\b"  # NCBI's analysis sets
    r"|alternate locus group|patch of type (?:FIX|NOVEL)|assembly (?:FIX|NOVEL) PATCH"  # RefSeq and GenBank
    r"|^dna\w*:\S+ \S+ (?:HAP|PATCH_FIX|PATCH_NOVEL)$"  # Ensembl
    rf"|^(?=\w{{1,{_LONGEST_NAME}}}$){_GRC}$"  # GENCODE, whose contigs are named by their accessions
)
# The first accession of each run of human ALT scaffolds, and the run's length, from NCBI's assembly reports of GRCh37
# and GRCh38. The runs hold some patches too, and nothing of a primary assembly.
_ACCESSION_RUNS = {
    "GL": {250: 9, 339449: 2, 383516: 68, 582966: 14, 877870: 8, 949741: 13},
    "JH": {159131: 20, 636052: 10},
    "KB": {21644: 5, 663603: 7},
    "KI": {270758: 70, 270829: 110},
    "NT_": {113891: 1, 167244: 8, 187514: 180},
    "NW_": {3315903: 70, 3571030: 35, 3871055: 49, 4166862: 5, 4504299: 7},
}
_ACCESSION = re.compile(r"(GL|JH|KB|KI|N[TW]_)(\d{6,9})(?:[.v]\d+)?")
_ALT_VERSIONS = "GL000209.2", "NT_113949.2"  # the first version is in GRCh37's primary assembly


def has_alt_name(name: str, contigs: Container[str]) -> bool:
    """`contigs` are the reference's names. A pair such as `site_ref` and `site_alt` is two alleles to be counted."""
    if len(name) > _LONGEST_NAME:
        return False
    if ucsc := _UCSC_NAME.fullmatch(name):
        return not any(f"{ucsc[1]}_{ref}" in contigs for ref in ("ref", "Ref", "REF"))
    if hg19 := _HG19_NAME.fullmatch(name):
        return hg19[1] in contigs
    if accession := _ACCESSION.fullmatch(name):
        runs = _ACCESSION_RUNS[accession[1]].items()
        return name in _ALT_VERSIONS or any(0 <= int(accession[2]) - first < length for first, length in runs)
    return bool(_ALT_NAME.fullmatch(name))


def describes_alt(title: str) -> bool:
    """Say whether the words after the name in a FASTA title are those of an ALT contig."""
    return any(_ALT_DESCRIPTION.search(description) for description in title.strip().split(maxsplit=1)[1:])


def is_decoy(name: str) -> bool:
    return name.endswith("_decoy") or name in ("hs37d5", "chrEBV")

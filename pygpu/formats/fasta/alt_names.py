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
_UCSC_NAME = re.compile(r"(.+)_(?:alt|fix)")
_HG19_NAME = re.compile(r"(chr[^_]+)_[a-z\d]+_hap\d")  # chr6_cox_hap2, and not a diploid assembly's chr6_hap2
_ALT_DESCRIPTION = re.compile(
    r"\brl:(?:alt-scaffold|fix-patch|novel-patch)\b"  # NCBI's analysis sets
    r"|alternate locus group|patch of type (?:FIX|NOVEL)|assembly (?:FIX|NOVEL) PATCH"  # RefSeq and GenBank
    r"|^dna\w*:\S+ \S+ (?:HAP|PATCH_FIX|PATCH_NOVEL)$"  # Ensembl
    rf"|^(?=\w{{1,{_LONGEST_NAME}}}$){_GRC}$"  # GENCODE, whose contigs are named by their accessions
)


def has_alt_name(name: str, contigs: Container[str]) -> bool:
    """`contigs` are the reference's names. A pair such as `site_ref` and `site_alt` is two alleles to be counted."""
    if len(name) > _LONGEST_NAME:
        return False
    if ucsc := _UCSC_NAME.fullmatch(name):
        return f"{ucsc[1]}_ref" not in contigs
    if hg19 := _HG19_NAME.fullmatch(name):
        return hg19[1] in contigs
    return bool(_ALT_NAME.fullmatch(name))


def describes_alt(title: str) -> bool:
    """Say whether the words after the name in a FASTA title are those of an ALT contig."""
    return any(_ALT_DESCRIPTION.search(description) for description in title.strip().split(maxsplit=1)[1:])


def is_decoy(name: str) -> bool:
    return name.endswith("_decoy") or name in ("hs37d5", "chrEBV")

"""Tell which chromosome a name means, as manifests, PLINK and the genome archives spell them.

A canonical name is in lower case, with no `chr` and no leading zeros: `7`, `x` or `mt`. A human accession becomes its
chromosome's name.
"""

import functools
import re
from collections.abc import Callable, Sequence
from itertools import count

MITOCHONDRION, PSEUDOAUTOSOMAL = "mt", "xy"
_PREFIX = re.compile(r"^chr(?:om(?:osome)?)?[_ ]?")
_HUMAN = [*map(str, range(1, 23)), "x", "y"]
_ALIASES = {
    **dict.fromkeys(["m", "mito", "nc_012920", "nc_001807", "j01415"], MITOCHONDRION),
    **dict.fromkeys(["par", "par1", "par2", "x/y", "x;y", "x,y"], PSEUDOAUTOSOMAL),
    # The accessions of GRCh37 and GRCh38 in RefSeq and GenBank, and those of CHM13 in RefSeq.
    **{
        f"{archive}{first + number:06}": chromosome
        for archive, first in (("nc_", 1), ("cm", 663), ("nc_", 60925))
        for number, chromosome in enumerate(_HUMAN)
    },
}
_PLINK_CODES = "x", "y", PSEUDOAUTOSOMAL, MITOCHONDRION  # numbered on from the last autosome
_FEWEST_AUTOSOMES = 10  # a reference with fewer may be a piece of a genome, and does not tell the species
_STANDARD_NAME = re.compile(r"\d{1,2}[a-z]?|[xyzw]|mt")
# Such as chr6_GL000250v2_alt, chr1_random and HSCHR6_MHC_COX.
_PART_OF_CHROMOSOME = re.compile(rf"(?:hschr)?0?({_STANDARD_NAME.pattern})[_:].*")
_UNSTATED = re.compile(r"[-.?*]*|#?n/?a|nan|none|null|99|u|un|unk|unknown|unplaced|unmapped|multi|noton")
_SCAFFOLD = re.compile(
    r"un[_.\d].*|.*(?:scaf|contig|ctg|tig\d|node_|decoy|patch).*|hs37d5|hla-.*|\d{4}.*"
    r"|(?:n[tw]_|gl|k[a-z]|jh|m[lu]|[a-z]{4,6}\d\d)\d{6,}(?:[.v]\d+)?"  # the archives' accessions of scaffolds
)


def _without_prefix(name: str) -> str:
    return _PREFIX.sub("", name.casefold()).removesuffix(".0")  # pandas writes 1.0 in a column with blanks


def _canonical(name: str) -> str:
    name = _without_prefix(name).lstrip("0")
    return _ALIASES.get(name.partition(".")[0], name)


def is_stated(name: str) -> bool:
    """Say whether a chromosome's cell says more than "not known", as `0` and `---` do not."""
    return not _UNSTATED.fullmatch(_canonical(name))


def chromosome_of(name: str) -> str:
    """Return the canonical name of the chromosome that a contig is or belongs to, or "" for an unplaced scaffold."""
    if part := _PART_OF_CHROMOSOME.fullmatch(_without_prefix(name)):
        return _canonical(part[1])
    return _canonical(name) if is_stated(name) and not _SCAFFOLD.fullmatch(_without_prefix(name)) else ""


def is_standard_name(chromosome: str) -> bool:
    """Say whether a canonical name means the same in any assembly, as `7` and `x` do and an accession does not."""
    return bool(_STANDARD_NAME.fullmatch(chromosome))


def _plink_codes(canonical: set[str]) -> dict[str, str]:
    """Return the meanings of PLINK's numbers, in humans and in the species that has these contigs."""
    autosomes = next(number for number in count() if str(number + 1) not in canonical)
    lasts = [autosomes, 22] if autosomes >= _FEWEST_AUTOSOMES else [22]
    codes = {str(last + step): name for last in lasts for step, name in enumerate(_PLINK_CODES, 1)}
    # 23 is an autosome of cattle, and may be one of any reference that does not name its X.
    return {code: name for code, name in codes.items() if code not in canonical and canonical & {"x", name}}


def plink_code_decoder(contigs: Sequence[str]) -> Callable[[str], str]:
    """Return a function that spells out PLINK's number for X, Y, XY or MT, and leaves any other name as it is."""
    codes = _plink_codes(set(map(_canonical, contigs)))
    return lambda name: codes.get(_canonical(name), name)


def contig_finder(contigs: Sequence[str]) -> Callable[[str], int]:
    """Return a function that gives a chromosome's contig, or -1. The pseudoautosomal regions get X's."""
    exact = {name: contig for contig, name in enumerate(contigs)}
    canonical = {_canonical(name): contig for name, contig in exact.items() if is_stated(name)}
    canonical.setdefault(PSEUDOAUTOSOMAL, canonical.get("x", -1))
    decode = plink_code_decoder(contigs)
    return functools.cache(lambda name: exact.get(name, canonical.get(_canonical(decode(name)), -1)))

"""Tell which chromosome a name means, as manifests, PLINK and the genome archives spell them."""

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
_FEWEST_AUTOSOMES = 10  # a shorter run of numbers may be a part of any genome
_NAMED = re.compile(r"\d{1,2}[a-z]?|[xyzw]|mt")
_PART = re.compile(rf"(?:hschr)?0?({_NAMED.pattern})[_:].*")  # chr6_GL000250v2_alt, chr1_random, HSCHR6_MHC_COX
_UNSTATED = re.compile(r"[-.?*]*|#?n/?a|nan|none|null|99|u|un|unk|unknown|unplaced|unmapped|multi|noton")
_SCAFFOLD = re.compile(
    r"un[_.\d].*|.*(?:scaf|contig|ctg|tig\d|node_|decoy|patch).*|hs37d5|hla-.*|\d{4}.*"
    r"|(?:n[tw]_|gl|k[a-z]|jh|m[lu]|[a-z]{4,6}\d\d)\d{6,}(?:[.v]\d+)?"  # the archives' accessions of scaffolds
)


def _bare(name: str) -> str:
    return _PREFIX.sub("", name.casefold()).removesuffix(".0")  # pandas writes 1 as 1.0 beside a blank


def _plain(name: str) -> str:
    name = _bare(name).lstrip("0")
    return _ALIASES.get(name.partition(".")[0], name)


def is_stated(name: str) -> bool:
    """Say whether a chromosome's cell says more than "not known", as `0` and `---` do not."""
    return not _UNSTATED.fullmatch(_plain(name))


def chromosome_of(name: str) -> str:
    """Return the plain name of the chromosome that a contig is or belongs to, or "" for an unplaced scaffold."""
    if part := _PART.fullmatch(_bare(name)):
        return _plain(part[1])
    return _plain(name) if is_stated(name) and not _SCAFFOLD.fullmatch(_bare(name)) else ""


def is_named(chromosome: str) -> bool:
    """Say whether a plain name means the same in any assembly, as `7` and `x` do and an accession does not."""
    return bool(_NAMED.fullmatch(chromosome))


def _codes(plain: set[str]) -> dict[str, str]:
    """Return the meanings of PLINK's numbers, in humans and in the species that has these contigs."""
    autosomes = next(number for number in count() if str(number + 1) not in plain)
    lasts = [autosomes, 22] if autosomes >= _FEWEST_AUTOSOMES else [22]
    codes = {str(last + step): name for last in lasts for step, name in enumerate(_PLINK_CODES, 1)}
    # 23 is an autosome of cattle, and may be one of any reference that does not name its X.
    return {code: name for code, name in codes.items() if code not in plain and plain & {"x", name}}


def decoder(contigs: Sequence[str]) -> Callable[[str], str]:
    """Return a function that spells out PLINK's number for X, Y, XY or MT, and leaves any other name as it is."""
    codes = _codes(set(map(_plain, contigs)))
    return lambda name: codes.get(_plain(name), name)


def contig_finder(contigs: Sequence[str]) -> Callable[[str], int]:
    """Return a function that gives a chromosome's contig, or -1. That of the pseudoautosomal regions is X."""
    exact = {name: contig for contig, name in enumerate(contigs)}
    plain = {_plain(name): contig for name, contig in exact.items() if is_stated(name)}
    plain.setdefault(PSEUDOAUTOSOMAL, plain.get("x", -1))
    decode = decoder(contigs)
    return functools.cache(lambda name: exact.get(name, plain.get(_plain(decode(name)), -1)))

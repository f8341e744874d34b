"""What the titles of an edge list's columns say: which are the two ends, and which is a length."""

import re
from collections.abc import Sequence
from itertools import combinations

WEIGHTS = "weight", "distance", "length", "cost"
_LENGTH = re.compile(
    r"weight|dist|length|cost|^(w|d|len|(v|x|col|column)?[0-9]*)$"
)  # or a title that a program made up
_LIKENESS = re.compile("score|conf|similar|corr|prob|strength|affinity")
_KINDS = "interaction", "interactiontype", "type", "relation", "relationship"
_ROW_NUMBERS = "id", "edge", "edgeid", "index", "row", "no", "number", "key", "interactionid", "suid"
_STEMS = "node", "vertex", "gene", "protein", "interactor", "id", "name", "symbol", "officialsymbolinteractor"
ROLES = [
    *(("source", "target"), ("from", "to"), ("src", "dst"), ("tf", "target"), ("regulator", "target")),
    *(("origin", "destination"), ("bait", "prey"), ("ligand", "receptor"), ("parent", "child")),
]
_ENDS = [
    *ROLES,
    *(("sourcenode", "targetnode"), ("fromnode", "tonode"), ("fromnodeid", "tonodeid")),
    ("participanta", "participantb"),
    *((stem + first, stem + second) for stem in _STEMS for first, second in ("12", "ab")),
]
# Words that leave a title one of names, as in "Bait UniProt ID".
_OF_NAMES = {*_STEMS, "ids", "s", "uniprot", "uni", "prot", "accession", "acc", "ac", "entrez", "ensembl", "official"}
_OF_NAMES |= {"participant", "string", "preferred", "systematic", "identifier", "orf", "locus"}
_OF_VERTICES = {*_OF_NAMES, *(role for pair in ROLES for role in pair), "partner", "drug", "compound", "disease"}
_OF_VERTICES |= {"mirna", "mi", "rna", "enzyme", "kinase", "substrate", "metabolite", "pathway", "phenotype"}
_OF_TARGETS = {"tf", "regulator", "drug", "compound", "mirna", "kinase"}  # what has targets
_NO_GENES = {"drug", "compound", "mirna", "metabolite", "disease", "phenotype", "pathway"}


def plain_titles(titles: Sequence[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", title.lower()) for title in titles]


def _words(title: str) -> list[str]:
    return [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+", title)]


def _are_twins(first: list[str], second: list[str]) -> bool:
    """Tell whether two titles of names differ only in the word that tells their ends apart."""
    changes = [pair for pair in zip(first, second, strict=False) if pair[0] != pair[1]]
    if len(first) != len(second) or len(first) < 2 or len(changes) != 1:
        return False
    return changes[0] in [*ROLES, ("1", "2"), ("a", "b")] and set(first) - {changes[0][0]} <= _OF_NAMES


def titled_ends(titles: Sequence[str]) -> tuple[int, int] | None:
    """Return the source's column and the target's: a usual pair, or else twins. Of several, that which ends first."""
    plain = plain_titles(titles)
    if "target" in plain and "source" in (before := plain[: plain.index("target")]) and _OF_TARGETS & set(before):
        return None  # in "drug, source, target", the second may be an end or a database
    pairs = [(plain.index(a), plain.index(b)) for a, b in _ENDS if a in plain and b in plain]
    # In "miRNA, target, source", the last says where the edge is from.
    pairs = [(a, b) for a, b in pairs if plain[a] != "source" or a < b or set(plain[:b]) <= {"", "unnamed0"}]
    if not pairs and len(titles) > 2:
        named = [(at, words) for at, words in enumerate(map(_words, titles)) if _OF_NAMES.intersection(words)][:100]
        for (a, first), (b, second) in combinations(named, 2):
            pairs += [(a, b)] * _are_twins(first, second) + [(b, a)] * _are_twins(second, first)
    return min(pairs, key=max, default=None)


def are_titles_of_vertices(first: str, second: str) -> bool:
    """As are "drug" and "Target gene", or R's "V1" and "V2"."""
    words = [_words(first), _words(second)]
    return (first, second) in (("V1", "V2"), ("X1", "X2")) or all(own and set(own) <= _OF_VERTICES for own in words)


def are_titles_of_two_kinds(titles: Sequence[str]) -> bool:
    """The first two are as "drug" and "gene", which share no name by their nature, and no other is of vertices."""
    first, second, *others = plain_titles(titles)
    kinds = {first, second} & {*_NO_GENES, "gene", "protein", "target", "targetgene"}
    unlike = len(kinds) == 2 and bool(kinds & _NO_GENES)
    return unlike and not any(word in title for title in others for word in (*_NO_GENES, "gene", "protein", "target"))


def is_title_of_lengths(title: str) -> bool:
    plain = plain_titles([title])[0]
    return bool(_LENGTH.search(plain)) and not _LIKENESS.search(plain)


def is_title_of_numbers(title: str) -> bool:
    plain = plain_titles([title])[0]
    return plain in WEIGHTS or bool(_LIKENESS.search(plain))


def is_title_of_rows(title: str) -> bool:
    return plain_titles([title])[0] in _ROW_NUMBERS


def is_title_of_kinds(text: str) -> bool:
    return plain_titles([text])[0] in _KINDS

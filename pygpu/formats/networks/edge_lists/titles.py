"""What the titles of an edge list's columns say: which are the two ends, and which is a length."""

import re
from collections.abc import Sequence
from itertools import combinations

WEIGHTS = "weight", "distance", "length", "cost"
# Titles of lengths, and those that a program made up, such as V3.
_LENGTH = re.compile(r"weight|dist|length|cost|^(w|d|len|(v|x|col|column)?[0-9]*)$")
_SIMILARITY = re.compile("score|conf|similar|corr|prob|strength|affinity")
_KINDS = "interaction", "interactiontype", "type", "relation", "relationship"
_ROW_NUMBERS = "id", "edge", "edgeid", "index", "row", "no", "number", "key", "interactionid", "suid"
_STEMS = "node", "vertex", "gene", "protein", "interactor", "id", "name", "symbol", "officialsymbolinteractor"
END_ROLES = [
    *(("source", "target"), ("from", "to"), ("src", "dst"), ("tf", "target"), ("regulator", "target")),
    *(("origin", "destination"), ("bait", "prey"), ("ligand", "receptor"), ("parent", "child")),
]
_END_TITLES = [
    *END_ROLES,
    *(("sourcenode", "targetnode"), ("fromnode", "tonode"), ("fromnodeid", "tonodeid")),
    ("participanta", "participantb"),
    *((stem + first, stem + second) for stem in _STEMS for first, second in ("12", "ab")),
]
# Words in the titles of columns of names, as in "Bait UniProt ID".
_NAME_WORDS = {*_STEMS, "ids", "s", "uniprot", "uni", "prot", "accession", "acc", "ac", "entrez", "ensembl", "official"}
_NAME_WORDS |= {"participant", "string", "preferred", "systematic", "identifier", "orf", "locus"}
_VERTEX_WORDS = {*_NAME_WORDS, *(role for pair in END_ROLES for role in pair), "partner", "drug", "compound", "disease"}
_VERTEX_WORDS |= {"mirna", "mi", "rna", "enzyme", "kinase", "substrate", "metabolite", "pathway", "phenotype"}
_HAVE_TARGETS = {"tf", "regulator", "drug", "compound", "mirna", "kinase"}
_NOT_GENES = {"drug", "compound", "mirna", "metabolite", "disease", "phenotype", "pathway"}


def normalised_titles(titles: Sequence[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", title.lower()) for title in titles]


def _words(title: str) -> list[str]:
    return [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+", title)]


def _are_counterparts(first: list[str], second: list[str]) -> bool:
    """Tell whether two titles of names differ only in the word that tells their ends apart."""
    changes = [pair for pair in zip(first, second, strict=False) if pair[0] != pair[1]]
    if len(first) != len(second) or len(first) < 2 or len(changes) != 1:
        return False
    return changes[0] in [*END_ROLES, ("1", "2"), ("a", "b")] and set(first) - {changes[0][0]} <= _NAME_WORDS


def titled_ends(titles: Sequence[str]) -> tuple[int, int] | None:
    """Return the source's column and the target's: a usual pair, or else a pair like "Bait ID" and "Prey ID".

    Of several pairs, take the one whose later column comes first.
    """
    plain = normalised_titles(titles)
    if "target" in plain and "source" in (before := plain[: plain.index("target")]) and _HAVE_TARGETS & set(before):
        return None  # in "drug, source, target", the second may be an end or a database
    pairs = [(plain.index(a), plain.index(b)) for a, b in _END_TITLES if a in plain and b in plain]
    # In "miRNA, target, source", the last says where the edge is from.
    pairs = [(a, b) for a, b in pairs if plain[a] != "source" or a < b or set(plain[:b]) <= {"", "unnamed0"}]
    if not pairs and len(titles) > 2:
        named = [(at, words) for at, words in enumerate(map(_words, titles)) if _NAME_WORDS.intersection(words)][:100]
        for (a, first), (b, second) in combinations(named, 2):
            pairs += [(a, b)] * _are_counterparts(first, second) + [(b, a)] * _are_counterparts(second, first)
    return min(pairs, key=max, default=None)


def are_titles_of_vertices(first: str, second: str) -> bool:
    """Tell whether both are like "drug" or "Target gene", or they are R's "V1" and "V2"."""
    words = [_words(first), _words(second)]
    return (first, second) in (("V1", "V2"), ("X1", "X2")) or all(own and set(own) <= _VERTEX_WORDS for own in words)


def are_titles_of_two_kinds(titles: Sequence[str]) -> bool:
    """Tell whether the first two suggest a bipartite network, as "drug" and "gene" do, and no other names vertices."""
    first, second, *others = normalised_titles(titles)
    kinds = {first, second} & {*_NOT_GENES, "gene", "protein", "target", "targetgene"}
    unlike = len(kinds) == 2 and bool(kinds & _NOT_GENES)
    return unlike and not any(word in title for title in others for word in (*_NOT_GENES, "gene", "protein", "target"))


def is_title_of_lengths(title: str) -> bool:
    plain = normalised_titles([title])[0]
    return bool(_LENGTH.search(plain)) and not _SIMILARITY.search(plain)


def is_title_of_numbers(title: str) -> bool:
    plain = normalised_titles([title])[0]
    return plain in WEIGHTS or bool(_SIMILARITY.search(plain))


def is_title_of_rows(title: str) -> bool:
    return normalised_titles([title])[0] in _ROW_NUMBERS


def is_title_of_kinds(text: str) -> bool:
    return normalised_titles([text])[0] in _KINDS

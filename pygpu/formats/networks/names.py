"""Check vertices' names and labels, and warn of those that are likely to be mistakes."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal

import numpy as np

from pygpu.errors import InputError, counted
from pygpu.formats.networks.edges import Network, without_vertices
from pygpu.formats.networks.text import SPREADSHEET_ERRORS, is_whole
from pygpu.run_log import warn

logger = logging.getLogger(__name__)
LONGEST_NAME = 10_000  # characters: enough for a large molecule's InChI
_ALSO_GENES = "NA", "nan"  # R's and NumPy's missing values, but also genes of influenza and of the fly
MISSING = frozenset(
    [*_ALSO_GENES, "N/A", "n/a", "<NA>", "NaN", "NULL", "null", "None", "-", "--", "---", ".", "?", *SPREADSHEET_ERRORS]
)
_WHOLE_FLOAT = re.compile(r"[0-9]{1,18}\.0+|[0-9](\.[0-9]+)?e\+[01][0-9]")  # pandas writes 2.0, and R 1e+05


def check_lengths(file: str, network: Network) -> None:
    for texts in () if isinstance(network.names, range) else network.names, network.labels or ():
        if len(longest := max(map(str, texts), key=len, default="")) > LONGEST_NAME:
            raise InputError(
                f"{file}: a name or label may have {LONGEST_NAME:,} characters, and the one that starts "
                f"{longest[:40]!r} has {len(longest):,}"
            )


def distinct_names(file: str, names: list[str], ids: Sequence[str]) -> list[str]:
    """Add its id to the name of each vertex that shares one."""
    uses = Counter(names)
    if shared := sorted(text for text in uses if uses[text] > 1):
        names = [f"{text}:{own}" if uses[text] > 1 else text for text, own in zip(names, ids, strict=True)]
        if len(set(names)) < len(names):
            raise InputError(f"{file}: vertices share a name, such as {shared[0][:80]!r}. Give each its own")
        message = "%s: several vertices share %s, such as %r, and are named NAME:ID"
        warn(message, file, counted(len(shared), "name"), shared[0][:80])
    return names


def _visible_form(text: str) -> str:
    """Drop invisible characters, and take one Unicode form."""
    if text.isascii():
        return text
    seen = "".join(c for c in unicodedata.normalize("NFC", text) if unicodedata.category(c) != "Cf")
    return seen.replace("\xa0", " ").strip() or text


def _as_whole(text: str) -> str:
    return f"{Decimal(text).normalize():f}" if _WHOLE_FLOAT.fullmatch(text) else text


def _folded(text: str) -> str:
    return _as_whole(text).lower() if text.isascii() else unicodedata.normalize("NFKC", _visible_form(text)).casefold()


def _without_missing(file: str, network: Network, keep: bool | None) -> Network:
    """Drop names such as NA or -, left by a failed conversion of identifiers. Their edges would make a false hub."""
    missing = [] if keep else [vertex for vertex, text in enumerate(network.names) if text in MISSING]
    if not missing:
        return network
    texts = sorted(str(network.names[vertex]) for vertex in missing)
    if keep is None and (genes := [text for text in texts if text in _ALSO_GENES]):
        raise InputError(
            f"{file}: cannot tell whether {genes[0]!r} is a vertex's name or stands for missing ones. "
            "Give --drop-missing to leave out its edges, or --keep-missing"
        )
    rest = without_vertices(network, missing)
    message = "%s: leaving out %s with a missing name (%s). If that is a vertex, give --keep-missing"
    warn(message, file, counted(len(network.weights) - len(rest.weights), "edge"), ", ".join(map(repr, texts)))
    return rest


def _with_one_spelling(file: str, network: Network) -> Network:
    """Join names that look the same, and those such as 2 and 2.0 where every name is a whole number."""
    names = list(map(str, network.names))
    if (text := "".join(names)).isascii() and (text.isdigit() or not any(mark in text for mark in ".+")):
        return network
    numbered = all(is_whole(text) or _WHOLE_FLOAT.fullmatch(text) for text in names)
    numbers: dict[str, int] = {}
    joined = np.array(
        [numbers.setdefault(text, len(numbers)) for text in map(_as_whole if numbered else _visible_form, names)],
        np.int32,
    )
    if len(numbers) == len(names):
        return network
    logger.info(
        "%s: joining %s with others that differ only in notation", file, counted(len(names) - len(numbers), "name")
    )
    return Network(list(numbers), joined[network.sources], joined[network.targets], network.weights)


def clean_names(file: str, network: Network, keep_missing: bool | None) -> Network:
    """Undo what spreadsheets, R and pandas do to the names in a table."""
    return _with_one_spelling(file, _without_missing(file, network, keep_missing))


def warn_of_similar_spellings(file: str, what: str, texts: Iterable[str]) -> None:
    spellings: dict[str, str] = {}
    for text in texts:
        if (other := spellings.setdefault(_folded(text), text)) != text:
            message = "%s: %s such as %a and %a differ only in case, Unicode form or notation, and are kept apart"
            warn(message, file, what, other[:80], text[:80])
            return


def is_disconnected(network: Network, vertices: Sequence[int]) -> bool:
    """Tell whether there are other edges, and none joins these vertices to the rest, as when titles pass for one."""
    own = np.isin([network.sources, network.targets], vertices)
    return not own.all() and bool((own[0] == own[1]).all())

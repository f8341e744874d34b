"""Check vertices' names and labels, and tell of those that are likely to be mistakes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Sequence

import numpy as np

from pygpu.errors import InputError, counted
from pygpu.formats.networks_edges import Network
from pygpu.formats.networks_text import FAILED_CELLS
from pygpu.run_log import warn

LONGEST_NAME = 10_000  # characters, which hold a large molecule's InChI
_MISSING = "NA", "N/A", "NaN", "nan", "NULL", "None", "-", *FAILED_CELLS
_WHOLE_FLOAT = re.compile(r"[0-9]{1,18}\.0+|[0-9](\.[0-9]+)?e\+[01][0-9]")  # pandas writes 2.0, and R 1e+05


def check_lengths(name: str, network: Network) -> None:
    for texts in () if isinstance(network.names, range) else network.names, network.labels or ():
        if len(longest := max(map(str, texts), key=len, default="")) > LONGEST_NAME:
            raise InputError(
                f"{name}: a name or label may have {LONGEST_NAME:,} characters, and the one that starts "
                f"{longest[:40]!r} has {len(longest):,}"
            )


def distinct_names(name: str, names: list[str], ids: Sequence[str]) -> list[str]:
    """Add its id to the name of each vertex that shares one."""
    uses = Counter(names)
    if shared := sorted(text for text in uses if uses[text] > 1):
        names = [f"{text}:{own}" if uses[text] > 1 else text for text, own in zip(names, ids, strict=True)]
        if len(set(names)) < len(names):
            raise InputError(f"{name}: vertices share a name, such as {shared[0][:80]!r}. Give each its own")
        message = "%s: several vertices share %s, such as %r, and are named NAME:ID"
        warn(message, name, counted(len(shared), "name"), shared[0][:80])
    return names


def _meaning(text: str) -> str:
    if not text.isascii():
        return "".join(c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) != "Cf").casefold()
    return f"{float(text):.18g}" if _WHOLE_FLOAT.fullmatch(text) else text.lower()


def tell_of_spellings(name: str, what: str, texts: Iterable[str]) -> None:
    spellings: dict[str, str] = {}
    for text in texts:
        if (other := spellings.setdefault(_meaning(text), text)) != text:
            message = "%s: %s such as %a and %a differ only in case, Unicode form or notation, and are kept apart"
            warn(message, name, what, other[:80], text[:80])
            return


def tell_of_missing_names(name: str, names: Container[str]) -> None:
    """Names that failed to convert would all be one hub."""
    for text in filter(names.__contains__, _MISSING):
        warn("%s: %r is taken as one vertex. If it stands for missing names, remove its lines", name, text)


def stands_apart(network: Network, vertices: Sequence[int]) -> bool:
    """Tell whether other edges exist, and none leads to these vertices. So it is with titles that pass for an edge."""
    own = np.isin([network.sources, network.targets], vertices)
    return not own.all() and bool((own[0] == own[1]).all())

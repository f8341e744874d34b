"""The sections on `pygpu graph`: a network, its complexes and its motifs."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import permutations

from pygpu.errors import counted
from pygpu.report.numbers import count, percent, rounded, share, shown
from pygpu.report.parts import Axis, Bars, Diagram, Headline, Json, Panel, Plot, Section, Series, Table

DRAWN_MOTIFS = 12
_MOST_SIZES, _LARGEST_MOTIF = 10_000_000, 5  # larger values, from a damaged file, could take for ever to draw


def _degree_range(bits: int) -> str:
    return str(bits) if bits < 2 else f"{count(1 << (bits - 1))} to {count((1 << bits) - 1)}"


def summary(metrics: Json) -> Section:
    network = metrics["network"]
    vertices, edges, directed = network["vertices"], network["edges"], network["directed"]
    degrees, ranges = (
        dict(zip(*(network["degrees"][key] for key in ("degree", "vertices")), strict=True)),
        Counter[int](),
    )
    for degree, number in degrees.items():
        ranges[degree.bit_length()] += number
    headlines = [
        Headline("Vertices", vertices, count, f"{count(degrees.get(0, 0))} have no edge", overview=True),
        Headline("Edges", edges, count, "directed" if directed else "undirected", overview=True),
        Headline("Mean degree", share(2 * edges, vertices), rounded, f"at most {count(max(degrees, default=0))}"),
        Headline("Loops", network["loops"], count, "dropped"),
        Headline("Repeats", network["repeats"], count, "dropped"),
    ]
    fates = [("Kept", edges), ("Loops", network["loops"]), ("Repeats", network["repeats"])]
    fates += [("Closed by an infinite weight", network["closed"])] * bool(network["closed"])
    hint = (
        f"A loop joins a vertex to itself. A repeat is an edge listed again{'' if directed else ', either way round'}."
    )
    by_degree = [(_degree_range(bits), ranges[bits]) for bits in sorted(ranges)]
    row = [
        Bars("Edges read", hint, sum(number for _, number in fates), fates),
        Bars("Vertices by degree", "A vertex's degree is the number of its edges that were kept.", vertices, by_degree),
    ]
    return Section("Directed network" if directed else "Network", "as it was analysed", headlines, [row])


def _sought(search: Json) -> str:
    if "application" in search:
        return f"found by {search['application']}"
    if search.get("size"):
        return f"all of exactly {search['size']} vertices"
    rule = f", k {search['k']}" if "k" in search else ""
    if "gamma" in search:
        numerator, _, denominator = search["gamma"].partition("/")
        rule += f", gamma {float(numerator) / float(denominator or 1):g}"
    return f"maximal, of {search['min_size']} vertices or more{rule}"


def _complex(number: int, found: Json) -> Diagram:
    members, drawn = found["members"], [found["members"][place] for place in found["drawn"]]
    hint = counted(len(members), "vertex", "vertices")
    if pairs := len(members) * (len(members) - 1) // 2:
        inside = found["edges"]
        hint += f" and {counted(inside, 'edge')}: {percent(inside / pairs)} of pairs"
    hint += "." if len(drawn) == len(members) else f". The {len(drawn)} with the most edges are drawn."
    edges = [list(map(int, edge.split("-"))) for edge in found["drawn_edges"].split()]
    return Diagram(f"Complex {number}", hint, drawn, edges, members=members)


def complexes(metrics: Json) -> Section:
    sets = dict(zip(metrics["sizes"]["size"], metrics["sizes"]["sets"], strict=True))
    listed, headlines = sum(sets.values()), []
    if merged := metrics["merged"]:
        headlines.append(
            Headline("Found", merged["sets"], count, f"merged at an overlap of {merged['overlap']:g}", overview=True)
        )
    which = ("the first" if listed == metrics["top"] else "all") + " merged complexes" * bool(merged)
    headlines.append(Headline("Listed", listed, count, which, overview=True))
    unit = "vertices" + ", once merged" * bool(merged)
    headlines.append(Headline("Largest", max(sets, default=None), count, unit, overview=True))
    sizes = range(min(sets, default=1), max(sets, default=0) + 1)
    if len(sizes) > _MOST_SIZES:
        raise ValueError(f"a set has {sizes[-1]:,} vertices")
    columns = Series(sizes, [sets.get(size, 0) for size in sizes], mark="columns")
    hint = "Of all that were listed. The first are drawn above, in the listing's order."
    plot = Plot("Sizes", hint, Axis("Vertices", whole=True), Axis("Sets", low=0, whole=True), [columns])
    drawings = [_complex(number, found) for number, found in enumerate(metrics["first"], 1)]
    sought = _sought(metrics["search"]) + ", then merged into complexes" * bool(merged)
    return Section(metrics["pygpu"]["kind"].capitalize(), sought, headlines, [drawings, [plot]])


def _score(value: float) -> str:
    return f"{value:+,.1f}".replace("-", "\N{MINUS SIGN}")


def _title(motif: Json) -> str:
    return motif["name"][:1].upper() + motif["name"][1:]


def _excess(motif: Json, shuffles: int) -> float:
    """Return the z-score. If all shuffles have one count, use the deviation that one of them being off by 1 gives."""
    if motif["z"] is None and shuffles:
        return float((motif["count"] - motif["mean"]) * math.sqrt(shuffles))
    return float(motif["z"] or 0)


def _untangled(edges: Sequence[Sequence[int]], size: int) -> list[list[int]]:
    """Give the vertices the places on a ring that make the edges shortest."""
    drawings = ([[places[a], places[b]] for a, b in edges] for places in permutations(range(size)))
    return min(drawings, key=lambda drawn: sum(min((a - b) % size, (b - a) % size) for a, b in drawn))


def motifs(metrics: Json) -> Section:
    """The top motifs occur, and have the highest z-scores or, without those, the highest counts."""
    size, shuffles, total = metrics["size"], metrics["shuffles"], sum(motif["count"] for motif in metrics["motifs"])
    if size > _LARGEST_MOTIF:
        raise ValueError(f"a motif has {size:,} vertices")
    present = [motif for motif in metrics["motifs"] if motif["count"]]
    present.sort(key=lambda motif: (-_excess(motif, shuffles), -motif["count"]))
    headlines = [
        Headline("Subgraphs", total, count, f"connected, of {size} vertices", overview=True),
        Headline("Shapes", len(present), count, f"of {len(metrics['motifs'])} occur"),
    ]
    if shuffles:
        best: Json = next((motif for motif in present if motif["z"] is not None), {"z": None, "name": ""})
        headlines.append(Headline("Highest z-score", best["z"], _score, best["name"], overview=True))
        headlines.append(Headline("Shuffles", shuffles, count, "that keep every degree"))
    drawings, rows = list[Panel](), []
    for motif in present[:DRAWN_MOTIFS]:
        cells = [f"{motif['count']:,}", percent(motif["count"] / total)]
        if shuffles:
            cells += [shown(motif["mean"], rounded), shown(motif["sd"], rounded), shown(motif["z"], _score)]
            cells.append(f"{motif['p']:.2g}")
        hint = f"{cells[0]} found" + f"\nz-score {cells[-2]}" * bool(shuffles)
        drawings.append(
            Diagram(_title(motif), hint, [""] * size, _untangled(motif["edges"], size), metrics["directed"])
        )
        rows.append([_title(motif), *cells])
    header = ["Motif", "Count", "Share", *["Mean of shuffles", "Deviation", "z-score", "p"] * bool(shuffles)]
    hint = "Each set of vertices counts once, as the shape of all its edges."
    if shuffles:
        hint += " A z-score is the deviations by which the count passes the mean; it needs shuffles that differ."
        hint += " p is the chance that a shuffle reaches the count."
    order = "z-score" if shuffles else "count"
    table = [Table("Top motifs", hint, rows, header)] if rows else []
    return Section("Motifs", f"of {size} vertices, by falling {order}", headlines, [drawings, table])

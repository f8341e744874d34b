"""Frequent subgraph mining by brute force."""

from itertools import permutations

from pygpu.graph.matching.patterns import parse_pattern
from support.samples.matching import all_maps, arcs_of, network_of


def canonical_form(pattern):
    """Return the least labels and arcs over all orders of the vertices, which isomorphic patterns share."""
    arcs, size = arcs_of(pattern), len(pattern.names)
    labels = pattern.labels or [""] * size
    orders = (order for order in permutations(range(size)) if [labels[v] for v in order] == sorted(labels))
    return tuple(sorted(labels)), min(tuple(sorted((o.index(a), o.index(b)) for a, b in arcs)) for o in orders)


def support_of(network, pattern):
    """Return the minimum-image (MNI) support."""
    return min((len(set(images)) for images in zip(*all_maps(network, pattern), strict=True)), default=0)


def frequent_by_brute_force(network, support, max_edges):
    kinds, found = sorted(set(network.labels or [""])), {}
    level = [([kind], []) for kind in kinds]
    for _ in range(max_edges):
        grown = {}
        for labels, edges in level:
            for new in [], *([kind] for kind in kinds):
                for edge in permutations(range(len(labels + new)), 2):
                    child = network_of(
                        len(labels + new), [*edges, edge], network.labels and labels + new, network.directed
                    )
                    if len(arcs_of(child)) > len(edges) * (2 - network.directed) and (not new or len(labels) in edge):
                        grown.setdefault(canonical_form(child), (child, labels + new, [*edges, edge]))
        supports = {form: support_of(network, child) for form, (child, *_) in grown.items()}
        found |= {form: value for form, value in supports.items() if value >= support}
        level = [grown[form][1:] for form in grown if form in found]
    return found


def by_form(rows):
    forms = {canonical_form(parse_pattern(row.pattern)): row.support for row in rows}
    assert len(forms) == len(rows)
    return forms

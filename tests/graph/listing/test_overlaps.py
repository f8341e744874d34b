"""Merging overlapping sets into complexes, against a naive version of the rule."""

from fractions import Fraction

from hypothesis import given, settings
from hypothesis import strategies as st
from support.samples.listing import in_order, listing_of, random_rows

from pygpu.graph.listing import overlaps, sorting


def naive_complexes(rows, share):
    seeds = {}
    for row in in_order(rows):
        if matching := [seed for seed in seeds if len({*seed} & {*row}) ** 2 >= share * len(seed) * len(row)]:
            seeds[matching[0]].update(row)
        elif all(len(members & {*row}) < share * len(row) for members in seeds.values()):
            seeds[row] = set(row)
    return [tuple(sorted(members)) for members in seeds.values()]


@settings(max_examples=60)
@given(
    st.sets(st.frozensets(st.integers(0, 13), min_size=1, max_size=9), min_size=1, max_size=40),
    st.sampled_from(["0.1", "0.25", "0.4", "0.5", "0.5625", "0.64", "0.8", "1"]),
)
def test_overlaps_merge_by_the_manuals_rule(sets, share):
    rows = list(map(list, sets))
    complexes = listing_of(rows, range(14), device="cpu").top(99, merge_overlaps=float(share))
    assert complexes == naive_complexes(rows, Fraction(share))


def test_overlaps_merge_across_pieces_and_before_top(device, monkeypatch):
    monkeypatch.setattr(sorting, "PIECE_VERTICES", 100)
    monkeypatch.setattr(overlaps, "_FIRST_ROOM", 1)
    rows = random_rows(300, 400, 2, 9)
    expected = naive_complexes(rows, Fraction(1, 2))
    assert 20 < len(expected) < 250
    assert not set(expected) <= set(in_order(rows))
    listing = listing_of(rows, range(400), device=device, memory=1)
    assert listing.top(999, merge_overlaps=0.5) == expected
    assert listing.top(3, merge_overlaps=0.5) == expected[:3]

"""Listings of results that the tests make up: their order, text, merged overlaps and shards."""

import csv
import logging
import random
import zipfile
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.commands import pygpu
from support.listing_samples import listing_of, random_rows

from pygpu.errors import InputError, OutputError, UsageError
from pygpu.graph import merge_shards
from pygpu.graph.listing import overlaps, sorting, text


def in_order(rows, ordered=False):
    return sorted((tuple(row if ordered else sorted(row)) for row in rows), key=lambda row: (-len(row), row))


def lines(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def naive_complexes(rows, share):
    seeds = {}
    for row in in_order(rows):
        if matching := [seed for seed in seeds if len({*seed} & {*row}) ** 2 >= share * len(seed) * len(row)]:
            seeds[matching[0]].update(row)
        elif all(len(members & {*row}) < share * len(row) for members in seeds.values()):
            seeds[row] = set(row)
    return [tuple(sorted(members)) for members in seeds.values()]


@pytest.mark.parametrize("memory", [None, 1])
@pytest.mark.parametrize(("vertices", "ordered"), [(40, False), (70_000, False), (40, True)])
def test_the_order_is_the_same_with_any_memory(device, tmp_path, monkeypatch, caplog, vertices, ordered, memory):
    monkeypatch.setattr(sorting, "PIECE_VERTICES", 5000)
    monkeypatch.setattr(text, "PIECE_BYTES", 3000)
    rows = random_rows(6000, vertices, *((12, 12) if ordered else (1, 30)))
    listing, expected = (
        listing_of(rows, range(vertices), ordered, device=device, memory=memory),
        in_order(rows, ordered),
    )
    with caplog.at_level(logging.DEBUG, "pygpu"):
        assert list(listing) == expected
    assert ("sorted runs from disk" in caplog.text) == bool(memory)
    for top in 1, 70, 2500, 10**12:
        assert listing.top(top) == expected[:top]
    assert listing.write(tmp_path / "sets.tsv") == listing.count() == len(rows)
    assert (tmp_path / "sets.tsv").read_text() == lines(expected)
    assert [path.name for path in tmp_path.iterdir()] == ["sets.tsv"]


def test_what_spills_goes_to_the_temporary_folder(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    listing = listing_of(random_rows(3000, 40, 1, 9), range(40), device="cpu", memory=1, tmp_dir=scratch)
    scratch.rmdir()
    with pytest.raises(OutputError, match=f"temporary files in {scratch}"):
        listing.write(tmp_path / "o")


def test_gmt_numbers_its_lines_across_pieces(device, tmp_path, monkeypatch):
    monkeypatch.setattr(sorting, "PIECE_VERTICES", 50)
    listing = listing_of(rows := random_rows(120, 40, 1, 12), range(40), device=device)
    expected = lines((f"complex_{number}", f"size={len(row)}", *row) for number, row in enumerate(in_order(rows), 1))
    listing.write(tmp_path / "a.GMT")
    listing.write(tmp_path / "b.txt", gmt=True)
    assert (tmp_path / "a.GMT").read_text() == (tmp_path / "b.txt").read_text() == expected


@pytest.mark.parametrize("options", [{}, {"top": 3}, {"merge_overlaps": 0.5}])
def test_nothing_found_is_an_empty_file(device, tmp_path, options):
    assert listing_of([], "abc", device=device).write(tmp_path / "o", report=tmp_path / "r.html", **options) == 0
    assert (tmp_path / "o").read_bytes() == b""


def test_names_stay_text(tmp_path):
    names = ["=1+1", 'a"b', "tab\tbed", "two\nlines", "007", "é β"]
    listing = listing_of([range(6)], names, device="cpu")
    listing.write(tmp_path / "o")
    with (tmp_path / "o").open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file, delimiter="\t")) == [["'=1+1", *names[1:]]]
    assert list(listing) == [tuple(names)]


def test_a_failed_search_leaves_the_old_output(tmp_path):
    (tmp_path / "o").write_text("old")
    with pytest.raises(ValueError, match="invalid literal"):
        listing_of([*random_rows(3000, 40, 1, 9), ["x"]], range(40), device="cpu", memory=1).write(
            tmp_path / "o", report=tmp_path / "r.html"
        )
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("o", "old")]


def test_a_full_disk_is_named(tmp_path):
    with pytest.raises(OutputError, match="cannot write /dev/full: No space"):
        listing_of([[0, 1]], "ab", device="cpu").write("/dev/full", report=tmp_path / "r.html")
    assert not list(tmp_path.iterdir())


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


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        ({}, {"output": "o.gz"}, "would not be compressed"),
        ({}, {"top": 0}, "--top must be"),
        ({}, {"merge_overlaps": 0}, "above 0"),
        ({}, {"merge_overlaps": float("nan")}, "above 0"),
        ({}, {"count": True, "top": 2}, "not a count"),
        ({}, {"count": True, "output": "o.gmt"}, "not a count"),
        ({}, {"output": "r.html"}, "a report's name, and -o"),
        ({}, {"report": "r.txt"}, "end in .html"),
        ({}, {"output": "r.json", "report": "r.json"}, "a file each"),
        ({}, {"output": "1.shard"}, "give --shard"),
        ({"shard": (1, 2)}, {"output": "1.shard", "merge_overlaps": 0.5}, "needs all the shards"),
        ({"shard": (1, 2)}, {"output": "1.shard", "report": "r.html"}, "needs all the shards"),
        ({"ordered": True}, {"gmt": True}, "these are matches"),
    ],
)
def test_mistaken_outputs_are_refused(tmp_path, monkeypatch, kind, arguments, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=message):
        listing_of([[0, 1]], "ab", **kind).write(**arguments)
    assert not list(tmp_path.iterdir())


ROWS, NAMES = random_rows(900, 50, 2, 8), [f"gene {number}" for number in range(50)]


def shards_of(folder, total, rows=ROWS, names=NAMES, ordered=False, size=2, **choices):
    folder.mkdir(exist_ok=True)
    for number in range(1, total + 1):
        listing = listing_of(rows, names, ordered, size, device="cpu", shard=(number, total))
        listing.write(folder / f"{number}.shard", **choices)
    return [folder / f"{number}.shard" for number in range(1, total + 1)]


@pytest.mark.parametrize(
    ("ordered", "before", "after"),
    [
        (False, {}, {}),
        (False, {"count": True}, {}),
        (False, {"top": 7}, {}),
        (False, {"top": 7}, {"top": 5}),
        (False, {}, {"top": 9, "merge_overlaps": 0.5, "gmt": True, "report": "r.html"}),
        (True, {}, {}),
        (True, {}, {"top": 11}),
    ],
)
def test_merged_shards_are_the_unsharded_bytes(device, tmp_path, monkeypatch, ordered, before, after):
    monkeypatch.setattr(sorting, "PIECE_VERTICES", 500)
    rows, outputs = random_rows(900, 50, 4, 4) if ordered else ROWS, []
    for total in 0, 1, 4:
        (folder := tmp_path / f"out{total}").mkdir()
        monkeypatch.chdir(folder)
        if total:
            shards = shards_of(tmp_path / str(total), total, rows, ordered=ordered, **before)
            merge_shards(reversed(shards), "o", device=device, memory=1, **after)
        else:
            listing_of(rows, NAMES, ordered, device=device).write("o", **before | after)
        outputs.append({path.name: path.read_bytes() for path in folder.iterdir()})
    assert outputs[0]["o"]
    assert outputs[0] == outputs[1] == outputs[2]


def test_a_shard_may_be_empty(tmp_path):
    assert pygpu("graph", "merge", *shards_of(tmp_path, 3, [[1, 0]]), "--device", "cpu").stdout == "gene 0\tgene 1\n"


def test_shards_that_are_not_one_whole_run_are_refused(tmp_path):
    first, second, third = shards_of(tmp_path / "a", 3)
    (tmp_path / "text").write_text("a\tb\n")
    (tmp_path / "short").write_bytes(third.read_bytes()[:-30])
    for last, message in [
        ([], "expected 3 shards, found 2. The first that is missing is 3/3"),
        ([third, second], "both shard 2"),
        (shards_of(tmp_path / "b", 4)[2:3], "differ in their number of shards"),
        (shards_of(tmp_path / "c", 3, names=NAMES[::-1])[2:], "differ in their network"),
        (shards_of(tmp_path / "d", 3, size=3)[2:], "differ in their min size"),
        (shards_of(tmp_path / "e", 3, count=True)[2:], "differ in their output"),
        (shards_of(tmp_path / "f", 3, top=4)[2:], "differ in their top"),
        ([tmp_path / "text"], "is not a shard"),
        ([tmp_path / "short"], "truncated or corrupt"),
        ([tmp_path / "absent"], "cannot read"),
    ]:
        assert message in pygpu("graph", "merge", first, second, *last, "-o", tmp_path / "o", status=1).stderr
    assert not (tmp_path / "o").exists()


def test_a_damaged_shard_never_changes_the_answer(tmp_path):
    (shard,) = shards_of(tmp_path, 1, ROWS[:40])
    merge_shards([shard], tmp_path / "whole", device="cpu")
    data, refused = np.fromfile(shard, np.uint8), 0
    for place in random.Random(1).sample(range(len(data)), 150):
        (data ^ (np.uint8(64) * (np.arange(len(data)) == place))).tofile(shard)
        try:
            merge_shards([shard], tmp_path / "o", device="cpu")
        except InputError:
            refused += 1
        else:
            assert (tmp_path / "o").read_bytes() == (tmp_path / "whole").read_bytes()
    assert refused > 100


@pytest.mark.parametrize(
    ("member", "old", "new", "message"),
    [
        ("0.vertices", b"\1", b"\0", "out of order"),
        ("targets", b"\1", b"\77", "must be whole numbers below 50"),
        ("network.json", b'"gene 1"', b"1", "corrupt"),
        ("shard.json", b'"number": 1', b'"number": 2', "not a shard's"),
        ("shard.json", b'"top": null', b'"top": "all"', "not a shard's"),
        ("shard.json", b'"sets"', b'"count"', "corrupt"),
        ("shard.json", b'"cliques"', b'"motifs"', "corrupt"),
    ],
)
def test_a_shard_with_the_right_checksums_is_still_checked(tmp_path, member, old, new, message):
    (shard,) = shards_of(tmp_path, 1, [[0, 1]])
    with zipfile.ZipFile(shard) as given, zipfile.ZipFile(edited := tmp_path / "edited", "w") as archive:
        for name in given.namelist():
            archive.writestr(name, given.read(name).replace(old, new if name == member else old))
    with pytest.raises(InputError, match=f"edited.*{message}"):
        merge_shards([edited], tmp_path / "o", device="cpu")


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ({"top": 4}, ["--top", 5], "first 4"),
        ({"top": 4}, ["--merge-overlaps", 0.5], "first 4"),
        ({"count": True}, ["--top", 5], "not a count"),
    ],
)
def test_merge_asks_no_more_than_the_shards_kept(tmp_path, before, after, message):
    assert message in pygpu("graph", "merge", *shards_of(tmp_path, 2, **before), *after, status=2).stderr

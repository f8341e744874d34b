"""Shards of made-up listings: merged, mismatched and damaged."""

import random
import zipfile

import numpy as np
import pytest
from support.commands import pygpu
from support.samples.listing import listing_of, random_rows

from pygpu.errors import InputError
from pygpu.graph import merge_shards
from pygpu.graph.listing import sorting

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

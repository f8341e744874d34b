"""What the two kinds of shard share. The tests of `gather` and of `graph merge` check each one's own messages."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from pygpu import __version__
from pygpu.errors import InputError
from pygpu.sorting.manifests import TOTAL, Manifest, ShardFormat

FORMAT = ShardFormat(
    version=1,
    command="make",
    member_order={},
    corrupt="({error})",
    different="differ in {subject}",
    repeated="Twice",
    missing="{all}, from {first}/{total}",
)


def shard(number, total=3, **common):
    return Manifest(Path(f"{number}.shard"), number, {TOTAL: total, **common})


def test_a_whole_run_comes_back_in_order():
    assert [one.number for one in FORMAT.whole_run([shard(2), shard(3), shard(1)])] == [1, 2, 3]


@pytest.mark.parametrize(
    ("shards", "message"),
    [
        ([shard(2)], "expected 3 shards, found 1. 1, 3, from 1/3"),
        ([shard(1, 10**30)], f"1001, from 2/{10**30}"),
        ([shard(1), shard(2), shard(1)], "1.shard and 1.shard are both shard 1. Twice"),
        ([shard(1), shard(2, 4)], "1.shard and 2.shard differ in number of shards"),
        ([shard(1), shard(2, min_size=5)], "differ in min size"),
        ([shard(1, min_size=5), shard(2)], "differ in min size"),
    ],
)
def test_shards_that_are_not_one_whole_run_are_refused(shards, message):
    with pytest.raises(InputError, match=f"{message}$"):
        FORMAT.whole_run(shards)


@pytest.mark.parametrize(("number", "total"), [(0, 3), (4, 3), (True, 3), (1, 3.0), ("1", 3), (1, None)])
def test_a_number_that_no_run_gives_is_damage(number, total):
    with pytest.raises(InputError, match=r"s\.shard is truncated or corrupt"), FORMAT.blaming("s.shard"):
        shard(number, total)


def test_a_format_keeps_its_own_order_of_members():
    ordered = replace(FORMAT, member_order={"format": -1, "common": 1, "version of pygpu": 1})
    common = {"number of shards": 3, "reads": 5, "version of pygpu": __version__}
    expected = json.dumps({"format": 1, "number": 2, "name": "n", "common": common})
    assert ordered.encode_manifest((2, 3), {"reads": 5}, {"name": "n", "format": 1}).decode() == expected

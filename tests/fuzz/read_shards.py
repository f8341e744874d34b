"""The shards of a graph search, damaged as files or inside members whose checksums are right."""

import json
import zipfile

from support.folders import STORED

from fuzz.damage import damaged
from pygpu.graph import merge_shards

RUNS = "graph-shards-1/sets-*", "graph-shards-1/count-*", "motifs-*", "frequent-*", "match-table-*"
VALUES = None, True, -1, 0, 1, 2, 5, 10**30, 0.5, float("nan"), "", "sets", "matches", "motifs", "\ud800", [], [[]], {}


def _changed(rng, value):
    """Replace or remove one part of a JSON value."""
    if not (isinstance(value, list | dict) and value) or rng.random() < 0.1:
        return rng.choice(VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = _changed(rng, value[key])
    return value


def _edit(rng, path, member, seed):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    if member in members:
        rng.seed(seed)
        data = members[member]
        if member.endswith(".json"):
            members[member] = json.dumps(_changed(rng, json.loads(data))).encode()
        elif data and rng.random() < 0.7:
            place = rng.randrange(len(data)) & ~3
            members[member] = data[:place] + bytes([rng.randrange(9)]) + data[place + 1 :]
        else:
            members[member] = damaged(rng, data)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def trial(rng, folder):
    run = rng.choice(RUNS[:1] * 3 + RUNS)
    shards = []
    for stored in sorted(STORED.glob(f"{run}.shard")):
        shards.append(folder / stored.name)
        shards[-1].write_bytes(stored.read_bytes())
    report = folder / "r.json" if run in (RUNS[0], RUNS[2]) and rng.random() < 0.5 else None
    overlap = rng.choice([None, 0.5]) if run == RUNS[0] else None
    if rng.random() < 0.2:
        (path := rng.choice(shards)).write_bytes(damaged(rng, path.read_bytes()))
    else:
        with zipfile.ZipFile(shards[0]) as archive:
            member, seed = rng.choice([*archive.namelist(), "shard.json"]), rng.random()
        for path in rng.choice([shards, shards[:1]]):  # an edit to one shard's job alone is refused at once
            _edit(rng, path, member, seed)
    merge_shards(shards, folder / "out", report=report, merge_overlaps=overlap, device="cpu", threads=1)

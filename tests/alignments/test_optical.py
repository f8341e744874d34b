"""Optical duplicates, and the distance that suits a flow cell."""

import random
import re

import numpy as np
import pytest
from support.commands import picard, pygpu, run
from support.copies import duplicate_metrics, marking_of, mates, naive_optical, write_genome, write_pairs
from support.folders import STORED

from pygpu.alignments.flow_cells import flow_cell_location, measure_spacing, patterned_groups
from pygpu.alignments.optical import copies_on_tiles, count_optical
from pygpu.reads.read_groups import MOST_READ_GROUPS
from pygpu.runtime.kernels import Bytes, Int64s, kernel


@kernel()
def _locate(row: int, names: Bytes, locations: Int64s) -> None:
    locations[row] = flow_cell_location(names, 32 * row, 32, MOST_READ_GROUPS - 1, 1)


def located(tile, x, y):
    return (np.asarray(tile, np.int64) << 35) | (np.asarray(x, np.int64) << 18) | y


def on_tiles(backend, sets, locations):
    return copies_on_tiles(backend, backend.to_device(np.asarray(sets, np.int64)), backend.to_device(locations))


@pytest.mark.parametrize(("distance", "side"), [(0, 6), (1, 12), (3, 30), (100, 900), (2500, 20000), (40000, 131072)])
def test_clusters_are_those_of_the_naive_rule(backend, distance, side):
    rng = np.random.default_rng(distance)
    sets = np.arange(40).repeat(rng.integers(1, 90, 40))
    x, y = rng.integers(0, side, (2, len(sets)))
    expected = sum(naive_optical(np.column_stack([x, y])[sets == own].tolist(), distance) for own in range(40))
    assert count_optical(backend, on_tiles(backend, sets, located(1, x, y)), distance, 1).tolist() == [expected]


def test_a_huge_set_is_counted_exactly(backend):
    """There are 300 dense rows, far apart along y. Between two neighbours lie copies of all the other rows."""
    x, y = np.meshgrid(np.arange(1000) * 3, np.arange(300) * 101)
    copies = on_tiles(backend, np.zeros(x.size), located(1, x.ravel(), y.ravel()))
    assert [count_optical(backend, copies, distance, 1)[0] for distance in (100, 101)] == [300_000 - 300, 300_000 - 1]


@pytest.mark.parametrize(
    ("width", "height", "sets", "size", "spread", "share", "expected"),
    [
        (32000, 36000, 20, 2, 1500, 0.7, True),
        (32000, 36000, 5000, 2, 1500, 0.05, True),
        (32000, 36000, 5000, 2, 40, 0.9, False),
        (32000, 36000, 5000, 2, 104, 0.9, False),
        (32000, 36000, 3, 2, 0, 0, False),
        (28000, 28000, 20000, 2, 0, 0, False),
        (28000, 28000, 50, 2000, 0, 0, False),
        (6000, 6000, 5000, 3, 0, 0, False),
        (2000, 2000, 5000, 2, 0, 0, False),
    ],
)
def test_only_more_near_copies_than_chance_gives_make_a_flow_cell_patterned(
    backend, width, height, sets, size, spread, share, expected
):
    """All the copies share a tile. In `share` of the sets they lie within `spread` of the first."""
    rng = np.random.default_rng(sets)
    points = 2000 + rng.integers(0, (width, height), (sets, size, 2))
    near = int(share * sets)
    points[:near, 1:] = points[:near, :1] + rng.integers(-spread, spread + 1, (near, size - 1, 2))
    locations = located(1, *points.reshape(-1, 2).T)
    copies = on_tiles(backend, np.arange(sets).repeat(size), locations)
    assert patterned_groups(measure_spacing(backend, backend.to_device(locations), copies, 1), [{}]) == [expected]


def lane(path, flow_cell, number, spread, fragments=60, suffix=""):
    """Each fragment has a copy within `spread`, a PCR copy anywhere on that tile, and one on another tile."""
    rng, pairs = random.Random(path.name), []
    for fragment in range(fragments):
        x, y, far_x, far_y = (rng.randrange(3000, 30000) for _ in range(4))
        near = x + rng.randint(spread // 2, spread), y - rng.randint(spread // 2, spread)
        for tile, point in (1101, (x, y)), (1101, near), (1101, (far_x, far_y)), (1102, (x, y)):
            name = f"A:1:{flow_cell}:{number}:{tile}:{point[0]}:{point[1]}{suffix}"
            pairs.append((name, mates(50 * fragment + number, 50 * fragment + 300)))
    return write_pairs(path, pairs)


def optical(path):
    return int(duplicate_metrics(path)["READ_PAIR_OPTICAL_DUPLICATES"])


@pytest.mark.usefixtures("outside_tools")
@pytest.mark.parametrize(("spread", "distance"), [(60, 100), (2000, 2500)])
def test_picard_and_samtools_count_the_same(tmp_path, spread, distance):
    bam = tmp_path / "o.bam"
    pygpu("map", write_genome(tmp_path), lane(tmp_path / "r.fq", "F", 1, spread), "-p", "-o", bam)
    assert marking_of(bam)["optical_distance"] == {"o": distance}
    assert f"OPTICAL_DUPLICATE_PIXEL_DISTANCE={distance}\n" in bam.with_suffix(".duplicate_metrics.txt").read_text()
    files = "-I", bam, "-O", tmp_path / "p.bam", "-M", tmp_path / "p.txt"
    picard("MarkDuplicates", *files, "--OPTICAL_DUPLICATE_PIXEL_DISTANCE", distance)
    assert optical(bam.with_suffix(".duplicate_metrics.txt")) == optical(tmp_path / "p.txt") >= 60
    run("samtools", "sort", "-n", "-o", tmp_path / "n.bam", bam)
    run("samtools", "fixmate", "-m", tmp_path / "n.bam", tmp_path / "f.bam")
    run("samtools", "sort", "-o", tmp_path / "s.bam", tmp_path / "f.bam")
    printed = run("samtools", "markdup", "-c", "-s", "-d", distance, tmp_path / "s.bam", tmp_path / "m.bam").stderr
    assert int(re.search(r"DUPLICATE PAIR OPTICAL: (\d+)", printed)[1]) == 2 * optical(tmp_path / "p.txt")


def test_each_flow_cell_has_its_own_distance_and_the_option_overrides_it(device, tmp_path):
    """The second lane has too few copies to tell by itself."""
    kinds = ("NEW", 1, 2000), ("NEW", 2, 2000, 1), ("OLD", 3, 60)
    inputs = write_genome(tmp_path), *(lane(tmp_path / f"{n}.fq", *kind) for n, kind in enumerate(kinds))
    bam, table = tmp_path / "o.bam", tmp_path / "o.duplicate_metrics.txt"
    pygpu("map", *inputs, "-p", "--sample", "s", "--shard", "1/1", "-o", tmp_path / "1.shard", "--device", device)
    pygpu("gather", inputs[0], tmp_path / "1.shard", "-o", bam, "--device", device)
    assert marking_of(bam)["optical_distance"] == {"s.1": 2500, "s.2": 2500, "s.3": 100}
    assert 121 <= optical(table) < 127
    for command in ["gather", inputs[0], tmp_path / "1.shard"], ["map", *inputs, "-p"]:
        pygpu(*command, "-o", bam, "--optical-distance", 70, "--device", device)
        assert (optical(table), set(marking_of(bam)["optical_distance"].values())) == (60, {70})
        assert "from 0 to" in pygpu(*command, "-o", bam, "--optical-distance", -1, status=2).stderr


@pytest.mark.parametrize("suffix", [":ACGT+rTTGA", "_ACGT_TTGA", ":umi_ACGT", "#ACGT/1:ACGT", "_1:N:0:ACGT"])
def test_a_name_gives_its_place_whatever_follows(device, tmp_path, suffix):
    reads = lane(tmp_path / "r.fq", "F", 1, 60, 5, suffix)
    pygpu("map", write_genome(tmp_path), reads, "-p", "-o", tmp_path / "o.bam", "--device", device)
    assert optical(tmp_path / "o.duplicate_metrics.txt") == 5


NAMES = {
    "HiSeq 2000, across y = 2 ** 17": (["H:1:C0D8DACXX:1:1304:7855:131050", "H:1:C0D8DACXX:1:1304:7855:131090"], 1),
    "HiSeq 2000, 2 ** 17 apart": (["H:1:C0D8DACXX:1:1304:7855:2000", "H:1:C0D8DACXX:1:1304:7855:133072"], 0),
    "NovaSeq X": (["LH1:28:22GLGMLT3:8:2498:52000:29000", "LH1:28:22GLGMLT3:8:2498:52050:29016"], 1),
    "NovaSeq X, joined lanes": ([f"LH1:28:22GLGMLT3:{n}:1101:5928:1016" for n in range(1, 9)], 0),
    "joined flow cells": ([f"LH1:28:{cell}:1:1101:5928:1016" for cell in ("22GLGMLT3", "22GLGMLT4")], 0),
    "five fields": ([f"{cell}:{n}:2203:20232:64281" for cell in ("HK35MCCXX", "HK3T5CCXX") for n in (3, 4)], 0),
    "a prefix for each read": ([f"SRR1.{n}_HWI-ST1033:3:2203:20232:6428{n}" for n in (1, 2)], 1),
    "AVITI": ([f"AV1:run-a:2345645132:{n}:10102:0001:02{y}" for n in (1, 2) for y in (13, 50)], 2),
    "DNBSEQ": (["E100003218L1C034R0294035623", "E100003218L1C034R0294035624"], 0),
}


@pytest.mark.parametrize("case", NAMES)
def test_real_instruments_names_give_their_true_places(device, tmp_path, case):
    names, expected = NAMES[case]
    reads = write_pairs(tmp_path / "r.fq", [(name, mates(100, 400)) for name in names])
    pygpu("map", write_genome(tmp_path), reads, "-p", "-o", tmp_path / "o.bam", "--device", device)
    assert optical(tmp_path / "o.duplicate_metrics.txt") == expected


@pytest.mark.parametrize(("lanes", "tiles"), [(8, range(1101, 2799)), (4, range(11101, 23613))], ids=["S4", "NextSeq"])
def test_no_two_tiles_of_a_flow_cell_are_confused(backend, lanes, tiles):
    """The read group is the last that there can be, which fills the word."""
    names = [f"A:1:F:{number + 1}:{tile}:99999:200000" for number in range(lanes) for tile in tiles]
    text = np.frombuffer("".join(name.ljust(32, "#") for name in names).encode(), np.uint8).copy()
    locations = backend.empty(len(names), np.int64)
    _locate(backend, len(names), backend.to_device(text), locations)
    twice = np.tile(backend.to_host(locations), 2)
    counts = count_optical(backend, on_tiles(backend, np.zeros(len(twice)), twice), 100, MOST_READ_GROUPS)
    assert counts[-1] == counts.sum() == len(names)


def test_a_stored_shard_of_format_1_keeps_its_places(device, tmp_path):
    """It holds a `lane` with a spread of 60."""
    pygpu("gather", write_genome(tmp_path), STORED / "optical-1.shard", "-o", tmp_path / "o.bam", "--device", device)
    assert optical(tmp_path / "o.duplicate_metrics.txt") == 60

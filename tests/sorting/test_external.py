import logging
import os
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.sorted_records import as_records, as_rows

from pygpu.errors import InputError, OutputError
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.sorting import external, packed_runs, spills
from pygpu.sorting.external import ExternalSorter
from pygpu.sorting.spills import HostShare

MB = 1 << 20


def sorted_rows(backend, sorter):
    found = []
    for piece in sorter.sorted():
        rows = as_rows(backend, piece)
        assert not found or found[-1][0] < rows[0][0]
        found += rows
    return found


@settings(max_examples=25)
@given(
    st.integers(0, 999),
    st.sampled_from([1, 7, 10**12]),
    st.sampled_from([50, 600, 10**5]),
    st.sampled_from([90, 9000]),
    st.sampled_from([0, 300, 10**6]),
)
def test_external_sort_is_stable_and_keeps_equal_keys_together(backend, tmp_path, seed, distinct, room, longest, host):
    """The long records are enough for a merge in several ranges of keys."""
    rng, added = np.random.default_rng(seed), []
    with closing(ExternalSorter(backend, room * longest // 3, tmp_path, HostShare(host * longest))) as sorter:
        for count in rng.integers(0, 200, 12):
            keys, sizes = (rng.integers(0, distinct, count) - 3).tolist(), rng.integers(0, longest, count)
            rows = [(key, len(added) + row, rng.bytes(sizes[row])) for row, key in enumerate(keys)]
            sorter.add(as_records(backend, rows))
            added += rows
        assert sorted_rows(backend, sorter) == sorted(added)
    assert not list(tmp_path.iterdir())


def test_extreme_keys_and_records_longer_than_a_frame(backend, tmp_path):
    rng, keys = np.random.default_rng(0), [(1 << 63) - 1, -(1 << 63), 0, -1, 5]
    rows = [(int(rng.choice(keys)), label, rng.bytes(rng.choice([0, 3, 150_000]))) for label in range(60)]
    with closing(ExternalSorter(backend, 1 << 16, tmp_path)) as sorter:
        for packed in [sorter.pack(as_records(backend, rows[at : at + 6])) for at in range(54, -1, -6)][::-1]:
            sorter.add(packed)
        assert sorted_rows(backend, sorter) == sorted(rows)


def test_runs_fill_the_device_then_the_host_then_the_disk(backend, tmp_path, caplog, monkeypatch):
    """Each run is several chunks, and is given back in several steps while the rest of it is still needed."""
    monkeypatch.setattr("pygpu.runtime.backends.copiers.CHUNK_BYTES", 19 * spills.BLOCK_BYTES)
    monkeypatch.setattr(packed_runs, "_LEAST_RELEASED", 10_000)
    caplog.set_level(logging.DEBUG, "pygpu")
    rng = np.random.default_rng(0)
    rows = [(int(rng.integers(10**6)), label, rng.bytes(1000)) for label in range(12_000)]
    with closing(ExternalSorter(backend, 5 * MB, tmp_path, HostShare(4 * MB))) as sorter:
        for at in range(0, len(rows), 1000):
            sorter.add(as_records(backend, rows[at : at + 1000]))
        assert sorted_rows(backend, sorter) == sorted(rows)
    assert "merging 12 runs: 3 spilled to main memory, and 6 to disk" in caplog.text


def test_the_cpu_spills_before_the_host_is_full(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(external, "free_host_memory", lambda: 100 * MB)
    monkeypatch.setattr(external, "_MOST_WORKING_BYTES", 100)
    caplog.set_level(logging.DEBUG, "pygpu")
    backend, rows = CpuBackend(1), [(3 - label, label, b"record") for label in range(3)]
    with closing(ExternalSorter(backend, 1 << 50, tmp_path)) as sorter:
        for row in rows:
            sorter.add(as_records(backend, [row]))
        assert sorted_rows(backend, sorter) == rows[::-1]
    assert "merging 3 runs: 0 spilled to main memory, and 2 to disk" in caplog.text


def test_a_spill_that_cannot_be_written_stops_the_sort(backend, tmp_path, monkeypatch):
    monkeypatch.setattr(spills.tempfile, "TemporaryFile", lambda **_: open("/dev/full", "r+b"))  # noqa: PTH123, SIM115
    rows = [(0, 0, np.random.default_rng(0).bytes(100_000))]
    with closing(ExternalSorter(backend, 1 << 16, tmp_path)) as sorter:
        for _ in range(2):
            sorter.add(as_records(backend, rows))
        with pytest.raises(OutputError, match=f"cannot write temporary files in {tmp_path}: No space left"):
            next(sorter.sorted())


@pytest.mark.parametrize("damage", ["zeros", "a bit", "the end"])
def test_a_damaged_spill_stops_the_sort(backend, tmp_path, monkeypatch, damage):
    """A network's file system may lose a write and report no error."""

    def faulty_write(file, data, at):
        stored = bytearray(len(data) if damage == "zeros" else data)
        stored[len(data) // 2] ^= damage == "a bit"
        write(file, stored[: -1 if damage == "the end" else None], at)
        return len(data)

    write, rng = os.pwrite, np.random.default_rng(0)
    monkeypatch.setattr(os, "pwrite", faulty_write)
    with closing(ExternalSorter(backend, 1 << 16, tmp_path)) as sorter:
        for _ in range(2):
            sorter.add(as_records(backend, [(key, key, rng.bytes(1000)) for key in range(100)]))
        with pytest.raises(InputError, match=f"temporary files in {tmp_path}: one is truncated or corrupt"):
            list(sorter.sorted())


@pytest.mark.parametrize(
    ("wanted", "free", "runs"), [(None, 21, 10), (None, 2.5, 0), (0, 99, 0), (5, 99, 5), (50, 9, 7)]
)
def test_the_hosts_share_leaves_room(monkeypatch, wanted, free, runs):
    """The figures are in GB, and so is each run. No page of them is touched."""
    taken, share = 0, HostShare(wanted and wanted << 30)
    monkeypatch.setattr(spills, "free_host_memory", lambda: int((free - taken) * 2**30))
    while share.take(1 << 30) is not None:
        taken += 1
    assert taken == runs

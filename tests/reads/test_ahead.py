"""Lanes of text are read before their turn, and give the same reads."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pygpu.reads.ahead import reading_ahead
from pygpu.reads.collating import Sorting
from pygpu.reads.lanes import Lane, OpenLane
from pygpu.reads.sources import Reading, text_runs

RECORD = b"@a\nACGT\n+\nFFFF\n"


def single_lanes(folder, *counts):
    for number, count in enumerate(counts):
        (folder / f"{number}.fq").write_bytes(RECORD * count)
    return [OpenLane(Lane(folder / f"{number}.fq", single_end=True)) for number in range(len(counts))]


def count_reads(backend, opened, folder):
    reading = Reading(Sorting(1 << 20, folder, 5000), None, lambda size: None)
    return sum(batch.size for run in text_runs(backend, opened, 0, reading) for batch in run.batches)


def test_the_next_file_is_read_before_it_is_asked_for(backend, tmp_path):
    heard, has_read = [], [threading.Event(), threading.Event()]

    def advance(size):
        heard.append(size)
        for event, count in zip(has_read, (1, 1001), strict=True):
            if sum(heard) >= count * len(RECORD):
                event.set()

    with reading_ahead(backend, single_lanes(tmp_path, 1000, 2000, 0, 7), 1 << 16, advance) as lanes:
        assert has_read[0].wait(60)
        assert count_reads(backend, lanes[0], tmp_path) == 1000
        assert has_read[1].wait(60)
        assert [count_reads(backend, lane, tmp_path) for lane in lanes[1:]] == [2000, 0, 7]


def test_a_pipe_is_opened_only_in_its_turn(backend, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    first, last = single_lanes(tmp_path, 3, 5)
    given = [first, OpenLane(Lane(pipe, single_end=True)), last]
    with reading_ahead(backend, given, 1 << 16, lambda size: None) as lanes, ThreadPoolExecutor(1) as writer:
        assert count_reads(backend, lanes[0], tmp_path) == 3
        with pytest.raises(OSError, match="No such device"):
            os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
        writer.submit(pipe.write_bytes, RECORD * 4)
        assert [count_reads(backend, lane, tmp_path) for lane in lanes[1:]] == [4, 5]


def test_lanes_that_are_never_asked_for_leave_no_thread(backend, tmp_path):
    before = set(threading.enumerate())
    with reading_ahead(backend, single_lanes(tmp_path, 9000, 9000), 1000, lambda size: None) as lanes:
        lanes[0].streams()[0].close()
    assert set(threading.enumerate()) <= before

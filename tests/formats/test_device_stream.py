"""One stream gives any input's bytes on the device, however it is stored and whatever parses it."""

import gzip
import os
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.samples.bgzf import bgzf

from pygpu.errors import InputError
from pygpu.formats.streams import device as device_streams
from pygpu.formats.streams.device import DeviceStream
from pygpu.formats.streams.inputs import BYTE_ORDER_MARK, is_gzip, open_stored

CONTENT = bytes(random.Random(1).choices(b"ACGT\n", k=300_000))
STORED = {"plain": CONTENT, "gzip": gzip.compress(CONTENT), "bgzf": bgzf(CONTENT)}
KINDS = [("plain", "text"), ("gzip", "text"), ("bgzf", "text"), ("bgzf", "bam")]


@pytest.fixture(autouse=True, params=["as chosen", "by kernels"])
def inflater(request, monkeypatch):
    if request.param == "by kernels":
        monkeypatch.setattr(device_streams, "_suits_kernels", lambda backend, stored, piece_bytes: is_gzip(stored))


def text_of(backend, folder, stored, piece_bytes=1 << 16):
    (path := folder / "input").write_bytes(stored)
    with closing(DeviceStream(backend, open_stored(path), "text", piece_bytes)) as stream:
        return b"".join(backend.to_host(piece).tobytes() for piece in stream)


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("piece_bytes", [7000, 1 << 20])
@pytest.mark.parametrize(("storage", "content"), KINDS)
def test_the_pieces_are_the_content(backend, tmp_path, storage, content, piece_bytes, piped):
    path, heard = tmp_path / "input", []
    with ThreadPoolExecutor(1) as writer:
        if piped:
            os.mkfifo(path)
            writer.submit(path.write_bytes, STORED[storage])
        else:
            path.write_bytes(STORED[storage])
        with closing(DeviceStream(backend, open_stored(path, heard.append), content, piece_bytes)) as stream:
            pieces = list(stream)  # all are kept, so none may lie in a buffer that is used again
    assert b"".join(backend.to_host(piece).tobytes() for piece in pieces) == CONTENT
    assert max(map(len, pieces)) <= piece_bytes
    assert sum(heard) == len(STORED[storage])


@pytest.mark.parametrize(("storage", "content"), KINDS)
def test_what_is_carried_comes_first(backend, tmp_path, storage, content):
    (path := tmp_path / "input").write_bytes(STORED[storage])
    with closing(DeviceStream(backend, open_stored(path), content, 7000)) as stream:
        carried = stream.read()[-10:]
        assert backend.to_host(stream.read(carried, 500)).tobytes() == CONTENT[6990:7500]


@pytest.mark.parametrize("content", ["text", "bam"])
def test_a_missing_file_is_named(backend, tmp_path, content):
    stream = DeviceStream(backend, open_stored(tmp_path / "absent"), content, 100)
    with closing(stream), pytest.raises(InputError, match=r"cannot read .*absent: No such file"):
        stream.read()


def test_a_byte_order_mark_is_skipped(backend, tmp_path):
    assert text_of(backend, tmp_path, gzip.compress(BYTE_ORDER_MARK + CONTENT)) == CONTENT
    assert text_of(backend, tmp_path, gzip.compress(BYTE_ORDER_MARK)) == b""


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        (STORED["gzip"][:-1], "input: the gzip data is truncated. Copy"),
        (STORED["gzip"][:-5] + b"?" + STORED["gzip"][-4:], r"input: the gzip data is corrupt \(.*\). Copy"),
        (STORED["bgzf"] + b"?", "corrupt .expected the start of a member, found b'[?]'"),
        (gzip.compress(STORED["gzip"]), "found gzip inside gzip"),
    ],
    ids=["cut", "checksum", "followed", "twice"],
)
def test_bad_gzip_is_explained(backend, tmp_path, stored, message):
    with pytest.raises(InputError, match=message):
        text_of(backend, tmp_path, stored)


def test_only_bgzf_without_its_last_block_gives_a_warning(backend, tmp_path, caplog):
    assert text_of(backend, tmp_path, STORED["bgzf"] + b"\n") == text_of(backend, tmp_path, STORED["gzip"])
    assert not caplog.text
    assert text_of(backend, tmp_path, STORED["bgzf"] + STORED["gzip"]) == CONTENT * 2
    assert "no BGZF end-of-file block" in caplog.text


def test_a_stream_starts_when_the_one_that_it_follows_has_read_all(backend, tmp_path):
    (path := tmp_path / "input").write_bytes(STORED["plain"])
    with (
        closing(DeviceStream(backend, open_stored(path), "text", 7000)) as first,
        closing(DeviceStream(backend, open_stored(path), "text", 7000, follows=first)) as second,
    ):
        assert not second.wait(0.05)
        assert sum(map(len, first)) == len(CONTENT)
        assert second.wait(60)


def test_a_large_file_is_whole_from_whichever_inflater_suits_it(backend, tmp_path):
    content = bytes(random.Random(2).choices(range(64), k=1_600_000))
    for level in 0, 1:
        assert text_of(backend, tmp_path, gzip.compress(content, level), device_streams.WORTH_KERNELS) == content

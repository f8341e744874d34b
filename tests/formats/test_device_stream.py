"""One stream gives any input's bytes on the device, however it is stored and whatever parses it."""

import gzip
import os
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.samples.bgzf import bgzf

from pygpu.errors import InputError
from pygpu.formats.streams.device import DeviceStream
from pygpu.formats.streams.inputs import open_stored

CONTENT = bytes(random.Random(1).choices(b"ACGT\n", k=300_000))
STORED = {"plain": CONTENT, "gzip": gzip.compress(CONTENT), "bgzf": bgzf(CONTENT)}
KINDS = [("plain", "text"), ("gzip", "text"), ("bgzf", "text"), ("bgzf", "bam")]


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
        assert backend.to_host(stream.read(carried)).tobytes() == CONTENT[6990:14000]


@pytest.mark.parametrize("content", ["text", "bam"])
def test_a_missing_file_is_named(backend, tmp_path, content):
    stream = DeviceStream(backend, open_stored(tmp_path / "absent"), content, 100)
    with closing(stream), pytest.raises(InputError, match=r"cannot read .*absent: No such file"):
        stream.read()

"""The cache's folder, and files in it that appear whole and carry a checksum. This imports nothing slow."""

import os
import tempfile
import uuid
import zlib
from contextlib import suppress
from pathlib import Path


def cache_folder() -> Path:
    # A user with no home keeps the "~", which must not become a folder among the results.
    shared = Path("/", os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "pygpu")  # noqa: PTH111
    return Path(os.environ.get("PYGPU_CACHE_DIR") or shared)


def is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4, "little")


def read_whole(path: Path) -> bytes:
    """Return nothing for a file that is missing or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return b""
    return stored[4:] if stored[:4] == _checksum(stored[4:]) else b""


def write_whole(path: Path, body: bytes) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(_checksum(body) + body)
        partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()

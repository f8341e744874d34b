"""Read a file on several threads: one cannot copy it from the system's cache as fast as a GPU uses it."""

import os
from concurrent.futures import Executor
from io import BufferedReader, FileIO

READERS, _READ_BYTES = 8, 2 << 20


def fill(file: FileIO | BufferedReader, buffer: memoryview, readers: Executor) -> int:
    """Fill the buffer, unless the file ends."""
    if len(buffer) > _READ_BYTES and file.seekable():
        start = file.tell()
        sizes = readers.map(
            lambda at: os.preadv(file.fileno(), [buffer[at : at + _READ_BYTES]], start + at),
            range(0, len(buffer), _READ_BYTES),
        )
        return file.seek(start + sum(sizes)) - start
    filled = 0
    while filled < len(buffer) and (size := file.readinto(buffer[filled:])):
        filled += size
    return filled

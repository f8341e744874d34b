"""Take off the blanks and zeros that follow a bzip2 or xz file, which Python's readers would take for damage."""

import io
from collections.abc import Callable
from typing import Any

from pygpu.formats.gzip.host_inflate import PADDING

_BZIP2_END, _BZIP2_END_BITS, _CRC_BITS = 0x177245385090, 48, 32
_ENDING_BYTES = 16  # more than either format's mark and the bytes after it
_STEP_BYTES = 1 << 16


def ends_bzip2(data: bytes) -> bool:
    """A stream ends in a mark and a checksum, at any bit of its last byte."""
    bits = int.from_bytes(data[-_ENDING_BYTES:]) >> _CRC_BITS
    return any((bits >> unused) % (1 << _BZIP2_END_BITS) == _BZIP2_END for unused in range(8))


def ends_xz(data: bytes) -> bool:
    return data.endswith(b"YZ")


class Unpadded(io.RawIOBase):
    """A stream's own last bytes may look like padding, so `is_end` says where it may be cut."""

    def __init__(self, stored: io.RawIOBase, is_end: Callable[[bytes], bool]) -> None:
        self._stored, self._is_end = stored, is_end
        self._ready, self._held = io.BytesIO(), b""
        self.is_exhausted = False  # whether the last read found nothing more

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (size := self._ready.readinto(buffer)) and self._take_more():
            pass
        self.is_exhausted = not size
        return size

    def _take_more(self) -> bool:
        more = self._stored.read(max(_STEP_BYTES, len(self._held))) or b""
        data = self._held + more
        content = len(data.rstrip(PADDING))
        if more:
            end = max(0, content - _ENDING_BYTES)
        else:
            end = next((end for end in range(content, content + _ENDING_BYTES) if self._is_end(data[:end])), len(data))
        self._ready, self._held = io.BytesIO(data[:end]), data[end:] if more else b""
        return bool(data)

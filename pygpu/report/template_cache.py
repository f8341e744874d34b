"""Keep the compiled templates beside the kernels. Compiling them takes many times as long as rendering a page."""

import zlib
from contextlib import suppress
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket

from pygpu.runtime.cache.folder import cache_folder, read_whole, write_whole


class TemplateCache(jinja2.BytecodeCache):
    """A bucket knows its template's source and Python's version, but not Jinja's, nor the environment's settings."""

    def __init__(self, settings: bytes) -> None:
        self._folder = cache_folder() / f"templates-{jinja2.__version__}-{zlib.crc32(settings):08x}"

    def _path(self, bucket: Bucket) -> Path:
        return self._folder / bucket.key

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(read_whole(self._path(bucket)))

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            write_whole(self._path(bucket), bucket.bytecode_to_string())

"""Have htslib turn CRAM or SAM into a stream of uncompressed BAM."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import copy_context
from io import FileIO
from pathlib import Path
from typing import Any, cast

from pygpu.errors import InputError, reading
from pygpu.formats.streams.stored import StoredInput, unheard

# In a process of its own, because pysam's samtools holds the GIL, and can neither be stopped nor run twice at once.
_CONVERTER = """
import sys, pysam
try:
    pysam.view(*sys.argv[1:], catch_stdout=False)
except pysam.SamtoolsError as error:
    sys.exit(error.value.partition("stderr=")[2])
"""


def _feed(name: str, opening: AbstractContextManager[Any], pipe: Any, failure: Future[None]) -> None:
    """Copy a stream into the pipe. An error of the stream's is in `failure` before the pipe closes."""
    with suppress(BrokenPipeError), pipe:
        try:
            with reading(name), opening as stream:
                shutil.copyfileobj(stream, pipe)
        except Exception as error:
            if not isinstance(error.__cause__, BrokenPipeError):
                failure.set_exception(error)


@contextmanager
def converting(
    stored: StoredInput,
    content: AbstractContextManager[Any] | None,
    options: str,
    folder: Path,
    subject: str,
    advice: str,
) -> Iterator[StoredInput]:
    """Give the input as BAM, from `samtools view` with these options, run in `folder`. It looks up no reference.

    `content` opens a stream of the input. With None, samtools reads the file on disk itself.
    `subject` and `advice` are for the message, should it fail.
    """
    reported = 0 if content else stored.file.seek(0)
    failure: Future[None] = Future()

    def advance(size: int) -> None:
        nonlocal reported
        before, reported = reported, stored.file.tell()  # the converter moves it
        stored.advance(reported - before)

    with tempfile.TemporaryFile(dir=folder) as log:
        converter = subprocess.Popen(
            [sys.executable, "-P", "-c", _CONVERTER, *f"-u --no-PG {options} -o /dev/stdout -".split()],
            stdin=subprocess.PIPE if content else stored.file,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd=folder,
            env={**os.environ, "REF_PATH": "none/%s", "REF_CACHE": ""},
        )
        output, is_over = cast(Any, converter.stdout), False
        try:
            if content:  # a daemon, since a read from a stalled pipe cannot be interrupted
                feeding = _feed, stored.name, content, converter.stdin, failure
                threading.Thread(target=copy_context().run, args=feeding, daemon=True).start()
            with StoredInput(stored.name, cast(FileIO, output.raw), advance=unheard if content else advance) as as_bam:
                try:
                    yield as_bam
                except InputError:  # which may only follow from the converter's own
                    if not (as_bam.is_exhausted and (converter.wait() or failure.done())):
                        raise
                is_over = True
        finally:
            if not is_over:
                converter.kill()
            converter.wait()
            output.close()
        if failure.done():
            failure.result()
        if converter.returncode:
            log.seek(0)
            reason = "; ".join(log.read().decode(errors="replace").strip().splitlines()[:2])
            raise InputError(f"{stored.name}: cannot decode {subject} ({reason}). {advice}")

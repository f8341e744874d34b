"""Outputs that appear whole or not at all."""

import io
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import IO

from pygpu.errors import OutputError, UsageError, writing

PARTIAL = ".pygpu-partial-"


def as_prefix(prefix: str | PathLike[str]) -> Path:
    if os.path.basename(prefix) in ("", ".", ".."):  # noqa: PTH119 (Path drops a final slash)
        raise UsageError(f"the prefix must end in the start of a file's name, such as {Path(prefix, 'sample')}")
    return Path(prefix)


@contextmanager
def staged(folder: Path, last: str, companions: Sequence[str] = ()) -> Iterator[Path]:
    """Yield a hidden folder to write in. On success its files move to `folder`, the one named `last` last.

    `companions` go with an older `last`, and are removed with it: a stale index is worse than none.
    """
    with writing(folder / last), ExitStack() as cleanup:
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
            cleanup.callback(_remove_if_empty, folder)
        stage = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix=PARTIAL, dir=folder)))
        yield stage
        for target in (folder / path.name for path in stage.iterdir()):
            if target.is_dir():
                raise OutputError(f"cannot write {target}: it is a folder")
        for old in last, *companions:
            (folder / old).unlink(missing_ok=True)
        for path in sorted(stage.iterdir(), key=lambda path: path.name == last):
            path.replace(folder / path.name)


def check_plain_outputs(outputs: Sequence[str | PathLike[str] | None], inputs: Sequence[object] = ()) -> None:
    """Refuse a name that promises compression, or that is one of the input files'."""
    read = {os.path.realpath(path) for path in inputs if isinstance(path, str | PathLike) and Path(path).is_file()}
    for output in filter(None, outputs):
        if Path(output).suffix.lower() in (".gz", ".npz"):
            raise UsageError(f"{output} would not be compressed. Write to standard output, and pipe that into gzip")
        if os.path.realpath(output) in read:
            raise UsageError(f"{output} is both an input and an output")


@contextmanager
def open_output(path: str | PathLike[str] | None) -> Iterator[IO[bytes]]:
    """Open a file that appears whole or not at all. None and - are standard output, which is written as it comes."""
    if path is None or Path(path) == Path("-"):
        with writing("standard output"), ExitStack() as closing:
            stream = sys.stdout.buffer
            # Python's own stream may be unbuffered, and cut a write short in silence; or fail once more at exit.
            if isinstance(stream, io.FileIO | io.BufferedWriter):
                sys.stdout.flush()
                stream = closing.enter_context(open(stream.fileno(), "wb", closefd=False))
            yield stream
            stream.flush()
    elif (path := Path(path)).is_char_device() or path.is_fifo():  # which a rename would replace
        with writing(path), path.open("wb") as file:
            yield file
    else:
        with staged(path.parent, path.name) as stage, (stage / path.name).open("wb") as file:
            yield file


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()

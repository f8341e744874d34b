"""Atomic outputs: files are written in a hidden folder, and renamed into place only when all of them are whole."""

import io
import os
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import IO

from pygpu.errors import OutputError, UsageError, writing
from pygpu.run_log import current_run

PARTIAL = ".pygpu-partial-"
_INDEXES = {".bam": (".bai", ".csi"), ".cram": (".crai",), ".gz": (".tbi", ".csi")}
_ACCESS_LIST = "system.posix_acl_access"

_tidying: list[Callable[[], object]] = []  # for the folders in use, oldest first


def as_prefix(prefix: str | PathLike[str]) -> Path:
    if os.path.basename(prefix) in ("", ".", ".."):  # noqa: PTH119 (Path drops a final slash)
        raise UsageError(f"the prefix must end in the start of a file's name, such as {Path(prefix, 'sample')}")
    if is_stream(Path(prefix)):
        raise UsageError(f"several files are written, so -o takes the start of their names and not {prefix}")
    return Path(prefix)


def is_stream(path: Path) -> bool:
    """Say whether a path is a pipe, a device or a link such as /dev/stdout, which must not be replaced by a rename."""
    folder = Path(os.path.realpath(path.parent))
    if path == Path("-") or folder == Path("/dev") or folder.match("/proc/*/fd"):
        return True
    with suppress(OSError):
        return path.is_char_device() or path.is_fifo()
    return False


@contextmanager
def _tidied(tidy: Callable[[], object]) -> Iterator[None]:
    _tidying.append(tidy)
    try:
        yield
    finally:
        tidy()
        _tidying.remove(tidy)


def abandon_outputs() -> None:
    """Remove all partial files, for a process that is about to end without unwinding."""
    for tidy in _tidying[::-1]:
        tidy()


@contextmanager
def scratch_folder(parent: str | PathLike[str] | None) -> Iterator[Path]:
    """Yield a hidden folder that goes when the block ends. None is the system's place for such."""
    folder = Path(tempfile.mkdtemp(prefix=PARTIAL, dir=parent))
    with _tidied(lambda: shutil.rmtree(folder, ignore_errors=True)):
        yield folder


@contextmanager
def staged(folder: Path, last: str, outdated: Callable[[], Iterable[Path]] = tuple) -> Iterator[Path]:
    """Yield a hidden folder to write in. On success its files move to `folder`, the one named `last` last.

    `outdated` then names what is left of the result that they replace, to be removed with it.
    """
    with writing(folder / last), ExitStack() as cleanup:
        _refuse_folder(folder / last)
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
            cleanup.enter_context(_tidied(lambda: _remove_if_empty(folder)))
        stage = cleanup.enter_context(scratch_folder(folder))
        try:
            with writing(folder / last):
                yield stage
        except OutputError as error:  # the user knows the file by its final name
            raise OutputError(str(error).replace(f"{stage.name}/", "")) from error.__cause__
        _move_in(sorted(stage.iterdir(), key=lambda path: path.name == last), folder, folder / last, outdated())


def _move_in(files: Sequence[Path], folder: Path, last: Path, outdated: Iterable[Path]) -> None:
    """Replace an older result. Its `last` goes first, so that a mixture of the two never looks whole."""
    targets, read = [folder / path.name for path in files], current_run().inputs
    removed = [path for path in outdated if not _is_among(path, read)]
    removed += [index for path in (*targets, *removed) for index in _indexes_of(path)]  # a stale one is worse than none
    for target in *targets, *removed:
        _refuse_folder(target)
    _refuse_inputs(targets, read)
    now = time.time_ns()
    for path in files:
        _keep_access(path, folder / path.name, last)
        with suppress(OSError):  # see `written_together`; some network file systems keep their own times
            os.utime(path, ns=(now, now))
    for old in last, *removed:
        old.unlink(missing_ok=True)
    for path, target in zip(files, targets, strict=True):
        path.replace(target)


def _indexes_of(path: Path) -> list[Path]:
    """Return the names under which htslib and Picard look for a file's index."""
    endings = _INDEXES.get(path.suffix, ())
    short = [path.with_suffix(endings[0])] if path.suffix in (".bam", ".cram") else []
    return [*short, *(path.with_name(path.name + ending) for ending in endings)]


def _keep_access(new: Path, old: Path, main: Path) -> None:
    """Let no more people read a file than could read the one that it replaces, or else the older result's main file."""
    if old.is_file():
        model, mode = old, old.stat().st_mode & 0o777
    elif main.is_file():
        model, mode = main, stat.S_IMODE(new.stat().st_mode) & (main.stat().st_mode | 0o700)
    else:
        return
    try:
        if (group := model.stat().st_gid) != new.stat().st_gid:
            os.chown(new, -1, group)
    except OSError:  # not one of this user's groups, and so the group's rights would go to other people
        mode &= ~0o070
    with suppress(OSError):  # most files have no access control list
        os.setxattr(new, _ACCESS_LIST, os.getxattr(model, _ACCESS_LIST))
    if mode != stat.S_IMODE(new.stat().st_mode):
        new.chmod(mode)


def written_together(one: Path, other: Path) -> bool:
    """Say whether two files are as one run left them: `staged` gives all its files one time of modification."""
    with suppress(OSError):
        return one.lstat().st_mtime_ns == other.lstat().st_mtime_ns
    return False


def _is_among(path: str | PathLike[str], files: Iterable[os.stat_result]) -> bool:
    with suppress(OSError):
        status = Path(path).stat()
        return stat.S_ISREG(status.st_mode) and any(os.path.samestat(status, file) for file in files)
    return False


def _refuse_inputs(outputs: Iterable[str | PathLike[str]], read: Sequence[os.stat_result]) -> None:
    for output in outputs:
        if _is_among(output, read):
            raise UsageError(f"{output} is both an input and an output. Give the output another name")


def check_apart(outputs: Iterable[str | PathLike[str] | None], inputs: Iterable[object]) -> None:
    """Refuse an output that is one of the input files, under any name or as standard input, before any work."""
    read = []
    for path in inputs:
        if isinstance(path, str | PathLike):
            with suppress(OSError):  # its reader will say what is wrong
                read.append(os.fstat(0) if Path(path) == Path("-") else Path(path).stat())
    _refuse_inputs(filter(None, outputs), read)


def check_plain_outputs(outputs: Sequence[str | PathLike[str] | None], inputs: Sequence[object] = ()) -> None:
    """Refuse a name that promises compression, or that is one of the input files'."""
    for output in filter(None, outputs):
        if Path(output).suffix.lower() in (".gz", ".npz"):
            raise UsageError(f"{output} would not be compressed. Write to standard output, and pipe that into gzip")
    check_apart(outputs, inputs)


@contextmanager
def outputs_together() -> Iterator[Callable[[str | PathLike[str] | None], IO[bytes]]]:
    """Yield a function like `open_output`. No file appears until all are closed, which may be when a disk is full."""
    with ExitStack() as moving, ExitStack() as closing:

        def open_one(name: str | PathLike[str] | None) -> IO[bytes]:
            if name is None or (path := Path(name)) == Path("-"):
                return closing.enter_context(_standard_output())
            closing.enter_context(writing(path))
            if is_stream(path):
                return closing.enter_context(path.open("ab"))
            stage = moving.enter_context(staged(path.parent, path.name))
            closing.callback(_refuse_folder, path)  # another output may make it one
            return closing.enter_context((stage / path.name).open("wb"))

        yield open_one


@contextmanager
def open_output(path: str | PathLike[str] | None) -> Iterator[IO[bytes]]:
    """Open a file that appears whole or not at all. None and - are standard output, which is written as it comes."""
    with outputs_together() as open_one:
        yield open_one(path)


@contextmanager
def _standard_output() -> Iterator[IO[bytes]]:
    with writing("standard output"), ExitStack() as closing:
        stream = sys.stdout.buffer
        # Python's own stream may be unbuffered, and cut a write short in silence; or fail once more at exit.
        if isinstance(stream, io.FileIO | io.BufferedWriter):
            sys.stdout.flush()
            stream = closing.enter_context(open(stream.fileno(), "wb", closefd=False))
        yield stream
        stream.flush()


def _refuse_folder(target: Path) -> None:
    if target.is_dir():
        raise OutputError(f"cannot write {target}: it is a folder")


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()

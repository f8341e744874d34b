"""Fill a real disk under every command: `python -m support.full_disk INPUTS`, in a mount namespace."""

import os
import re
import shutil
import sys
from pathlib import Path

from support.commands import only_error, pygpu, run
from support.every_command import RUNS, arguments, files_in

PAGE, PAGES = 4096, 4096


def leave(pages):
    for path in Path().iterdir():
        (shutil.rmtree if path.is_dir() else os.unlink)(path)
    with Path("../filling").open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, (PAGES - pages) * PAGE)


if __name__ == "__main__":
    run("mount", "-t", "tmpfs", "-o", f"size={PAGES * PAGE}", "none", Path.cwd())
    (folder := Path.cwd() / "results").mkdir()
    os.chdir(folder)
    for name, words in RUNS.items():
        print(name, flush=True)
        command = arguments(sys.argv[1], name, words)
        leave(PAGES - 1)
        pygpu(*command)
        needed = sum(-(-(size or 0) // PAGE) for size in files_in(folder).values())
        for pages in {needed // 4, needed - 1}:
            leave(pages)
            message = only_error(pygpu(*command, status=1).stderr)
            assert re.search("cannot write .*(No space left on device|Is the disk full)", message), message
            assert ".pygpu-partial" not in message, message
            assert not files_in(folder)

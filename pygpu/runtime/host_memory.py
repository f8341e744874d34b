"""How much of the host's memory this process may use, and how much of that is free."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

# By controller, in cgroups 2 and 1: the files with a group's limits and with its use, and a prefix in its statistics.
_CGROUP_FILES = {
    "": (("memory.max", "memory.high"), "memory.current", ""),
    "memory": (("memory.limit_in_bytes",), "memory.usage_in_bytes", "total_"),
}


def _text(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:
        return ""


def _figure(text: str, name: str) -> int:
    """Return the number that follows a name at the start of a line, or else 0."""
    found = re.search(rf"^{name}\s*(\d+)", text, re.MULTILINE)
    return int(found[1]) if found else 0


def _limits(root: Path) -> Iterator[tuple[int, int]]:
    """Yield each limit that is set on this process, and the bytes in use under it that the system cannot take back."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controller, group = line.split(":", 2)
        for name in (Path(group), *Path(group).parents) * (controller in _CGROUP_FILES):
            folder, (limits, usage, prefix) = root / f"sys/fs/cgroup/{controller}{name}", _CGROUP_FILES[controller]
            for limit in filter(None, (_figure(_text(folder / file), "") for file in limits)):
                statistics = _text(folder / "memory.stat")
                cached = sum(_figure(statistics, f"{prefix}{state}_file ") for state in ("active", "inactive"))
                yield limit, _figure(_text(folder / usage), "") - cached
    # Some clusters set no cgroup, and instead end a job whose resident memory exceeds its request.
    per_node, per_cpu, cpus = (
        _figure(os.environ.get(f"SLURM_{name}", ""), "") for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    if megabytes := per_node or per_cpu * cpus:
        yield megabytes << 20, _figure(_text(root / "proc/self/status"), "VmRSS:") << 10


def host_memory(root: Path = Path("/")) -> int:
    """Return the machine's bytes, or fewer in a container or a SLURM job, which is killed without a word for more."""
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *(limit for limit, _ in _limits(root))])


def free_host_memory(root: Path = Path("/")) -> int:
    """Return how many more bytes this process can take. Cached files count as free, but not memory-backed ones."""
    available = _figure(_text(root / "proc/meminfo"), "MemAvailable:") << 10
    return max(0, min([available, *(limit - used for limit, used in _limits(root))]))

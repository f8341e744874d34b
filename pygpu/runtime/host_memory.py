"""How much of the host's memory this process may use."""

import os
from pathlib import Path

_LIMITS = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # by controller, in cgroups 2 and 1


def host_memory(root: Path = Path("/")) -> int:
    """Return the machine's bytes, or fewer in a container or a SLURM job, which is killed without a word for more."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for line in (root / "proc/self/cgroup").read_text().splitlines():
        _, controller, group = line.split(":", 2)
        for folder in (Path(group), *Path(group).parents) * (controller in _LIMITS):
            file = root / f"sys/fs/cgroup/{controller}{folder}" / _LIMITS[controller]
            if os.access(file, os.R_OK) and (limit := file.read_text().strip()).isdigit():
                limits.append(int(limit))
    return min(limits)

"""Read a cluster's partitions from `sinfo`."""

import re
import subprocess
from collections import Counter
from dataclasses import dataclass, field

from pygpu.errors import InputError
from pygpu.sites.settings import READERS, seconds

FORMAT = "%P|%a|%l|%D|%c|%m|%G"
COMMAND = f"sinfo --exact --format='{FORMAT}'"
_PATIENCE = 60  # seconds
_GPUS = re.compile(r"(?:^|,)(?:gres[:/])?gpu(?::([^:,(]+))?(?::no_consume)?:(\d+)(?=$|[,(])")


@dataclass(frozen=True)
class Nodes:
    """Nodes of one kind."""

    count: int
    cpus: int | None
    memory: int | None  # MB
    gpus: dict[str, int]  # in each, by type, which may be ""


@dataclass
class Partition:
    name: str
    is_default: bool
    is_up: bool
    time: int | None  # seconds
    nodes: list[Nodes] = field(default_factory=list)


def run_sinfo() -> bytes:
    command = ["sinfo", "--exact", f"--format={FORMAT}"]
    try:
        return subprocess.run(command, capture_output=True, check=True, timeout=_PATIENCE).stdout
    except OSError as error:
        raise InputError(
            f"cannot run sinfo ({error.strerror}). On a login node, run {COMMAND} and give its output to --sinfo"
        ) from error
    except subprocess.CalledProcessError as error:
        raise InputError(f"sinfo failed: {' '.join(error.stderr.decode(errors='replace').split())}") from error
    except subprocess.TimeoutExpired as error:
        raise InputError(f"sinfo gave no answer in {_PATIENCE} s") from error


def parse_sinfo(data: bytes, origin: str) -> list[Partition]:
    """Take any table that has the columns PARTITION and GRES, with bars or spaces between them."""
    partitions: dict[str, Partition] = {}
    titles: list[str] = []
    for number, line in enumerate(data.decode(errors="replace").splitlines(), 1):
        cells = [cell.strip() for cell in line.split("|")] if "|" in line else line.split()
        if titles and line.startswith("CLUSTER: "):
            raise InputError(f"{origin}, line {number}: a second cluster starts here, and a profile is for one")
        if "PARTITION" in cells and "GRES" in cells:
            titles = cells
        elif titles and cells:
            try:
                if len(cells) != len(titles):
                    raise ValueError(f"expected {len(titles)} columns, found {len(cells)}")
                _add_row(partitions, dict(reversed(list(zip(titles, cells, strict=True)))))  # %all repeats titles
            except ValueError as error:
                raise InputError(f"{origin}, line {number}: {error}") from error
    if not partitions:
        raise InputError(f"{origin}: expected a table with the columns PARTITION and GRES, as from {COMMAND}")
    return list(partitions.values())


def _add_row(partitions: dict[str, Partition], row: dict[str, str]) -> None:
    def number(title: str) -> int | None:
        """sinfo writes 32+ for nodes that differ, 1.50K for 1,536 CPUs, and 0 for a partition with none."""
        if title not in row:
            return None
        if not (match := re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]{2}(?=K))?)(K?)\+?", row[title])):
            raise ValueError(f"{title}: expected a number, found {row[title]!r}")
        return int(float(match[1]) * (1024 if match[2] else 1))

    name = READERS["cpu_queue"](row["PARTITION"].removesuffix("*"))
    limit = row.get("TIMELIMIT", "infinite")
    time = None if limit in ("infinite", "n/a") else seconds("0:" * (limit.count(":") == 1) + limit.rjust(5, "0"))
    partition = Partition(name, row["PARTITION"].endswith("*"), row.get("AVAIL", "up") == "up", time)
    gpus: Counter[str] = Counter()
    for kind, cards in _GPUS.findall(row["GRES"]):  # a type may come once for each socket
        gpus += Counter({kind: int(cards)})
    if not gpus and re.search("(^|,)gpu(?!.*:0)(:|$)", row["GRES"]):
        raise ValueError(f"GRES: cannot count the GPUs in {row['GRES']!r}; use {COMMAND}, which cuts nothing off")
    count, memory = number("NODES"), number("MEMORY")
    # A cluster that does not schedule memory gives each node 1 MB.
    nodes = Nodes(1 if count is None else count, number("CPUS"), memory if memory and memory > 1 else None, gpus)
    partitions.setdefault(name, partition).nodes.extend([nodes] if nodes.count else [])

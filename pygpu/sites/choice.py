"""Choose a cluster's queues from its partitions, and find their limits."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from pygpu.errors import InputError, UsageError
from pygpu.run_log import warn
from pygpu.sites.settings import Limits, Site
from pygpu.sites.sinfo import Nodes, Partition

LONG_ENOUGH = 4 * 3600  # a partition with a shorter limit is for trying things out
ENOUGH_CPUS = 12  # the most that a task of the pipeline asks for
logger = logging.getLogger(__name__)


def fill_in(site: Site, partitions: Sequence[Partition]) -> Site:
    """Keep the queues and the GPU type that `site` has, after checking them, and choose the others."""
    up = [partition for partition in partitions if partition.is_up and partition.nodes]
    if not up:
        raise InputError("sinfo shows no partition that is up and has nodes")
    types = {kind for partition in partitions for nodes in partition.nodes for kind in nodes.gpus}
    if site.gpu_type and site.gpu_type not in types:
        known = ", ".join(sorted(types - {""})) or "none"
        raise UsageError(f"--gpu-type: the cluster has no {site.gpu_type}; its types are: {known}")

    def gpus(nodes: Nodes) -> int:
        return sum(count for kind, count in nodes.gpus.items() if site.gpu_type in (None, kind))

    def gpus_in(partition: Partition) -> int:
        return sum(nodes.count * gpus(nodes) for nodes in partition.nodes)

    def for_cpus(partition: Partition) -> tuple[int, ...]:
        plain = sum(nodes.count for nodes in partition.nodes if not nodes.gpus)
        return plain > 0, _is_long(partition), partition.is_default, plain

    def for_gpus(partition: Partition) -> tuple[int, ...]:
        return _is_long(partition), partition.name == "gpu", gpus_in(partition)

    cpu = _named("--cpu-queue", site.cpu_queue, partitions) or [max(up, key=for_cpus)]
    site = replace(site, cpu_queue=",".join(partition.name for partition in cpu), cpu_limits=_limits(cpu))
    _tell("CPU", cpu, [partition for partition in up if for_cpus(partition)[0]])

    with_gpus = list(filter(gpus_in, up))
    gpu = _named("--gpu-queue", site.gpu_queue, partitions) or sorted(with_gpus, key=for_gpus, reverse=True)[:1]
    if lacking := [partition.name for partition in gpu if not gpus_in(partition)]:
        others = ", ".join(partition.name for partition in with_gpus) or "none"
        raise UsageError(f"--gpu-queue: {lacking[0]} has no {site.gpu_type or 'GPU'}; those that have are: {others}")
    if not gpu:
        warn("no partition that is up has a %s, so the profile has no GPU queue", site.gpu_type or "GPU")
        return site
    _tell("GPU", gpu, with_gpus)
    if not site.gpu_type and len(mixed := {kind for each in gpu for nodes in each.nodes for kind in nodes.gpus}) > 1:
        logger.info("a task may get any of: %s; choose with --gpu-type", ", ".join(sorted(filter(None, mixed))))
    usable = [replace(partition, nodes=list(filter(gpus, partition.nodes))) for partition in gpu]
    return replace(site, gpu_queue=",".join(partition.name for partition in gpu), gpu_limits=_limits(usable))


def _is_long(partition: Partition) -> bool:
    return partition.time is None or partition.time >= LONG_ENOUGH


def _named(option: str, queues: str | None, partitions: Sequence[Partition]) -> list[Partition]:
    known = {partition.name: partition for partition in partitions if partition.nodes}
    names = queues.split(",") if queues else []
    if unknown := [name for name in names if name not in known]:
        raise UsageError(f"{option}: the cluster has no partition {unknown[0]!r}; it has: {', '.join(known)}")
    return [known[name] for name in names]


def _tell(kind: str, chosen: Sequence[Partition], candidates: Sequence[Partition]) -> None:
    others = ", ".join(partition.name for partition in candidates if partition not in chosen)
    hint = f" (--{kind.lower()}-queue could also be: {others})" if others else ""
    logger.info("%s tasks go to %s%s", kind, ",".join(partition.name for partition in chosen), hint)


def _limits(partitions: Sequence[Partition]) -> Limits:
    """What every partition grants. CPUs and memory are those of one node, so that a job can have both."""

    def size(nodes: Nodes) -> tuple[int, ...]:
        return min(nodes.cpus or 0, ENOUGH_CPUS), nodes.memory or 0, nodes.cpus or 0

    largest = [max(each.nodes, key=size) for each in partitions]
    columns = [nodes.cpus for nodes in largest], [nodes.memory for nodes in largest], [each.time for each in partitions]
    return Limits(*(min(filter(None, values), default=None) for values in columns))

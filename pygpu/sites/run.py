"""From `sinfo` or a description to a profile."""

import logging
import shutil
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from pygpu.errors import InputError, UsageError
from pygpu.formats.outputs import check_plain_outputs, staged
from pygpu.formats.streams.inputs import open_input, shown
from pygpu.sites.choice import fill_in
from pygpu.sites.config import format_config
from pygpu.sites.description import parse_description
from pygpu.sites.galaxy import format_job_conf
from pygpu.sites.settings import READERS, Site
from pygpu.sites.sinfo import parse_sinfo, run_sinfo

MOST_MEGABYTES = 16
_FORMATS = {".config": format_config, ".yml": format_job_conf, ".yaml": format_job_conf}
logger = logging.getLogger(__name__)


def write_site_profile(
    output: str | PathLike[str],
    description: str | PathLike[str] | None = None,
    *,
    sinfo: str | PathLike[str] | None = None,
    engine: str | None = None,
    container: str | None = None,
    cpu_queue: str | None = None,
    gpu_queue: str | None = None,
    gpu_type: str | None = None,
    account: str | None = None,
    qos: str | None = None,
) -> None:
    """Write a SLURM cluster's profile, from a YAML description, saved output of `sinfo`, or `sinfo` itself.

    A `.config` file is for Nextflow, and a `.yml` file is Galaxy's job configuration.
    The arguments after `sinfo` replace what the description says, or what would be chosen.
    """
    output = Path(output)
    if output.suffix not in _FORMATS:
        raise UsageError(f"the output's name must end in .config for Nextflow or .yml for Galaxy, unlike {output}")
    check_plain_outputs([output], [description, sinfo])
    if description and sinfo:
        raise UsageError("a description and --sinfo exclude each other")
    queues = {"cpu_queue": cpu_queue, "gpu_queue": gpu_queue, "gpu_type": gpu_type}
    given = _checked(engine=engine, container=container, account=account, qos=qos, **queues)
    if description:
        site = replace(parse_description(*_read(Path(description))), **given)
    elif sinfo:
        site = fill_in(replace(Site(), **given), parse_sinfo(*_read(Path(sinfo))))
    else:
        found = next(filter(shutil.which, ("apptainer", "singularity")), "none")
        site = fill_in(replace(Site(engine=found), **given), parse_sinfo(run_sinfo(), "the output of sinfo"))
    with staged(output.parent, output.name) as stage:
        (stage / output.name).write_text(_FORMATS[output.suffix](site), "utf-8")
    if site.engine == "none":
        logger.info("tasks run the pygpu on their PATH; for a container, use --engine")
    else:
        logger.info("tasks run in %s, in %s", site.engine, site.container or "the image that --container names")


def _checked(**options: str | None) -> dict[str, Any]:
    checked: dict[str, Any] = {}
    for name, text in options.items():
        try:
            checked |= {} if text is None else {name: READERS[name](text)}
        except ValueError as error:
            raise UsageError(f"--{name.replace('_', '-')}: {error}") from error
    return checked


def _read(path: Path) -> tuple[bytes, str]:
    with open_input(path) as file:
        data = file.read(MOST_MEGABYTES << 20)
        if file.read(1):
            raise InputError(f"{shown(path)} is over {MOST_MEGABYTES} MB, which is too much to be about a cluster")
    return data, shown(path)

"""pygpu site"""

import logging
from typing import Any

import click

from pygpu.cli.options import PATH
from pygpu.cli.terminal import show_log


@click.command()
@click.argument("description", type=PATH, required=False)
@click.option("-o", "--output", type=PATH, metavar="FILE", required=True, help="Nextflow's .config, or Galaxy's .yml.")
@click.option("--sinfo", type=PATH, metavar="FILE", help="Saved output of sinfo, for where it cannot be run.")
@click.option("--engine", metavar="NAME", help="apptainer, singularity, podman, docker or none.")
@click.option("--container", metavar="IMAGE", help="The pygpu image.")
@click.option("--cpu-queue", metavar="NAME", help="The partition of tasks with no GPU.")
@click.option("--gpu-queue", metavar="NAME", help="The partition of tasks with a GPU.")
@click.option("--gpu-type", metavar="NAME", help="The type of GPU.  [default: any]")
@click.option("--account", metavar="NAME", help="The account to charge.")
@click.option("--qos", metavar="NAME", help="The quality of service.")
def site(**options: Any) -> None:
    """Write the pipeline's profile, or Galaxy's job configuration, for a SLURM cluster.

    It asks sinfo, unless DESCRIPTION, a YAML file, describes the cluster. Pass a profile to Nextflow with -c.
    """
    from pygpu.sites import write_site_profile

    show_log(logging.INFO)
    write_site_profile(**options)

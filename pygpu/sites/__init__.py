"""Nextflow profiles and Galaxy's job configurations for SLURM clusters. Only the names here are public."""

from pygpu.sites.run import write_site_profile

__all__ = ["write_site_profile"]

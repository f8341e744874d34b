"""pygpu graph"""

import click

from pygpu.cli.complexes import cliques, plexes, quasi_cliques
from pygpu.cli.frequent import frequent
from pygpu.cli.match import match
from pygpu.cli.merge import merge
from pygpu.cli.motifs import motifs
from pygpu.cli.paths import paths


@click.group(commands=[cliques, frequent, match, merge, motifs, paths, plexes, quasi_cliques])
def graph() -> None:
    """Analyse networks."""

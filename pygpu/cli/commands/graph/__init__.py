"""pygpu graph"""

import click

from pygpu.cli.commands.graph.complexes import cliques, plexes, quasi_cliques
from pygpu.cli.commands.graph.frequent import frequent
from pygpu.cli.commands.graph.match import match
from pygpu.cli.commands.graph.merge import merge
from pygpu.cli.commands.graph.motifs import motifs
from pygpu.cli.commands.graph.paths import paths


@click.group(commands=[cliques, frequent, match, merge, motifs, paths, plexes, quasi_cliques])
def graph() -> None:
    """Analyse networks."""

"""Read BioGRID's TAB3 and TAB2: a line for each experiment that saw an interaction."""

import logging
import re
from array import array
from collections import Counter
from operator import itemgetter

import numpy as np

from pygpu.errors import InputError, counted
from pygpu.formats.networks.edge_lists.tables import split_line
from pygpu.formats.networks.edge_lists.titles import normalised_titles
from pygpu.formats.networks.edges import Network, sort_vertices
from pygpu.formats.networks.names import distinct_names
from pygpu.formats.networks.options import ReadOptions
from pygpu.formats.networks.text import NumberedLines, is_whole, line_error
from pygpu.run_log import warn

logger = logging.getLogger(__name__)
_GENE_TITLES = "BioGRID ID", "Official Symbol", "Systematic Name", "Organism"
_KIND = "Experimental System Type"
_TITLE = re.compile("biogrid.id.interactor.a", re.IGNORECASE)  # R turns the spaces into points
_MISSING = "-", ""


def looks_like_biogrid(line: str) -> bool:
    return bool(_TITLE.search(line))


def _find_columns(file: str, number: int, header: list[str]) -> list[int]:
    """Return interactor A's four columns, B's four, and the experiment's type. For Organism, TAB3 has Organism ID."""
    titles = [title.replace("organismid", "organism") for title in normalised_titles(header)]
    wanted = [*(f"{title} Interactor {end}" for end in "AB" for title in _GENE_TITLES), _KIND]
    for title, plain in zip(wanted, normalised_titles(wanted), strict=True):
        if plain not in titles:
            raise InputError(
                f"{file}: line {number}: expected BioGRID's titles, and found no {title!r}. "
                "To read any two columns as an edge list, give --columns"
            )
    return list(map(titles.index, normalised_titles(wanted)))


def _names(file: str, genes: list[tuple[str, ...]], ends: "array[int]") -> list[str]:
    """Only the organism with the most interactors has bare symbols, so that no two organisms' genes share a name."""
    organisms: Counter[str] = Counter()
    for (*_, organism), count in zip(genes, np.bincount(ends).tolist(), strict=True):
        organisms[organism] += count
    main = min(organisms, key=lambda organism: (-organisms[organism], organism))
    if len(organisms) > 1:
        message = "%s has %s organisms, so genes outside %s are named SYMBOL@ORGANISM. --organism keeps to one"
        warn(message, file, len(organisms), main)
    names = [
        next(text for text in (symbol, systematic, f"BioGRID:{number}") if text not in _MISSING)
        + f"@{organism}" * (organism != main)
        for number, symbol, systematic, organism in genes
    ]
    return distinct_names(file, names, [number for number, *_ in genes])


def read_biogrid(file: str, lines: NumberedLines, options: ReadOptions) -> Network:
    """A vertex is a BioGRID ID. It is named by its official symbol, or else by its systematic name."""
    number, header = next((line for line in lines if looks_like_biogrid(line[1]) or line[1][0] != "#"), (1, ""))
    delimiter = max("\t,;", key=header.count)
    as_downloaded = delimiter == "\t" and '"' not in header  # then a quote is an ordinary character

    def split(number: int, line: str) -> list[str]:
        return line.rstrip().split("\t") if as_downloaded else split_line(file, number, line, delimiter)

    columns, width = _find_columns(file, number, titles := split(number, header)), len(titles)
    first, second = itemgetter(*columns[:4]), itemgetter(*columns[4:8])
    numbers: dict[str, int] = {}
    genes: list[tuple[str, ...]] = []
    ends, foreign, genetic = array("i"), 0, 0
    for number, line in lines:
        if line == header:  # files that were joined
            continue
        if len(fields := split(number, line)) != width:
            raise line_error(file, number, f"{width} columns, as in the titles, not {len(fields)}", line)
        pair = first(fields), second(fields)
        if not all(is_whole(gene[0]) and is_whole(gene[3]) for gene in pair):
            raise line_error(file, number, "a BioGRID ID and an organism's ID for each interactor", line)
        if options.organism is not None and not pair[0][3] == pair[1][3] == str(options.organism):
            foreign += 1
            continue
        genetic += (other := fields[columns[8]] != "physical")
        for gene in () if other and options.physical else pair:
            ends.append(numbers.setdefault(gene[0], len(genes)))
            genes += [gene] * (len(numbers) > len(genes))
    if foreign:
        logger.info("%s: leaving out %s not within %s", file, counted(foreign, "interaction"), options.organism)
    if genetic:
        message = "%s: leaving out %s" if options.physical else "%s: keeping %s, which --physical would leave out"
        logger.info(message, file, counted(genetic, "genetic interaction"))
    if not ends:
        asked = " of the organism and kind asked for" * bool(foreign or genetic)
        raise InputError(f"{file}: expected BioGRID's interactions, found none{asked}")
    sources, targets = np.asarray(ends).reshape(-1, 2).T
    return sort_vertices(Network(_names(file, genes, ends), sources, targets, np.ones(len(sources))))

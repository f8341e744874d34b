"""Which contigs of a reference are alternative (ALT) haplotypes of its primary assembly.

A listing says so, if there is one: bwa's `.alt` file, which is SAM and of which only the first column counts. Otherwise
the contigs' names and FASTA titles do.
"""

import io
import logging
import os
import re
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pygpu.errors import InputError, UsageError, as_path, counted
from pygpu.formats.fasta.alt_names import has_alt_name, is_decoy
from pygpu.formats.fasta.reference import Reference
from pygpu.formats.streams.inputs import STANDARD_INPUT, open_input, shown, uncompressed_name
from pygpu.run_log import warn

logger = logging.getLogger(__name__)
_SUFFIXES = ".alt", ".64.alt"  # the second is that of `bwa index -6`
_FIRST_CELL = re.compile(r'[>"]?([^\s",;]*)')  # of a spreadsheet's row, or of a FASTA title


def _listing_beside(fasta: Path) -> Path | None:
    """Look beside the FASTA and then beside the file that it links to, with and without its compression's suffix."""
    files = [] if fasta == STANDARD_INPUT else [fasta, Path(os.path.realpath(fasta))]
    stems = (stem for file in files for stem in (file, file.parent / uncompressed_name(file)))
    return next(filter(os.path.isfile, (Path(f"{stem}{suffix}") for stem in stems for suffix in _SUFFIXES)), None)


def _first_column(listing: Path, contigs: set[str]) -> Iterator[str]:
    """Yield the names in a listing, without SAM's header and comments."""
    with open_input(listing) as stream:
        for line in io.TextIOWrapper(stream, "utf-8", errors="replace"):
            word = "".join(line.split(maxsplit=1)[:1])
            if word in contigs:
                yield word
            elif not word.startswith(("@", "#")) and (name := next(_FIRST_CELL.finditer(word))[1]):
                yield name


def _read_listing(listing: Path, reference: Reference, is_stated: bool) -> set[str] | None:
    """Return the listed contigs. If there are none, refuse a listing that the user stated; for another return None."""
    contigs, listed, absent, example = set(reference.names), set(), 0, ""
    for name in _first_column(listing, contigs):
        if name in contigs:
            listed.add(name)
        else:
            absent, example = absent + 1, example or name[:80]
    if not listed:
        problem = (
            f"{listing}: expected contigs of {shown(reference.path)}, such as {reference.names[-1]!r}, "
            f"in the first column, found {f'only others, such as {example!r}' if absent else 'no name'}"
        )
        if is_stated:
            raise InputError(f"{problem}. Give this reference's own list, or leave out --alt")
        warn("%s. The file is ignored, and ALT contigs are told by their names", problem)
        return None
    if absent:
        logger.info(
            "%s has %s for contigs that the reference lacks, such as %r", listing, counted(absent, "line"), example
        )
    if decoys := set(filter(is_decoy, listed)):
        logger.info("%s lists %s, which count as part of the primary assembly", listing, counted(len(decoys), "decoy"))
    return listed - decoys


def find_alt_contigs(reference: Reference, listing: str | PathLike[str] | None, ignore: bool) -> NDArray[np.bool_]:
    """Return a flag for each contig. With no `listing`, look for one beside the reference. With `ignore`, flag none.

    A decoy is never flagged, as it is there to draw reads away from the primary assembly. Nor is any contig of a
    reference that would be left with no primary assembly, such as a database of HLA alleles.
    """
    names, none = reference.names, np.zeros(len(reference.names), np.bool_)
    if ignore and listing is not None:
        raise UsageError("--alt and --ignore-alt exclude each other")
    if ignore:
        return none
    path = _listing_beside(reference.path) if listing is None else as_path("alt", listing)
    if path == STANDARD_INPUT:
        raise UsageError("--alt cannot come from standard input. Give a file")
    contigs = set(names)
    by_name = reference.described_as_alt | {name for name in names if has_alt_name(name, contigs)}
    listed = _read_listing(path, reference, listing is not None) if path else None
    alts, source = (by_name, "their names") if listed is None else (listed, str(path))
    if len(alts) == len(names):
        say = logger.info if listed is None else warn
        say("by %s, all contigs of %s are ALT contigs, so none is treated as one", source, shown(reference.path))
        return none
    if unlisted := by_name - alts:
        warn(
            "%s leaves out %s named as ALT, such as %s. A read that fits one as well as its chromosome is taken for "
            "a multi-mapper. Add them to the file",
            *(path, counted(len(unlisted), "contig"), min(unlisted)),
        )
    if alts:
        logger.info("%s, such as %s, by %s", counted(len(alts), "ALT contig"), min(alts), source)
    return np.array([name in alts for name in names])

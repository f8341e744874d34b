"""Read regions from a BED file."""

import io
import logging
import re
from collections.abc import Container, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.errors import InputError
from pygpu.formats.bam.header import other_spelling
from pygpu.formats.fasta.reference import Reference
from pygpu.formats.streams.inputs import open_input, shown
from pygpu.runtime.kernels import Int64s

logger = logging.getLogger(__name__)
_POSITION = re.compile(r"[0-9]{1,18}")


class Intervals(NamedTuple):
    """On the host: 0-based and half-open, with the reference's numbers for contigs."""

    contig: Int64s
    start: Int64s
    end: Int64s

    def take(self, rows: Int64s | NDArray[np.bool_]) -> "Intervals":
        return Intervals._make(column[rows] for column in self)

    def disjoint(self) -> tuple["Intervals", Int64s]:
        """Cut from each sorted interval what earlier ones cover. Return what is left, and from which rows."""
        base = self.contig << 32
        start = np.maximum(self.start, np.maximum.accumulate(np.append(0, base + self.end))[:-1] - base)
        rows = np.flatnonzero(start < self.end)
        return self._replace(start=start).take(rows), rows


def _fields(line: str) -> list[str]:
    """Split a line at its tabs, or at blanks if tabs do not give three columns. So a tabbed "1 200" is one field."""
    fields = line.split("\t")
    tabbed = len(fields) > 2 and " " not in fields[0].strip()
    fields = [field.strip() for field in fields[:4]] if tabbed else line.split()
    if '"' not in line:
        return fields
    # Spreadsheets quote a name that has a comma, and R quotes all text.
    return [field[1:-1].replace('""', '"') if re.fullmatch('".*"', field) else field for field in fields]


def _rows(path: Path, contigs: Container[str]) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the fields of each line of data."""
    with open_input(path) as stream:
        try:
            for number, line in enumerate(map(str.strip, io.TextIOWrapper(stream, "utf-8")), 1):
                if not line:
                    continue
                first = line.split(maxsplit=1)[0]
                if first in ("@HD", "@SQ"):
                    raise InputError(
                        f"{shown(path)}: expected BED, found Picard's interval list, which counts from 1. "
                        "Convert it with IntervalListToBed"
                    )
                if not (first.startswith("#") or first in ("track", "browser")) or first in contigs:
                    yield number, _fields(line)
        except UnicodeDecodeError as error:
            raise InputError(
                f"{shown(path)}: expected BED, found other bytes than UTF-8. Save it as UTF-8 text"
            ) from error


def read_bed(path: Path, reference: Reference) -> tuple[Intervals, list[str]]:
    """Return the regions sorted by contig, start and end, and their names, which may be empty."""
    contigs = {name: number for number, name in enumerate(reference.names)}
    coordinates, names = [], []
    for row, (number, fields) in enumerate(_rows(path, contigs)):
        where = f"{shown(path)}: line {number}"
        if len(fields) < 3 or not all(map(_POSITION.fullmatch, fields[1:3])):
            found = " ".join(fields)[:80]
            if not row and len(fields) > 2 and fields[0] not in contigs and not any(map(_POSITION.match, fields[1:3])):
                logger.info("%s is taken for the columns' titles: %r", where, found)
                continue
            raise InputError(
                f"{where}: expected a contig and two whole numbers, between tabs or spaces; found {found!r}"
            )
        name, start, end = fields[0], int(fields[1]), int(fields[2])
        if name not in contigs:
            raise InputError(
                f"{where}: {shown(reference.path)} lacks the contig {name!r}.{other_spelling(name, contigs)}"
            )
        if start >= end:
            raise InputError(f"{where}: expected a start below the end, found {start} and {end}. BED counts from 0")
        if end > (length := reference.lengths[contigs[name]]):
            raise InputError(f"{where}: the region ends at {end:,}, past the {length:,} bases of {name}")
        coordinates.append((contigs[name], start, end))
        names.append(fields[3] if len(fields) > 3 else "")
    if not coordinates:
        raise InputError(f"{shown(path)}: expected BED regions, found none")
    regions = Intervals(*np.array(coordinates).T)
    order = np.lexsort(regions[::-1])
    return regions.take(order), [names[row] for row in order]

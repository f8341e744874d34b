"""Read a file of probes, whatever its format."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from urllib.parse import quote

import numpy as np

from pygpu.errors import InputError
from pygpu.formats.fasta import read_reference
from pygpu.formats.inputs import open_input, shown
from pygpu.formats.tables import as_text
from pygpu.runtime.backend import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s
from pygpu.snps.dbsnp import dbsnp_rows
from pygpu.snps.manifests import table_rows
from pygpu.snps.old_variants import vcf_rows
from pygpu.snps.outcomes import NO_NAME, Row
from pygpu.snps.texts import Texts, from_lines, to_texts

_HEAD = 1 << 20  # characters from which the format is judged
_CHUNK_ROWS = 256  # few enough to stay in the cache
_NOT_IN_AN_ID = re.compile(r"[\x00-\t\x0b- \x7f]")


@dataclass(frozen=True)
class Probes:
    """By probe, in the file's order. The texts are on the device, and the rest is on the host."""

    flanks: Texts
    names: Texts  # as a table's cells
    ids: Texts  # as VCF and PLINK allow them
    line: Int64s
    outcome: Bytes
    repeated: Bytes  # whether another probe has its ID
    stated: Int32s  # its chromosome, in `chromosomes`
    chromosomes: list[str]


def _rows(
    backend: Backend, file: str, text: io.TextIOWrapper, old_reference: Path | None, flank_column: str | None
) -> Iterator[Row]:
    if "\0" in (start := text.read(_HEAD)):
        raise InputError(f"{file}: expected text, found binary data or UTF-16. Export it as UTF-8 CSV, or as VCF")
    head = list(io.StringIO(start + text.readline()))
    lines = chain(head, text)
    is_vcf = any(line.startswith(("##fileformat=VCF", "#CHROM\tPOS\tID\tREF\tALT")) for line in head)
    is_fasta = next((line for line in map(str.strip, head) if line and line[0] != "#"), "").startswith(">")
    if is_vcf and old_reference is None:
        raise InputError(f"{file} is a VCF, which has no flanks. Give the FASTA that it was made on as --old-reference")
    if old_reference is not None and not is_vcf:
        raise InputError(f"{file}: with --old-reference, expected a VCF with its header; found {start[:40]!r}")
    if flank_column is not None and (is_vcf or is_fasta):
        raise InputError(f"{file}: with --flank-column, expected a table; found {'a VCF' if is_vcf else 'FASTA'}")
    if old_reference is not None:
        return vcf_rows(backend, file, lines, read_reference(backend, old_reference))
    return dbsnp_rows(lines) if is_fasta else table_rows(file, head, lines, flank_column)


def _repeated(names: list[str]) -> Bytes:
    if len(set(names)) == len(names):
        return np.zeros(len(names), np.uint8)
    uses = Counter(names)
    return np.array([uses[name] > 1 for name in names], np.uint8)


def read_probes(
    backend: Backend, path: Path, old_reference: Path | None, flank_column: str | None, advance: Callable[[int], None]
) -> Probes:
    lines: list[int] = []
    names: list[str] = []
    stated: list[str] = []
    flanks, outcomes = bytearray(b"\n"), bytearray()
    with open_input(path, advance) as stream:
        text = io.TextIOWrapper(stream, "utf-8", "backslashreplace")
        rows = _rows(backend, shown(path), text, old_reference, flank_column)
        while columns := list(zip(*islice(rows, _CHUNK_ROWS), strict=True)):
            lines += columns[0]
            names += columns[1]
            stated += columns[2]
            flanks += "\n".join(columns[3]).replace(" ", "").encode() + b"\n"
            outcomes += bytes(columns[4])
    if not names:
        raise InputError(f"{shown(path)}: expected probes, found none")
    if "" in names or "." in names:
        for probe in (probe for probe, name in enumerate(names) if name in ("", ".")):
            names[probe], outcomes[probe] = ".", NO_NAME
    chromosomes = {name: number for number, name in enumerate(dict.fromkeys(stated))}
    joined = "\n".join(names)
    plain = not ('"' in joined or "\t" in joined or re.search(r"\n\W", f"\n{joined}"))  # saves a call for each name
    ids = _NOT_IN_AN_ID.sub(lambda found: quote(found[0]), joined)
    return Probes(
        from_lines(backend, flanks),
        to_texts(backend, [joined] if plain else map(as_text, names)),
        to_texts(backend, [ids]),
        np.array(lines, np.int64),
        np.frombuffer(outcomes, np.uint8),
        _repeated(names if ids == joined else ids.split("\n")),
        np.fromiter(map(chromosomes.__getitem__, stated), np.int32, len(stated)),
        list(chromosomes),
    )

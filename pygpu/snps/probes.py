"""Read a file of probes, whatever its format."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from pygpu.errors import InputError
from pygpu.formats.fasta.reference import read_reference
from pygpu.formats.streams.inputs import open_input, shown
from pygpu.formats.tables import as_text
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s
from pygpu.snps.dbsnp import dbsnp_rows
from pygpu.snps.manifests import table_rows
from pygpu.snps.old_build import BuildEvidence
from pygpu.snps.old_variants import rule_out_other_builds, vcf_rows
from pygpu.snps.outcomes import NO_NAME, Row
from pygpu.snps.strands import SAME, UNKNOWN, GenotypeStrand, top_by_rule
from pygpu.snps.texts import Texts, from_lines, to_texts

_HEAD = 1 << 20  # characters from which the format is judged
_CHUNK_ROWS = 256  # few enough to stay in the cache
_NOT_IN_A_WORD = r"\x00-\t\x0b- \x7f"
_NOT_IN_AN_ID = _NOT_IN_A_WORD + r"\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"  # with Unicode's spaces


@dataclass(frozen=True)
class Probes:
    """By probe, in the file's order. The texts are on the device, and the rest is on the host."""

    flanks: Texts
    names: Texts  # as a table's cells
    vcf_ids: Texts
    plink_ids: Texts  # as in the user's own .bim, which can hold anything but blanks
    line: Int64s
    outcome: Bytes
    repeated: Bytes  # whether another probe has its name in PLINK's lists
    stated: Int32s  # its chromosome, in `chromosomes`
    chromosomes: list[str]
    strands: dict[GenotypeStrand, Bytes]  # for each that the genotypes may be on, how it relates to the flanks'
    indels_as_letters: bool  # Illumina's I and D, which hold on any strand and build


class _Source(NamedTuple):
    """Reading the rows fills in the rest."""

    rows: Iterator[Row]
    strands: dict[GenotypeStrand, bytearray]
    build: BuildEvidence | None = None  # of a VCF


def _source(
    backend: Backend, file: str, text: io.TextIOWrapper, old_reference: Path | None, flank_column: str | None
) -> _Source:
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
        build = BuildEvidence(read_reference(backend, old_reference))
        return _Source(vcf_rows(backend, file, lines, build), {}, build)
    strands: dict[GenotypeStrand, bytearray] = {}
    return _Source(dbsnp_rows(lines) if is_fasta else table_rows(file, head, lines, flank_column, strands), strands)


def _strands(
    file: str, source: _Source, flanks: bytearray, count: int, wanted: GenotypeStrand | None
) -> dict[GenotypeStrand, Bytes]:
    """Return the wanted strand or, if there is none, every one that the input tells."""
    told = {name: each for name, each in source.strands.items() if each.count(UNKNOWN) < count}
    told["flanks"] = bytearray([SAME]) * count
    if wanted == "top" and wanted not in told:
        told["top"] = bytearray(map(top_by_rule, flanks.decode().split("\n")[1:-1]))
    if wanted == "plus" and source.build:
        told["plus"] = told["flanks"]
    if wanted and wanted not in told:
        raise InputError(
            f"{file}: with --genotype-strand plus, expected Illumina's columns IlmnStrand and RefStrand, or "
            "Affymetrix's Strand; found neither. Give the chip maker's whole manifest"
        )
    return {name: np.frombuffer(each, np.uint8) for name, each in told.items() if wanted in (None, name)}


def _encoded(marks: str, names: str) -> str:
    return re.sub(f"[{marks}]", lambda found: quote(found[0]), names)


def _repeated(names: list[str]) -> Bytes:
    if len(set(names)) == len(names):
        return np.zeros(len(names), np.uint8)
    uses = Counter(names)
    return np.array([uses[name] > 1 for name in names], np.uint8)


def _vcf_ids(names: str, chromosomes: list[str]) -> str:
    """A VCF's own IDs are encoded already, and a semicolon does part two of them. Not so in one made from CHROM."""
    if any(";" in chromosome for chromosome in set(chromosomes)):
        pairs = zip(names.split("\n"), chromosomes, strict=True)
        names = "\n".join(_encoded(";", name) if name.startswith(f"{contig}:") else name for name, contig in pairs)
    return _encoded(_NOT_IN_AN_ID, names)


def read_probes(
    backend: Backend,
    path: Path,
    old_reference: Path | None,
    flank_column: str | None,
    genotype_strand: GenotypeStrand | None,
    advance: Callable[[int], None],
) -> Probes:
    lines: list[int] = []
    names: list[str] = []
    stated: list[str] = []
    flanks, outcomes = bytearray(b"\n"), bytearray()
    with open_input(path, advance) as stream:
        text = io.TextIOWrapper(stream, "utf-8", "backslashreplace")
        source = _source(backend, shown(path), text, old_reference, flank_column)
        while columns := list(zip(*islice(source.rows, _CHUNK_ROWS), strict=True)):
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
    words = _encoded(_NOT_IN_A_WORD, joined)
    ids = _vcf_ids(joined, stated) if source.build else _encoded(_NOT_IN_AN_ID + ";%", joined)
    outcome = np.frombuffer(outcomes, np.uint8)
    if source.build:
        rule_out_other_builds(shown(path), source.build, outcome)
    wanted = genotype_strand or (None if flank_column is None else "flanks")
    return Probes(
        from_lines(backend, flanks),
        to_texts(backend, [joined] if plain else map(as_text, names)),
        to_texts(backend, [ids]),
        to_texts(backend, [words]),
        np.array(lines, np.int64),
        outcome,
        _repeated(names if words == joined else words.split("\n")),
        np.fromiter(map(chromosomes.__getitem__, stated), np.int32, len(stated)),
        list(chromosomes),
        _strands(shown(path), source, flanks, len(names), wanted),
        "top" in source.strands or wanted == "top",
    )

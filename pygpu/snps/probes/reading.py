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
from pygpu.formats.device_strings import DeviceStrings, upload_lines, upload_strings
from pygpu.formats.fasta.reference import read_reference
from pygpu.formats.streams.inputs import open_input, shown
from pygpu.formats.tables import escape_cell
from pygpu.formats.vcf.reading import looks_like_vcf
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s
from pygpu.snps.outcomes import NO_NAME, ProbeRow
from pygpu.snps.probes.dbsnp import dbsnp_rows
from pygpu.snps.probes.manifests import table_rows
from pygpu.snps.probes.old_build import BuildEvidence
from pygpu.snps.probes.strands import SAME, UNKNOWN, GenotypeStrand, top_by_rule
from pygpu.snps.probes.vcf_flanks import rule_out_other_builds, vcf_rows

_HEAD_CHARACTERS = 1 << 20  # from which the format is recognised
_CHUNK_ROWS = 256  # few enough to stay in the cache
_NOT_IN_A_PLINK_ID = r"\x00-\t\x0b- \x7f"  # ASCII's blanks and controls, less the newline between two names
_UNICODE_SPACES = r"\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
_NOT_IN_A_VCF_ID = _NOT_IN_A_PLINK_ID + _UNICODE_SPACES


@dataclass(frozen=True)
class Probes:
    """By probe, in the file's order. The strings are on the device, and the rest is on the host."""

    flanks: DeviceStrings
    names: DeviceStrings  # escaped for a table's cells
    vcf_ids: DeviceStrings
    plink_ids: DeviceStrings  # as in the user's own .bim, which can hold anything but blanks
    line: Int64s
    outcome: Bytes
    repeated: Bytes  # whether another probe has its name in PLINK's lists
    stated: Int32s  # its stated chromosome, as a row of `chromosomes`
    chromosomes: list[str]
    strands: dict[GenotypeStrand, Bytes]  # for each strand that genotypes may be on: SAME as the flanks', or not
    indels_as_letters: bool  # whether indels are called as Illumina's I and D, which hold on any strand and build


class _ProbeStream(NamedTuple):
    """`strands` and `build` are complete only once `rows` is exhausted."""

    rows: Iterator[ProbeRow]
    strands: dict[GenotypeStrand, bytearray]
    build: BuildEvidence | None = None  # of a VCF


def _open_stream(
    backend: Backend, file: str, text: io.TextIOWrapper, old_reference: Path | None, flank_column: str | None
) -> _ProbeStream:
    if "\0" in (start := text.read(_HEAD_CHARACTERS)):
        raise InputError(f"{file}: expected text, found binary data or UTF-16. Export it as UTF-8 CSV, or as VCF")
    head = list(io.StringIO(start + text.readline()))
    lines = chain(head, text)
    is_vcf = looks_like_vcf(head)
    is_fasta = next((line for line in map(str.strip, head) if line and line[0] != "#"), "").startswith(">")
    if is_vcf and old_reference is None:
        raise InputError(f"{file} is a VCF, which has no flanks. Give the FASTA that it was made on as --old-reference")
    if old_reference is not None and not is_vcf:
        raise InputError(f"{file}: with --old-reference, expected a VCF with its header; found {start[:40]!r}")
    if flank_column is not None and (is_vcf or is_fasta):
        raise InputError(f"{file}: with --flank-column, expected a table; found {'a VCF' if is_vcf else 'FASTA'}")
    if old_reference is not None:
        build = BuildEvidence(read_reference(backend, old_reference))
        return _ProbeStream(vcf_rows(backend, file, lines, build), {}, build)
    strands: dict[GenotypeStrand, bytearray] = {}
    rows = dbsnp_rows(lines) if is_fasta else table_rows(file, head, lines, flank_column, strands)
    return _ProbeStream(rows, strands)


def _genotype_strands(
    file: str, source: _ProbeStream, flanks: bytearray, count: int, wanted: GenotypeStrand | None
) -> dict[GenotypeStrand, Bytes]:
    """Return the wanted strand or, if there is none, every one that the input tells."""
    known = {name: each for name, each in source.strands.items() if each.count(UNKNOWN) < count}
    known["flanks"] = bytearray([SAME]) * count
    if wanted == "top" and wanted not in known:
        known["top"] = bytearray(map(top_by_rule, flanks.decode().split("\n")[1:-1]))
    if wanted == "plus" and source.build:
        known["plus"] = known["flanks"]
    if wanted and wanted not in known:
        raise InputError(
            f"{file}: with --genotype-strand plus, expected Illumina's columns IlmnStrand and RefStrand, or "
            "Affymetrix's Strand; found neither. Give the chip maker's whole manifest"
        )
    return {name: np.frombuffer(each, np.uint8) for name, each in known.items() if wanted in (None, name)}


def _percent_encoded(marks: str, names: str) -> str:
    return re.sub(f"[{marks}]", lambda found: quote(found[0]), names)


def _repeated(names: list[str]) -> Bytes:
    if len(set(names)) == len(names):
        return np.zeros(len(names), np.uint8)
    uses = Counter(names)
    return np.array([uses[name] > 1 for name in names], np.uint8)


def _vcf_ids(names: str, chromosomes: list[str]) -> str:
    """Encode the names that came from a VCF, one on each line.

    Its own IDs keep `%`, as they are encoded already, and `;`, which separates two IDs. In a name that was made from
    CHROM, a `;` is part of the contig's name and is encoded.
    """
    if any(";" in chromosome for chromosome in set(chromosomes)):
        pairs = zip(names.split("\n"), chromosomes, strict=True)
        names = "\n".join(
            _percent_encoded(";", name) if name.startswith(f"{contig}:") else name for name, contig in pairs
        )
    return _percent_encoded(_NOT_IN_A_VCF_ID, names)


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
        source = _open_stream(backend, shown(path), text, old_reference, flank_column)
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
    needs_no_escape = not ('"' in joined or "\t" in joined or re.search(r"\n\W", f"\n{joined}"))  # one test for all
    plink_ids = _percent_encoded(_NOT_IN_A_PLINK_ID, joined)
    vcf_ids = _vcf_ids(joined, stated) if source.build else _percent_encoded(_NOT_IN_A_VCF_ID + ";%", joined)
    outcome = np.frombuffer(outcomes, np.uint8)
    if source.build:
        rule_out_other_builds(shown(path), source.build, outcome)
    wanted = genotype_strand or (None if flank_column is None else "flanks")
    return Probes(
        upload_lines(backend, flanks),
        upload_strings(backend, [joined] if needs_no_escape else map(escape_cell, names)),
        upload_strings(backend, [vcf_ids]),
        upload_strings(backend, [plink_ids]),
        np.array(lines, np.int64),
        outcome,
        _repeated(names if plink_ids == joined else plink_ids.split("\n")),
        np.fromiter(map(chromosomes.__getitem__, stated), np.int32, len(stated)),
        list(chromosomes),
        _genotype_strands(shown(path), source, flanks, len(names), wanted),
        "top" in source.strands or wanted == "top",
    )

"""Spiked-in controls: which contigs they are, and whether each is an unmethylated or a methylated one."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from pygpu.errors import InputError
from pygpu.formats.bam.header import Header, other_spelling
from pygpu.formats.contexts import CHG, CHH, CPG
from pygpu.runtime.kernels import Int64s

Kind = Literal["unmethylated", "methylated", "other"]  # "methylated" is so at CpG only; "other" is not judged
NO_CONTROL = -1
LEAST_CPG_CALLS = 20  # for a level to mean anything


class _SpikeIn(NamedTuple):
    pattern: str  # of its usual names and accessions
    length: int
    kind: Kind  # as it is usually sold


class Control(NamedTuple):
    contig: int  # the header's number
    kind: Kind | None  # the expected one, if that is known
    named: bool  # by the user


_SPIKE_INS = (
    _SpikeIn("lambda|^chrL$|J02459|NC_001416", 48_502, "unmethylated"),
    _SpikeIn(r"pUC[-_]?1[89]|^(chr_?)?pUC$|L09137|M77789", 2_686, "methylated"),
    _SpikeIn(r"phage[-_]?T4(?!\d)|T4[-_]?phage|NC_000866|AF158101", 168_903, "other"),  # every C is 5hmC
    _SpikeIn(r"Xp12(?![\d.])", 64_272, "other"),  # every C is 5mC
    _SpikeIn("phi[-_]?X|NC_001422|J02482", 5_386, "other"),  # it is added after conversion
)
_ASSEMBLY_PIECE = re.compile(
    r"scaf|contig|^(ctg|tig|[pu]tg|node|chrUn|chr\d|N[TW]_)|_(random|alt|decoy)$", re.IGNORECASE
)


def _usual_kinds(header: Header) -> dict[int, Kind]:
    """Recognise spike-ins by name, or by a length that can hardly be chance: no other contig is within a tenth."""
    lengths = np.array(header.lengths)
    kinds: dict[int, Kind] = {}
    for pattern, length, kind in _SPIKE_INS:
        alike = np.flatnonzero(abs(lengths - length) <= length // 10).tolist()
        if [lengths[contig] for contig in alike] == [length] and not _ASSEMBLY_PIECE.search(header.names[alike[0]]):
            kinds.setdefault(alike[0], kind)
        search, short = re.compile(pattern, re.IGNORECASE).search, np.flatnonzero(lengths <= 2 * length).tolist()
        kinds |= {contig: kind for contig in short if search(header.names[contig])}
    return kinds


def find_controls(name: str, header: Header, named: Sequence[str]) -> list[Control]:
    """Return the named and the recognised controls, in the header's order. A reference's only contig is the sample."""
    numbers = {contig: number for number, contig in enumerate(header.names)}
    if lacking := [contig for contig in named if contig not in numbers]:
        hint = other_spelling(lacking[0], numbers) or " Map the reads to a reference that has it"
        raise InputError(f"{name} lacks the control contig {lacking[0]}.{hint}")
    kinds, chosen = _usual_kinds(header), {numbers[contig] for contig in named}
    controls = []
    for contig in sorted(chosen.union(kinds if len(numbers) > 1 else ())):
        stated = re.search(r"(?<![a-z])(un|non)?[-_]?meth", header.names[contig], re.IGNORECASE)
        kind: Kind | None = kinds.get(contig) if not stated else "unmethylated" if stated[1] else "methylated"
        controls.append(Control(contig, kind, contig in chosen))
    return controls


def control_numbers(controls: Sequence[Control], contigs: int) -> Int64s:
    """Return, for each of the header's contigs, its number among the controls or NO_CONTROL."""
    numbers = np.full(contigs, NO_CONTROL, np.int64)
    numbers[[control.contig for control in controls]] = np.arange(len(controls))
    return numbers


def settle_kinds(controls: Sequence[Control], calls: Int64s) -> list[Kind]:
    """Decide each control's kind from its calls, which are by control, context and state.

    The name is not enough, since some kits methylate lambda and leave pUC19 alone.
    Failed conversion spares every context alike, so a control whose CpG level stands well above the rest is methylated.
    """
    cpg, rest = calls[:, CPG], calls[:, CHG] + calls[:, CHH]
    cpg_level, rest_level = (states[:, 1] / np.maximum(states.sum(axis=1), 1) for states in (cpg, rest))
    enough = (cpg.sum(axis=1) >= LEAST_CPG_CALLS) & (rest.sum(axis=1) >= LEAST_CPG_CALLS)
    methylated, bare = enough & (cpg_level > rest_level + 0.2), enough & (cpg_level < rest_level + 0.02)
    swapped = any(control.kind == "unmethylated" and found for control, found in zip(controls, methylated, strict=True))
    kinds: list[Kind] = []
    for number, control in enumerate(controls):
        if methylated[number]:
            kinds.append("methylated")
        elif control.kind == "methylated" and swapped and bare[number]:
            kinds.append("unmethylated")
        elif control.kind is None and rest_level[number] > 0.5 and (enough & (rest_level < 0.1)).any():
            kinds.append("other")
        else:
            kinds.append(control.kind or "unmethylated")
    return kinds

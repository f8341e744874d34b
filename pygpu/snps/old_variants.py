"""Read a VCF, and cut each record's flanks from the reference that it was called on."""

import functools
import re
from collections.abc import Iterable, Iterator

import numpy as np

from pygpu.errors import InputError, counted
from pygpu.formats.streams.inputs import shown
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes
from pygpu.snps.chromosomes import contig_finder
from pygpu.snps.old_build import HAS_NEITHER, HAS_REF, SAYS_NOTHING, BuildEvidence
from pygpu.snps.outcomes import BAD_RECORD, FLANK, NO_CONTIG, OTHER_BUILD, OTHER_REF, PLACED, Row

_NO_ALLELE = ".", "*", "<*>", "<NON_REF>"  # they spell no bases at this site
_CONTIG = re.compile(r"##contig=<(?=(?:.*,)?ID=([^,>]+))(?:.*,)?length=(\d{1,18})[,>]")
_SHOWN_CONTIGS = 3
_UNKNOWN_LENGTHS = 0, 2**31 - 1  # what converters write for want of a reference


def _header_lengths(header: list[str]) -> list[tuple[str, int]]:
    """Return the contigs' names and lengths. Those that PLINK writes are only where its last markers lie."""
    if any(line.startswith("##source=PLINK") for line in header):
        return []
    lengths = [(found[1], int(found[2])) for found in map(_CONTIG.match, header) if found]
    return [(name, length) for name, length in lengths if length not in _UNKNOWN_LENGTHS]


def vcf_rows(backend: Backend, file: str, lines: Iterable[str], evidence: BuildEvidence) -> Iterator[Row]:
    """Fill in `evidence` on the way, for `rule_out_other_builds`."""
    old, header, probe, unnamed = evidence.old, [], 0, 0
    find = contig_finder(old.names)
    letters = functools.cache(lambda contig: str(old.letters(backend, contig).data, "ascii"))
    used: set[str] = set()
    for number, line in enumerate(lines, 1):
        if line.startswith("#") or line.isspace():
            header.append(line)
            continue
        chromosome, position, name, ref, alt, *_ = *map(str.strip, line.split("\t", 5)[:5]), "", "", "", ""
        if name in ("", "."):
            name, unnamed = f"{chromosome[:80]}:{position}:{ref}:{alt}", unnamed + 1
        if not (ref and alt and position.isdecimal() and len(position) < 19):
            yield number, name, "", "", BAD_RECORD
        elif (contig := find(chromosome)) < 0:
            yield number, name, chromosome, "", NO_CONTIG
        else:
            bases, start = letters(contig), int(position) - 1
            end, alleles = start + len(ref), "/".join(a for a in alt.split(",") if a not in _NO_ALLELE) or ref
            found, score = bases[start:end] if start >= 0 else "", HAS_REF
            if differs := found != ref.upper():
                swapped = start >= 0 and bases.startswith(tuple(alleles.upper().split("/")), start)
                score = SAYS_NOTHING if swapped or start < 0 or (found + ref.upper()).strip("ACGT") else HAS_NEITHER
            evidence.records.extend((probe, contig, start, score))
            used.add(chromosome)
            flanks = f"{bases[max(0, start - FLANK) : start]}[{ref}/{alleles}]{bases[end : end + FLANK]}"
            yield number, name, chromosome, flanks, OTHER_REF if differs else PLACED
        probe += 1
    evidence.lengths = {find(name): length for name, length in _header_lengths(header) if name in used}
    evidence.renamed = {find(name) for name in used if name != old.names[find(name)]}
    if unnamed:
        warn(
            "%s: %s records have no ID. PLINK's lists fit them once they are named as here: %s",
            *(file, f"{unnamed:,}", "bcftools annotate --set-id '+%CHROM:%POS:%REF:%ALT'"),
        )


def rule_out_other_builds(file: str, evidence: BuildEvidence, outcomes: Bytes) -> None:
    """Give the records that may be another build's their outcome, in place, and name their contigs."""
    if not (doubts := evidence.doubts()):
        return
    probes = np.concatenate([doubt.probes for doubt in doubts])
    outcomes[probes] = OTHER_BUILD
    contigs = [f"{evidence.old.names[doubt.contig]} ({doubt.evidence})" for doubt in doubts[:_SHOWN_CONTIGS]]
    more = f" and {len(doubts) - len(contigs):,} more" * (len(doubts) > len(contigs))
    cause = f"{file} seems to be made on another build than {shown(evidence.old.path)} in {', '.join(contigs)}{more}"
    advice = "Give the FASTA that the VCF was made on as --old-reference"
    if not (outcomes == PLACED).any():
        raise InputError(f"{cause}. {advice}")
    warn("%s cannot be placed: %s. %s", counted(len(probes), "record"), cause, advice)

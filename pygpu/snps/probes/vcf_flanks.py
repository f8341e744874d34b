"""Make probes of a VCF's records, with flanks cut from the reference that it was called on."""

import functools
from collections.abc import Iterable, Iterator

import numpy as np

from pygpu.errors import InputError, counted
from pygpu.formats.streams.inputs import shown
from pygpu.formats.vcf.reading import SiteReader, alt_alleles
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes
from pygpu.snps.chromosomes import contig_finder
from pygpu.snps.outcomes import BAD_RECORD, FLANK, NO_CONTIG, OTHER_BUILD, OTHER_REF, PLACED, ProbeRow
from pygpu.snps.probes.old_build import HAS_NEITHER, HAS_REF, SAYS_NOTHING, BuildEvidence

_SHOWN_CONTIGS = 3


def vcf_rows(backend: Backend, file: str, lines: Iterable[str], evidence: BuildEvidence) -> Iterator[ProbeRow]:
    """Yield a probe for each record. Fill in `evidence` on the way, for `rule_out_other_builds`."""
    old, reader, unnamed = evidence.old, SiteReader(lines), 0
    find = contig_finder(old.names)
    letters = functools.cache(lambda contig: str(old.letters(backend, contig).data, "ascii"))
    used: set[str] = set()
    for probe, (number, chromosome, position, name, ref, alt, well_formed) in enumerate(reader):
        if name in ("", "."):
            name, unnamed = f"{chromosome[:80]}:{position}:{ref}:{alt}", unnamed + 1
        if not well_formed:
            yield number, name, "", "", BAD_RECORD
        elif (contig := find(chromosome)) < 0:
            yield number, name, chromosome, "", NO_CONTIG
        else:
            bases, start = letters(contig), int(position) - 1
            end, alleles = start + len(ref), "/".join(alt_alleles(alt)) or ref
            found, score = bases[start:end] if start >= 0 else "", HAS_REF
            if differs := found != ref.upper():
                swapped = start >= 0 and bases.startswith(tuple(alleles.upper().split("/")), start)
                score = SAYS_NOTHING if swapped or start < 0 or (found + ref.upper()).strip("ACGT") else HAS_NEITHER
            evidence.records.extend((probe, contig, start, score))
            used.add(chromosome)
            flanks = f"{bases[max(0, start - FLANK) : start]}[{ref}/{alleles}]{bases[end : end + FLANK]}"
            yield number, name, chromosome, flanks, OTHER_REF if differs else PLACED
    evidence.lengths = {find(name): length for name, length in reader.contig_lengths() if name in used}
    evidence.renamed = {find(name) for name in used if name != old.names[find(name)]}
    if unnamed:
        warn(
            "%s: %s records have no ID. PLINK's lists fit them once they are named as here: %s",
            *(file, f"{unnamed:,}", "bcftools annotate --set-id '+%CHROM:%POS:%REF:%ALT'"),
        )


def rule_out_other_builds(file: str, evidence: BuildEvidence, outcomes: Bytes) -> None:
    """Give the suspect records the outcome OTHER_BUILD, in place, and warn. Fail if no usable record is left."""
    if not (suspects := evidence.suspects()):
        return
    probes = np.concatenate([suspect.probes for suspect in suspects])
    outcomes[probes] = OTHER_BUILD
    contigs = [f"{evidence.old.names[suspect.contig]} ({suspect.evidence})" for suspect in suspects[:_SHOWN_CONTIGS]]
    more = f" and {len(suspects) - len(contigs):,} more" * (len(suspects) > len(contigs))
    cause = f"{file} seems to be made on another build than {shown(evidence.old.path)} in {', '.join(contigs)}{more}"
    advice = "Give the FASTA that the VCF was made on as --old-reference"
    if not (outcomes == PLACED).any():
        raise InputError(f"{cause}. {advice}")
    warn("%s cannot be placed: %s. %s", counted(len(probes), "record"), cause, advice)

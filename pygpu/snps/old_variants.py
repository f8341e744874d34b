"""Read a VCF, and cut each record's flanks from the reference that it was called on."""

import functools
from collections.abc import Iterable, Iterator

from pygpu.errors import InputError
from pygpu.formats.fasta import Reference
from pygpu.formats.inputs import shown
from pygpu.run_log import warn
from pygpu.runtime.backend import Backend
from pygpu.snps.contigs import contig_finder
from pygpu.snps.outcomes import BAD_RECORD, FLANK, NO_CONTIG, OTHER_REF, PLACED, Row

_NO_ALLELE = ".", "*", "<*>", "<NON_REF>"  # they spell no bases at this site


def vcf_rows(backend: Backend, file: str, lines: Iterable[str], old: Reference) -> Iterator[Row]:
    find = contig_finder(old.names)
    letters = functools.cache(lambda contig: str(old.letters(backend, contig).data, "ascii"))
    compared = differing = unnamed = 0
    for number, line in enumerate(lines, 1):
        if line.startswith("#") or line.isspace():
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
            differs = start < 0 or bases[start:end] != ref.upper()
            flanks = f"{bases[max(0, start - FLANK) : start]}[{ref}/{alleles}]{bases[end : end + FLANK]}"
            yield number, name, chromosome, flanks, OTHER_REF if differs else PLACED
            compared, differing = compared + 1, differing + differs
    if 2 * differing > compared:  # on another build a quarter agree by chance, and would be placed wrongly
        raise InputError(
            f"{file}: REF differs from {shown(old.path)} in {differing:,} of {compared:,} records. "
            "Give the FASTA that the VCF was made on as --old-reference"
        )
    if unnamed:
        warn(
            "%s: %s records have no ID. PLINK's lists fit them once they are named as here: %s",
            *(file, f"{unnamed:,}", "bcftools annotate --set-id '+%CHROM:%POS:%REF:%ALT'"),
        )

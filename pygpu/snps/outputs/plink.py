"""Choose the probes of PLINK's lists, so that the genotypes that pass through them come out right."""

from typing import NamedTuple

import numpy as np

from pygpu.report.parts import Json
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s
from pygpu.snps.outcomes import BY_CHROMOSOME
from pygpu.snps.outputs.variants import MarkerVariants
from pygpu.snps.placement.classify import ProbePlacements
from pygpu.snps.probes.reading import Probes
from pygpu.snps.probes.strands import OPPOSITE, UNKNOWN

FLIP = ".flip.txt"
_USES = {
    "top": "genotypes on Illumina's TOP strand",
    "plus": "genotypes on the plus strand of the input's build",
    "flanks": "genotypes on the strand of the flanks",
}


class PlinkLists(NamedTuple):
    """The numbers of the probes in each list, on the host."""

    moved: Int64s
    excluded: Int64s
    pseudoautosomal: Int64s  # PLINK's chromosome XY
    flips: dict[str, Int64s]  # by the file's ending
    metrics: Json


def choose_lists(
    backend: Backend, probes: Probes, placements: ProbePlacements, variants: MarkerVariants, pseudoautosomal: Int64s
) -> PlinkLists:
    """If the genotypes may be on several strands, each gets a flip list. `.flip.txt` is made only if those agree."""
    moved, reverse = backend.to_host(placements.outcome) <= BY_CHROMOSOME, backend.to_host(placements.best.reverse) != 0
    respelled = (backend.to_host(variants.respelled) != 0) & (not probes.indels_as_letters)
    unknown = np.logical_or.reduce([relation == UNKNOWN for relation in probes.strands.values()])
    left_out = []
    for reason, flags in (
        ("another probe has the same name", probes.repeated != 0),
        ("a flip cannot give the new alleles", respelled),
        ("the input does not tell the genotypes' strand", unknown),
    ):
        if count := int((moved & flags).sum()):
            left_out.append({"reason": reason, "probes": count})
        moved &= ~flags

    by_strand = {name: np.flatnonzero(moved & (reverse ^ (each == OPPOSITE))) for name, each in probes.strands.items()}
    lists = {f".flip-{name}.txt": (_USES[name], flipped) for name, flipped in by_strand.items() if len(by_strand) > 1}
    first, *others = by_strand.values()
    if all(np.array_equal(first, other) for other in others):
        lists[FLIP] = " or ".join(_USES[name] for name in by_strand), first
    described = [{"ending": ending, "for": use, "probes": len(flipped)} for ending, (use, flipped) in lists.items()]
    return PlinkLists(
        np.flatnonzero(moved),
        np.flatnonzero(~moved),
        pseudoautosomal,
        {ending: flipped for ending, (_, flipped) in lists.items()},
        {"moved": int(moved.sum()), "flip_lists": described, "placed_but_excluded": left_out},
    )

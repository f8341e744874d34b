"""How markers' flanks are scored: as reads are by default, but an ambiguous base is a mismatch like any other."""

from pygpu.mapping.short.scoring import DEFAULT_SCORING

FLANK_SCORING = DEFAULT_SCORING._replace(ambiguous=DEFAULT_SCORING.mismatch)
SUBSTITUTION_COST = FLANK_SCORING.match + FLANK_SCORING.mismatch
FEWEST_KNOWN = 30  # bases of A, C, G and T that a probe's flanks must have
SHORTEST_SPAN = 24  # bases: a shorter alignment is found somewhere in a large genome by chance

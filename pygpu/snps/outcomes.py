"""What can become of a probe, and the limits that decide it.

An outcome is a row of OUTCOMES. Their order matters: those up to BY_CHROMOSOME are placed, those from NO_HIT on have
no usable alignment, and those from FIRST_MALFORMED on are faults of the input.
"""

from pygpu.snps.scoring import FEWEST_KNOWN

FLANK = 150  # bases used on each side of the marker
LONGEST_ALLELE, MOST_ALLELES = 500, 16
OUTCOMES: list[tuple[str, str]] = []  # each one's status and reason


def _outcome(status: str, reason: str) -> int:
    OUTCOMES.append((status, reason))
    return len(OUTCOMES) - 1


PLACED = _outcome("placed", ".")
BY_CHROMOSOME = _outcome("placed", "the stated chromosome broke a tie")
TIED = _outcome("ambiguous", "other places fit about as well")
REPETITIVE = _outcome("ambiguous", "the flanks have too many copies to compare")
NO_SITE = _outcome("uncertain", "the flanks align, but the marker does not")
GAP_NEARBY = _outcome("uncertain", "a gap beside the marker leaves its position or its length open")
ONE_FLANK = _outcome("uncertain", "one flank does not align beside the marker")
ON_UNKNOWN = _outcome("uncertain", "the reference has no A, C, G or T at the marker")
OTHER_CHROMOSOME = _outcome("conflict", "the best place is on another chromosome than the stated one")
CHROMOSOME_ABSENT = _outcome("conflict", "the reference lacks the stated chromosome, and the best place is on another")
UNCONFIRMED = _outcome("conflict", "the best place is not known to be on the stated chromosome, and may be a copy")
NO_HIT = _outcome("unmapped", "no place resembles the flanks")
POOR_HIT = _outcome("unmapped", "the best place differs too much from the flanks")
TOO_SHORT = _outcome("unmapped", f"the flanks have fewer than {FEWEST_KNOWN} known bases")
FIRST_MALFORMED = len(OUTCOMES)
NO_NAME = _outcome("malformed", "expected a name")
NO_MARKER = _outcome("malformed", "expected flanks with one marker, as LEFT[A/G]RIGHT")
BAD_BASE = _outcome("malformed", "expected flanks of A, C, G, T, N or other IUPAC bases")
BAD_ALLELE = _outcome("malformed", "expected two alleles or more, each of A, C, G and T, or - for no base")
TOO_LARGE = _outcome("malformed", f"expected at most {MOST_ALLELES} alleles, of at most {LONGEST_ALLELE} bases")
BAD_HEADER = _outcome("malformed", "expected dbSNP's header, with alleles= and a pos= or allelePos= in the sequence")
BAD_LENGTH = _outcome("malformed", "expected the header's length, and the marker's IUPAC letter at its position")
BAD_RECORD = _outcome("malformed", "expected CHROM, POS, ID, REF and ALT between tabs, with POS a whole number")
NO_CONTIG = _outcome("malformed", "the old reference lacks the contig")
OTHER_REF = _outcome("malformed", "REF differs from the old reference")
OTHER_BUILD = _outcome("malformed", "the old reference seems to have another build of this contig than the VCF")

ProbeRow = tuple[int, str, str, str, int]
"""What a reader gives for each probe: its line, name, stated chromosome, LEFT[A/G]RIGHT, and outcome so far."""

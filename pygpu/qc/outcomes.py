"""What cleaning did to each read: where the read goes, and the histograms from which the metrics are made."""

from pygpu.qc.adapters.by_overlap import UNKNOWN_INSERT
from pygpu.qc.filters import PASSED
from pygpu.qc.trimming import TrimPoints
from pygpu.reads.batch import LONGEST_SHORT_READ
from pygpu.runtime.kernels import Bytes, Int32s, kernel

DROPPED, UNPAIRED, KEPT = range(3)  # a read's destination: it failed; only its mate did; or neither
# The histograms, each of which counts reads:
POLY_G, ADAPTER, CLIPPED, POOR_ENDS = range(4)  # by the number of bases that this step removed
FILTER_RESULT = 4  # by their template's filter result
ADAPTER_CYCLE = 5  # by 1 + the 0-based cycle at which the adapter starts; 0 for none
INSERT = 6  # by 1 + the insert size, for read 2; 0 for an unknown size and for other reads
HISTOGRAMS = 7
VALUES = 2 * LONGEST_SHORT_READ + 2  # in each


@kernel()
def record_outcomes(
    read: int, lengths: Int32s, paired: bool, cuts: TrimPoints, inserts: Int32s, bins: Int32s, destinations: Bytes
) -> None:
    """Write a read's destination, and its bin in each of the histograms, numbered through all of them.

    The destination counts two tests: whether the read passed, and whether its whole template did.
    """
    result, at = max(cuts.filter_result[read], cuts.filter_result[read ^ paired]), read * HISTOGRAMS
    destinations[read] = int(cuts.filter_result[read] == PASSED) + int(result == PASSED)
    tail, adapter = cuts.before_poly_g[read], cuts.before_adapter[read]  # the lengths left after each step
    clipped = cuts.clip_end[read] - cuts.clip_start[read]
    bins[at + POLY_G], bins[at + ADAPTER] = lengths[read] - tail, tail - adapter
    bins[at + CLIPPED], bins[at + POOR_ENDS] = adapter - clipped, clipped - cuts.end[read] + cuts.start[read]
    bins[at + FILTER_RESULT], bins[at + ADAPTER_CYCLE] = result, adapter + 1 if adapter < tail else 0
    bins[at + INSERT] = inserts[read >> 1] - UNKNOWN_INSERT if read & paired else 0
    for histogram in range(HISTOGRAMS):
        bins[at + histogram] += histogram * VALUES

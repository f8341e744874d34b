"""Say when a sample's depth is not to be trusted.

A panel covers little of its genome, and a low-pass sample is shallow. Both are healthy, so neither is a finding alone.
"""

from pygpu.depth.coverage import SampleCoverage
from pygpu.report.numbers import count, percent, rounded
from pygpu.run_log import fail, warn

_NEXT_TO_NOTHING, _LITTLE = 0.005, 0.05  # shares of bases covered
_FEWEST_LOW_PASS_READS = 10_000
_LEAST_COUNTED = 0.1  # of the records
_DEEP = 5  # the mean depth of the covered bases, if reads were aimed at them
_MOST_DROPOUT = 1 / 3  # of the regions' bases
_FEWEST_TIES, _MOST_TIES = 100, 0.1  # on ALT contigs: reads, and reads a base as a share of the primary assembly's


def mostly_duplicates(coverage: SampleCoverage) -> bool:
    return coverage.with_duplicates.mean > 2 * coverage.territory.mean


def _judge_breadth(coverage: SampleCoverage) -> None:
    """Judge the share of bases that have any read. Duplicates count here: they show where reads were aimed."""
    depths, regions = coverage.with_duplicates, coverage.regions
    covered = depths.covered(1)
    deep = depths.mean >= _DEEP * covered > 0
    # Regions that take up most of the genome may be a low-pass sample's bins.
    targeted = regions is not None and 2 * coverage.primary_bases(regions) < coverage.primary_bases(coverage.genome)
    scope = "the regions' bases" if regions else "the reference"
    fact = f"next to nothing is covered: {percent(covered)} of {scope}"
    if covered < _LITTLE and coverage.usable_records < _LEAST_COUNTED * coverage.records:
        usable = f"{count(coverage.usable_records)} of {count(coverage.records)} records"
        fail(f"{fact}, as only {usable} are mapped and pass the filters. Check the species and the reference")
    elif covered < _LITTLE and targeted:
        fail(f"{fact}. Check that they are this assay's targets, on this build of the reference")
    elif covered < _NEXT_TO_NOTHING and not deep and coverage.usable_records < _FEWEST_LOW_PASS_READS:
        fail(
            f"{fact}, by {count(coverage.usable_records)} reads. Check the library's yield, and that the file is whole"
        )
    elif regions and 1 - covered > _MOST_DROPOUT and (targeted or deep):
        warn(
            f"{percent(1 - covered)} of the regions' bases have no read. Targets have dropped out, "
            "or the regions are another assay's or another build's"
        )


def _judge_alt_contigs(name: str, coverage: SampleCoverage) -> None:
    """An ALT-aware mapper leaves an ALT contig only the reads of the little sequence that its chromosome lacks."""
    primary_bases = coverage.primary_bases(coverage.genome)
    expected = coverage.reads_on_primary * (int(coverage.genome.bases.sum()) - primary_bases) / primary_bases
    if coverage.ties_on_alt >= max(_FEWEST_TIES, _MOST_TIES * expected):
        warn(
            f"{name} seems to be mapped without regard to ALT contigs: {count(coverage.ties_on_alt)} reads lie on "
            "them and fit elsewhere as well. The chromosomes lack those reads, and so may show false losses. "
            "Map the reads again with `pygpu map`"
        )


def judge_sample(coverage: SampleCoverage) -> None:
    name = coverage.name
    if not coverage.reads:
        fail(
            f"{name}: none of its {count(coverage.records)} records counts, so every depth is 0. "
            "Check that the reads are mapped, and that the filters on MAPQ and flags leave some"
        )
    elif coverage.territory.at_least[0]:
        _judge_breadth(coverage)
    _judge_alt_contigs(name, coverage)
    if mostly_duplicates(coverage):
        plain, full = coverage.territory.mean, coverage.with_duplicates.mean
        warn(
            f"duplicates remove {percent(1 - plain / full)} of the depth: the mean is {rounded(plain)}x without them "
            f"and {rounded(full)}x with them. If the reads are amplicons, count them with --exclude-flags 772; "
            "if not, the library has few distinct molecules"
        )


def judge_control(coverage: SampleCoverage) -> None:
    name = coverage.name
    if not coverage.reads:
        warn(f"the control {name}: none of its {count(coverage.records)} records counts, so there are no ratios")
    _judge_alt_contigs(f"the control {name}", coverage)

"""What a sample's results take from all its lanes together. Shards store it for their own lanes, for `gather`."""

from collections.abc import Sequence
from typing import NamedTuple

from pygpu.alignments.sample import AlignedSample
from pygpu.alignments.shards import LaneResults
from pygpu.mapping.bisulfite.metrics import LIBRARIES_NOTE
from pygpu.qc import QcRules
from pygpu.qc.cleaner import Cleaner
from pygpu.qc.metrics import qc_metrics
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend


class RunStart(NamedTuple):
    """What the first reads of a `Run` showed. Shards store it."""

    name: str
    fingerprint: str  # empty if it has no reads
    orphans: bool
    library: int | None  # the kind of bisulfite library that it is mapped as


class Copies:
    """Warns of each run that starts as an earlier one did."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}  # by fingerprint

    def check(self, run: RunStart) -> None:
        if run.fingerprint and not run.orphans:
            if earlier := self._names.get(run.fingerprint):
                warn("%s starts with the same reads as %s, so they are mapped twice. Give one", run.name, earlier)
            self._names.setdefault(run.fingerprint, run.name)


def add_results(sample: AlignedSample, runs: Sequence[RunStart], cleaner: Cleaner | None) -> None:
    """Complete the sample's counts, from the runs and the cleaning of all its lanes."""
    libraries = set[int]()
    for run in runs:
        if run.library is not None and not (run.orphans and libraries):
            libraries.add(run.library)
    sample.counts.notes[LIBRARIES_NOTE] = sorted(libraries)
    sample.counts.qc = qc_metrics(cleaner, sample.name) if cleaner else None


def results_to_store(runs: Sequence[RunStart], cleaner: Cleaner | None) -> LaneResults:
    """`runs` and `cleaner` are of the lanes that the shard leads."""
    if cleaner is None:
        return LaneResults({"runs": runs, "qc": None}, {})
    values, tables = cleaner.totals()
    trims = not cleaner.rules.disable_adapter_trimming
    return LaneResults({"runs": runs, "qc": values, "trims adapters": trims}, tables)


def add_stored_results(backend: Backend, sample: AlignedSample, shards: Sequence[LaneResults]) -> None:
    """Do as `add_results` does. The shards are in order of number, and so their lanes are in order too."""
    runs, copies, cleaner = [RunStart(*run) for shard in shards for run in shard.values["runs"]], Copies(), None
    for run in runs:
        copies.check(run)
    if shards[0].values["qc"]:
        cleaner = Cleaner(backend, QcRules(disable_adapter_trimming=not shards[0].values["trims adapters"]))
        for values, tables in shards:
            cleaner.add_totals(values["qc"], tables)
    add_results(sample, runs, cleaner)

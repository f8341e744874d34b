"""Normalise a sample's depth, and write all its files."""

from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import asdict
from pathlib import Path

from pygpu.depth.coverage import DepthScope, SampleCoverage
from pygpu.depth.results import findings, metrics
from pygpu.depth.results.metrics import DepthSummary
from pygpu.depth.results.mosdepth_files import write_mosdepth_files
from pygpu.depth.results.normalisation import make_signal, window_content
from pygpu.depth.results.tracks import write_ratios, write_track, write_windows
from pygpu.depth.settings import DepthSettings
from pygpu.report import write_report
from pygpu.report.metrics_files import write_metrics
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend

WINDOWS, METRICS, _RATIOS, _TRACK, _REPORT = ".windows.bed.gz", ".depth.json", ".cnr", ".bw", ".depth.html"
# What follows the prefix in the files of every run. The metrics list those that only some runs write.
ENDINGS = WINDOWS, METRICS, _RATIOS, _TRACK, _REPORT, ".mosdepth.summary.txt", ".mosdepth.global.dist.txt"
_FILES_AT_ONCE = 6


class DepthWriter:
    """Starts at once on what needs only the reference, on a thread of its own. It must be closed.

    `names` are those of the regions, and none for fixed windows.
    """

    def __init__(self, backend: Backend, settings: DepthSettings, scope: DepthScope, names: list[str]) -> None:
        self._backend, self._settings, self._scope, self._names = backend, settings, scope, names
        self._pool = ThreadPoolExecutor(min(backend.threads, _FILES_AT_ONCE))
        self._content = self._pool.submit(window_content, backend, scope, settings.max_n)

    def write(
        self, stem: Path, sample: str, coverage: SampleCoverage, control: SampleCoverage | None = None
    ) -> DepthSummary:
        """Judge the sample, and write files whose names start with `stem`, side by side."""
        backend, settings, scope, submit = self._backend, self._settings, self._scope, self._pool.submit
        findings.judge_sample(coverage)
        if control:
            findings.judge_control(control)
        content, areas = self._content.result(), [each.windows.area for each in (coverage, control) if each]
        signal = make_signal(content, areas, settings.gc_normalisation)
        if not signal.unmasked.any():
            warn("every window is masked, for its share of N or for having no depth in the control")

        reads = coverage.windows.reads, settings.multi_mappers == "all"
        gc_bias = submit(metrics.gc_bias, content, signal, settings.gc_normalisation)
        track = submit(metrics.track, scope, signal)
        files = [
            submit(write_track, backend, Path(f"{stem}{_TRACK}"), scope, signal),
            submit(write_ratios, backend, Path(f"{stem}{_RATIOS}"), scope, self._names, signal),
            submit(write_windows, backend, Path(f"{stem}{WINDOWS}"), scope, *reads, content.gc, signal),
            submit(write_mosdepth_files, backend, stem, scope.reference.names, coverage),
        ]
        try:
            summary = metrics.summarise(coverage, signal)
            report = {
                "settings": settings.reported(),
                "summary": asdict(summary),
                "covered": metrics.covered(coverage.territory),
                "gc_bias": gc_bias.result(),
                "track": track.result(),
            }
            if findings.mostly_duplicates(coverage):
                report["covered_with_duplicates"] = metrics.covered(coverage.with_duplicates)
            extras = [".mosdepth.region.dist.txt"] * scope.are_regions
            written = write_metrics(Path(f"{stem}{METRICS}"), "depth", sample, report, scope.reference.path, extras)
            write_report([written], f"{stem}{_REPORT}")
        finally:
            wait(files)  # or one might appear after the folder has been cleared
        for file in files:
            file.result()
        return summary

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

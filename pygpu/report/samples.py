"""Read metrics files, and gather them by sample."""

import codecs
import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pygpu import __version__
from pygpu.errors import DAMAGE, InputError, reading
from pygpu.report.parts import Json, Section
from pygpu.report.sections import depth, mapping, methylation, networks, qc, snps
from pygpu.run_log import Finding

KINDS = {
    "qc": qc.section,
    "mapping": mapping.section,
    "depth": depth.section,
    "methylation": methylation.section,
    "snpmap": snps.section,
    "network": networks.summary,
    "directed-network": networks.summary,
    "cliques": networks.complexes,
    "quasi-cliques": networks.complexes,
    "plexes": networks.complexes,
    "sets": networks.complexes,
    "motifs": networks.motifs,
}
"""Each kind of metrics, in the order of the page."""
_MOST_DIGITS = 100


@dataclass(frozen=True)
class Metrics:
    path: Path
    sample: str
    kind: str
    section: Section
    findings: Sequence[Finding] | None = None
    """None in the files of the first release."""
    reference: str = ""
    command: str = ""
    network: "Metrics | None" = None
    """The summary of the network that was analysed, which several files may share."""


@dataclass(frozen=True)
class Sample:
    name: str
    metrics: Sequence[Metrics]

    @cached_property
    def findings(self) -> list[Finding]:
        """Failures come first. Within a level, an earlier step's findings lead, since they often cause the rest."""
        found = dict.fromkeys(finding for one in self.metrics for finding in one.findings or ())
        return sorted(found, key=lambda finding: finding.level != "fail")

    @property
    def status(self) -> str | None:
        """Return the level of the worst finding. Only a sample whose files were all judged can pass."""
        if self.findings:
            return self.findings[0].level
        return None if any(one.findings is None for one in self.metrics) else "pass"


def read_samples(paths: Sequence[Path]) -> list[Sample]:
    return by_sample([_read(path) for path in {os.path.realpath(path): path for path in paths}.values()])


def by_sample(files: Sequence[Metrics]) -> list[Sample]:
    """Samples come in natural order. Files that share a sample and a kind, as lanes do, are samples of their own."""
    found = sorted(files, key=_order)
    uses = Counter((one.sample, one.kind) for one in found)
    groups: dict[tuple[str, Path | None], list[Metrics]] = {}
    for one in found:
        groups.setdefault((one.sample, one.path if uses[one.sample, one.kind] > 1 else None), []).append(one)
    for group in groups.values():
        summaries = {repr(one.network.section): one.network for one in group if one.network}
        group[:] = sorted([*summaries.values(), *group], key=_order)
    names = Counter((name, path.name) for name, path in groups if path)
    return [
        Sample(f"{name} ({path.name if names[name, path.name] == 1 else path})" if path else name, group)
        for (name, path), group in groups.items()
    ]


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn what a damaged file causes inside the block into an error that names it."""
    try:
        yield
    except DAMAGE as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise InputError(
            f"{path}: the metrics are damaged ({problem}). Run the command that wrote them again"
        ) from error


def _order(metrics: Metrics) -> tuple[str, str, int, Path]:
    padded = re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), metrics.sample.casefold())
    return padded, metrics.sample, list(KINDS).index(metrics.kind), metrics.path


def _read(path: Path) -> Metrics:
    with blaming(path):
        return as_metrics(path, _load(path))


def as_metrics(path: Path, content: Json) -> Metrics:
    with blaming(path):
        if "pygpu" not in content:
            raise InputError(
                f"{path}: expected the JSON metrics of pygpu, found another kind of file. For fastp's, use MultiQC"
            )
        sample, kind, version = (str(content["pygpu"][key]) for key in ("sample", "kind", "version"))
        if kind not in KINDS:
            raise InputError(f"{path}: pygpu {__version__} cannot show {kind!r} metrics. Use pygpu {version} or later")
        network = None
        if "network" in content:
            way = "directed-" if content["network"]["directed"] else ""
            network = Metrics(path, sample, f"{way}network", networks.summary(content), findings=())
        findings = list(map(_finding, content["findings"])) if "findings" in content else None
        reference, command = (str(content["pygpu"].get(key, "")) for key in ("reference", "command"))
        return Metrics(path, sample, kind, KINDS[kind](content), findings, reference, command, network)


def _finding(stored: Json) -> Finding:
    if stored["level"] not in ("warn", "fail"):
        raise ValueError(f"a finding has the level {stored['level']!r:.40}")
    return Finding(stored["level"], str(stored["message"]))


def _whole_number(digits: str) -> int:
    """Parse a JSON integer, but refuse one too large for a float: samples are compared in floats."""
    if len(digits) > _MOST_DIGITS:
        raise ValueError(f"a number has {len(digits):,} digits")
    return int(digits)


def _load(path: Path) -> Json:
    """Parse a metrics file. Its start is checked first, so that a BAM given by mistake is not read to its end."""
    with reading(path), path.open("rb") as file:
        if file.peek().removeprefix(codecs.BOM_UTF8).lstrip()[:1] != b"{":
            return {}
        return json.load(file, parse_int=_whole_number, parse_constant=lambda _: None)

"""The options of a mapping run that decide its records, and that all the shards of a sample must therefore share."""

from dataclasses import asdict, dataclass

from pygpu.errors import UsageError, check_choice
from pygpu.mapping.bisulfite.libraries import AUTO, LIBRARIES
from pygpu.mapping.bisulfite.rrbs import Rrbs
from pygpu.mapping.short.insert_size import InsertSize
from pygpu.mapping.short.options import AlignmentOptions
from pygpu.mapping.short.records.placements import MULTI_MAPPERS
from pygpu.qc import QcRules
from pygpu.reads.tagging import Tagging, check_tagging


def check_type(name: str, value: object, kind: type, expected: str) -> None:
    """Refuse a keyword from Python that is neither None nor of this type."""
    if value is not None and not isinstance(value, kind):
        raise UsageError(f"{name} must be {expected}, not {value!r:.60}")


@dataclass(frozen=True, kw_only=True)
class MappingOptions:
    multi_mappers: str
    bisulfite: str | None  # the kind of library that the user stated
    rrbs: Rrbs | None
    qc: QcRules | None
    phred: int | None
    alignment: AlignmentOptions
    insert_size: InsertSize | None
    tagging: Tagging

    def __post_init__(self) -> None:
        check_choice("multi_mappers", self.multi_mappers, MULTI_MAPPERS)
        check_choice("bisulfite", self.bisulfite, (AUTO, *LIBRARIES, None))
        check_type("rrbs", self.rrbs, Rrbs, "Rrbs(...) from pygpu.mapping")
        check_type("qc", self.qc, QcRules, "QcRules(...) from pygpu.qc")
        check_type("alignment", self.alignment, AlignmentOptions, "AlignmentOptions(...) from pygpu.mapping")
        if self.rrbs and not self.bisulfite:
            raise UsageError("--rrbs needs --bisulfite")
        check_tagging(self.tagging)

    def by_flag(self) -> dict[str, str]:
        """Spell out each value, under the name that the command line has for it."""
        values = {
            "multi_mappers": self.multi_mappers,
            "bisulfite": self.bisulfite,
            "rrbs": bool(self.rrbs),
            "rrbs_site": self.rrbs and self.rrbs.site,
            "rrbs_sizes": self.rrbs and (self.rrbs.shortest, self.rrbs.longest),
            "qc": bool(self.qc),
            **(asdict(self.qc) if self.qc else {}),
            "phred64": self.phred == 64,
            **asdict(self.alignment),
            "insert_size": self.insert_size,
            **self.tagging._asdict(),
        }
        return {f"--{name.replace('_', '-')}": repr(value) for name, value in values.items()}

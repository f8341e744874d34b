"""HTML reports, made from the JSON metrics that the commands write. Only the names here are public."""

from pygpu.report.page import write_report

__all__ = ["write_report"]

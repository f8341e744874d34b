"""Format counts, shares and lengths for a page."""

from collections.abc import Callable

Format = Callable[[float], str]


def share(part: float | None, whole: float) -> float | None:
    return None if part is None or not whole else part / whole


def count(value: float) -> str:
    return f"{value:,.0f}"


def rounded(value: float) -> str:
    """Three significant digits, or all before the point."""
    return count(value) if abs(value) >= 100 else f"{value:.3g}"


def short(value: float) -> str:
    """A count such as 9,876, 98.8 k or 9.88 M."""
    for prefix, size, least in ("T", 1e12, 1e12), ("G", 1e9, 1e9), ("M", 1e6, 1e6), ("k", 1e3, 1e4):
        if value >= least:
            return f"{rounded(value / size)} {prefix}"
    return count(value)


def percent(value: float) -> str:
    """A share that is neither 0 nor 1 is never rounded to 0 % or 100 %."""
    if value in (0, 1):
        return f"{100 * value:.0f} %"
    if not 0.0001 <= value <= 0.9999:
        return "< 0.01 %" if value < 0.5 else "> 99.99 %"
    return f"{100 * value:.{1 if 0.01 <= value <= 0.99 else 2}f} %"


def bases(value: float) -> str:
    return f"{count(value)} bp"


def fold(value: float) -> str:
    return f"{rounded(value)}\N{MULTIPLICATION SIGN}"


def shown(value: float | None, style: Format) -> str:
    return "\N{EN DASH}" if value is None else style(value)

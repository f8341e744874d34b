"""Draw the bar chart of docs/performance/mapping.md from that page's tables."""

from collections.abc import Iterator
from html import escape
from itertools import takewhile
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/performance/mapping.md"
PLOT = PAGE.with_name("performance.svg")
PANELS = {  # each title: the headings of its table's column of labels and column of values
    "Mapping: million reads a second": ("run, on HG", "M reads/s"),
    "pygpu's 40 M reads: seconds by stage": ("stage", "seconds"),
    "pygpu's 40 M reads: the card's seconds in kernels": ("kernels", "seconds"),
}
WIDTH, LABELS, LONGEST, LINE = 720, 270, 390, 22  # pixels


def column(first: str, heading: str) -> dict[str, str]:
    """Return one column by the rows' labels, of the table whose first heading is `first`."""
    lines = PAGE.read_text().replace("`", "").replace(" †", "").splitlines()
    start = next(number for number, line in enumerate(lines) if line.startswith(f"| {first} |"))
    headings, _, *rows = ([cell.strip() for cell in line.split("|")[1:]] for line in takewhile(bool, lines[start:]))
    return {row[0]: row[headings.index(heading)] for row in rows}


def svg_rows() -> Iterator[str]:
    """Yield the SVG of each row of the chart: a title, a labelled bar, or nothing between two panels."""
    for title, headings in PANELS.items():
        yield f'<text x="12" font-weight="bold">{escape(title)}</text>'
        values = column(*headings)
        most = max(map(float, values.values()))
        for label, value in values.items():
            length = round(LONGEST * float(value) / most)
            yield (
                f'<text x="{LABELS - 8}" text-anchor="end">{escape(label)}</text>'
                f'<rect x="{LABELS}" y="-12" width="{length}" height="15" fill="#2a6fb0"/>'
                f'<text x="{LABELS + length + 6}">{value}</text>'
            )
        yield ""


def chart() -> str:
    lines = list(svg_rows())
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{LINE * len(lines)}" '
        'font-family="sans-serif" font-size="13">\n<rect width="100%" height="100%" fill="white"/>\n'
        + "".join(f'<g transform="translate(0 {LINE * row})">{line}</g>\n' for row, line in enumerate(lines, 1) if line)
        + "</svg>\n"
    )


if __name__ == "__main__":
    PLOT.write_text(chart())

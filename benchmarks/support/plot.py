"""Draw docs/performance/performance.svg from the tables of docs/performance/performance.md."""

from collections.abc import Iterator
from html import escape
from itertools import takewhile
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/performance/performance.md"
PANELS = {  # a title, and the headings of its table's first column and of the figures
    "Mapping to G: million reads a second": ("mapper, on G", "M reads/s"),
    "pygpu's 40 M reads: seconds by stage": ("stage", "seconds"),
    "pygpu's 40 M reads: the card's seconds in kernels": ("kernels", "seconds"),
}
WIDTH, LABELS, LONGEST, LINE = 720, 270, 390, 22  # pixels


def column(first: str, heading: str) -> dict[str, str]:
    lines = PAGE.read_text().replace("`", "").splitlines()
    start = next(number for number, line in enumerate(lines) if line.startswith(f"| {first} |"))
    headings, _, *rows = ([cell.strip() for cell in line.split("|")[1:]] for line in takewhile(bool, lines[start:]))
    return {row[0]: row[headings.index(heading)] for row in rows}


def lines_of_marks() -> Iterator[str]:
    for title, headings in PANELS.items():
        yield f'<text x="12" font-weight="bold">{escape(title)}</text>'
        figures = column(*headings)
        most = max(map(float, figures.values()))
        for label, figure in figures.items():
            length = round(LONGEST * float(figure) / most)
            yield (
                f'<text x="{LABELS - 8}" text-anchor="end">{escape(label)}</text>'
                f'<rect x="{LABELS}" y="-12" width="{length}" height="15" fill="#2a6fb0"/>'
                f'<text x="{LABELS + length + 6}">{figure}</text>'
            )
        yield ""


def main() -> None:
    lines = list(lines_of_marks())
    PAGE.with_suffix(".svg").write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{LINE * len(lines)}" '
        'font-family="sans-serif" font-size="13">\n<rect width="100%" height="100%" fill="white"/>\n'
        + "".join(f'<g transform="translate(0 {LINE * row})">{line}</g>\n' for row, line in enumerate(lines, 1) if line)
        + "</svg>\n"
    )


if __name__ == "__main__":
    main()

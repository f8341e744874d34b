"""The manual's pages, by the stems of their files."""

from support.folders import ROOT

_FILES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = {path.stem: path for path in _FILES}
assert len(PAGES) == len(_FILES), "two pages have one name"


def page_text(name):
    return PAGES[name].read_text()

"""What the manual refers to exists: options, links, files of the repository and benchmarks."""

import re

import pytest
from support.folders import ROOT
from support.manual import PAGES, page_text

from benchmarks.support import plot
from pygpu.cli import main

each_page = pytest.mark.parametrize("page", PAGES)
FOLDERS = r"\.ci|\.github|benchmarks|bin|conf|containers|docs|modules|pygpu|subworkflows|tests|tools|workflows"
# A path from the repository's root. `install pygpu/map` names an nf-core module instead.
REPOSITORY_PATH = re.compile(rf"(?<![\w/.-])(?<!install )(?:{FOLDERS})/[\w/.*-]*")


@each_page
def test_options_in_the_text_exist(page):
    for quoted in re.findall(r"`pygpu ([a-z]+(?: [^`]*)?)`", page_text(page)):
        command, words = main, quoted.split()
        while words and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        flags = {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
        assert {word for word in words if re.fullmatch(r"--?[a-zA-Z][\w-]*", word)} <= flags, quoted


def anchors_of(path):
    titles = re.findall(r"^#+ (.*)", re.sub(r"(?ms)^```.*?^```", "", path.read_text()), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@each_page
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page_text(page)):
        target = PAGES[page].parent / name if name else PAGES[page]
        assert target.exists(), name
        assert not anchor or anchor in anchors_of(target), f"{name}#{anchor}"


@pytest.mark.parametrize("page", sorted(PAGES.keys() - {"README", "CHANGELOG"}))
def test_the_readme_links_to_the_page(page):
    assert f"({PAGES[page].relative_to(ROOT)})" in page_text("README")


@each_page
def test_paths_in_the_text_exist(page):
    without_links = re.sub(r"\]\([^)]*\)", "]", page_text(page))
    paths = [path.rstrip("./") for path in REPOSITORY_PATH.findall(without_links)]
    assert [path for path in paths if not any(ROOT.glob(path))] == []


@each_page
def test_benchmarks_and_their_options_exist(page):
    """This reads their source, since some cannot be imported without a GPU's packages or a peer."""
    shared_options = (ROOT / "benchmarks/support/timing.py").read_text()
    for module, arguments in re.findall(r"\b(benchmarks(?:\.\w+)+)([^`\n]*)", page_text(page)):
        source = ROOT.joinpath(*module.split(".")).with_suffix(".py").read_text() + shared_options
        flags = re.findall(r"--[\w-]+", arguments)
        assert [flag for flag in flags if f'"{flag}"' not in source] == [], module


def test_the_plot_shows_the_tables():
    assert plot.PLOT.read_text() == plot.chart(), "run python -m benchmarks.support.plot"

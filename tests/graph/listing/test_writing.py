"""Listings of results that the tests make up: their order, their text, and the checks on outputs."""

import csv
import logging

import pytest
from support.samples.listing import in_order, listing_of, random_rows

from pygpu.errors import OutputError, UsageError
from pygpu.graph.listing import sorting, text


def lines(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("memory", [None, 1])
@pytest.mark.parametrize(("vertices", "ordered"), [(40, False), (70_000, False), (40, True)])
def test_the_order_is_the_same_with_any_memory(device, tmp_path, monkeypatch, caplog, vertices, ordered, memory):
    monkeypatch.setattr(sorting, "PIECE_VERTICES", 5000)
    monkeypatch.setattr(text, "PIECE_BYTES", 3000)
    rows = random_rows(6000, vertices, *((12, 12) if ordered else (1, 30)))
    listing, expected = (
        listing_of(rows, range(vertices), ordered, device=device, memory=memory),
        in_order(rows, ordered),
    )
    with caplog.at_level(logging.DEBUG, "pygpu"):
        assert list(listing) == expected
    assert ("sorted runs from disk" in caplog.text) == bool(memory)
    for top in 1, 70, 2500, 10**12:
        assert listing.top(top) == expected[:top]
    assert listing.write(tmp_path / "sets.tsv") == listing.count() == len(rows)
    assert (tmp_path / "sets.tsv").read_text() == lines(expected)
    assert [path.name for path in tmp_path.iterdir()] == ["sets.tsv"]


def test_what_spills_goes_to_the_temporary_folder(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    listing = listing_of(random_rows(3000, 40, 1, 9), range(40), device="cpu", memory=1, tmp_dir=scratch)
    scratch.rmdir()
    with pytest.raises(OutputError, match=f"temporary files in {scratch}"):
        listing.write(tmp_path / "o")


def test_gmt_numbers_its_lines_across_pieces(device, tmp_path, monkeypatch):
    monkeypatch.setattr(sorting, "PIECE_VERTICES", 50)
    listing = listing_of(rows := random_rows(120, 40, 1, 12), range(40), device=device)
    expected = lines((f"complex_{number}", f"size={len(row)}", *row) for number, row in enumerate(in_order(rows), 1))
    listing.write(tmp_path / "a.GMT")
    listing.write(tmp_path / "b.txt", gmt=True)
    assert (tmp_path / "a.GMT").read_text() == (tmp_path / "b.txt").read_text() == expected


@pytest.mark.parametrize("options", [{}, {"top": 3}, {"merge_overlaps": 0.5}])
def test_nothing_found_is_an_empty_file(device, tmp_path, options):
    assert listing_of([], "abc", device=device).write(tmp_path / "o", report=tmp_path / "r.html", **options) == 0
    assert (tmp_path / "o").read_bytes() == b""


def test_names_stay_text(tmp_path):
    names = ["=1+1", 'a"b', "tab\tbed", "two\nlines", "007", "é β"]
    listing = listing_of([range(6)], names, device="cpu")
    listing.write(tmp_path / "o")
    with (tmp_path / "o").open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file, delimiter="\t")) == [["'=1+1", *names[1:]]]
    assert list(listing) == [tuple(names)]


def test_a_failed_search_leaves_the_old_output(tmp_path):
    (tmp_path / "o").write_text("old")
    with pytest.raises(ValueError, match="invalid literal"):
        listing_of([*random_rows(3000, 40, 1, 9), ["x"]], range(40), device="cpu", memory=1).write(
            tmp_path / "o", report=tmp_path / "r.html"
        )
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("o", "old")]


def test_a_full_disk_is_named(tmp_path):
    with pytest.raises(OutputError, match="cannot write /dev/full: No space"):
        listing_of([[0, 1]], "ab", device="cpu").write("/dev/full", report=tmp_path / "r.html")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        ({}, {"output": "o.gz"}, "would not be compressed"),
        ({}, {"top": 0}, "--top must be"),
        ({}, {"merge_overlaps": 0}, "above 0"),
        ({}, {"merge_overlaps": float("nan")}, "above 0"),
        ({}, {"count": True, "top": 2}, "not a count"),
        ({}, {"count": True, "output": "o.gmt"}, "not a count"),
        ({}, {"output": "r.html"}, "a report's name, and -o"),
        ({}, {"report": "r.txt"}, "end in .html"),
        ({}, {"output": "r.json", "report": "r.json"}, "a file each"),
        ({}, {"output": "1.shard"}, "give --shard"),
        ({"shard": (1, 2)}, {"output": "1.shard", "merge_overlaps": 0.5}, "needs all the shards"),
        ({"shard": (1, 2)}, {"output": "1.shard", "report": "r.html"}, "needs all the shards"),
        ({"ordered": True}, {"gmt": True}, "these are matches"),
    ],
)
def test_mistaken_outputs_are_refused(tmp_path, monkeypatch, kind, arguments, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=message):
        listing_of([[0, 1]], "ab", **kind).write(**arguments)
    assert not list(tmp_path.iterdir())

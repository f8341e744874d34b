"""Guessing a table's delimiter, and splitting its lines."""

import csv
import re

import pytest

from pygpu.formats.delimiters import Landmark, guess_delimiter, split_cells

DIGITS_IN_BRACKETS = Landmark(re.compile(r"\[\d+\]"), re.compile(r"\d+"))


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([], " "),
        (["a b", "c d"], " "),
        (["a,b,c\td", "e,f,g\th"], "\t"),
        (["a,b\t", "c,d\t"], ","),
        (["a;b;1,5", "c;d;2"], ";"),
        (["a;1,5", "b;2,5"], ";"),
        (["a;b,c", "d;;e,f", "g,h"], ","),
        (["1,3-BPG x", "y z", "z x"], " "),
        (['"a,b" "c,d"'], " "),
        (['"a\tb",c'], ","),
    ],
)
def test_the_rows_vote(rows, expected):
    assert guess_delimiter(rows) == expected


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("a\tb,c,d;[1];e", ";"),
        ("[1],a;b;c", ","),
        ("a;b [1] c,d", " "),
        ("a,12 34 [1],b", ","),
        ("a b\tc d[1]", "\t"),
        ('"a,b" "[1]" "c;d"', " "),
        ("[1]", " "),
    ],
)
def test_the_mark_next_to_a_landmark_decides(row, expected):
    assert guess_delimiter([row], DIGITS_IN_BRACKETS) == expected


def test_a_stray_quote_ends_with_its_line():
    assert split_cells('a, "b,""c""","d,e', ",") == ["a", 'b,"c"', "d,e"]
    with pytest.raises(csv.Error):
        split_cells('a,"d,e', ",", strict=True)

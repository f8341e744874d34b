"""A program that was written against a release keeps working. tests/pipeline pins the pipeline's side."""

import importlib

import pytest
from support.interface import ROOT, promises, public_names

RELEASED = set((ROOT / "tests/stored/interface.txt").read_text().splitlines())


def test_every_promise_is_kept():
    assert sorted(RELEASED - set(promises())) == []


def test_all_that_is_offered_is_pinned():
    assert sorted(set(promises()) - RELEASED) == []


@pytest.mark.parametrize("module", sorted(public_names().keys() - {"pygpu.errors"}))
def test_the_manual_lists_what_a_module_offers(module):
    assert sorted(public_names()[module]) == sorted(importlib.import_module(module).__all__)

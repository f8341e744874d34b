"""The min-plus products use DPX on Hopper, and the path of older cards uses none even there."""

import re

import pytest
from support.machine_code import machine_listing

from pygpu.graph.paths.min_plus_product import product16, product32

PRODUCTS = pytest.mark.parametrize(("kernel", "kind"), [(product16, "U16x2"), (product32, "U32")], ids=["16", "32"])


@PRODUCTS
def test_the_inner_loop_is_dpx(kernel, kind):
    listing = machine_listing(kernel, 9)
    fused, three_way = (listing.count(f"{name}.{kind} ") for name in ("VIADDMNMX", "VIMNMX3"))
    assert fused and three_way
    assert (fused + 2 * three_way) % 256 == 0, "four pivots for each of a thread's 64 words"


@PRODUCTS
def test_the_other_path_has_no_dpx(kernel, kind):
    listing = machine_listing(kernel, 9, dpx=False)
    assert listing.count("VIMNMX") >= 256
    assert not re.search("VIADDMNMX|VIMNMX3|16x2", listing)

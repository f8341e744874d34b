"""The kernel's machine code for Hopper has DPX instructions."""

import re

from support.machine_code import machine_listing

from pygpu.consensus.poa.builder import build_groups
from pygpu.runtime.device.row_vectors import column_numbers, load_row_vector, plus_or_larger, store_row_vector
from pygpu.runtime.device.simd import Scores
from pygpu.runtime.kernels import KERNELS, Int32s, kernel


def test_hopper_code_has_dpx_instructions():
    """A row's scores are those between the shuffle that moves the diagonal and the store."""
    listing = machine_listing(build_groups, 9)
    assert re.search(r"SHFL\.UP.*?STG", listing, re.DOTALL)[0].count(" VIADDMNMX ") >= 6


def test_row_vectors_use_dpx_only_when_told_to():
    @kernel(subwarp=32, only="cuda")
    def add_and_compare(item: int, values: Int32s, scores: Scores) -> None:
        numbers = column_numbers(scores)
        a, b, c = (
            load_row_vector(numbers, values, 0),
            load_row_vector(numbers, values, 64),
            load_row_vector(numbers, values, 128),
        )
        store_row_vector(values, 0, plus_or_larger(a, b, c))

    KERNELS.remove(add_and_compare)
    assert [machine_listing(add_and_compare, 9, dpx).count(" VIADDMNMX ") for dpx in (True, False)] == [2, 0]

"""Poly-G tails: when they are cut, and where."""

import pytest
from support.samples.qc import AS_THEY_ARE, cleaned, lengths
from support.sequences import random_bases


@pytest.mark.parametrize(
    ("tail", "left"),
    [("G" * 10, ""), ("G" * 9, "G" * 9), ("GGGGGGAGGGGGGGG", ""), ("GGAGGGGGGGGGGG", "GGA"), ("g" * 30 + "A", "")],
)
def test_a_poly_g_tail_may_hold_errors(device, tmp_path, tail, left):
    read = "r", "ACTTCATCACT" * 3 + tail, "F" * (33 + len(tail))
    assert cleaned(tmp_path, [[read]], "--trim-poly-g", "--device", device).mates[0][0][1][33:] == left


@pytest.mark.parametrize(("g_tails", "c_tails", "cut"), [(0, 0, False), (40, 0, True), (40, 35, False)])
def test_poly_g_trimming_is_switched_on_by_the_data(tmp_path, g_tails, c_tails, cut):
    tails = ["G" * 20] * g_tails + ["C" * 20] * c_tails + ["AT" * 10] * 2000
    reads = [("r", random_bases(77, number) + "ATA" + tail, "F" * 100) for number, tail in enumerate(tails)]
    found = cleaned(tmp_path, [reads])
    assert found.metrics["trimming"]["poly_g"] == cut
    assert lengths(found.mates[0]).count(80) == g_tails * cut
    assert cleaned(tmp_path, [reads], *AS_THEY_ARE).mates == [reads]

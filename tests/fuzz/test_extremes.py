"""A few trials of each `fuzz.run_*` module, on both back ends."""

import importlib
import random

import pytest

from fuzz.__main__ import matching


@pytest.mark.parametrize("module", matching("run_*"))
def test_extreme_input_gives_the_right_result(tmp_path_factory, device, module):
    trial = importlib.import_module(f"fuzz.{module}").trial
    for seed in range(16):
        trial(random.Random(seed), tmp_path_factory.mktemp(f"{module}-{seed}-"), device)

"""Where the tests find the project's own files."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TESTS = ROOT / "tests"
STORED = TESTS / "stored"  # what releases wrote
ON_TESTS_PATH = {"PYTHONPATH": os.pathsep.join([str(TESTS), str(ROOT)])}  # for a child process that imports `support`

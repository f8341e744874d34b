"""The rules that the test suite itself keeps."""

import re
import shutil
import sys

import pytest
from support.commands import run
from support.folders import TESTS

SKIPPING = {
    "test_without_data.py": "def test_reads(real_reads):\n    pass\n",
    "test_without_oracle.py": "import pytest\n\npytest.importorskip('no_such_oracle')\n",
}


@pytest.mark.parametrize("name", SKIPPING)
def test_what_skips_elsewhere_fails_in_ci(tmp_path, name):
    shutil.copy(TESTS / "conftest.py", tmp_path)
    (tmp_path / name).write_text(SKIPPING[name] + "\ndef test_other():\n    pass\n")
    (tmp_path / "test_sound.py").write_text("def test_sound():\n    pass\n")
    command = sys.executable, "-m", "pytest", "--continue-on-collection-errors", "-o", f"pythonpath={TESTS}"
    without_data = {"PYGPU_TEST_DATA": str(tmp_path / "absent")}
    assert "1 skipped" in run(*command, cwd=tmp_path, env=without_data | {"CI": ""}).stdout
    assert "CI may not skip" in run(*command, cwd=tmp_path, env=without_data | {"CI": "true"}, status=1).stdout


def test_no_test_imports_another():
    importing = re.compile(r"^ *(from|import) [\w. ,]*\b(test_\w+|conftest)\b", re.MULTILINE)
    assert [str(path) for path in TESTS.rglob("*.py") if importing.search(path.read_text())] == []

import re
import sys

from support.commands import run
from support.folders import TESTS

from fuzz.__main__ import MODULES


def test_damaged_files_are_read_or_refused_within_bounds():
    """One process for all readers, which share most of the kernels that it must compile."""
    tests = TESTS
    printed = run(sys.executable, "-m", "fuzz", "read_*", cwd=tests).stdout
    counts = re.findall(r"read_(\w+): (\d+) taken, (\d+) refused", printed)
    readers = [
        "alt_listing",
        "bam",
        "bgzf",
        "fasta",
        "fastq",
        "gzip",
        "index",
        "networks",
        "sequences",
        "shards",
        "site",
        "stored_reads",
        "titles",
    ]
    assert [name for name, _, _ in counts] == readers
    assert all(int(read) >= 10 and int(refused) >= 10 for _, read, refused in counts), counts


def test_every_module_loads_outside_pytest():
    printed = run(sys.executable, "-m", "fuzz", "--trials", 0, cwd=TESTS).stdout
    assert re.findall(r"(\w+): 0 taken", printed) == MODULES

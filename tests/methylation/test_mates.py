"""A base of read 2 gives way only to a call that read 1 made there."""

import pytest
from support.samples.methylation import counts, sam_line, write_sample

from pygpu.methylation import call_methylation

GENOME = "ACGT" * 50  # with a cytosine at 1, 5, 9 and so on


def first(start=20, cigar="100M", bases="ACGT" * 25, flag=99, name="r", **fields):
    """Read 1 is methylated, so its calls can be told from those of read 2, which covers 40 to 140."""
    return sam_line(name, flag, "a", start, cigar, bases, mate=40, **fields), start


def called(*spans):
    return {place for low, high in spans for place in range(low, high) if GENOME[place] == "C"}


CASES = {
    "overlap": (first(), {}, called((20, 120))),
    "same start": (first(40), {}, called((40, 140))),
    "dovetail": (first(60), {}, called((60, 160))),
    "read 2 first": (first(60, flag=83), {}, called((60, 160))),
    "inside": (first(60, "20M", "ACGT" * 5), {}, called((60, 80))),
    "same direction": (first(flag=113), {}, called((20, 120))),
    "not proper": (first(flag=97), {}, called((20, 120))),
    "low MAPQ": (first(60, flag=83, mapq=0), {}, set()),
    "duplicate": (first(60, flag=83 | 0x400), {}, set()),
    "failed": (first(60, flag=83 | 0x200), {}, set()),
    "absent": (first(60, flag=83 | 4), {}, set()),
    "other strand": (first(bases="ACTT" * 25, tags="XG:Z:GA"), {}, set()),
    "clipped": (first(60, "20S40M40S"), {}, called((60, 100))),
    "deletion": (first(20, "40M8D60M"), {}, called((20, 60), (68, 128))),
    "skip": (first(20, "24M80N16M", "ACGT" * 10), {}, called((20, 44), (124, 140))),
    "unknown context": (first(20, "42M1I58M", "ACGT" * 10 + "ACAGT" + "ACGT" * 14), {}, called((20, 60), (64, 120))),
    "poor": (first(qualities="I" * 40 + "#" * 20 + "I" * 40), {}, called((20, 60), (80, 120))),
    "N and mismatch": (first(bases="ACGT" * 10 + "ANGTAAGT" + "ACGT" * 13), {}, called((20, 60), (68, 120))),
    "ignored ends": (first(40), {"ignore": 10, "ignore_3prime": 20}, called((50, 120))),
    "name with a comment": (first(name="r 1:N:0:ACGT"), {}, called((20, 120))),
}


@pytest.mark.parametrize("batch_size", [None, 100])
@pytest.mark.parametrize("case", CASES)
def test_read_2_counts_wherever_read_1_made_no_call(tmp_path, device, case, batch_size):
    (line, start), options, by_first = CASES[case]
    flag = 163 if (int(line.split("\t")[1]) & 0x30) == 0x10 else 147
    lines = [sam_line("r", flag, "a", 40, "100M", "ATGT" * 25, mate=start), line]
    inputs = write_sample(tmp_path, {"a": GENOME}, lines)
    call_methylation(*inputs, tmp_path / "s", **options, batch_size=batch_size, device=device)
    expected = dict.fromkeys(called((40, 140)), (0, 1)) | dict.fromkeys(by_first, (1, 0))
    assert counts(tmp_path / "s.bismark.cov.gz") == {("a", place + 1): calls for place, calls in expected.items()}

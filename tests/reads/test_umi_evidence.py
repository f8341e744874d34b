"""Sample indexes are told from UMIs by more than their number, and what stays unclear gets a warning."""

import logging
import random

import pytest
from support.sequences import fastq_text, random_bases
from support.titles import tags_of_batches

from pygpu.reads.fastq import read_fastq

GENOME = random_bases(200_000, "umis")
SET, OTHER_SET = ([random_bases(8, f"{kind}{number}") for number in range(96)] for kind in "ab")


@pytest.fixture
def outcome(backend, tmp_path, caplog):
    """Tag reads, each a title's ending and a start in GENOME. Return whether they got UMIs, and if with a warning."""

    def outcome(reads, error_rate=0.01):
        rng = random.Random(2)

        def misread(text):
            return "".join(rng.choice("ACGT") if c in "ACGT" and rng.random() < error_rate else c for c in text)

        records = [(f"r{n}{misread(title)}", misread(GENOME[at : at + 30])) for n, (title, at) in enumerate(reads)]
        (path := tmp_path / "r.fq").write_text(fastq_text(records))
        found = tags_of_batches(backend, read_fastq(backend, [path], 1 << 20, lambda _: None, 33, warn=False))
        (has_umis,) = {"RX" in tags for tags in found}
        warnings = [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING]
        assert all("a fixed set of UMIs or the indexes of many samples" in warning for warning in warnings)
        return has_umis, bool(warnings)

    return outcome


def scattered(title, count=1000, copies=1, length=190_000):
    """`title(rng)` is called for each molecule."""
    rng = random.Random(1)
    reads = [read for _ in range(count) for read in [(title(rng), rng.randrange(length))] * copies]
    return rng.sample(reads, len(reads))


INDEXES = {
    "in the comment too": lambda rng: "_{0} 1:N:0:{0}".format(rng.choice(SET)),
    "unique dual": lambda rng: ":{}+{}".format(*rng.choice([*zip(SET, OTHER_SET, strict=True)])),
    "unique dual, from one set": lambda rng: ":{}+{}".format(*rng.choice([*zip(SET, SET[::-1], strict=True)])),
    "combinatorial": lambda rng: f":{rng.choice(SET[:12])}+{rng.choice(OTHER_SET[:8])}",
    "unique dual, in the comment": lambda rng: " 1:N:0:{}+{}".format(*rng.choice([*zip(SET, OTHER_SET, strict=True)])),
}


@pytest.mark.parametrize("kind", INDEXES)
def test_the_indexes_of_many_samples_are_no_umis(outcome, kind):
    assert outcome(scattered(INDEXES[kind])) == (False, False)


def test_nor_are_those_of_joined_files(outcome):
    assert outcome(sorted(scattered(lambda rng: "_" + rng.choice(SET[:24])))) == (False, False)


@pytest.mark.parametrize("size", [16, 96])
def test_copies_with_different_values_show_indexes(outcome, size):
    rng = random.Random(3)
    assert outcome([("_" + rng.choice(SET[:size]), at) for _, at in scattered(str, 400, copies=3)]) == (False, True)


@pytest.mark.parametrize("size", [16, 96])
@pytest.mark.parametrize("mark", ["_", "#", " 1:N:0:ACGTACGT+"])
def test_copies_with_one_value_show_umis(outcome, size, mark):
    assert outcome(scattered(lambda rng: mark + rng.choice(SET[:size]), 400, copies=3)) == (True, False)


def test_a_fixed_set_of_duplex_umis_needs_no_copies(outcome):
    assert outcome(scattered(lambda rng: f":{rng.choice(SET[:16])}+{rng.choice(SET[:16])}")) == (True, False)


@pytest.mark.parametrize("length", [20, 1000, 190_000])
@pytest.mark.parametrize(("mark", "has_umis"), [("_", True), ("#", False), (" 1:N:0:", False)])
def test_a_set_with_no_evidence_gets_a_warning(outcome, mark, has_umis, length):
    """However many molecules start at one place by chance."""
    assert outcome(scattered(lambda rng: mark + rng.choice(SET[:24]), length=length)) == (has_umis, True)


@pytest.mark.parametrize("mark", ["_", "#", " 1:N:0:ACGTACGT+"])
@pytest.mark.parametrize(("count", "copies", "length"), [(2000, 1, 190_000), (60, 40, 190_000), (30, 2, 1)])
@pytest.mark.parametrize("pattern", ["NNNNNN", "NNNNACGTNN"])
def test_random_umis_are_clear_however_deep(outcome, mark, count, copies, length, pattern):
    def title(rng):
        is_artefact = rng.random() < 0.03
        return mark + "".join("G" if is_artefact else rng.choice("ACGT") if c == "N" else c for c in pattern)

    assert outcome(scattered(title, count, copies, length)) == (True, False)


@pytest.mark.parametrize("mark", ["_", "#", " 1:N:0:"])
@pytest.mark.parametrize("length", [1, 190_000])
def test_a_misread_index_is_none_also_on_one_amplicon(outcome, mark, length):
    assert outcome(scattered(lambda _: mark + SET[0], 9000, length=length), error_rate=0.03) == (False, False)


@pytest.mark.parametrize("failed", [0.2, 0.27, 0.5])
def test_an_index_whose_second_part_often_failed_is_none(outcome, failed):
    """As where a run was demultiplexed by the first part alone. Copies then often agree, but only by chance."""
    rng = random.Random(4)

    def title():
        second = "".join(rng.choice("ACGT") for _ in range(8))
        return f" 1:N:0:{SET[0]}+{second if rng.random() < failed else SET[1]}"

    assert not outcome([(title(), at) for _, at in scattered(str, 1500, copies=2)], error_rate=0.001)[0]

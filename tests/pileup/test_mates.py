"""`depth` and `methylation` take the same records for mates, whatever those say of each other."""

import random
import re

import pysam
import pytest
from support.base_counts import mated_batches
from support.samples.depth import depth
from support.samples.methylation import counts, sam_line, write_sample

from pygpu.methylation import call_methylation
from pygpu.pileup.filters import ReadFilters
from pygpu.runtime.backends.choice import open_backend

GENOME = "ACGT" * 100
SECONDARY, SUPPLEMENTARY = 0x100, 0x800
SPLIT = "\tSA:Z:a,1,+,50M50S,60,0;"


def read(start, cigar, flag, mate="=\t1\t0", name="r", tags="", contig="a"):
    """`mate` is RNEXT, PNEXT and TLEN. The read has no qualities. It shows the reference, and T where it is clipped."""
    parts = re.findall(r"(\d+)([SM])", cigar)
    bases = "".join(GENOME[start:][: int(length)] if kind == "M" else "T" * int(length) for length, kind in parts)
    return f"{name}\t{flag}\t{contig}\t{start + 1}\t60\t{cigar}\t{mate}\t{bases}\t*\tXG:Z:CT{tags}"


def depths(folder, device, lines, batch_size=1 << 20, exclude_flags=0x600):
    """Return the depth of each 50 bases of `a` and then of `a_alt`. Each cytosine must have as many calls."""
    inputs = write_sample(folder, {"a_alt": GENOME, "a": GENOME}, lines)
    found = depth(*inputs, folder / "d", "--window", 50, "-F", exclude_flags, "--batch-size", batch_size, device=device)
    by_window = dict(zip(found.places, found.depth.tolist(), strict=True))
    call_methylation(*inputs, folder / "m", exclude_flags=exclude_flags, batch_size=batch_size, device=device)
    assert counts(folder / "m.bismark.cov.gz") == {
        (contig, place + 1): (reads, 0)
        for (contig, start, end), reads in by_window.items()
        for place in range(start, end)
        if reads and GENOME[place] == "C"
    }
    return "".join(f"{by_window[place]:g}" for place in sorted(by_window))


@pytest.mark.parametrize("batch_size", [100, 1 << 20])
@pytest.mark.parametrize("flags", [(99, 147), (163, 83)], ids=["read 1 first", "read 2 first"])
@pytest.mark.parametrize(
    ("left", "right", "flipped"),
    [
        pytest.param("=\t151\t150", "=\t101\t-150", 0, id="right"),
        pytest.param("=\t131\t190", "=\t81\t-190", 0, id="too low"),
        pytest.param("=\t351\t150", "=\t301\t-150", 0, id="too high"),
        pytest.param("=\t151\t150", "=\t81\t-150", 0, id="one is stale"),
        pytest.param("*\t0\t0", "*\t0\t0", 0, id="unset"),
        pytest.param("a_alt\t151\t0", "a_alt\t101\t0", 2, id="another contig"),
        pytest.param("=\t101\t0", "=\t151\t0", 8 | 32 | 2, id="flagged as unmapped"),
    ],
)
def test_stale_mate_fields_change_nothing(tmp_path, device, left, right, flipped, flags, batch_size):
    lines = read(100, "100M", flags[0] ^ flipped, left), read(150, "100M", flags[1] ^ flipped, right)
    assert depths(tmp_path, device, lines, batch_size, 0xF00) == "0011100000000000"


def split_pair(clip, flag, tags=""):
    """Both mates cross a junction."""
    lines = [read(start, f"{length}M50S", mate, tags=tags) for start, length, mate in [(0, 100, 97), (50, 50, 145)]]
    return lines + [read(300, f"50{clip}50M", mate | flag, tags=tags) for mate in (97, 145)]


FORMS = {
    "hard-clipped parts": (split_pair("H", SUPPLEMENTARY), "1100001000000000"),
    "soft-clipped parts": (split_pair("S", SUPPLEMENTARY), "1100001000000000"),
    "parts flagged secondary": (split_pair("H", SECONDARY, SPLIT), "1100001000000000"),
    "a part flagged secondary on the mate": (
        [read(0, "50M50S", 97, tags=SPLIT), read(200, "100M", 145), read(250, "50H50M", 97 | SECONDARY, tags=SPLIT)],
        "1000110000000000",
    ),
    "two parts of read 1 on read 2": (
        [read(0, "150M", 145), read(0, "50M50S", 97), read(50, "50H50M", 97 | SUPPLEMENTARY)],
        "1110000000000000",
    ),
    "repeated on an ALT contig": (
        [
            read(start, "100M", flag | extra, "a\t1\t0", contig=contig)
            for contig, extra in [("a", 0), ("a_alt", SUPPLEMENTARY)]
            for start, flag in [(0, 99), (50, 147)]
        ],
        "1110000011100000",
    ),
    "outward": ([read(0, "100M", 83, "=\t51\t-50"), read(50, "100M", 163, "=\t1\t50")], "1110000000000000"),
    "outward and apart": ([read(0, "100M", 83), read(300, "100M", 163)], "1100001100000000"),
    "not numbered": ([read(0, "100M", 33), read(50, "100M", 17)], "1110000000000000"),
    "not paired": ([read(0, "100M", 0), read(50, "100M", 16)], "1210000000000000"),
    "placements with HI": (
        [read(50 * hit, "100M", 97 | SECONDARY, "*\t0\t0", tags=f"\tHI:i:{hit}") for hit in (0, 2)]
        + [read(50 * hit + 50, "100M", 145 | SECONDARY, "*\t0\t0", tags=f"\tHI:i:{hit}") for hit in (0, 2)],
        "1121100000000000",
    ),
    "no names": (
        [read(0, "100M", 99, "=\t51\t0", "*"), read(50, "100M", 147, "=\t1\t0", "*")]
        + [read(200, "50M", flag, "=\t201\t0", "*") for flag in (73, 137)],
        "1110200000000000",
    ),
}


@pytest.mark.parametrize("batch_size", [100, 1 << 20])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_record_counts_alike_in_both_commands(tmp_path, device, form, batch_size):
    lines, expected = FORMS[form]
    assert depths(tmp_path, device, lines, batch_size) == expected


def test_soft_clipped_parts_have_the_cycles_of_hard_clipped_ones(tmp_path, device):
    for clip in "SH":
        inputs = write_sample(tmp_path, {"a": GENOME}, split_pair(clip, SUPPLEMENTARY))
        call_methylation(*inputs, tmp_path / clip / "m", exclude_flags=0, ignore=60, ignore_r2=20, device=device)
    soft, hard = ({path.name: path.read_bytes() for path in (tmp_path / clip).iterdir()} for clip in "SH")
    assert soft == hard


def test_reads_without_qualities_pass_any_quality_filter(tmp_path, device):
    reference, bam = write_sample(tmp_path, {"a": GENOME}, [read(0, "100M", 99), read(50, "100M", 147)])
    pysam.view("-C", "-T", str(reference), "-o", str(tmp_path / "in.cram"), str(bam), catch_stdout=False)
    for path in bam, tmp_path / "in.cram":
        summary = call_methylation(reference, path, tmp_path / "m", min_base_quality=93, device=device)
        assert (summary.sites, summary.mean_depth) == (38, 1)


def test_names_of_any_length_are_matched_by_what_mates_share(tmp_path, device):
    """Each pair has a cytosine of its own. Its names differ in an ending that is ignored, or else in any one letter."""
    rng, lines, expected = random.Random(1), [], {}
    endings = ("", ""), ("/1", "/2"), ("/1", ""), (" 1", " 2:N"), ("_1:N:0", "_2:Y:0"), ("/1:AC_G", "/2:AC_G")
    for pair in range(600):
        stem = other = "".join(rng.choices("Aaz09:-_./#~", k=1 + pair % 40))
        if differ := rng.random() < 0.5:
            place = rng.randrange(len(stem))
            other = f"{stem[:place]}b{stem[place + 1 :]}"
        for flag, name, ending in zip((99, 147), (stem, other), rng.choice(endings), strict=True):
            lines.append(sam_line(name + ending, flag, "a", 4 * pair, "4M", "ACGT"))
        expected["a", 4 * pair + 2] = 1 + differ, 0
    call_methylation(*write_sample(tmp_path, {"a": "ACGT" * 600}, lines), tmp_path / "m", device=device)
    assert counts(tmp_path / "m.bismark.cov.gz") == expected


@pytest.mark.parametrize("name", ["r{}", "*"])
def test_deep_amplicons_that_span_many_batches(tmp_path, device, name):
    amplicons = (0, 99, 50), (50, 147, 0), (200, 163, 250), (250, 83, 200)
    lines = [
        read(start, "100M", flag, f"=\t{mate + 1}\t0", name.format(f"{start // 200}:{number}"))
        for start, flag, mate in amplicons
        for number in range(500)
    ]
    assert depths(tmp_path, device, lines, 10_000) == ("500" * 3 + "0") * 2 + "0" * 8


def test_orphans_are_kept_only_until_the_file_has_passed_them(tmp_path, device):
    lines = [
        sam_line(start, (97, 145)[start % 2], "a", start, "100M", "A" * 100, mate=4000) for start in range(0, 3000, 3)
    ]
    inputs = write_sample(tmp_path, {"a": "A" * 5000}, lines)
    with open_backend(device, 2) as backend, mated_batches(backend, *inputs, 2000, ReadFilters(0, 0)) as (*_, batches):
        kept = [(int(each.starts[-1]) - each.held_from, each.content.claim_rows) for each in batches]
    assert len(kept) > 100
    assert max(behind for behind, _ in kept) < 300
    assert 0 < max(rows for _, rows in kept) < 200

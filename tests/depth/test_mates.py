"""Mates that overlap count once, whatever their flags, names and places."""

import pytest
from support.samples.depth import Read, depth, write_bam, write_fasta
from support.sequences import random_bases

CONTIGS = {"c": random_bases(400, 1)}


def depths(folder, device, reads, *options):
    """Return the depth of each 50 bases."""
    files = write_fasta(folder / "r.fa", CONTIGS), write_bam(folder / "r.bam", CONTIGS, reads)
    return depth(*files, folder / "s", "--window", 50, *options, device=device).depth.tolist()


@pytest.mark.parametrize(
    ("first", "second", "overlap"),
    [
        ("r 1:N:0:ACGT", "r 2:N:0:ACGT", 1),
        ("r length=100", "r", 1),
        ("r_1:N:0:ACGT", "r_2:Y:0:ACGT", 1),
        ("r_1:N:0:ACGT", "r_1:N:0:ACGT", 1),
        ("r/1", "r/2", 1),
        ("r/1", "r/1", 1),
        ("r/1 a", "r/2 b", 1),
        ("r/1:umi_AC", "r/2:umi_AC", 1),
        ("SRR7.5.1", "SRR7.5.2", 1),
        ("SRR7.1", "SRR7.2", 2),
        ("r/15", "r/25", 2),
        ("r/1:a", "r/2:b", 2),
        ("r_1", "r_2", 2),
        ("a 1:N:0", "b 2:N:0", 2),
    ],
)
def test_mates_are_known_by_what_their_names_share(tmp_path, device, first, second, overlap):
    reads = [Read("c", 0, "100M", 99, first, 60, ("c", 50)), Read("c", 50, "100M", 147, second, 60, ("c", 0))]
    assert depths(tmp_path, device, reads)[:4] == [1, overlap, 1, 0]


def read(start, cigar, flag, mate, name="r", mapq=60):
    return Read("c", start, cigar, flag, name, mapq, ("c", mate))


@pytest.mark.parametrize("batch_size", ["1M", "50"])
@pytest.mark.parametrize(
    ("reads", "expected"),
    [
        pytest.param([read(0, "100M", 97, 50), read(50, "100M", 145, 0)], [1, 1, 1], id="not proper"),
        pytest.param([read(0, "100M", 81, 50), read(50, "100M", 161, 0)], [1, 1, 1], id="dovetail"),
        pytest.param([read(0, "100M", 65, 50), read(50, "100M", 129, 0)], [1, 1, 1], id="same strand"),
        pytest.param([read(0, "50M", 145, 0), read(0, "100M", 97, 0)], [1, 1], id="same start"),
        pytest.param([read(0, "150M", 97, 50), read(50, "50M", 145, 0)], [1, 1, 1], id="one within the other"),
        pytest.param([read(0, "50M50D50M", 97, 0), read(0, "150M", 145, 0)], [1, 1, 1], id="deletion"),
        pytest.param([read(0, "100M", 33, 50), read(50, "100M", 17, 0)], [1, 1, 1], id="not numbered"),
        pytest.param([read(50, "20S100M", 99, 30), read(50, "20S50M", 147, 30)], [0, 1, 1], id="primers clipped"),
        pytest.param([read(0, "100M", 99 | 512, 50), read(50, "100M", 147, 0)], [0, 1, 1], id="mate failed"),
        pytest.param([read(0, "100M", 99, 50, mapq=3), read(50, "100M", 147, 0)], [0, 1, 1], id="mate filtered"),
        pytest.param([read(50, "100M", 147, 0)], [0, 1, 1], id="mate absent"),
        pytest.param(
            [
                *(read(300, "100M50S", flag, 300) for flag in (99, 147)),
                *(read(0, "100H50M", flag | 2048, 300) for flag in (99, 147)),
            ],
            [1, 0, 0, 0, 0, 0, 1, 1],
            id="both cross a circle's origin",
        ),
        pytest.param(
            [read(0, "100M", 97, 200), read(200, "100M50S", 145, 0), read(50, "100H50M", 145 | 2048, 0)],
            [1, 1, 0, 0, 1, 1],
            id="a supplementary record on the mate",
        ),
        pytest.param(
            [read(0, "100M50S", 97, 200), read(50, "100H50M", 97 | 2048, 200), read(200, "50M", 145, 0)],
            [1, 2, 0, 0, 1],
            id="one read through two copies",
        ),
        pytest.param([read(0, "100M", 0, 50), read(50, "100M", 16, 0)], [1, 2, 1], id="unpaired, of one name"),
        pytest.param(
            [
                *(read(0, "100M", 99, 50, "*"), read(50, "100M", 147, 0, "*")),
                *(read(100, "50M", 99, 200, "*"), read(200, "50M", 147, 100, "*")),
            ],
            [1, 1, 2, 0, 1],
            id="no names",
        ),
    ],
)
def test_a_fragment_counts_once(tmp_path, device, reads, expected, batch_size):
    assert depths(tmp_path, device, reads, "-Q", 5, "--batch-size", batch_size) == (expected + [0] * 8)[:8]


def test_a_deep_amplicon_that_spans_many_batches(tmp_path, device):
    reads = [
        read(start, "100M", flag, 50 - start, f"r{n}") for n in range(1000) for start, flag in ((0, 97), (50, 145))
    ]
    assert depths(tmp_path, device, reads, "--batch-size", "10K")[:4] == [1000, 1000, 1000, 0]

"""Mates that overlap count once, whatever their flags, names and places."""

import pytest
from depth_samples import Read, depth, write_bam, write_fasta
from sequences import random_bases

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

"""`consensus`: the rows spell the reads, the consensus follows their edges, and no group depends on another."""

from itertools import pairwise

from support import extremes
from support.samples.consensus import MODES, SCORES, named, path_of, reverse_complement
from support.sequences import fastq_text

from pygpu.consensus import find_consensus, write_consensus


def _group(rng):
    truth = extremes.sequence(rng, extremes.length(rng, 0, rng.choice([3, 130, 700])))
    reads = []
    for _ in range(rng.choice([1, 2, 3, 40 if len(truth) < 200 else 5])):
        cut = extremes.length(rng, 0, len(truth))
        other = extremes.sequence(rng, extremes.length(rng, 0, 130), "ACGTUNRYSWKMBDHV")
        reads.append(extremes.edited(rng, rng.choice([truth, truth, truth, truth[cut:], truth[:cut], other, ""])))
    return reads


def _as_dna(read):
    return read.replace("U", "T")


def trial(rng, folder, device="cpu"):
    groups = [_group(rng) for _ in range(rng.choice([1, 2, 5]))]
    options = {"mode": rng.choice(MODES), "band": rng.choice(["auto", None, 1, 31, 100_000]), "device": device}
    options |= named(rng.choice(SCORES))
    found = find_consensus(groups, msa=True, **options, threads=rng.choice([1, 3]))
    rows = iter(found.msa)
    turned = iter(found.reversed)
    for reads, consensus in zip(groups, found.sequences, strict=True):
        own = [next(rows) for _ in range(len(reads) + 1)]
        spelled = [row.replace("-", "") for row in own]
        assert spelled[-1] == consensus
        for read, row in zip(reads, spelled, strict=False):
            assert _as_dna(row) == reverse_complement(_as_dna(read)) if next(turned) else row == read
        assert len(set(map(len, own))) == 1
        assert set(pairwise(path_of(own[-1]))) <= {edge for row in own[:-1] for edge in pairwise(path_of(row))}
        assert bool(consensus) == any(reads)
    if options["band"] == "auto":
        assert list(find_consensus(groups, msa=True, **options | {"band": None}).msa) == list(found.msa)
    assert find_consensus(groups[-1:], **options).sequences[0] == found.sequences[len(groups) - 1]

    reads = [(f"{n}/r", read, extremes.qualities(rng, len(read))) for n, group in enumerate(groups) for read in group]
    (folder / "reads.fq").write_text(fastq_text(reads))
    write_consensus(folder / "reads.fq", folder / "c.fa", gfa=folder / "g.gfa", group_by="/", orient=False, **options)
    lines = [line.split("\t") for line in (folder / "g.gfa").read_text().splitlines()]
    letters = {line[1] + "+": line[2] for line in lines if line[0] == "S"}
    paths = [line[2].split(",") for line in lines if line[0] == "P" and line[1].startswith("read")]
    assert ["".join(map(letters.get, path)) for path in paths] == [read for _, read, _ in reads if read]

"""`depth` and `methylation`, against the naive counts."""

import pytest
from support import extremes
from support.samples.depth import naive_depth, windows_of
from support.samples.methylation import counts, naive_calls, naive_rows, rows, sam_line, write_sample

from pygpu.depth import measure_depth
from pygpu.methylation import call_methylation


def _line(rng, contigs, name, flag, contig, start, mate, bottom):
    room = len(contigs[contig]) - start
    cigar = [(rng.choice([1, room, extremes.length(rng, 1, 300)]), "M")]
    for kind in rng.choices("IDN", k=rng.choice([0, 0, 0, 1, 3])):
        cigar += [(rng.choice([1, extremes.length(rng, 1, 300)]), kind), (rng.choice([1, 2, 40]), "M")]
    cigar, bases, place = [(1, "S")] * rng.randrange(2) + cigar + [(1, "S")] * rng.randrange(2), "", start
    for size, kind in cigar:
        bases += contigs[contig][place : place + size].ljust(size, "C") if kind == "M" else "G" * size * (kind in "IS")
        place += size * (kind in "MDN")
    bases = bases.replace(*("CT", "GA")[bottom], rng.choice([0, 1, len(bases)]))
    text, tag = "".join(f"{size}{kind}" for size, kind in cigar), ("XG:Z:CT", "XG:Z:GA")[bottom]
    return sam_line(name, flag, contig, start, text, bases, tag, 60, mate, extremes.qualities(rng, len(bases)))


def _lines(rng, contigs):
    for number in range(rng.choice([0, 1, 2, 33, 120])):
        contig, bottom, reverse = rng.choice(list(contigs)), rng.randrange(2), rng.randrange(2)
        size = len(contigs[contig])
        starts = [rng.choice([0, min(1, size - 1), max(size - 2, 0), size - 1, rng.randrange(size)]) for _ in "12"]
        flags = [(99, 147), (83, 163)][reverse] if rng.random() < 0.6 else [16 * reverse]
        for mate, flag in enumerate(flags):
            other = starts[1 - mate] if flag & 1 else None
            yield _line(rng, contigs, f"r{number}", flag, contig, starts[mate], other, bottom)
    yield from ["lost\t4\t*\t0\t0\t*\t*\t0\t0\tACGT\t*"] * rng.randrange(2)


def _check_depth(rng, folder, contigs, reference, bam, device):
    if rng.random() < 0.5:
        options = {"window": (step := rng.choice([1, extremes.length(rng, 1, 2000), (1 << 31) - 1]))}
        sizes = {contig: len(text) for contig, text in contigs.items()}
        places = [(c, low, min(low + step, size)) for c, size in sizes.items() for low in range(0, size, step)]
    else:
        options, places = {"regions": folder / "r.bed"}, []
        with options["regions"].open("w") as file:
            for contig in rng.choices(list(contigs), k=rng.choice([1, 2, 40])):
                size = len(contigs[contig])
                low = rng.choice([0, size - 1, rng.randrange(size)])
                places.append((contig, low, rng.choice([low + 1, size])))
                print(*places[-1], sep="\t", file=file)
    options |= {"control": rng.choice([None, bam]), "gc_normalisation": rng.choice(["median", "mean", "none"])}
    overlaps, batch_size = rng.choice(["once", "twice"]), rng.choice([None, 2500])
    measure_depth(reference, bam, folder / "d", **options, mate_overlaps=overlaps, batch_size=batch_size, device=device)
    (bases, starts), found = naive_depth(bam, overlaps), windows_of(folder / "d")
    assert sorted(found.places) == sorted(places)
    assert found.depth == pytest.approx([bases[c][low:high].mean() for c, low, high in found.places], abs=6e-5)
    assert found.reads == pytest.approx([starts[c][low:high].sum() for c, low, high in found.places], abs=6e-5)


def _check_methylation(rng, folder, contigs, reference, bam, device):
    ends = "ignore", "ignore_r2", "ignore_3prime", "ignore_3prime_r2"
    options = {end: rng.choice([1, 40, (1 << 31) - 1]) for end in ends if rng.random() < 0.2}
    options |= {"context": "all", "merge_cpg": rng.random() < 0.5, "mate_overlaps": rng.choice(["once", "twice"])}
    options |= rng.choice([{}, {"min_opposite_depth": 1, "max_variant_fraction": rng.choice([0, 0.5, 1])}])
    batch_size = rng.choice([None, 600])
    call_methylation(
        reference, bam, folder / "m", **options, cytosine_report=True, batch_size=batch_size, device=device
    )
    reported, report = naive_rows(contigs, naive_calls(contigs, bam, **options)[0], **options)
    expected = {(contig, start + 1): (kept, lost) for contig, start, _, _, kept, lost in reported}
    assert counts(folder / "m.bismark.cov.gz") == expected
    assert rows(folder / "m.CX_report.txt.gz") == report


def trial(rng, folder, device="cpu"):
    contigs = extremes.genome(rng)
    files = write_sample(folder, contigs, list(_lines(rng, contigs)))
    _check_depth(rng, folder, contigs, *files, device)
    _check_methylation(rng, folder, contigs, *files, device)

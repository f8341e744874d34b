"""Place simulated markers with `pygpu snpmap`, time the whole command, and score it against the truth.

Flanks have 50 + 50 bases from anywhere in the reference that has no N, repeats included, on either strand. One flank
base in 100 is substituted, and one probe in 10 has an indel of 1 to 5 bases anywhere in its flanks. One marker in 10 is
an insertion or a deletion of 1 to 10 bases. Alleles come in either order, and no chromosome is stated.
A probe is placed correctly if its contig, POS, REF and ALT are the truth's, left-aligned, and so is its strand.

    python -m benchmarks.reads.snp_placement ref.fa work --devices cpu cuda
"""

import argparse
import gzip
import os
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.support.simulate_reads import LETTERS, N, read_contigs
from benchmarks.support.timing import check_identical, timed

FLANK, SUBSTITUTED, GAPPED, INDEL_MARKERS, LONGEST_GAP, LONGEST_MARKER = 50, 0.01, 0.1, 0.1, 5, 10
_SIDE, _CHUNK = FLANK + LONGEST_GAP, 100_000
_COMPLEMENT = str.maketrans("ACGT[]", "TGCA][")


def _spelled(codes: np.ndarray) -> list[str]:
    return LETTERS[codes].view(f"S{codes.shape[1]}").ravel().astype(str).tolist()


def _left_aligned(bases: str, start: int, ref: str, alt: str) -> tuple[int, str, str]:
    """Take a 0-based start and alleles that may be empty. Return VCF's POS, REF and ALT."""
    while not (ref and alt) or ref[-1] == alt[-1]:
        if ref and alt:
            ref, alt = ref[:-1], alt[:-1]
        else:
            start -= 1
            ref, alt = bases[start] + ref, bases[start] + alt
    return start + 1, ref, alt


def _probes(codes: np.ndarray, bases: str, count: int, rng: np.random.Generator) -> Iterator[tuple[str, str]]:
    """Yield LEFT[A/G]RIGHT, and the true POS, REF, ALT and strand."""
    windows = np.lib.stride_tricks.sliding_window_view(codes, 2 * _SIDE + LONGEST_MARKER)
    starts, redraw = np.zeros(count, np.int64), np.arange(count)
    while len(redraw):
        starts[redraw] = rng.integers(0, len(windows), len(redraw))
        redraw = redraw[(windows[starts[redraw]] == N).any(axis=1)]
    donor = windows[starts]
    other = _spelled((donor[:, _SIDE : _SIDE + 1] + rng.integers(1, 4, (count, 1))) % 4)
    changed = rng.random(donor.shape, np.float32) < SUBSTITUTED
    donor[changed] = (donor[changed] + rng.integers(1, 4, changed.sum())) % 4
    novel = _spelled(rng.integers(0, 4, (count, LONGEST_MARKER + LONGEST_GAP)))
    markers, gaps = (
        np.minimum(rng.geometric(0.5, count), longest) * rng.choice([-1, 1], count) * (rng.random(count) < rate)
        for longest, rate in ((LONGEST_MARKER, INDEL_MARKERS), (LONGEST_GAP, GAPPED))
    )
    draws = np.stack([starts + _SIDE, markers, gaps, rng.integers(0, FLANK, count), *rng.integers(0, 2, (3, count))], 1)
    for window, alt, new, draw in zip(_spelled(donor), other, novel, draws.tolist(), strict=True):
        site, marker, gap, distance, side, swap, reverse = draw
        ref = bases[site]
        if marker:
            ref, alt = ("", new[:marker]) if marker > 0 else (bases[site : site - marker], "")
        outwards = [window[:_SIDE][::-1], window[_SIDE + len(ref) :]]
        if gap:
            inserted, flank = new[LONGEST_MARKER : LONGEST_MARKER + max(gap, 0)], outwards[side]
            outwards[side] = flank[:distance] + inserted + flank[distance + max(-gap, 0) :]
        first, second = (alt, ref) if swap else (ref, alt)
        text = f"{outwards[0][:FLANK][::-1]}[{first or '-'}/{second or '-'}]{outwards[1][:FLANK]}"
        truth = "\t".join(map(str, (*_left_aligned(bases, site, ref, alt), "+-"[reverse])))
        yield text.translate(_COMPLEMENT)[::-1] if reverse else text, truth


def simulate(reference: Path, flanks: Path, truth: Path, count: int, seed: int) -> None:
    rng, contigs = np.random.default_rng(seed), read_contigs(str(reference))
    with (gzip.open if reference.suffix == ".gz" else open)(reference, "rt") as fasta:
        names = [line[1:].split()[0] for line in fasta if line.startswith(">")]
    usable = np.array([(codes != N).sum() * (len(codes) > 10 * _SIDE) for codes in contigs])
    serial = 0
    with flanks.open("w") as probes, truth.open("w") as answers:
        for name, codes, wanted in zip(names, contigs, rng.multinomial(count, usable / usable.sum()), strict=True):
            bases = LETTERS[codes].tobytes().decode()
            for done in range(0, wanted, _CHUNK):
                for text, answer in _probes(codes, bases, min(_CHUNK, wanted - done), rng):
                    serial += 1
                    probes.write(f"probe{serial}\t{text}\n")
                    answers.write(f"probe{serial}\t{name}\t{answer}\n")


def score(table: Path, truth: Path) -> Counter[str]:
    """Count each status, and as `wrong` the placed probes that differ from the truth."""
    counts: Counter[str] = Counter()
    with table.open() as rows, truth.open() as answers:
        next(rows)
        for row, answer in zip(rows, answers, strict=True):
            name, status, *found = row.split("\t")
            counts[status] += 1
            counts["wrong"] += status == "placed" and [name, *found[:5]] != answer.split()
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reference", type=Path)
    parser.add_argument("work", type=Path, help="a folder for the flanks, which are reused, and the results")
    parser.add_argument("--probes", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--devices", nargs="+", choices=["cpu", "cuda"], default=["cpu"])
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--runs", type=int, default=2, help="on each device; the first may compile the kernels")
    args = parser.parse_args()

    args.work.mkdir(parents=True, exist_ok=True)
    stem = args.work / f"{args.reference.stem}-{args.probes}-{args.seed}"
    flanks, truth, partial = (Path(f"{stem}.{suffix}") for suffix in ("flanks.tsv", "truth.tsv", "partial"))
    if not truth.exists():
        simulate(args.reference, flanks, partial, args.probes, args.seed)
        partial.rename(truth)
    for device in args.devices:
        command = "snpmap", args.reference, flanks, "-o", args.work / device / "chip", "--device", device
        seconds = [timed(sys.executable, "-m", "pygpu", *command, "-t", args.threads) for _ in range(args.runs)]
        counts = score(args.work / device / "chip.tsv", truth)
        placed, wrong = counts.pop("placed", 0), counts.pop("wrong")
        print(
            f"{device}: {', '.join(f'{each:.1f} s' for each in seconds)}; {100 * placed / args.probes:.3f} % placed, "
            f"{100 - 100 * wrong / max(placed, 1):.4f} % of those rightly ({wrong} wrong); not placed: {dict(counts)}"
        )
    folder, *others = (args.work / device for device in args.devices)
    check_identical(folder, others)


if __name__ == "__main__":
    main()

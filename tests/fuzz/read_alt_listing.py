"""Lists of ALT contigs. Every contig that starts a line must be flagged, and none that the file does not hold."""

import gzip
from pathlib import Path

from fuzz.damage import damaged
from pygpu.formats.fasta.alt_contigs import find_alt_contigs
from pygpu.formats.fasta.reference import Reference

NAMES = ["chr1", "one", "HLA-A*01:01", "chr1_b_alt"]
WORDS = b"\t", b"\n", b"\r", b"@", b'"', b",", b"one"


def trial(rng, folder):
    listed = rng.sample(NAMES[1:], rng.randint(0, 3))
    text = "".join(["@SQ\tSN:one\tLN:9\n", *(f"{name}\t0\tc\t1\t60\t9M\t*\t0\t0\t*\t*\n" for name in listed)]).encode()
    text = damaged(rng, text, WORDS)
    (folder / "r.alt").write_bytes(rng.choice([bytes, gzip.compress])(text))
    flags = find_alt_contigs(Reference(Path("r.fa"), NAMES, [9] * len(NAMES), None), folder / "r.alt", False)
    starts = {line.split(b"\t")[0] for line in text.splitlines()}
    for name, is_alt in zip(map(str.encode, NAMES), flags, strict=True):
        assert name in text if is_alt else name not in starts

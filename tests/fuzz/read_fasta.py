"""References, beside a naive reader that must accept the same files and find the same contigs."""

import gzip
import re

from fuzz.damage import damaged
from pygpu.errors import InputError
from pygpu.formats.fasta.reference import read_reference
from pygpu.runtime.backends.cpu import CpuBackend

BACKEND = CpuBackend(1)
WORDS = b">", b"\n>", b"\n>c1\n", b"\r\n", b"N", b"a"


def sample(rng):
    width, lines = rng.choice([1, 60, 1023, 5000]), []
    for number in range(rng.choice([1, 2, 8])):
        bases = "".join(rng.choices("ACGTNacgtnRyU.", k=rng.choice([1, 15, 16, 17, 100, 1024, 4200])))
        lines += [f">c{number}{rng.choice(['', ' a > b'])}"]
        lines += [bases[start : start + width] for start in range(0, len(bases), width)]
    return rng.choice(["\n", "\r\n"]).join(lines).encode() + b"\n" * rng.randrange(3)


def naive_contigs(text):
    """Return None for what is not a reference."""
    (before, *records), contigs = (b"\n" + text).split(b"\n>"), {}
    for record in records:
        header, _, rest = record.partition(b"\n")
        name, bases = b"".join(header.split()[:1]), rest.translate(None, b" \t\r\n").upper()
        legal = name and name.decode(errors="surrogateescape").isprintable()
        if not legal or name in contigs or b"\r" in header.rstrip() or not re.fullmatch(b"[ACGTUNRYKMSWBDHV.]+", bases):
            return None
        contigs[name] = bases
    return list(contigs.items()) if contigs and not before.strip(b" \t\r\n") else None


def trial(rng, folder):
    text = damaged(rng, sample(rng), WORDS) if rng.random() < 0.9 else sample(rng)
    (folder / "r.fa").write_bytes(rng.choice([bytes, gzip.compress])(text))
    try:
        reference = read_reference(BACKEND, folder / "r.fa", rng.choice([len(text) // 30 + 1, 1024, 1 << 16]))
    except InputError:
        assert naive_contigs(text) is None
        raise
    found = [(name.encode(), reference.spelling(BACKEND, n).tobytes()) for n, name in enumerate(reference.names)]
    assert found == naive_contigs(text)

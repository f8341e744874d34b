"""FASTA and FASTQ of any alphabet, through their coding by a matrix that may come from a damaged file."""

import gzip
import re

from fuzz.damage import damaged
from pygpu.align.inputs.alphabet import AlphabetGuess
from pygpu.align.inputs.sources import SequenceSource
from pygpu.align.scoring.options import Scoring, choose_scheme, given_matrix
from pygpu.consensus import groups
from pygpu.formats.fasta.sequence_batch import concatenate
from pygpu.formats.fasta.sequences import stream_sequences
from pygpu.runtime.backends.cpu import CpuBackend

HOST = CpuBackend(1)
MATRIX = b"# made up\n,A,C,G,T,N\n" + b"".join(b"%c,2,-3,1,-127,0\n" % letter for letter in b"ACGTN")


def _text(rng):
    mark, width, lines = rng.choice(">@"), rng.choice([1, 7, 60]), []

    def wrapped(letters, length):
        text = "".join(rng.choices(letters, k=length))
        return [text[at : at + width] for at in range(0, length, width)]

    for number in range(rng.choice([1, 3, 40])):
        length = rng.choice([0, 1, 8, 9, 130])
        lines += [
            mark + rng.choice(["", f"g{number // 3}/{number} é", *[f"a/b/{number}"] * 4]),
            *wrapped("ACGTNacgu", length),
        ]
        lines += ["+", *wrapped("@+>!I~", length)] * (mark == "@")
    return rng.choice(["\n", "\r\n", "\r"]).join([*lines, ""]).encode()


def _plainly_read(text):
    """Return (name, letters, qualities) for each record of a file that was accepted."""
    lines = [line.strip(b" \t") for line in text.splitlines() if line.strip(b" \t")][::-1]
    mark, records = lines[-1][:1] if lines else None, []
    while lines:
        name, letters, qualities = re.match(rb"[ \t]*([^\0- ]*)", lines.pop()[1:])[1], b"", b""
        while lines and lines[-1][:1] != (b">" if mark == b">" else b"+"):
            letters += lines.pop().translate(None, b" \t")
        if mark == b"@":
            lines.pop()
            while len(qualities) < len(letters):
                qualities += lines.pop().translate(None, b" \t")
        records.append((name.decode(errors="replace") or str(len(records)), letters.decode(), qualities))
    return records


def trial(rng, folder):
    text, matrix, path = _text(rng), MATRIX, folder / "sequences"
    if rng.random() < 0.25:
        matrix = damaged(rng, matrix, [b"A", b"*", b"#", b",", b"-", b"9", b".", b"\xc4\xb1"])
    else:
        text = damaged(rng, text, [b">", b"@", b"+", b"\n>", b"\n@", b"\n+\n", b"/", b"A", b"-", b"\x7f"])
    path.write_bytes(rng.choice([bytes, gzip.compress])(text))
    (folder / "matrix").write_bytes(matrix)
    scoring = Scoring(matrix=folder / "matrix" if matrix != MATRIX or rng.random() < 0.5 else None)
    given = given_matrix(scoring)
    batch = concatenate(list(stream_sequences(path, rng.choice([1, 9, 64, 1000, 1 << 20]), longest=5000)))
    expected = _plainly_read(text)
    assert list(zip(batch.names, batch, strict=True)) == [record[:2] for record in expected]
    assert (b"" if batch.qualities is None else batch.qualities.tobytes()) == b"".join(record[2] for record in expected)
    if rng.random() < 0.3:
        groups.check_groups(groups.read_groups(HOST, [path], rng.choice(["/", None]), lambda step: None))
    else:
        source = SequenceSource(batch, "sequences", True)
        scheme = choose_scheme(
            scoring, given, "local", not given and AlphabetGuess(1, source, "local", True).is_dna(source)
        ).scheme
        assert source.coded(HOST, scheme).codes.max(initial=0) < len(scheme.matrix)

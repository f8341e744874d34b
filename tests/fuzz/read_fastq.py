"""FASTQ, beside a naive reader that must accept the same files and find the same reads."""

import gzip
import re
from itertools import chain

from fuzz.damage import damaged
from pygpu.errors import InputError
from pygpu.reads.fastq import read_fastq
from pygpu.reads.fastq_writing import encode_fastq
from pygpu.runtime.backends.cpu import CpuBackend

BACKEND = CpuBackend(1)
WORDS = b"@", b"+", b"\n+\n", b"\n@", b"\r\n", b"/1", b".2", b"A", b"~"


def sample(rng, titles):
    width, newline = rng.choice([1000, 1000, 1000, 20, 3]), rng.choice(["\n", "\n", "\r\n", " \n"])

    def wrapped(letters, length):
        line = "".join(rng.choices(letters, k=length))
        return [line[start : start + width] for start in range(0, length, width)] or [""]

    lines = []
    for title in titles:
        length = rng.choice([0, 1, 8, 8, 30, 30, 30, 1000 if width > 3 else 9])
        lines += [f"@{title}", *wrapped("ACGTNacgtRU.", length), "+" + rng.choice(["", title])]
        lines += wrapped("!@+F~", length) + [""] * (rng.random() < 0.01)
    return (newline.join(lines) + newline * rng.choice([0, 1, 1, 2, 100])).encode()


def naive_records(text):
    """Return (title, bases, qualities) for each record. Anything else is a ValueError."""
    lines, records = [line.rstrip(b" \t\r") for line in text.split(b"\n")][::-1], []
    while any(lines):
        if not (title := lines.pop()):
            continue
        bases = lines.pop() if lines else b""
        while lines and not lines[-1].startswith(b"+"):
            bases += lines.pop()
        plus = lines.pop() if lines else b"?!"
        qualities = lines.pop() if lines else b""
        while lines and len(qualities) < len(bases):
            qualities += lines.pop()
        if not (
            re.fullmatch(rb"(?s)@[!-?A-~]{1,254}(/[12])?([ \t].*)?", title)
            and re.fullmatch(rb"[ACGTUNRYKMSWBDHV.]{0,1000}", bases.upper())
            and title[1:].startswith(re.split(rb"[ \t\r]", plus[1:])[0])
            and plus.startswith(b"+")
            and re.fullmatch(rb"[!-~]{%d}" % len(bases), qualities)
        ):
            raise ValueError(title)
        records.append((title, bases, qualities))
    return records


def naive_mates(texts):
    mates = [naive_records(text) for text in texts]
    for pair in zip(*mates, strict=True):
        names = {re.sub(rb"(?<=..)/[12]$", b"", title.split()[0]) for title, _, _ in pair}
        spots = {re.fullmatch(rb"(@.+\.\d+)\.[1-9]|.*", name)[1] for name in names}
        numbered = [re.finditer(rb"(?<=..)/[12](?=[^/0-9])", name) for name in names]
        blanked = [
            {(found.string[: found.start()], found.string[found.end() :]) for found in each} for each in numbered
        ]
        if len(names) > 1 and (len(spots) > 1 or None in spots) and not set.intersection(*blanked):
            raise ValueError(names)
    return [b"".join(b"%s\n%s\n+\n%s\n" % record for record in records) for records in mates]


def trial(rng, folder):
    name = rng.choice(["r{}", "r{}/{}", "r{}/{}:umi", "SRR1.{}.{} length=8", "n" * 250 + "{:04}"])
    titles = [[name.format(spot, mate) for mate in (1, 2)] for spot in range(rng.choice([1, 3, 40]))]
    files = rng.choice([1, 2])
    texts = [sample(rng, own) for own in (zip(*titles, strict=True) if files == 2 else [chain(*titles)])]
    if rng.random() < 0.8:
        texts.append(damaged(rng, texts.pop(), WORDS))
        rng.shuffle(texts)
    paths = [folder / f"{number}.fq" for number in range(files)]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(rng.choice([bytes, gzip.compress])(text))
    try:
        expected = naive_mates(texts)
    except ValueError:
        expected = None
    found = [b""] * files
    try:
        for batch in read_fastq(BACKEND, paths, rng.choice([200, 1500, 1 << 16]), lambda size: None, 33):
            found = [old + new.tobytes() for old, new in zip(found, encode_fastq(BACKEND, batch), strict=True)]
    except InputError:
        assert expected is None
        raise
    assert found == expected

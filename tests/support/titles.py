"""Tag reads that have given titles, and a naive reader of comments to compare with."""

import re
import struct
from fractions import Fraction

from pygpu.reads.alignment_tags import BISULFITE_TAGS, WRITTEN_TAGS
from pygpu.reads.fastq import read_fastq
from pygpu.reads.tagging import Tagging, tag_reads
from support.sequences import random_bases

MAPPERS_TAGS = f"{WRITTEN_TAGS} {BISULFITE_TAGS} pa CG".encode().split()
_PACKING = dict(zip("cCsSiIf", "bBhHiIf", strict=True))
_INTEGER, _FLOAT = rb"[-+]?\d+", rb"[-+]?\d*\.?\d+([eE][-+]?\d+)?"
_TAG = re.compile(rb"[A-Za-z][A-Za-z0-9]:[A-Za-z]:")


def decoded(data):
    """Return BAM's tags as {name: value}. An array is its type and then its elements, and H is bytes."""
    tags, at = {}, 0

    def numbers(kind, count):
        nonlocal at
        layout = struct.Struct(f"<{count}{_PACKING[kind]}")
        at += layout.size
        return layout.unpack_from(data, at - layout.size)

    while at < len(data):
        name, kind, at = data[at : at + 2].decode(), chr(data[at + 2]), at + 3
        assert name not in tags
        if kind in "ZH":
            text = data[at : data.index(0, at)].decode("ascii")
            assert text.isprintable()
            tags[name], at = bytes.fromhex(text) if kind == "H" else text, at + len(text) + 1
        elif kind in "AB":
            letter, at = chr(data[at]), at + 1
            tags[name] = letter if kind == "A" else (letter, *numbers(letter, *numbers("I", 1)))
        else:
            (tags[name],) = numbers(kind, 1)
    return tags


def tags_of_batches(backend, batches, **options):
    found = []
    for batch in tag_reads(backend, batches, "lane", Tagging(**options), {}):
        if batch.tags is None:
            found += [{}] * batch.size
        else:
            data, starts, lengths = map(backend.to_host, batch.tags)
            found += [decoded(data[at : at + size].tobytes()) for at, size in zip(starts, lengths, strict=True)]
    return found


def batches_of(backend, folder, titles, paired=False, batch_bytes=1 << 20):
    """Each read has other bases. With `paired`, the titles are of read 1 and read 2 in turn."""
    paths, records = [folder / f"titles{mate}.fq" for mate in range(1 + paired)], []
    for seed, title in enumerate(titles):
        text = title if isinstance(title, bytes) else title.encode()
        records.append(b"@%s\n%s\n+\n%s\n" % (text, random_bases(20, seed).encode(), b"F" * 20))
    for mate, path in enumerate(paths):
        path.write_bytes(b"".join(records[mate :: len(paths)]))
    return read_fastq(backend, paths, batch_bytes, lambda size: None, 33, warn=False)


def tags_of(backend, folder, titles, paired=False, batch_bytes=1 << 20, **options):
    return tags_of_batches(backend, batches_of(backend, folder, titles, paired, batch_bytes), **options)


def _single(text):
    """Round once, where `struct` would round a double again."""
    if not 1e-60 < abs(float(text)) < 1e60:
        return struct.unpack("<f", struct.pack("<f", min(abs(float(text)), 1e60)))[0]
    exact = Fraction(text.decode())
    unit = Fraction(2) ** next(power for power in range(-149, 300) if abs(exact) < Fraction(2) ** (power + 24))
    return struct.unpack("<f", struct.pack("<f", round(exact / unit) * unit))[0]


def _number(text, kind):
    if not re.fullmatch(_FLOAT if kind == "f" else _INTEGER, text):
        raise ValueError(text)
    if kind == "f":
        return _single(text)
    struct.pack(f"<{_PACKING[kind]}", int(text))
    return int(text)


def _value(kind, text):
    if kind in "if":
        return _number(text, "I" if kind == "i" and not text.startswith(b"-") else kind)
    if kind == "B":
        element, *values = text.split(b",")
        if element.decode() not in _PACKING:
            raise ValueError(text)
        return element.decode(), *(_number(value, element.decode()) for value in values)
    if not re.fullmatch({"A": rb"[!-~]", "Z": rb"[ -~]*", "H": rb"([0-9A-F]{2})*"}[kind], text):
        raise ValueError(text)
    return bytes.fromhex(text.decode()) if kind == "H" else text.decode()


def naive_tags(title):
    """Return the tags that a title's comment gives with no option."""
    comment, tags = re.sub(rb"^[^ \t\r]*", b"", title.rstrip(b" \t\r")), {}
    tabs = comment.count(b"\t")
    spaced = rb"[A-Za-z][A-Za-z0-9]:Z:" if tabs else rb"CO:Z:"
    letter = rb"[^\t]" if tabs > 1 else rb"(?:(?! [A-Za-z][A-Za-z0-9]:[Za-z]:)[^\t])"
    for field in re.findall(spaced + letter + rb"*|[^ \t\r]+", comment):
        if _TAG.match(field) and field[:2] not in MAPPERS_TAGS:
            try:
                value = _value(chr(field[3]), field[5:])
            except (ValueError, KeyError, OverflowError, struct.error):
                continue
            tags.setdefault(field[:2].decode(), value.replace("+", "-") if field.startswith(b"RX:Z") else value)
    return tags

"""Tags in comments, beside a naive reader; and UMIs in names, which must give valid tags under every option."""

import re

from support.titles import naive_tags, tags_of

from fuzz.damage import damaged
from pygpu.runtime.backends.cpu import CpuBackend

BACKEND = CpuBackend(1)
WORDS = b":", b",", b"-", b"+", b"_", b"r", b"e", b".", b"9", b"A", b" XY:Z:", b"\tCO:Z:", b":N:0:", b",1"
NAMES = b"r", b"A:1:F:2:3:4:5:ACGT+rTTGA", b"r_ACGTAC_TTGCA", b"r/1:umi_ACGT_TTGA", b"A:1:F:2:3:4:5:ACGT_1:N:0:ACGT/1"
FIELDS = [
    *(b"1:N:0:ACGT+TTGA", b"length=8", b"A:1:F:2:3:4:5:ACGT", b"ACGT", b"RX:Z:AC+GT", b"CB:Z:ACGT-1", b"CO:Z:a b"),
    *(b"NM:i:1", b"Xa:A:!", b"Xh:H:1AFF", b"Xb:B:c,-128,127", b"Xc:B:f,1,.5e3", b"Xd:B:I", b"BC:Z:AC", b"RX:i:1"),
]


def field(rng):
    digits = str(rng.getrandbits(rng.choice([3, 8, 25, 32, 55])))
    point, sign = rng.randrange(len(digits)), rng.choice(["", "-", "+"])
    numbers = f"Xi:i:{sign}{digits}", f"Xf:f:{sign}{digits[:point]}.{digits[point:]}e{rng.randint(-55, 40)}"
    return rng.choice([rng.choice(FIELDS), rng.choice(numbers).encode()])


def trial(rng, folder):
    titles = []
    for _ in range(12):
        name, blanks = rng.choice(NAMES), rng.choice([[b" "], [b"\t"], [b" ", b"\t", b"  "]])
        comment = b"".join(rng.choice(blanks) + field(rng) for _ in range(rng.randrange(6)))
        if rng.random() < 0.05:
            name = damaged(rng, name, WORDS)
        if rng.random() < 0.5:
            comment = b" " + damaged(rng, comment, WORDS)[:2000]
        titles.append((name + comment).replace(b"\n", b""))
    expected = list(map(naive_tags, titles))
    assert tags_of(BACKEND, folder, titles, umi="none") == expected
    options = {"umi": rng.choice(["auto", "name", "comment", "rx"]), "copy_comments": rng.random() < 0.5}
    for tags, plain in zip(tags_of(BACKEND, folder, titles, **options), expected, strict=True):
        assert all(tags[name] == value for name, value in plain.items() if name not in ("RX", "CO"))
        assert tags.get("RX") == plain.get("RX") or re.fullmatch(r"[ACGTN]+(-[ACGTN]+)*", tags["RX"])

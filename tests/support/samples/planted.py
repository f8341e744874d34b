"""A small genome with each kind of repeat, to plant reads in."""

from support.sequences import random_bases, reverse_complement, substituted

ONE, TWO, COPY = random_bases(20000, "one"), random_bases(3000, "two"), random_bases(1000, "copy")
FAMILY = random_bases(300, "family")
TWINS = (_TWIN := random_bases(150, "twin")), substituted(_TWIN, 30, 70, 110)
_RIVAL = random_bases(150, "rival")
RIVALS = _RIVAL, substituted(_RIVAL, *range(14), *range(136, 150)), substituted(_RIVAL, *range(30, 65, 5))
HEAD, _TAIL = random_bases(130, "head"), random_bases(20, "tail")
TAILS = [substituted(_TAIL, 4 + copy % 10, *[16] * (copy // 10)) for copy in range(20)]
CONTIGS = {
    "one": ONE,
    "two": TWO,
    "copies": COPY + random_bases(2000, "a") + COPY + random_bases(2000, "b") + reverse_complement(COPY),
    "family": "".join(random_bases(500, copy) + FAMILY for copy in range(40)),
    "tandem": random_bases(500, "e") + random_bases(20, "unit") * 13 + random_bases(500, "f"),
    "near": substituted(ONE[15000:15150], 70),
    "twins": "".join(TWINS),
    "rivals": "".join(RIVALS),
    "tails": "".join(HEAD + tail + random_bases(50, tail) for tail in TAILS),
    "odd": random_bases(100, "c").lower() + "RN" + random_bases(100, "d"),
}


def where(record):
    return record.reference_name, record.reference_start, record.cigarstring

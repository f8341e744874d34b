"""A small simulated data set. The same files come out every time."""

import gzip
import random
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from pygpu.formats.outputs import staged

__all__ = ["write_example"]

_LENGTH, _PAIRS_PER_LANE, _SINGLE_READS = 150, 2000, 1000
_COMPLEMENT = str.maketrans("ACGT", "TGCA")
_ERROR_RATES = {"F": 0.0002, ":": 0.003, ",": 0.08}  # by quality


def _bases(rng: random.Random, count: int) -> str:
    return "".join(rng.choices("ACGT", [3, 2, 2, 3], k=count))


def _mutated(rng: random.Random, bases: str, substitutions: float, indels: float) -> str:
    changed = list(bases)
    for place in rng.sample(range(len(bases)), round(substitutions * len(bases))):
        changed[place] = rng.choice("ACGT".replace(bases[place], ""))
    for place in rng.sample(range(len(bases)), round(indels * len(bases))):
        if rng.random() < 0.5:
            changed[place] += _bases(rng, rng.randint(1, 12))
        else:
            size = min(rng.randint(1, 12), len(bases) - place)
            changed[place : place + size] = [""] * size
    return "".join(changed)


def _reference(rng: random.Random) -> dict[str, str]:
    """Unique sequence with a family of repeats, one exact duplication, a microsatellite and a gap."""
    repeat, duplication = _bases(rng, 300), _bases(rng, 1500)

    def stretch(pieces: int) -> str:
        return "".join(_bases(rng, rng.randint(1000, 3000)) + _mutated(rng, repeat, 0.05, 0.003) for _ in range(pieces))

    return {
        "chr1": stretch(25) + duplication + stretch(10) + "N" * 500 + stretch(10),
        "chr2": stretch(10) + "CA" * 30 + stretch(10) + duplication + stretch(5),
        "chrM": _bases(rng, 8000),
    }


def _fragments(rng: random.Random, donor: dict[str, str], count: int) -> Iterator[tuple[str, str]]:
    """Yield each fragment with its contig. One in twenty repeats the one before, and one in a hundred is chimeric."""
    contig = fragment = ""
    for _ in range(count):
        if not fragment or rng.random() > 0.05:
            fragment = "N"
            while "N" in fragment:
                (contig,) = rng.choices(list(donor), list(map(len, donor.values())))
                size = max(_LENGTH, round(rng.gauss(400, 60)))
                start = rng.randrange(len(donor[contig]) - size)
                fragment = donor[contig][start : start + size]
            if rng.random() < 0.01:
                start = rng.randrange(len(donor["chrM"]))
                fragment = donor["chrM"][start : start + 50] + fragment
            if rng.random() < 0.5:
                fragment = fragment.translate(_COMPLEMENT)[::-1]
        yield contig, fragment


def _record(rng: random.Random, name: str, bases: str) -> str:
    qualities = rng.choices(list(_ERROR_RATES), [91, 6, 3], k=_LENGTH)
    read = (
        rng.choice("ACGT".replace(base, "")) if rng.random() < _ERROR_RATES[quality] else base
        for base, quality in zip(bases[:_LENGTH], qualities, strict=True)
    )
    return f"@{name}\n{''.join(read)}\n+\n{''.join(qualities)}\n"


def write_example(folder: str | PathLike[str]) -> None:
    """Write reference.fa, gzipped reads of two samples, and samplesheet.csv. A read's name starts with its contig."""
    rng = random.Random(1)
    reference = _reference(rng)
    donor = {name: _mutated(rng, bases, 0.001, 0.0002) for name, bases in reference.items()}
    sheet = ["sample,lane,fastq_1,fastq_2"]
    with staged(Path(folder), "samplesheet.csv") as stage:
        with (stage / "reference.fa").open("w") as fasta:
            for name, bases in reference.items():
                fasta.writelines(
                    [f">{name}\n", *(f"{bases[start : start + 60]}\n" for start in range(0, len(bases), 60))]
                )
        for sample, lane, mates in ("paired", 1, 2), ("paired", 2, 2), ("single", 1, 1):
            records: list[list[str]] = [[] for _ in range(mates)]
            for number, (contig, fragment) in enumerate(
                _fragments(rng, donor, _PAIRS_PER_LANE if mates == 2 else _SINGLE_READS)
            ):
                name = f"{contig}:{number}:{sample}:{lane}:1101:{rng.randrange(30000)}:{rng.randrange(30000)}"
                for mate, bases in zip(records, (fragment, fragment.translate(_COMPLEMENT)[::-1]), strict=False):
                    mate.append(_record(rng, name, bases))
            files = [f"{sample}_L00{lane}_R{mate + 1}.fastq.gz" for mate in range(mates)]
            for file, text in zip(files, records, strict=True):
                (stage / file).write_bytes(gzip.compress("".join(text).encode(), 6, mtime=0))
            sheet.append(",".join([sample, f"L00{lane}", *files, ""][:4]))
        (stage / "samplesheet.csv").write_text("\n".join(sheet) + "\n")

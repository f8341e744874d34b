"""A small simulated data set. The same files come out every time."""

import filecmp
import gzip
import os
import random
from collections.abc import Iterable, Iterator
from itertools import combinations
from os import PathLike
from pathlib import Path

from pygpu.errors import OutputError
from pygpu.formats.outputs import staged

__all__ = ["write_example"]

_LENGTH, _PAIRS_PER_LANE, _SINGLE_READS, _BISULFITE_PAIRS = 150, 2000, 1000, 3000
_FLANK, _MARKER_SPACING = 50, 900
_PROTEINS, _AMPLICON_LENGTH, _AMPLICON_READS, _VERTICES = 30, 500, 20, 40
_COMPLEXES = {"A": (10, 3), "B": (8, 0), "C": (7, 0), "D": (6, 0)}  # members, and pairs of them that were missed
_OTHER_PROTEINS, _OTHER_INTERACTIONS, _CLASSES = 170, 400, ("kinase", "receptor", "scaffold")
_PATTERN = "t # triangle\nv 0 receptor\nv 1 kinase\nv 2 scaffold\ne 0 1\ne 1 2\ne 0 2\n"
_AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
_COMPLEMENT = str.maketrans("ACGT", "TGCA")
_ERROR_RATES = {"F": 0.0002, ":": 0.003, ",": 0.08}  # by quality


def _bases(rng: random.Random, count: int) -> str:
    return "".join(rng.choices("ACGT", [3, 2, 2, 3], k=count))


def _reverse_complement(bases: str) -> str:
    return bases.translate(_COMPLEMENT)[::-1]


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
                fragment = _reverse_complement(fragment)
        yield contig, fragment


def _record(rng: random.Random, name: str, bases: str) -> str:
    qualities = rng.choices(list(_ERROR_RATES), [91, 6, 3], k=_LENGTH)
    read = (
        rng.choice("ACGT".replace(base, "")) if rng.random() < _ERROR_RATES[quality] else base
        for base, quality in zip(bases[:_LENGTH], qualities, strict=True)
    )
    return f"@{name}\n{''.join(read)}\n+\n{''.join(qualities)}\n"


def _treated(rng: random.Random, strand: str) -> str:
    """Convert the cytosines, but for 70 % of those in CpGs and 0.5 % of the rest."""
    return "".join(
        "T" if base == "C" and rng.random() > (0.7 if following == "G" else 0.005) else base
        for base, following in zip(strand, strand[1:] + "N", strict=True)
    )


def _write_reads(rng: random.Random, fragments: Iterable[tuple[str, str]], run: str, paths: list[Path]) -> None:
    records: list[list[str]] = [[] for _ in paths]
    for number, (contig, fragment) in enumerate(fragments):
        name = f"{contig}:{number}:{run}:1101:{rng.randrange(30000)}:{rng.randrange(30000)}"
        for mate, bases in zip(records, (fragment, _reverse_complement(fragment)), strict=False):
            mate.append(_record(rng, name, bases))
    for path, text in zip(paths, records, strict=True):
        path.write_bytes(gzip.compress("".join(text).encode(), 6, mtime=0))


def _markers(rng: random.Random, reference: dict[str, str]) -> Iterator[str]:
    """Yield lines of flanks from both strands. One marker in ten is a deletion."""
    yield "name\tflank\n"
    for contig, bases in reference.items():
        for start in range(_FLANK, len(bases) - 2 * _FLANK, _MARKER_SPACING):
            end = start + (3 if rng.random() < 0.1 else 1)
            other = "-" if end - start > 1 else rng.choice("ACGT".replace(bases[start], ""))
            parts = [bases[start - _FLANK : start], bases[start:end], other, bases[end : end + _FLANK]]
            if "N" not in "".join(parts):
                left, one, other, right = map(_reverse_complement, parts[::-1]) if rng.random() < 0.5 else parts
                yield f"{contig}_{start + 1}\t{left}[{one}/{other}]{right}\n"


def _write_proteins(rng: random.Random, folder: Path) -> None:
    """Query i is protein i without its ends and three letters of its middle, and with a fifth of the rest redrawn."""
    with (folder / "proteins.fa").open("w") as proteins, (folder / "queries.fa").open("w") as queries:
        for number in range(1, _PROTEINS + 1):
            protein = "".join(rng.choices(_AMINO_ACIDS, k=rng.randint(120, 300)))
            kept = protein[10:60] + protein[63:-10]
            query = "".join(rng.choice(_AMINO_ACIDS) if rng.random() < 0.2 else letter for letter in kept)
            proteins.write(f">protein{number}\n{protein}\n")
            queries.write(f">query{number}\n{query}\n")


def _amplicon_reads(rng: random.Random, bases: str) -> Iterator[str]:
    for number in range(1, _AMPLICON_READS + 1):
        read = _mutated(rng, bases, 0.04, 0.01)
        yield f"@chrM/{number}\n{read}\n+\n{'+' * len(read)}\n"


def _edges(rng: random.Random) -> Iterator[str]:
    """Yield the lines of a ring with a chord from each vertex, so that every pair has a route, directed or not."""
    yield "source\ttarget\tweight\n"
    for source in range(_VERTICES):
        for step in 1, rng.randrange(2, _VERTICES // 2):
            yield f"gene{source + 1}\tgene{(source + step) % _VERTICES + 1}\t{rng.randint(1, 99) / 10}\n"


def _write_interactions(rng: random.Random, folder: Path) -> None:
    """Complexes, whose members are named by a letter and a number, lie among random interactions."""
    proteins, pairs = [f"p{number}" for number in range(1, _OTHER_PROTEINS + 1)], []
    others = proteins.copy()
    for letter, (size, missed) in _COMPLEXES.items():
        proteins += (members := [f"{letter}{number}" for number in range(1, size + 1)])
        gaps = list(zip(members[::2], members[1::2], strict=False))[:missed]
        pairs += [pair for pair in combinations(members, 2) if pair not in gaps]
    chance = [(one, other) for place, one in enumerate(others) for other in proteins[place + 1 :]]
    pairs += rng.sample(chance, _OTHER_INTERACTIONS)
    joined = {protein for pair in pairs for protein in pair}
    classes = [(protein, _CLASSES[place % 3]) for place, protein in enumerate(proteins) if protein in joined]
    for name, rows in ("interactions.tsv", [("protein1", "protein2"), *pairs]), ("classes.tsv", classes):
        (folder / name).write_text("".join(f"{first}\t{second}\n" for first, second in rows))
    (folder / "pattern.lg").write_text(_PATTERN)


def _refuse_others(stage: Path, folder: Path) -> None:
    """The example's names are those that people give their own data, so it replaces only a copy of itself."""
    there = [path for path in sorted(stage.iterdir()) if os.path.lexists(folder / path.name)]
    if others := [path.name for path in there if not _is_copy(folder / path.name, path)]:
        raise OutputError(f"the example would replace {', '.join(others)} in {folder}. Give a new or empty folder")


def _is_copy(old: Path, new: Path) -> bool:
    return old.is_file() and not old.is_symlink() and filecmp.cmp(old, new, shallow=False)


def write_example(folder: str | PathLike[str]) -> None:
    """Write the input of each of the pipeline's analyses. A read's or marker's name starts with its contig."""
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
            fragments = _fragments(rng, donor, _PAIRS_PER_LANE if mates == 2 else _SINGLE_READS)
            files = [f"{sample}_L00{lane}_R{mate + 1}.fastq.gz" for mate in range(mates)]
            _write_reads(rng, fragments, f"{sample}:{lane}", [stage / file for file in files])
            sheet.append(",".join([sample, f"L00{lane}", *files, ""][:4]))
        (stage / "samplesheet.csv").write_text("\n".join(sheet) + "\n")

        files = [f"bisulfite_R{mate}.fastq.gz" for mate in (1, 2)]
        fragments = ((contig, _treated(rng, bases)) for contig, bases in _fragments(rng, donor, _BISULFITE_PAIRS))
        _write_reads(rng, fragments, "bisulfite:1", [stage / file for file in files])
        (stage / "bisulfite.csv").write_text(f"sample,fastq_1,fastq_2,genome\nbisulfite,{','.join(files)},\n")
        (stage / "markers.tsv").write_text("".join(_markers(rng, reference)))

        _write_proteins(rng, stage)
        (stage / "amplicon.fastq").write_text("".join(_amplicon_reads(rng, reference["chrM"][:_AMPLICON_LENGTH])))
        (stage / "network.tsv").write_text("".join(_edges(rng)))
        _write_interactions(rng, stage)
        _refuse_others(stage, Path(folder))

"""Seeding misses nothing that it vouches for, and does no more than a read needs."""

import random

import numpy as np
import pytest
from support.commands import records
from support.sequences import fasta_text, fastq_text, random_bases, reverse_complement, substituted

from pygpu.formats.fasta.reference import read_reference
from pygpu.formats.fastq.records import ReadColumns
from pygpu.mapping import Lane, map_reads
from pygpu.mapping.index.seed_index import index_reference
from pygpu.mapping.short.candidates import empty_search
from pygpu.mapping.short.hit_keys import diagonal_of, strand_of
from pygpu.mapping.short.read_packing import pack_strands
from pygpu.mapping.short.scoring import DEFAULT_SCORING
from pygpu.mapping.short.seeding.demand import SURE_MARGIN
from pygpu.mapping.short.seeding.look_up import SoughtStrands
from pygpu.mapping.short.seeding.rounds import seed_candidates
from pygpu.reads.batch import ReadBatch

UNIQUE, UNIT = random_bases(3000, "unique"), random_bases(260, "unit")


def mutated(bases, count, rng):
    return substituted(bases, *rng.sample(range(len(bases)), count))


def repeat_family(rng):
    """Copies of one unit on both strands, from identical to 8 % apart."""
    copies = [mutated(UNIT, rng.choice([0, 1, 2, 3, 5, 9, 20]), rng) for _ in range(120)]
    return "".join(reverse_complement(copy) if rng.random() < 0.3 else copy for copy in copies)


def search_of(backend, tmp_path, genome, reads):
    """Return {(strand, position): (score, start, end)} of the candidates, and each strand's guaranteed differences."""
    (tmp_path / "r.fa").write_text(fasta_text({"c": genome}))
    reference = read_reference(backend, tmp_path / "r.fa")
    sizes = np.array([len(read) for read in reads], np.int32)
    arrays = np.frombuffer("".join(reads).encode(), np.uint8), sizes.cumsum() - sizes, sizes
    text, starts, lengths = map(backend.to_device, arrays)
    batch = ReadBatch(
        text, backend.table(ReadColumns, len(reads))._replace(bases=starts, length=lengths), len(reads), False
    )
    strands = pack_strands(backend, batch)
    ways = [SoughtStrands(strands, backend.zeros(2 * len(reads), np.uint8))]
    empty = empty_search(backend, reference.genome, strands, DEFAULT_SCORING)
    search, coverage = seed_candidates(backend, index_reference(backend, reference), empty, ways, None, 1 << 30)
    origin, table = backend.value(reference.genome.starts, 0), search.candidates
    hits, *segments = (backend.to_host(column).tolist() for column in (table.hit, table.score, table.start, table.end))
    assert hits == sorted(hits)
    places = [(strand_of(hit), diagonal_of(hit) - origin) for hit in hits]
    assert len(set(places)) == len(places)
    return dict(zip(places, zip(*segments, strict=True), strict=True)), backend.to_host(coverage.differences)


def differences_everywhere(genome, strand):
    letters = np.frombuffer(genome.encode(), np.uint8)
    windows = np.lib.stride_tricks.sliding_window_view(letters, len(strand))
    return (windows != np.frombuffer(strand.encode(), np.uint8)).sum(axis=1)


def best_segment(strand, target):
    """Try every segment: of equals, the first to end, and the shortest."""
    gains = [-1 if a == "N" else 1 if a == b else -4 for a, b in zip(strand, target, strict=True)]
    sums, length = np.cumsum([0, *gains]).tolist(), len(strand)
    score, end, start = max(
        (sums[end] - sums[start] + 5 * (start == 0) + 5 * (end == length), -end, start)
        for end in range(length + 1)
        for start in range(end + 1)
    )
    return score, start, -end


@pytest.mark.parametrize("length", [60, 150, 251])
def test_every_place_with_fewer_differences_than_vouched_for_is_found(backend, tmp_path, length):
    rng = random.Random(length)
    genome = UNIQUE + repeat_family(rng)
    starts = [rng.randrange(len(genome) - length) for _ in range(60)]
    reads = [mutated(genome[start : start + length], rng.choice([0, 0, 1, 2, 6]), rng) for start in starts]
    found, vouched = search_of(backend, tmp_path, genome, reads)
    for read, bases in enumerate(reads):
        both = [differences_everywhere(genome, strand) for strand in (bases, reverse_complement(bases))]
        fewest = min(map(min, both))
        for strand, differences in enumerate(both, 2 * read):
            assert {(strand, place) for place in np.flatnonzero(differences < vouched[strand])} <= set(found)
            if length >= 150 and fewest <= 2:
                assert vouched[strand] > fewest


def test_a_unique_read_is_settled_without_the_copies_of_a_repeat_that_it_overlaps(backend, tmp_path):
    genome = UNIQUE + UNIT * 50
    found, vouched = search_of(backend, tmp_path, genome, [genome[2885:3035]])
    assert found == {(0, 2885): (160, 0, 150)}
    assert min(vouched) >= SURE_MARGIN


@pytest.mark.parametrize("length", [150, 300, 1000])
def test_the_short_part_of_a_chimeric_read_is_found(backend, tmp_path, length):
    """Its substitution spoils the last sparse seed, and leaves room for a dense one."""
    parts = [(start, 38 + start % 3) for start in range(2000, 2600, 20)]
    reads = [UNIQUE[: length - size] + substituted(UNIQUE[start : start + size], 26) for start, size in parts]
    found, _ = search_of(backend, tmp_path, UNIQUE, reads)
    assert {(2 * read, start + size - length) for read, (start, size) in enumerate(parts)} <= set(found)


def test_a_candidate_has_the_best_segment_of_its_diagonal(backend, tmp_path):
    rng, reads = random.Random(2), []
    for length in [40, 47, 48, 49, 64, 95, 96, 97] * 5:
        flank = mutated(UNIQUE[530 : 500 + length], rng.randrange(length // 4), rng)
        flank = "".join("N" if rng.random() < 0.05 else base for base in flank)
        reads.append(mutated(UNIQUE[490:500], rng.randrange(6), rng) + UNIQUE[500:530] + flank)
    found, _ = search_of(backend, tmp_path, UNIQUE, reads)
    expected = [best_segment(read, UNIQUE[490 : 490 + len(read)]) for read in reads]
    assert [found[2 * read, 490] for read in range(len(reads))] == expected


@pytest.mark.parametrize(("variants", "mapq"), [([100], 30), ([10, 190], 60)], ids=["shared", "one each"])
def test_overlapping_mates_count_a_difference_once(device, tmp_path, variants, mapq):
    fragment = random_bases(200, "fragment")
    contigs = {
        "own": UNIQUE[:500] + fragment + UNIQUE[500:1000],
        "other": UNIT + substituted(fragment, *variants) + UNIT,
    }
    (tmp_path / "r.fa").write_text(fasta_text(contigs))
    (tmp_path / "r.fq").write_text(fastq_text([(0, fragment[:150]), (0, reverse_complement(fragment)[:150])]))
    lanes = [Lane(tmp_path / "r.fq", interleaved=True)]
    map_reads(tmp_path / "r.fa", lanes, tmp_path / "o.bam", insert_size=200, device=device)
    found = list(records(tmp_path / "o.bam"))
    assert [record.reference_name for record in found] == ["own", "own"]
    assert [record.mapping_quality for record in found] == pytest.approx([mapq, mapq], abs=1)

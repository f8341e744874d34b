"""Mapping to a reference with ALT contigs."""

import gzip
import random

import numpy as np
import pytest
from support.commands import lines, mapped_lines, picard, pygpu, records, run
from support.samples.bisulfite import library
from support.sequences import fasta_text, fastq_text, hard_sample, random_bases, reverse_complement, substituted

from pygpu.formats.fasta.reference import read_reference
from pygpu.mapping import lane_loop
from pygpu.mapping.alt_mapper import AltAwareMapper
from pygpu.mapping.index import alt_split
from pygpu.mapping.index.seed_index import index_reference, position_bits

ALT, SECOND_ALT = "chr1_a_alt", "chr1_b_alt"
BASES, NOVEL, TWICE, REPEAT = (random_bases(size, seed) for seed, size in enumerate([9000, 2000, 500, 150], 1))
DIVERGED = substituted(REPEAT, *range(45, 150, 14))
CHROMOSOMES = {
    "chr1": BASES,
    "chr2": random_bases(500, 5) + NOVEL[1500:1550] + DIVERGED + random_bases(500, 6) + DIVERGED + TWICE + TWICE,
}
# The ALT has a SNP at 500, and from 2,000 to 4,650 an insertion, which ends with a repeat and then TWICE's start.
HAPLOTYPE = substituted(BASES[1000:3000], 500) + NOVEL + REPEAT + substituted(TWICE, 70) + BASES[3000:5000]
CONTIGS = CHROMOSOMES | {ALT: HAPLOTYPE, SECOND_ALT: BASES[1000:2500] + NOVEL[800:1300]}


def pair_from(bases, start, size=400):
    return bases[start : start + 150], reverse_complement(bases[start + size - 150 : start + size])


def write_pairs(folder, pairs):
    paths = [folder / "1.fq", folder / "2.fq"]
    for mate, path in enumerate(paths):
        path.write_text(fastq_text((name, reads[mate]) for name, reads in pairs.items()))
    return paths


def write_fasta(path, contigs):
    path.write_text(fasta_text(contigs))
    return path


PAIRS = {
    "shared": pair_from(BASES, 1700),
    "snp": pair_from(HAPLOTYPE, 430),
    "inserted": pair_from(HAPLOTYPE, 2100),
    "at_the_edge": pair_from(HAPLOTYPE, 1800),
    "on_two_alts": pair_from(HAPLOTYPE, 2850),
    "short_hit": pair_from(HAPLOTYPE, 3450),
    "poor_repeat": pair_from(HAPLOTYPE, 3750),
    "multi_mapper": pair_from(HAPLOTYPE, 4150),
    "chimera": (BASES[7000:7090] + NOVEL[100:160], pair_from(BASES, 7000)[1]),
    "nowhere": pair_from(random_bases(400, 9), 0),
}


@pytest.fixture
def placed(tmp_path, device):
    """Map PAIRS, and return each pair's records in words: those of read 1 first, and the primary first among them."""

    def place(*options):
        arguments = write_fasta(tmp_path / "ref.fa", CONTIGS), *write_pairs(tmp_path, PAIRS)
        pygpu("map", *arguments, "-o", tmp_path / "o.bam", "--device", device, *options)
        found = {}
        for record in sorted(records(tmp_path / "o.bam"), key=lambda each: (each.is_read2, each.flag >> 8)):
            kinds = {
                "+": record.is_supplementary,
                "=": record.is_secondary,
                "?": record.mapping_quality < 20,
                "p": record.is_proper_pair,
            }
            marks = "".join(mark for mark, holds in kinds.items() if holds)
            words = "*" if record.is_unmapped else f"{record.reference_name}:{record.reference_start}{marks}"
            found.setdefault(record.query_name, []).append(words)
        return found

    return place


def test_the_rule(placed):
    found = placed()
    assert found["shared"] == ["chr1:1700p", "chr1:1950p"]
    assert found["snp"] == ["chr1:1430p", f"{ALT}:430+p", "chr1:1680p"]
    assert found["inserted"] == [f"{ALT}:2100p", f"{ALT}:2350p"]
    assert found["at_the_edge"] == ["chr1:2800", f"{ALT}:2050"]
    assert found["short_hit"] == [f"{ALT}:3450p", f"{ALT}:3700p"]
    assert found["poor_repeat"] == [f"{ALT}:3750p", f"{ALT}:4000p"]
    assert found["chimera"] == ["chr1:7000p", f"{ALT}:2100+p", "chr1:7250p"]
    assert found["nowhere"] == ["*", "*"]
    assert [words[-2:] for words in found["on_two_alts"]] == ["?p", "?p"]
    assert [words.partition(":")[0] for words in found["multi_mapper"]] == ["chr2", ALT, "chr2"]
    assert [words[-2:] for words in placed("--ignore-alt")["shared"]] == ["?p", "?p"]


def test_a_better_fit_on_an_alt_contig_is_no_split_read(device, tmp_path):
    reads = write_pairs(tmp_path, {start: pair_from(HAPLOTYPE, start) for start in range(370, 490)})
    reference = write_fasta(tmp_path / "ref.fa", CONTIGS)
    log = pygpu("map", reference, *reads, "-o", tmp_path / "o.bam", "--device", device).stderr
    assert sum(record.is_supplementary for record in records(tmp_path / "o.bam")) == 120
    assert "warning" not in log


LONG = random_bases(40_000, "long")
ELSEWHERE = random_bases(5000, "elsewhere")


def diverged(bases):
    return substituted(bases, *range(20, len(bases), 45))


def reads_on_alt(folder, device, haplotype, reverse, *options, convert=str, size=400):
    """Map pairs of the haplotype's bases 3,300 to 4,700. Return their primary records' contigs and lowest MAPQ."""
    contigs = {"chr1": LONG, "chr2": ELSEWHERE, ALT: reverse_complement(haplotype) if reverse else haplotype}
    reads = write_pairs(folder, {start: pair_from(convert(haplotype), start, size) for start in range(3300, 4300, 50)})
    pygpu("map", write_fasta(folder / "ref.fa", contigs), *reads, "-o", folder / "o.bam", "--device", device, *options)
    found = [record for record in records(folder / "o.bam") if not record.is_supplementary]
    return {record.reference_name for record in found}, min(record.mapping_quality for record in found)


PARALOGUES = {
    "another chromosome": ELSEWHERE[1000:5000],
    "upstream": LONG[2000:6000],
    "downstream": LONG[30_000:34_000],
    "inverted": reverse_complement(LONG[30_000:34_000]),
    "on the contig too": LONG[15_000:17_500],
}


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("paralogue", PARALOGUES)
def test_reads_of_a_gene_that_only_an_alt_contig_has_leave_its_paralogue(device, tmp_path, paralogue, reverse):
    haplotype = LONG[10_000:13_000] + diverged(PARALOGUES[paralogue]) + LONG[13_000:18_000]
    assert reads_on_alt(tmp_path, device, haplotype, reverse) == ({ALT}, 60)


def test_bisulfite_reads_leave_a_paralogue_too(device, tmp_path):
    haplotype = LONG[10_000:13_000] + diverged(ELSEWHERE[1000:4000]) + LONG[13_000:18_000]
    options = "--bisulfite", "non-directional"
    assert reads_on_alt(tmp_path, device, haplotype, False, *options, convert=lambda b: b.replace("C", "T"))[0] == {ALT}


ALLELES = {
    "in place": LONG[10_000:13_000] + diverged(LONG[13_000:15_000]) + LONG[15_000:18_000],
    "with no flanks": diverged(LONG[10_000:18_000]),
    "inverted": LONG[10_000:13_000] + reverse_complement(diverged(LONG[13_000:15_000])) + LONG[15_000:18_000],
    "mostly inverted": LONG[10_000:11_000] + reverse_complement(diverged(LONG[11_000:19_000])) + LONG[19_000:20_000],
    "moved": LONG[10_000:13_000] + diverged(LONG[17_000:19_000]) + LONG[13_000:17_000] + LONG[19_000:22_000],
    "after a deletion": LONG[1000:4000] + diverged(LONG[30_000:33_000]) + LONG[33_000:36_000],
}


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("allele", ALLELES)
def test_reads_of_a_diverged_allele_stay_on_the_chromosome(device, tmp_path, allele, reverse):
    assert reads_on_alt(tmp_path, device, ALLELES[allele], reverse) == ({"chr1"}, 60)


@pytest.mark.parametrize("size", [400, 200, 150])
def test_one_difference_does_not_move_a_pair_to_a_paralogue_even_if_both_mates_see_it(device, tmp_path, size):
    haplotype = LONG[10_000:13_000] + substituted(ELSEWHERE[1000:4000], 1000) + LONG[13_000:18_000]
    assert reads_on_alt(tmp_path, device, haplotype, False, size=size) == ({"chr2"}, 60)


def test_many_differences_move_mates_that_overlap(device, tmp_path):
    haplotype = LONG[10_000:13_000] + diverged(ELSEWHERE[1000:4000]) + LONG[13_000:18_000]
    assert reads_on_alt(tmp_path, device, haplotype, False, size=150) == ({ALT}, 60)


def test_multi_mappers(placed):
    best, unique, every = placed(), placed("--multi-mappers", "unique"), placed("--multi-mappers", "all")
    assert unique == best | {"on_two_alts": ["*", "*"], "multi_mapper": ["*", "*"]}
    assert sorted(words.partition(":")[0] for words in every.pop("on_two_alts")) == [ALT] * 2 + [SECOND_ALT] * 2
    assert sum("=" in words for words in every.pop("multi_mapper")) == 2
    assert every.items() <= best.items()


@pytest.mark.parametrize("bisulfite", [False, True])
def test_a_split_index_has_each_seed_once_and_in_order(backend, tmp_path, monkeypatch, bisulfite):
    monkeypatch.setattr(alt_split, "CHUNK_WORDS", 3)
    reference = read_reference(backend, write_fasta(tmp_path / "ref.fa", CONTIGS))
    starts = backend.to_host(reference.genome.starts)

    def seeds(index):
        sizes = np.diff(backend.to_host(index.buckets))
        return np.stack([np.arange(len(sizes)).repeat(sizes), backend.to_host(index.entries)], 1)

    for flags in [0, 0, 1, 1], [1, 0, 1, 0], [0, 1, 0, 0]:
        index, is_alt = index_reference(backend, reference, bisulfite), np.array(flags, bool)
        whole = seeds(index)
        positions = whole[:, 1] & ((1 << position_bits(index.prefix)) - 1)
        on_alt = is_alt[starts.searchsorted(positions % (index.ga_start or 1 << 40), "right") - 1]
        primary, alt = alt_split.split_index(backend, reference.genome, index, is_alt)
        assert np.array_equal(seeds(primary), whole[~on_alt])
        assert np.array_equal(seeds(alt), whole[on_alt])


@pytest.fixture(scope="module")
def hard(tmp_path_factory):
    """Return a repetitive reference, one that also has ALT contigs, and reads of the chromosomes and of the ALTs."""
    folder, rng = tmp_path_factory.mktemp("alt"), random.Random(1)
    primary, *reads = hard_sample(folder, pairs=400)
    contigs = {text.split()[0]: "".join(text.split()[1:]) for text in primary.read_text().split(">")[1:]}
    for name, bases in ("repeats_alt", contigs["repeats"][:9000]), ("plain_alt", contigs["plain"][5000:15000]):
        changed = substituted(bases.replace("R", "A"), *rng.sample(range(len(bases)), 100))
        contigs[name] = changed[:4000] + random_bases(900, name) + changed[4000:]
        pairs = [(f"{name}{number}", pair_from(contigs[name], rng.randrange(9000))) for number in range(150)]
        for mate, path in enumerate(reads):
            path.write_text(path.read_text() + fastq_text((name, pair[mate]) for name, pair in pairs))
    return primary, write_fasta(folder / "with_alts.fa", contigs), reads


@pytest.mark.parametrize("mates", [1, 2])
def test_reads_keep_the_places_that_the_primary_assembly_gives(hard, device, tmp_path, mates):
    def places(reference):
        pygpu("map", reference, *hard[2][:mates], "-o", tmp_path / "o.bam", "--device", device)
        found = {}
        for record in records(tmp_path / "o.bam"):
            if not record.is_unmapped:
                place = record.reference_name, record.reference_start, record.cigarstring, record.mapping_quality
                found.setdefault((record.query_name, record.is_read2), {})[place] = record
        return found

    alone, found = map(places, hard[:2])
    moved = added = 0
    for read, own in found.items():
        before, on_alts = alone.get(read, {}), {place for place in own if place[0].endswith("_alt")}
        if on_alts == own.keys():
            moved += 1
            score, old_score = (sum(record.get_tag("AS") for record in each.values()) for each in (own, before))
            assert score > 2 * old_score or (score >= old_score and min(place[3] for place in before) < 20)
        else:
            added += len(on_alts)
            assert own.keys() - on_alts == before.keys()
            assert all(own[place].is_supplementary for place in on_alts)
    assert alone.keys() <= found.keys()
    assert min(moved, added) > 10


def test_batches_shards_and_a_stored_index_give_the_same_records(hard, device, tmp_path):
    arguments = hard[1], *hard[2], "--device", device, "--multi-mappers", "all"
    expected = mapped_lines(tmp_path / "a.bam", *arguments)
    assert mapped_lines(tmp_path / "b.bam", *arguments, "--batch-size", "32K") == expected
    pygpu("index", hard[1], "-o", tmp_path / "index", "--device", device)
    shards = [tmp_path / f"{number}.shard" for number in (1, 2)]
    for number, shard in enumerate(shards, 1):
        pygpu("map", *arguments, "--index", tmp_path / "index", "--shard", f"{number}/2", "-o", shard, "--sample", "s")
    pygpu("gather", hard[1], *shards, "-o", tmp_path / "c.bam", "--device", device)
    assert lines(tmp_path / "c.bam") == expected


def test_batches_that_are_halved_for_their_seed_hits_give_the_same_records(hard, device, tmp_path, monkeypatch):
    def halving(mapper, *alts):
        return AltAwareMapper(mapper._replace(most_hits=3000), *alts)

    arguments = hard[1], *hard[2], "--device", device
    expected = mapped_lines(tmp_path / "a.bam", *arguments)
    monkeypatch.setattr(lane_loop, "AltAwareMapper", halving)
    assert mapped_lines(tmp_path / "b.bam", *arguments) == expected


def test_samtools_and_picard_accept_the_records(hard, tmp_path, outside_tools):
    pygpu("map", hard[1], *hard[2], "-o", tmp_path / "o.bam", "--device", "cpu")
    assert "different" not in run("samtools", "calmd", tmp_path / "o.bam", hard[1]).stderr
    picard("ValidateSamFile", "-I", tmp_path / "o.bam", "-MODE", "SUMMARY")


def test_bisulfite_reads_are_placed_and_called_once(device, tmp_path):
    haplotype = substituted(BASES[1000:5000], *range(50, 4000, 170))
    shared, novel = library(haplotype, ["OT", "OB"], 200), library(NOVEL, ["OT", "OB"], 30, seed=2)
    pairs = {
        f"{name}:{kind}": (one, other)
        for kind, reads in enumerate([shared, novel])
        for (name, one), (_, other) in zip(*reads, strict=True)
    }
    reads, calls = write_pairs(tmp_path, pairs), []
    for name, alts in ("alone", {}), ("both", {ALT: haplotype, SECOND_ALT: NOVEL}):
        reference, output = write_fasta(tmp_path / f"{name}.fa", {"chr1": BASES} | alts), tmp_path / f"{name}.bam"
        pygpu("map", reference, *reads, "-o", output, "--bisulfite", "directional", "--device", device)
        pygpu("methylation", reference, output, "-o", tmp_path / name, "--device", device)
        calls.append(gzip.decompress(next(tmp_path.glob(f"{name}*.cov.gz")).read_bytes()).decode().splitlines())
    assert {line.split()[0] for line in calls[1]} == {"chr1", SECOND_ALT}
    assert [line for line in calls[1] if line.split()[0] == "chr1"] == calls[0]
    found = records(tmp_path / "both.bam")
    assert all(record.mapping_quality >= 20 for record in found if not record.is_supplementary)
    assert {record.is_supplementary for record in found if record.reference_name == ALT} == {True}
    assert all(len(record.get_tag("XM")) == record.query_length for record in found)

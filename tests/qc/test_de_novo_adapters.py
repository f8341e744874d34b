"""Which common sequences of single reads are learnt as adapters, and which are the sample's own."""

import random

import pytest
from support.samples.qc import NO_FILTERS, TRUSEQ, cleaned, cleaned_files, lengths
from support.sequences import reverse_complement

from pygpu.qc.adapters import detection

RNG = random.Random(0)


def bases(count, rng=RNG):
    return "".join(rng.choices("ACGT", k=count))


ADAPTER, PRIMER, AMPLICON, ELEMENT = "T" + bases(32), bases(30), bases(200), bases(300)
LOX_P, MOSAIC_END = "ATAACTTCGTATAGCATACATTATACGAAGTTAT", "CTGTCTCTTATACACATCT"
P7, NO_SIGNAL = "ATCTCGTATGCCGTCTTCTGCTTG", "G" * 150
SMALL_RNAS = [bases(size) for size in [*range(20, 25)] * 20]


def sequenced(molecule, cycles=150, count=3000):
    """Read from the start of what `molecule(rng)` returns, with 0.2 % errors."""
    rng, reads = random.Random(1), []
    for number in range(count):
        read = list(molecule(rng)[:cycles])
        if rng.random() < 0.002 * cycles:
            read[rng.randrange(len(read))] = rng.choice("ACGT")
        reads.append((f"r{number}", "".join(read), "F" * len(read)))
    return reads


def shotgun(repeat, copies, apart, strands=(str, reverse_complement)):
    rng = random.Random(2)
    genome = bases(apart, rng) + "".join(repeat + bases(apart, rng) for _ in range(copies))
    return lambda rng: rng.choice(strands)(genome[(start := rng.randrange(len(genome) - 150)) : start + 150])


def after_spacers(shortest, longest, rest):
    return lambda rng: bases(rng.randint(shortest, longest), rng) + PRIMER + rest(rng)


def varied(rng):
    return bases(150, rng)


NOT_ADAPTERS = {
    "two sites in a plasmid": (shotgun(LOX_P, 2, 1500), 150),
    "a transposon's ends in a plasmid": (shotgun(MOSAIC_END, 2, 500), 150),
    "a sequencing primer's site in a plasmid": (shotgun(TRUSEQ[0], 1, 1500), 150),
    "a short repeat": (shotgun(LOX_P, 200, 300), 150),
    "a short repeat, on one strand": (shotgun(LOX_P, 200, 300, [str]), 150),
    "an exact element with poly-A, on one strand": (shotgun(ELEMENT + "A" * 20, 200, 300, [str]), 150),
    "a repeat before a run of G, on one strand": (shotgun(LOX_P + "G" * 40, 200, 300, [str]), 150),
    "telomeric arrays, on one strand": (shotgun("TTAGGG" * 40, 200, 300, [str]), 150),
    "poly-A tails": (lambda rng: bases(rng.randint(20, 200), rng) + "A" * 150, 150),
    "poly-T tails": (lambda rng: bases(rng.randint(20, 200), rng) + "T" * 150, 150),
    "telomeres' starts": (lambda rng: bases(rng.randint(20, 200), rng) + "TTAGGG" * 25, 150),
    "a primer after spacers": (after_spacers(0, 20, varied), 150),
    "a primer after long spacers": (after_spacers(0, 60, varied), 150),
    "a primer after spacers, in short reads": (after_spacers(0, 30, varied), 50),
    "an amplicon after spacers": (after_spacers(0, 20, lambda _: AMPLICON), 150),
    "a short amplicon after spacers": (after_spacers(0, 20, lambda _: ADAPTER[:20] + P7 + NO_SIGNAL), 150),
    "a primer after a UMI": (after_spacers(20, 20, varied), 150),
    "a primer after a UMI and spacers, in trimmed reads": (
        lambda rng: after_spacers(16, 23, varied)(rng)[: min(150, rng.randint(30, 300))],
        150,
    ),
    "the far primer of amplicons of many sizes": (lambda rng: PRIMER + bases(rng.randint(20, 200), rng) + ELEMENT, 150),
    "the scaffold of a CRISPR screen": (after_spacers(0, 8, lambda rng: bases(20, rng) + ELEMENT), 100),
}


@pytest.mark.parametrize("kind", NOT_ADAPTERS)
def test_the_samples_own_sequences_are_not_cut(tmp_path, kind):
    reads = sequenced(*NOT_ADAPTERS[kind])
    found = cleaned(tmp_path, [reads], "--disable-trim-poly-g")
    assert (found.metrics["adapter_cutting"]["adapters"], found.mates) == ([], [reads])
    assert len(found.metrics["findings"]) == ("UMI and spacers" in kind), "only that looks like small RNA"


def small_rna(rng):
    return SMALL_RNAS[0] if rng.random() < 0.7 else rng.choice(SMALL_RNAS)


def any_size(rng):
    return bases(rng.randint(20, 300), rng)


def other_end(rng):
    """An index and a flow cell's end that is on no list, and then noise."""
    return ELEMENT[:34] + varied(rng)


FRAGMENTS = {
    "any size, then another maker's flow cell": (any_size, other_end, 150),
    "any size, in short reads": (any_size, lambda _: ELEMENT, 50),
    "small RNA, then an index and the flow cell": (small_rna, lambda rng: bases(8, rng) + P7 + "A" * 50, 100),
    "small RNA, then no signal": (small_rna, lambda _: NO_SIGNAL, 100),
    "poly-A": (lambda rng: bases(rng.randint(20, 200), rng) + "A" * 18, other_end, 150),
}


@pytest.mark.parametrize("kind", FRAGMENTS)
def test_an_adapter_is_learnt_from_read_through(device, tmp_path, kind):
    (fragment, beyond, cycles), sizes = FRAGMENTS[kind], []

    def molecule(rng):
        sizes.append(len(insert := fragment(rng)))
        return insert + ADAPTER + beyond(rng)

    found = cleaned(tmp_path, [sequenced(molecule, cycles)], *NO_FILTERS, "--device", device)
    assert [adapter["sequence"][:24] for adapter in found.metrics["adapter_cutting"]["adapters"]] == [ADAPTER[:24]]
    exact = [kept == size for kept, size in zip(lengths(found.mates[0]), sizes, strict=True) if size < cycles - 10]
    assert sum(exact) > 0.99 * len(exact)


def test_a_primer_before_a_known_adapter_stays(tmp_path):
    reads = sequenced(lambda rng: any_size(rng)[:60] + PRIMER[:12] + TRUSEQ[0][:34] + P7 + NO_SIGNAL)
    assert sum(read.endswith(PRIMER[:12]) for _, read, _ in cleaned(tmp_path, [reads]).mates[0]) > 0.95 * len(reads)


def test_a_likely_adapter_with_no_proof_is_named_and_not_cut(tmp_path):
    reads = sequenced(lambda rng: small_rna(rng) + ADAPTER + ELEMENT, cycles=60)
    found = cleaned(tmp_path, [reads])
    assert found.mates == [reads]
    (finding,) = found.metrics["findings"]
    assert f"of the reads hold {ADAPTER[:32]} at varying cycles" in finding["message"]


def test_a_vectors_site_stays_though_the_kits_adapter_starts_like_it(device, tmp_path):
    plasmid = sequenced(shotgun(MOSAIC_END, 1, 500), count=500)
    through = sequenced(lambda rng: bases(60, rng) + MOSAIC_END + "CCGAGCCCACGAGAC" + ELEMENT, count=20)
    found = lengths(cleaned(tmp_path, [through + plasmid], *NO_FILTERS, "--device", device).mates[0])
    assert found[:20] == [60] * 20
    kept = [size for size, (_, read, _) in zip(found[20:], plasmid, strict=True) if read.find(MOSAIC_END) > 0]
    assert len(kept) > 20
    assert set(kept) == {150}


@pytest.mark.parametrize(
    ("name", "adapter"), [("illumina_10K", "AGATCGGAAGAGCGGTTCAGCAGG"), ("nextera_100K", "CTGTCTCTTATACACATCTCCGAG")]
)
def test_real_adapters_are_learnt_without_the_list(tmp_path, monkeypatch, real_reads, name, adapter):
    monkeypatch.setattr(detection, "find_known_adapters", lambda _: [])
    found = cleaned_files(tmp_path, [real_reads / "trim_noref" / f"{name}.fastq.gz"])
    assert [one["sequence"][:24] for one in found.metrics["adapter_cutting"]["adapters"]] == [adapter]


def test_a_repeat_in_real_rrbs_reads_is_neither_cut_nor_suspected(tmp_path, monkeypatch, real_reads):
    monkeypatch.setattr(detection, "find_known_adapters", lambda _: [])
    monkeypatch.setattr(detection, "_SHARE_TO_WARN_OF", 0)
    found = cleaned_files(tmp_path, [real_reads / "trim_noref" / "SRR24766921_RRBS_R1.fastq.gz"])
    assert (found.metrics["adapter_cutting"]["adapters"], found.metrics["findings"]) == ([], [])


@pytest.mark.parametrize("length", [100, 150])
def test_a_constant_region_after_varied_bases_of_any_length_stays(tmp_path, length):
    """As after an antibody's variable part, or in the transposon beside its junction."""
    constant = bases(200, random.Random(1))
    reads = [(bases(20 + number % length, random.Random(-number - 2)) + constant)[:length] for number in range(3000)]
    mates = [[("r", bases, "F" * length) for bases in reads]]
    assert cleaned(tmp_path, mates).mates == mates

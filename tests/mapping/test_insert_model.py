"""The insert-size model is the library's own distribution, and leaves out chimeras and structural variants."""

import numpy as np
import pytest
from support.insert_libraries import SIZES, library, measured, normal_library, scattered, with_variant

from pygpu.errors import UsageError
from pygpu.mapping import Lane, map_reads
from pygpu.mapping.inserts.changes import is_suspicious, quiet_windows
from pygpu.mapping.inserts.density import penalties
from pygpu.mapping.inserts.library import learn_library
from pygpu.mapping.short.insert_size import NOT_PROPER, stated_model

GENOME = 3_000_000_000


def fit(fragments, same_strand=()):
    return learn_library(measured(fragments, same_strand)).model


def proper(model, sizes):
    return penalties(model, np.array(sizes)) != NOT_PROPER


@pytest.mark.parametrize("kind", SIZES)
@pytest.mark.parametrize(("pairs", "length"), [(2000, 200_000), (32_768, GENOME)])
def test_nearly_all_of_a_library_is_proper(kind, pairs, length):
    assert proper(fit(library(kind, pairs, length)), library(kind, 20_000, GENOME, seed=2)[:, 1]).mean() > 0.995


@pytest.mark.parametrize("kind", SIZES)
def test_the_penalty_is_the_true_density_in_phred(kind):
    sizes = library(kind, 1_000_000, GENOME, seed=2)[:, 1]
    width = 400 if sizes.min() < 0 else 10
    outward = sizes < 0  # whose bins are wide; the inward peak of a mate-pair library is measured in narrow ones
    bins = np.where(outward, sizes // width * width + width // 2, sizes // 10 * 10 + 5)
    middles, counts = np.unique(bins, return_counts=True)
    density = counts / np.where(middles < 0, width, 10)
    expected = 10 * np.log10(density.max() / density)
    is_common = (counts > 0.004 * len(sizes)) & (middles != 35)  # ATAC's sizes start abruptly in that bin
    assert np.abs(penalties(fit(library(kind, 32_768, GENOME)), middles) - expected)[is_common].max() < 3


@pytest.mark.parametrize("kind", SIZES)
def test_neither_sampling_noise_nor_order_moves_the_model(kind):
    fragments, sizes = library(kind, 32_768, GENOME), library(kind, 2000, GENOME, seed=3)[:, 1]
    model, other = fit(fragments), fit(library(kind, 32_768, GENOME, seed=2))
    assert np.quantile(np.abs(penalties(model, sizes) - penalties(other, sizes)), 0.99) <= 1
    assert other.longest - other.shortest == pytest.approx(model.longest - model.shortest, rel=0.06)
    by_size = fit(fragments[fragments[:, 1].argsort()])
    assert (by_size.shortest, by_size.penalty.tolist()) == (model.shortest, model.penalty.tolist())


@pytest.mark.parametrize("kind", ["plain", "skewed", "mate-pair", "fosmid"])
def test_samples_of_a_bell_shaped_library_give_the_very_same_model(kind):
    models = [fit(library(kind, 32_768, GENOME, seed)) for seed in range(4)]
    assert len({(model.shortest, model.penalty.tobytes()) for model in models}) == 1


@pytest.mark.parametrize(
    ("rows", "sizes", "quiet"),
    [(slice(0), 0, 5), (slice(7000, 7008), 2000, 0), (slice(15_100, 15_108), -900, 0), (slice(6000, 9000, 3), 400, 2)],
)
def test_windows_that_are_passed_together_are_not_suspicious_alone(rows, sizes, quiet):
    learnt, probes = (
        learn_library(measured(library("plain", 32_768, GENOME))),
        library("plain", 15_700, GENOME, 2)[:, 1],
    )
    probes[rows] = sizes
    alone = [is_suspicious(learnt, probes[start : start + 3700], 3000, 3200, 1) for start in range(0, 15_000, 3000)]
    assert quiet_windows(learnt, probes, range(0, 15_001, 3000)) == quiet
    assert (any(alone[:quiet]), any(alone)) == (False, quiet < 5)


def test_a_plain_library_is_proper_up_to_five_deviations():
    model = fit(library("plain", 32_768, GENOME))
    assert (model.shortest, model.longest) == (1, pytest.approx(650, abs=10))
    assert proper(model, range(1, model.longest + 1)).all()


def test_the_sizes_between_a_mate_pair_library_and_its_contamination_are_not_proper():
    found = proper(fit(library("mate-pair", 5000, GENOME)), [-6000, -3000, -1000, -300, 0, 300, 1000, 3000])
    assert found.tolist() == [False, True, False, False, False, True, False, False]


@pytest.mark.parametrize("change", [300, 700, 5000, -1000, -4000])
@pytest.mark.parametrize(
    ("length", "pairs", "variants"), [(2000, 30_000, 1), (16_000, 500, 1), (10_000, 10_000, 3), (50_000, 3000, 10)]
)
@pytest.mark.parametrize("every", [1, 2])
def test_pairs_across_deletions_and_duplications_are_not_proper(change, length, pairs, variants, every):
    fragments, is_variant = normal_library(350, 30, pairs, length), np.zeros(pairs, bool)
    for number in range(variants):
        fragments, across = with_variant(fragments, length * (number + 1) // (variants + 1), change, every)
        is_variant |= across
    assert is_variant.any()
    assert proper(fit(fragments), fragments[:, 1]).tolist() == (~is_variant).tolist()


def test_a_second_mode_survives_pcr_copies_and_lying_on_one_small_contig():
    spike = normal_library(800, 30, 600, 5000) + np.array([10**6, 0])
    assert proper(fit(np.concatenate([normal_library(250, 30, 30_000, 10**6), spike])), [800]).all()
    copies = np.random.default_rng(1).geometric(0.7, 5000)
    assert proper(fit(library("cfDNA", 5000, 100_000).repeat(copies, axis=0)), [167, 334, 510]).all()


@pytest.mark.parametrize("length", [3000, 20_000, 200_000])
@pytest.mark.parametrize("pairs", [300, 30_000])
@pytest.mark.parametrize("flipped", [0, 0.5], ids=["one strand", "any strand"])
def test_chimeras_make_no_mode_and_no_tail(length, pairs, flipped):
    starts, ends = np.random.default_rng(1).integers(length, size=(2, pairs // 2))
    same_strand, opposite = np.split(np.column_stack([starts, ends - starts]), [int(flipped * len(starts))])
    model = fit(np.concatenate([normal_library(350, 35, pairs, length), opposite]), np.abs(same_strand[:, 1]))
    assert (model.shortest, model.longest) == (1, pytest.approx(525, abs=75))


def test_of_hi_c_only_the_unligated_fragments_are_proper():
    rng = np.random.default_rng(1)
    same_strand, opposite = np.exp(rng.uniform(np.log(200), np.log(10**7), (2, 12_000)))
    contacts = scattered(rng, opposite * rng.choice([-1, 1], len(opposite)), GENOME)
    self_circles = normal_library(-4000, 1000, 2000, GENOME)
    model = fit(np.concatenate([contacts, self_circles, normal_library(300, 60, 3000, GENOME)]), same_strand)
    assert (model.shortest, model.longest) == (1, pytest.approx(600, abs=60))


@pytest.mark.parametrize("jitter", [1, 8])
def test_a_rare_long_amplicon_is_proper_but_a_pcr_chimera_is_not(jitter):
    products = np.array([(200, 160), (700, 165), (1200, 170), (2500, 420), (200, 665), (700, 1000), (1200, -340)])
    fragments = products.repeat([10_000, 10_000, 10_000, 12, 100, 1, 50], axis=0)
    spacers = np.random.default_rng(1).integers(jitter, size=(2, len(fragments)))
    model = fit(fragments + np.column_stack([-spacers[0], spacers.sum(axis=0)]))
    assert proper(model, products[:, 1]).tolist() == [True] * 4 + [False] * 3


@pytest.mark.parametrize("pairs", [0, 24])
def test_too_few_pairs_allow_any_fragment(pairs):
    model = fit(library("plain", pairs, GENOME))
    assert (model.shortest, model.longest, model.penalty.any()) == (1, 1000, False)


@pytest.mark.parametrize(
    ("stated", "shortest", "longest"),
    [((400,), 240, 560), ((400, 150), 1, 1000), ((400, 50, 900), 200, 900), ((-3000, 200, 5000, 2500), -5000, -2500)],
)
def test_a_stated_size_has_bwas_defaults(stated, shortest, longest):
    model, mean, deviation = stated_model(stated), *(*stated, 40)[:2]
    assert (model.shortest, model.longest, len(model.penalty)) == (shortest, longest, longest - shortest + 1)
    assert penalties(model, mean + deviation * np.arange(-2, 3)).tolist() == [9, 2, 0, 2, 9]


WRONG = [
    (),
    0,
    "300",
    ("300",),
    (True,),
    (1, 2, 3, 4, 5),
    (0,),
    (np.nan,),
    (np.inf,),
    (10**400,),
    (300, 0),
    (300, -5),
]
WRONG += [(300, np.nan), (300, 30, 200), (300, 30, 10**6), (300, 30, 500, 400), (300, 30, 500, -1), (-300, 30, -500)]


@pytest.mark.parametrize("stated", WRONG, ids=lambda stated: str(stated)[:30])
def test_a_wrong_size_is_refused_before_any_file_is_opened(tmp_path, stated):
    with pytest.raises(UsageError, match="--insert-size"):
        map_reads(tmp_path / "none.fa", [Lane(tmp_path / "none.fq")], tmp_path / "o.bam", insert_size=stated)

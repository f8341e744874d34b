"""`qc`: each read that is kept is a substring of the one that was given, with any threads, batches and memory."""

from support import extremes
from support.samples.qc import TRUSEQ, reads_in, write_mates
from support.sequences import reverse_complement

from pygpu.qc import QcRules, clean_reads


def _reads(rng):
    mates, insert = ([], []), ""
    kit, new_inserts = rng.choice([TRUSEQ, [adapter[::-1] for adapter in TRUSEQ]]), rng.choice([0.6, 0.6, 0])
    for number in range(rng.choice([0, 1, 2, 33, 200])):
        if not number or rng.random() < new_inserts:
            insert, cycles = extremes.sequence(rng, extremes.length(rng, 0, 1000)), extremes.length(rng, 0, 1000)
        for reads, strand, adapter in zip(mates, (insert, reverse_complement(insert)), kit, strict=True):
            bases = extremes.edited(rng, strand + adapter + "G" * cycles)[: rng.choice([cycles] * 5 + [0, 1, 1000])]
            reads.append((f"r{number}", bases, extremes.qualities(rng, len(bases))))
    return mates


def _rules(rng):
    adapters = ["ACGTA", TRUSEQ[0], TRUSEQ[0][:32], "AGATC" + "N" * 40, "GGGGG"]
    sizes = ["trim_front1", "trim_tail1", "trim_front2", "trim_tail2", "length_limit"]
    rules = {name: extremes.length(rng, 0, 1000) for name in sizes if rng.random() < 0.15}
    rules |= {
        name: rng.choices(adapters, k=rng.choice([0, 0, 1, 32])) for name in ("adapter_sequence", "adapter_sequence_r2")
    }
    if cuts := {name: True for name in ("cut_front", "cut_tail", "cut_right") if rng.random() < 0.3}:
        rules |= cuts | {"cut_window_size": extremes.length(rng, 1, 1000), "cut_mean_quality": rng.choice([0, 20, 93])}
    filters = {"unqualified_percent_limit": [0, 40], "n_base_limit": [0], "complexity_threshold": [30, 100]}
    rules |= {"unqualified_percent_limit": 100, "n_base_limit": 1000}
    rules |= {name: rng.choice(limits) for name, limits in filters.items() if rng.random() < 0.1}
    return QcRules(
        **rules,
        trim_poly_g=rng.choice([None, True]),
        poly_g_min_len=extremes.length(rng, 1, 1000),
        length_required=0,
    )


def trial(rng, folder, device="cpu"):
    mates, rules, options = _reads(rng)[: rng.choice([1, 2])], _rules(rng), {"sample": "s"}
    paths = write_mates(folder, mates)
    if rng.random() < 0.5:
        options |= {
            "dedup": True,
            "dedup_prefix": extremes.length(rng, 0, 1000),
            "dedup_mismatches": rng.choice([0, 1, 2, 1000]),
        }
    summary = clean_reads(paths, folder / "whole" / "s", rules, **options, device="cpu", threads=1)
    clean_reads(
        paths, folder / "cut" / "s", rules, **options, batch_size=3000, memory=64 << 10, device=device, threads=3
    )
    whole, cut = ([reads_in(path) for path in sorted((folder / run).glob("*.gz"))] for run in ("whole", "cut"))
    assert whole == cut
    assert (folder / "whole" / "s.json").read_text() == (folder / "cut" / "s.json").read_text()
    assert (summary.reads, summary.kept) == (sum(map(len, mates)), sum(map(len, whole)))
    for given, kept in zip(mates, whole, strict=True):
        for name, bases, scores in kept:
            _, old_bases, old_scores = given[int(name[1:])]
            assert any(
                old_bases.startswith(bases, at) and old_scores.startswith(scores, at)
                for at in range(len(old_bases) + 1)
            )

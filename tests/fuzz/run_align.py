"""`align` and `search`, against parasail, and with every alignment scored again."""

import parasail
from support import extremes
from support.samples.align import AMINO_ACIDS, rescored, spelled_out
from support.sequences import reverse_complement

from pygpu.align import Scoring, align_sequences, score_sequences, search_database

PEERS = {"local": parasail.sw, "global": parasail.nw, "semiglobal": parasail.sg}


def _best(query, target, mode, letters, scoring):
    """parasail takes no empty sequence."""
    if not (query and target):
        gap = len(query + target) * (mode == "global")
        return gap and -scoring.gap_open - gap * scoring.gap_extend
    matrix = parasail.matrix_create(letters, scoring.match, -scoring.mismatch)
    return PEERS[mode](query, target, scoring.gap_open + scoring.gap_extend, scoring.gap_extend, matrix).score


def _check_paths(found, queries, targets, scoring):
    for row, cigar in enumerate(found.cigar):
        query = queries[found.query[row]][found.query_start[row] : found.query_end[row]]
        target = targets[found.target[row]][found.target_start[row] : found.target_end[row]]
        if hasattr(found, "reverse") and found.reverse[row]:
            query = reverse_complement(query)
        assert found.score[row] == rescored(
            *spelled_out(query, target, cigar),
            lambda x, y: scoring.match if x == y else -scoring.mismatch,
            scoring.gap_open,
            scoring.gap_extend,
        )


def trial(rng, folder, device="cpu"):
    alphabet, letters = rng.choice([("dna", "ACGT"), ("protein", AMINO_ACIDS)])
    gap_open, gap_extend = rng.choice([(0, 1), (1, 0), (5, 2), (11, 1), (0, 127), (1000, 0), (1000, 127)])
    match, mismatch = rng.choice([1, 2, 31, 127]), rng.choice([0, 1, 3, 127])
    scoring = Scoring(match=match, mismatch=mismatch, gap_open=gap_open, gap_extend=gap_extend, alphabet=alphabet)
    longest, count = rng.choice([(3, 70), (70, 33), (300, 9), (300, 1), (1100, 3), (2049, 2), (4200, 1)])
    queries = [extremes.sequence(rng, extremes.length(rng, 0, longest), letters, "") for _ in range(count)]
    targets = [extremes.edited(rng, rng.choice([query, query, query * 2, *queries[:2]]), letters) for query in queries]
    mode, band = rng.choice(list(PEERS)), rng.choice([None, None, 0, extremes.length(rng, 0, 300), 250_000])
    options = {"mode": mode, "band": band, "scoring": scoring, "device": device}
    options["all_pairs"] = count < 10 and rng.random() < 0.5

    found = align_sequences(queries, targets, **options, threads=rng.choice([1, 3]))
    assert score_sequences(queries, targets, **options).ravel().tolist() == found.score.tolist()
    _check_paths(found, queries, targets, scoring)
    for query, target, score in zip(found.query, found.target, found.score, strict=True):
        best = _best(queries[query], targets[target], mode, letters, scoring)
        assert score == best if band in (None, 250_000) else score <= best

    top, queries = rng.choice([1, 2, 1 << 31]), queries[:3]
    hits = search_database(queries, targets, top=top, composition=False, scoring=scoring, device=device)
    _check_paths(hits, queries, targets, scoring)
    for number, query in enumerate(queries):
        strands = [query, reverse_complement(query)] if alphabet == "dna" else [query]
        scores = [max(_best(strand, target, "local", letters, scoring) for strand in strands) for target in targets]
        assert hits.score[hits.query == number].tolist() == sorted(filter(None, scores), reverse=True)[:top]

    every = search_database(queries, targets, top=len(targets), scoring=scoring, device=device)
    corrected = search_database(queries, targets, top=top, scoring=scoring, device=device)
    _check_paths(corrected, queries, targets, scoring)
    for number in range(len(queries)):
        assert (
            corrected.target[corrected.query == number].tolist() == every.target[every.query == number].tolist()[:top]
        )

"""`index`, `map` and `gather`: records keep their reads and have the right MD and NM, however the run is cut up."""

import pysam
from support import extremes
from support.commands import lines, records
from support.sequences import fasta_text, fastq_text, reverse_complement

from pygpu.mapping import AlignmentOptions, Lane, Rrbs, build_index, gather_shards, map_reads


def _reads(rng, contigs, bisulfite):
    mates, text = ([], []), ""
    for number in range(rng.choice([0, 1, 2, 33, 70])):
        if not number or rng.random() < 0.8:
            parts = [
                extremes.fragment(rng, contigs, extremes.length(rng, 0, 700)) for _ in range(rng.choice([1, 1, 9]))
            ]
            text = "".join(part[: 1000 // len(parts)] for part in parts)
            text = rng.choice([text.replace("C", "T"), text.replace("G", "A"), text]) if bisulfite else text
        name = str(number).rjust(rng.choice([1, 1, 254]), "r")
        for reads, strand in zip(mates, (text, reverse_complement(text)), strict=True):
            bases = extremes.edited(rng, strand)[: rng.choice([1000, 150, extremes.length(rng, 0, 1000)])]
            reads.append((name, bases, extremes.qualities(rng, len(bases))))
    return mates


def _check(found, contigs, mates):
    given = {(name, mate): (bases, scores) for mate, reads in enumerate(mates) for name, bases, scores in reads}
    primaries = [record for record in found if not record.flag & 0x900]
    assert len(primaries) == len(given)
    for record in primaries:
        scores = pysam.qualities_to_qualitystring(record.get_forward_qualities() or [])
        assert (record.get_forward_sequence() or "", scores) == given[record.query_name, record.is_read2]
    mapped = [record for record in found if not record.is_unmapped]
    assert mapped == sorted(mapped, key=lambda record: (record.reference_id, record.reference_start))
    for record in mapped:
        contig, cigar = contigs[record.reference_name], record.cigartuples
        assert 0 <= record.reference_start < record.reference_end <= len(contig)
        assert all(size for _, size in cigar)
        assert record.infer_read_length() == len(given[record.query_name, record.is_read2][0])
        if bases := record.query_sequence:
            assert record.get_reference_sequence().upper() == contig[record.reference_start : record.reference_end]
            unlike = sum(bases[a] != contig[b] or contig[b] == "N" for a, b in record.get_aligned_pairs(True))
            assert record.get_tag("NM") == unlike + sum(size for kind, size in cigar if kind in (1, 2))


def _alignment(rng):
    """Scores with which a read of 1,000 bases is allowed."""
    scores = {
        "mismatch": rng.choice([None, 1, 2, 9, 100]),
        "gap_open": rng.choice([None, 0, 1, 16, 500]),
        "gap_extend": rng.choice([None, 2, 50]),
        "min_score": rng.choice([None, 0, 10, 60]),
    }
    scores |= rng.choice([{"match": 2}, {"clip_penalty": rng.choice([0, 5, 12, 100, 9999])}])
    flags = "soft_clip_supplementary", "split_as_secondary", "five_prime_primary", "skip_rescue", "skip_pairing"
    return AlignmentOptions(**scores, **{flag: rng.random() < 0.3 for flag in flags})


def trial(rng, folder, device="cpu"):
    contigs = extremes.genome(rng)
    bisulfite = rng.choice([None] * 4 + ["auto", "directional", "pbat", "non-directional"])
    mates = _reads(rng, contigs, bisulfite)[: rng.choice([1, 2, 2])]
    reference, paths = folder / "ref.fa", [folder / f"{mate}.fq" for mate in range(len(mates))]
    for path, text in zip([reference, *paths], [fasta_text(contigs), *map(fastq_text, mates)], strict=True):
        path.write_text(text)
    lanes, rule = [Lane(*paths)], rng.choice(["best", "unique", "all"])
    rrbs = Rrbs(shortest=1, longest=rng.choice([220, 1000])) if bisulfite and rng.random() < 0.3 else None
    options = {"sample": "s", "bisulfite": bisulfite, "rrbs": rrbs, "multi_mappers": rule}
    options["alignment"] = _alignment(rng) if rng.random() < 0.5 else None
    map_reads(reference, lanes, folder / "whole.bam", **options, device="cpu", threads=1)
    _check(records(folder / "whole.bam"), contigs, mates)

    build_index(reference, folder / "index", bisulfite=bool(bisulfite), device=device)
    options |= {"index": folder / "index", "batch_size": rng.choice([2000, 9000]), "memory": 64 << 10}
    options |= {"device": device, "threads": 3}
    if shards := [folder / f"{number}.shard" for number in range(rng.choice([0, 0, 3]))]:
        for number, shard in enumerate(shards, 1):
            map_reads(reference, lanes, shard, **options, shard=(number, len(shards)))
        gather_shards(reference, shards, folder / "cut.bam", device=device)
    else:
        map_reads(reference, lanes, folder / "cut.bam", **options)
    assert lines(folder / "cut.bam") == lines(folder / "whole.bam")

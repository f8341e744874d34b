"""Libraries of copies of fragments, and naive rules for their molecules and optical duplicates."""

import json
from collections import Counter
from itertools import combinations

import networkx as nx

from support.sequences import fasta_text, fastq_text, random_bases, reverse_complement

GENOME = random_bases(6000, 27)
READ_LENGTH = 50


def write_genome(folder):
    (folder / "genome.fa").write_text(fasta_text({"c": GENOME}))
    return folder / "genome.fa"


def mates(start, end, bottom=False):
    """Return the reads of a fragment. Without an end, read 2 maps nowhere."""
    left = GENOME[start : start + READ_LENGTH]
    right = reverse_complement(GENOME[end - READ_LENGTH : end]) if end else "N" * READ_LENGTH
    return (right, left) if bottom else (left, right)


def write_pairs(path, pairs):
    """Write an interleaved file from (title, mates), or (title, mates, quality letter)."""
    reads = ((title, bases, (rest[0] if rest else "F") * len(bases)) for title, both, *rest in pairs for bases in both)
    path.write_text(fastq_text(reads))
    return path


def duplicate_metrics(path):
    """Return the first library's row of Picard's table."""
    lines = path.read_text().partition("DuplicationMetrics\n")[2].splitlines()
    return dict(zip(lines[0].split("\t"), lines[1].split("\t"), strict=True))


def marking_of(bam):
    return json.loads(bam.with_suffix(".mapping.json").read_text())["duplicate_marking"]


def naive_molecules(umis):
    """Count the molecules by UMI-tools' directional rule. An empty UMI is of some other's molecule."""
    counts = Counter(umi for umi in umis if umi)
    graph = nx.DiGraph()
    graph.add_nodes_from(counts)
    for one in counts:
        for other in counts:
            near = len(one) == len(other) and sum(a != b for a, b in zip(one, other, strict=True)) == 1
            if near and counts[one] >= 2 * counts[other] - 1:
                graph.add_edge(one, other)
    found, molecules = set(), 0
    for umi, _ in counts.most_common():
        if umi not in found:
            found, molecules = found | {umi} | nx.descendants(graph, umi), molecules + 1
    return max(molecules, 1)


def naive_optical(points, distance):
    graph = nx.empty_graph(len(points))
    for (one, (x, y)), (other, (other_x, other_y)) in combinations(enumerate(points), 2):
        if max(abs(x - other_x), abs(y - other_y)) <= distance:
            graph.add_edge(one, other)
    return len(points) - nx.number_connected_components(graph)

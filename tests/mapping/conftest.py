import random

import pytest
from support.commands import records
from support.samples.planted import CONTIGS, ONE
from support.sequences import fasta_text, fastq_text, reverse_complement

from pygpu.mapping import Lane, map_reads


@pytest.fixture
def place(device, tmp_path):
    """Map single reads, or one pair beside 200 ordinary ones. Return their records in the order of input.

    A read is its bases, or its bases and its qualities.
    """
    (tmp_path / "r.fa").write_text(fasta_text(CONTIGS))

    def place(*reads, pair=False, **options):
        named = [
            (0 if pair else number, *([read] if isinstance(read, str) else read)) for number, read in enumerate(reads)
        ]
        rng = random.Random(1)
        for number in range(200 * pair):
            start = rng.randrange(14000)
            fragment = ONE[start : start + round(rng.gauss(400, 40))]
            named += [(f"x{number}", fragment[:100]), (f"x{number}", reverse_complement(fragment)[:100])]
        (tmp_path / "r.fq").write_text(fastq_text(named))
        map_reads(
            tmp_path / "r.fa", [Lane(tmp_path / "r.fq", interleaved=pair)], tmp_path / "o.bam", device=device, **options
        )
        found = [record for record in records(tmp_path / "o.bam") if record.query_name.isdigit()]
        return sorted(found, key=lambda record: (int(record.query_name), record.is_read2, record.flag & 0x900))

    return place

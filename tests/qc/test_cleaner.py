"""Cleaning keeps a batch's read group, and each read's own tags."""

import numpy as np
import pytest
from support.samples.qc import mixed_mates, write_mates

from pygpu.qc import QcRules
from pygpu.qc.cleaner import Cleaner, unpaired_reads
from pygpu.reads.batch import QC_PASSED, EncodedTags
from pygpu.reads.fastq import read_fastq

READ_GROUP = 3
# Every read has a title of its own.
MATES = [
    [(f"r{number} {mate}", bases, qualities) for number, (_, bases, qualities) in enumerate(reads)]
    for mate, reads in enumerate(mixed_mates(), 1)
]


def titles(backend, batch):
    text = backend.to_host(batch.text).tobytes()
    return [text[start : text.index(b"\n", start)] for start in backend.to_host(batch.reads.name)]


def tag_for(title):
    """The tags differ in length, and some reads have none."""
    return b"" if b"7 " in title else b"XTZ" + title + b"\0"


def tagged(backend, batch):
    tags = [tag_for(title) for title in titles(backend, batch)]
    lengths = np.array([len(tag) for tag in tags], np.int32)
    columns = np.frombuffer(bytearray().join(tags), np.uint8), lengths.cumsum(dtype=np.int64) - lengths, lengths
    return batch._replace(read_group=READ_GROUP, tags=EncodedTags._make(map(backend.to_device, columns)))


def tags_of(backend, batch):
    data, starts, lengths = map(backend.to_host, batch.tags)
    return [data[start : start + length].tobytes() for start, length in zip(starts, lengths, strict=True)]


@pytest.mark.parametrize("mates", [1, 2])
@pytest.mark.parametrize("rules", [QcRules(), QcRules(cut_tail=True, mask_quality=5)], ids=["defaults", "masked"])
def test_the_read_group_and_tags_stay_with_their_reads(backend, tmp_path, mates, rules):
    batches = read_fastq(backend, write_mates(tmp_path, MATES[:mates]), 50_000, lambda _: None)
    cleaner = Cleaner(backend, rules)

    def views(cleaned):
        return cleaned.passed, cleaned.clipped, unpaired_reads(backend, cleaned), cleaner.every_read(cleaned)

    results = list(cleaner.clean_lane((tagged(backend, batch) for batch in batches), "lane", views))
    assert len(results) > 2
    for batch in (batch for result in results for batch in result):
        assert batch.read_group == READ_GROUP
        assert tags_of(backend, batch) == [tag_for(title) for title in titles(backend, batch)]

    passed, clipped, unpaired, every = (sum(batch.size for batch in view) for view in zip(*results, strict=True))
    assert 100 < passed == clipped < every - unpaired - 100
    assert every == mates * len(MATES[0])
    assert unpaired > 100 if mates == 2 else unpaired == 0
    assert (
        sum(int((backend.to_host(result[-1].qc_status) == QC_PASSED).sum()) for result in results) == passed + unpaired
    )

"""What `find_consensus` takes for groups and options, and what it refuses."""

import numpy as np
import pandas as pd
import pytest

from pygpu.consensus import find_consensus
from pygpu.errors import InputError, UsageError
from pygpu.formats.fasta.sequences import SequenceBatch


def test_groups_come_as_lists_batches_or_one_batch_with_sizes():
    groups = [["ACGT", "acgt", "AGGT"], ["", ""], ["UUAG"]]
    whole = SequenceBatch.of([read for group in groups for read in group])
    for found in (
        find_consensus(groups),
        find_consensus(map(SequenceBatch.of, groups)),
        find_consensus(whole, sizes=np.array([3, 2, 1], np.uint8)),
    ):
        assert (list(found.sequences), list(found.sequences.names)) == (["ACGT", "", "UUAG"], ["0", "1", "2"])
        assert found.msa is None
    assert len(find_consensus([], msa=True).msa) == 0


@pytest.mark.parametrize(
    ("groups", "options", "kind", "message"),
    [
        ([["ACGT"], ["AC", "ACE"]], {}, InputError, "group 1, the read at index 1 .*letter 3: .*found 'E'"),
        ([["AC-T"]], {}, InputError, "found '-'. If this is an alignment, remove its gaps"),
        ([["A"]], {"msa": "msa.fa"}, UsageError, "msa must be True or False"),
        ([["A"]], {"match": None}, UsageError, "match must be a number"),
        (SequenceBatch.of(["A", "C"]), {"sizes": [1, [1]]}, UsageError, "sizes must be a flat array"),
        ([["A" * 100_001]], {}, InputError, "at most 100,000 letters, found 100,001"),
        (SequenceBatch(b"", np.zeros(1_000_002, int)), {}, InputError, "at most 1,000,000 reads"),
        ([["A"], []], {}, InputError, "group 1 has no reads"),
        (["ACGT", "ACGT"], {}, UsageError, "list of lists"),
        ({("AAC", "GGT"): ["ACGT"]}, {}, UsageError, "not of the type dict"),
        ({("ACGT", "ACGT"), ("TTGA",)}, {}, UsageError, "not of the type set"),
        (pd.DataFrame({("AAC", "GGT"): ["ACGT"]}), {}, UsageError, "not of the type DataFrame"),
        (SequenceBatch.of(["A", "C", "C"]), {"sizes": pd.Series([*"xyy"]).value_counts()}, UsageError, "does not rise"),
        ([["A"]], {"sizes": [1]}, UsageError, "sizes go with"),
        (SequenceBatch.of(["A", "C"]), {"sizes": [1]}, UsageError, "add up"),
        (SequenceBatch.of(["A", "C"]), {"sizes": [3, -1]}, InputError, "group 1 has no reads"),
        ([["A"]], {"mode": "overlap"}, UsageError, "mode must be"),
        ([["A"]], {"mismatch": -4}, UsageError, "--mismatch must be .* from 0 to 63"),
        ([["A"]], {"gap_open": 64}, UsageError, "--gap-open must be"),
        ([["A"]], {"band": 0}, UsageError, "--band must be"),
        ([["A"]], {"band": True}, UsageError, "a margin or None"),
        ([["A"]], {"memory": 4}, UsageError, "--memory must be"),
    ],
)
def test_refusals(groups, options, kind, message):
    with pytest.raises(kind, match=message):
        find_consensus(groups, device="cpu", **options)

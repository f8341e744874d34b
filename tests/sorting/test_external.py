from contextlib import closing

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pygpu.sorting.buffer import Records
from pygpu.sorting.external import ExternalSorter


@settings(max_examples=20)
@given(
    st.integers(0, 999), st.sampled_from([1, 7, 10**12]), st.sampled_from([50, 600, 10**5]), st.sampled_from([90, 9000])
)
def test_external_sort_is_stable_and_keeps_equal_keys_together(backend, tmp_path, seed, distinct, room, longest):
    """The long records are enough for a merge in several ranges of keys."""
    rng, added = np.random.default_rng(seed), []
    with closing(ExternalSorter(backend, room * longest // 3, tmp_path)) as sorter:
        for count in rng.integers(0, 200, 12):
            keys, labels = rng.integers(0, distinct, count), len(added) + np.arange(count)
            texts = [rng.bytes(size) for size in rng.integers(1, longest, count)]
            columns = keys, labels, np.array(list(map(len, texts)), np.int32), np.frombuffer(b"".join(texts), np.uint8)
            sorter.add(Records(*map(backend.to_device, columns)))
            added += zip(keys, labels, texts, strict=True)
        found = []
        for piece in sorter.sorted():
            keys, labels, sizes, data = map(backend.to_host, piece)
            assert not found or found[-1][0] < keys[0]
            found += zip(keys, labels, map(bytes, np.split(data, sizes.cumsum()[:-1])), strict=True)
    assert found == sorted(added)
    assert not list(tmp_path.iterdir())

"""Turn rows of (key, label, bytes) into `Records` on the device, and back."""

import numpy as np

from pygpu.sorting.buffer import Records


def as_records(backend, rows):
    keys, labels = (np.array([row[column] for row in rows], np.int64) for column in range(2))
    sizes, data = np.array([len(row[2]) for row in rows], np.int32), b"".join(row[2] for row in rows)
    return Records(*map(backend.to_device, (keys, labels, sizes, np.frombuffer(data, np.uint8).copy())))


def as_rows(backend, records):
    keys, labels, sizes, data = map(backend.to_host, records)
    return list(zip(keys.tolist(), labels.tolist(), map(bytes, np.split(data, sizes.cumsum()[:-1])), strict=True))

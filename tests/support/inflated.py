"""Compare files across back ends, which compress the same data to different bytes."""

import gzip


def inflated(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()

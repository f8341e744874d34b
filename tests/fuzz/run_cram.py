"""Random records through the CRAM writer, in slices and batches of any size, and back through htslib."""

from unittest import mock

import pysam
from support.samples.cram import RandomSample, check_with_htslib

from pygpu.formats.cram import slices
from pygpu.runtime.backends.choice import open_backend


def trial(rng, folder, device="cpu"):
    sample, verbosity = RandomSample(rng), pysam.set_verbosity(1)  # htslib warns of reads over a contig's end
    try:
        slice_records = rng.choice([9, 100, slices.SLICE_RECORDS])
        with open_backend(device, 2) as backend, mock.patch.object(slices, "SLICE_RECORDS", slice_records):
            whole = sample.write(backend, folder)
            with mock.patch.object(backend, "batch_bytes", rng.choice([1, 2000])):
                in_pieces = sample.write(backend, folder, rng.randint(2, 12), "pieces.cram")
        check_with_htslib(sample, whole)
    finally:
        pysam.set_verbosity(verbosity)
    assert in_pieces.read_bytes() == whole.read_bytes()
    assert (folder / "pieces.cram.crai").read_bytes() == (folder / "o.cram.crai").read_bytes()

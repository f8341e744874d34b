"""A stored index and its FASTA file, one of them damaged: what is loaded is what parsing and indexing would give."""

import shutil

import numpy as np
from support.folders import STORED

from fuzz.damage import damaged
from pygpu.formats.fasta.reference import read_reference
from pygpu.mapping.index.files import open_index, opening_reference
from pygpu.runtime.backends.cpu import CpuBackend

BACKEND = CpuBackend(1)
WORDS = b"null", b"[]", b"{}", b'"', b"-", b"1", b"0", b" ", b"\n"
ENTRIES = np.fromfile(STORED / "index-2/entries.bin", np.int64)


def trial(rng, folder):
    index = shutil.copytree(STORED / "index-2", folder / "index", dirs_exist_ok=True)
    fasta = shutil.copy(STORED / "index-1/reference.fa", folder / "r.fa")
    path = rng.choice([fasta, index / "index.json", rng.choice(sorted(index.iterdir()))])
    if rng.random() < 0.9:
        path.write_bytes(damaged(rng, path.read_bytes(), WORDS))
    with opening_reference(fasta, index, 1) as load:
        loaded = load(BACKEND)
    assert np.array_equal(open_index(BACKEND, loaded, index).entries, ENTRIES)
    parsed = read_reference(BACKEND, fasta)
    assert (loaded.names, loaded.lengths) == (parsed.names, parsed.lengths)
    assert np.array_equal(loaded.genome.words, parsed.genome.words)

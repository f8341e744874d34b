"""Have htslib turn a CRAM file into a stream of BAM, with the given reference and no other."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import FileIO
from pathlib import Path
from typing import cast

import numpy as np
import pysam

from pygpu.errors import InputError
from pygpu.formats.bam.header import Header
from pygpu.formats.bases import PER_WORD
from pygpu.formats.fasta.reference import Reference, contig_name
from pygpu.formats.outputs import scratch_folder
from pygpu.formats.streams.stored import StoredInput
from pygpu.runtime.backends.base import Backend

_PIECE_BASES = 64 << 20
# In a process of its own, because pysam's samtools holds the GIL, and can neither be stopped nor run twice at once.
_DECODER = """
import sys, pysam
try:
    pysam.view(*sys.argv[1:], catch_stdout=False)
except pysam.SamtoolsError as error:
    sys.exit(error.value.partition("stderr=")[2])
"""
# By major version. htslib only warns of a file that is cut between two containers.
_ENDINGS = {2: bytes.fromhex("0100000100060601000100 0100"), 3: bytes.fromhex("0001000606010001000100ee63014b")}


def read_cram_header(stored: StoredInput) -> Header:
    file, name = stored.file, stored.name
    if not file.seekable():
        raise InputError(f"{name}: CRAM cannot come from a pipe. Give the file, or pipe BAM")
    ending = _ENDINGS.get(stored.head[4], b"")
    if os.pread(file.fileno(), len(ending), file.seek(0, os.SEEK_END) - len(ending)) != ending:
        raise InputError(f"{name} is truncated: it has no end-of-file container. Copy or download the file again")
    file.seek(0)
    verbosity = pysam.set_verbosity(0)  # htslib calls a missing index an error
    try:
        with pysam.AlignmentFile(file, check_sq=False) as cram:
            return Header(str(cram.header), list(map(contig_name, cram.references)), list(cram.lengths))
    except (OSError, ValueError) as error:
        raise InputError(f"{name}: the CRAM header is corrupt ({error}). Copy or download the file again") from error
    finally:
        pysam.set_verbosity(verbosity)


def _store(backend: Backend, reference: Reference, path: Path) -> None:
    """Write all the genome's letters, and an index that finds each contig among them.

    htslib cannot take the user's FASTA, which may be gzipped or a pipe, and beside which it would write an index.
    """
    genome = reference.genome
    edges = np.append(np.arange(0, size := len(genome.words) * PER_WORD, _PIECE_BASES), size)
    pieces = replace(
        reference, lengths=np.diff(edges).tolist(), genome=genome._replace(starts=backend.to_device(edges))
    )
    with path.open("wb") as file:
        file.writelines(pieces.spelling(backend, piece).data for piece in range(len(pieces.lengths)))
    contigs = zip(reference.names, reference.lengths, backend.to_host(genome.starts).tolist(), strict=True)
    lines = (f"{name}\t{length}\t{start}\t{length}\t{length + 1}\n" for name, length, start in contigs)
    Path(f"{path}.fai").write_text("".join(lines))


@contextmanager
def decoding(backend: Backend, stored: StoredInput, reference: Reference, scratch: Path) -> Iterator[StoredInput]:
    """Give the file as BAM. The reference must have all its contigs, or htslib would follow the header to them."""
    with scratch_folder(scratch) as folder, tempfile.TemporaryFile(dir=scratch) as log:
        _store(backend, reference, folder / "reference")
        options = f"-u --no-PG -@ {backend.threads} -T reference --input-fmt-option decode_md=0 -o /dev/stdout -"
        reported = stored.file.seek(0)

        def advance(size: int) -> None:
            nonlocal reported
            before, reported = reported, stored.file.tell()  # the decoder moves it
            stored.advance(reported - before)

        with subprocess.Popen(
            [sys.executable, "-P", "-c", _DECODER, *options.split()],
            bufsize=0,
            stdin=stored.file,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd=folder,
            env={**os.environ, "REF_PATH": "none/%s", "REF_CACHE": ""},
        ) as decoder:
            try:
                with StoredInput(stored.name, cast(FileIO, decoder.stdout), advance=advance) as decoded:
                    yield decoded
                decoder.wait()
            finally:
                decoder.kill()
        if decoder.returncode:
            log.seek(0)
            reason = log.read().decode(errors="replace").strip().partition("\n")[0]
            raise InputError(
                f"{stored.name}: cannot decode the CRAM ({reason}). "
                f"It is corrupt, or was made against another reference than {reference.path}"
            )

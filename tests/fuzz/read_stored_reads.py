"""BAM and FASTA as reads, beside naive readers. The BAM's records are damaged inside sound BGZF."""

import re
import struct
from collections import Counter

from support.samples.bgzf import bgzf
from support.stored_reads import templates_of

from fuzz.damage import damaged
from pygpu.errors import InputError
from pygpu.formats.bam import encode_header
from pygpu.runtime.backends.cpu import CpuBackend

BACKEND = CpuBackend(1)
HEADER = encode_header("@RG\tID:a\n@RG\tID:b\n", ["c"], [99])
TAGS = b"RXZAC\0", b"NMC\1", b"MMZC+m;\0", b"MLBC\1\0\0\0\7", b"XMZ.\0", b"XRZCT\0", b"zzf\0\0\0\0", b"OQZ5555\0"
_NAME = rb"([!-?A-~]{1,254}?)(?:/[12])?(?:[ \t].*)?"
_COMPLEMENTS = str.maketrans("ACGTRYKMBDHV", "TGCAYRMKVHDB")


def _record(rng):
    name, length = b"r%d\0" % rng.randrange(12), rng.choice([0, 1, 4, 4, 33])
    flag = rng.choice([0, 65, 129]) | rng.choice([0, 4, 16, 16, 256, 512])
    fields = struct.pack("<iiBBHHHiiii", 0, 5, len(name), 0, 0, 1, flag, length, -1, -1, 0)
    bases = bytes(rng.choices(b"\x12\x48\xf3\x81", k=(length + 1) // 2))
    tags = b"".join([*rng.sample(TAGS, 3), rng.choice([b"RGZa\0", b"RGZb\0"])])
    return (
        fields
        + name
        + struct.pack("<I", rng.choice([0x40, 0x25]))
        + bases
        + rng.choice([b"\x1e", b"\xff"]) * length
        + tags
    )


def _naive_read(record):
    """Return the name and bases of a primary record, in a list."""
    name_size, operations, flag, length = struct.unpack_from("<8xB3xHHi", record)
    if flag & 0x900:
        return []
    packed = record[32 + name_size + 4 * operations :].hex()[:length]
    bases = packed.translate(str.maketrans("0123456789abcdef", "=ACMGRSVTWYHKDBN"))
    name = re.fullmatch(_NAME, record[32 : 31 + name_size], re.DOTALL)[1].decode()
    return [(name, bases.translate(_COMPLEMENTS)[::-1] if flag & 16 else bases)]


def _bam_trial(rng, path):
    records = [_record(rng) for _ in range(rng.choice([1, 5, 40]))]
    if rng.random() < 0.8:
        records.append(damaged(rng, records.pop(), TAGS))
        rng.shuffle(records)
    path.write_bytes(bgzf(HEADER + b"".join(struct.pack("<I", len(one)) + one for one in records), 900))
    found = templates_of(BACKEND, path, batch_bytes=rng.choice([200, 1 << 16]), memory=rng.choice([4000, 1 << 20]))
    reads = [read for template in found for read in template]
    assert Counter(read[:2] for read in reads) == Counter(read for one in records for read in _naive_read(one))
    assert all(re.fullmatch("[!-~]*| *", read.qualities) and len(read.qualities) == len(read.bases) for read in reads)
    assert all(len({read.name for read in template}) == 1 for template in found)


def _naive_fasta(text):
    """Return each read's name and bases, or None if the text is not FASTA."""
    reads = []
    for record in (b"\n" + text.lstrip(b" \t\r\n")).split(b"\n>")[1:]:
        title, *lines = (line.rstrip(b" \t\r") for line in record.split(b"\n"))
        name, bases = re.fullmatch(_NAME, title), b"".join(lines)
        if not name or not re.fullmatch(rb"[ACGTUNRYKMSWBDHV.]{0,1000}", bases.upper()):
            return None
        reads.append((name[1].decode(), bases.decode()))
    return reads


def _fasta_trial(rng, path):
    lines = []
    for number in range(rng.choice([1, 3, 30])):
        lines += [
            f">r{number} x>y",
            *("".join(rng.choices("ACGTn", k=rng.choice([0, 7, 60]))) for _ in range(number % 4)),
        ]
    text = b">first\n" + damaged(rng, rng.choice(["\n", "\r\n"]).join(lines).encode(), (b">", b"\n>", b"@", b"\n+\n"))
    path.write_bytes(text)
    try:
        found = templates_of(BACKEND, path, batch_bytes=rng.choice([50, 1 << 16]), single_end=True)
    except InputError as error:
        assert _naive_fasta(text) is None or "carriage return" in str(error)
        raise
    assert [read[:2] for (read,) in found] == _naive_fasta(text)


def trial(rng, folder):
    rng.choice([_bam_trial, _bam_trial, _fasta_trial])(rng, folder / "reads")

"""Random sorted records for the CRAM writer, and what a reader must make of them."""

import array
import gzip
import string
import struct

import numpy as np
import pysam

from pygpu.alignments.writing import write_alignments
from pygpu.formats.fasta.reference import read_reference
from pygpu.sorting.buffer import Records
from support.sequences import fasta_text

GROUPS = ["lane 2", "lane", "lane 10", "a", "UNKNOWN"]
IUPAC = "NNNRYKMSWBDHV"
_INTEGERS = {"c": "b", "C": "B", "s": "h", "S": "H", "i": "i", "I": "I"}  # BAM's types, and Python's


def _bases(rng, count, odd):
    return "".join(rng.choice(IUPAC) if rng.random() < odd else rng.choice("ACGT") for _ in range(count))


def _integer(rng, kind):
    size = struct.calcsize(_INTEGERS[kind])
    return int.from_bytes(rng.randbytes(size), "little", signed=kind.islower())


def _tag(rng, name):
    kind = rng.choice("AfZZHBcCsSiI")
    if kind == "B":
        element = rng.choice("cCsSiIf")
        values = [_integer(rng, element.replace("f", "s")) for _ in range(rng.choice([1, 3, 200]))]
        return name, array.array(_INTEGERS.get(element, "f"), values), None
    if kind in _INTEGERS:
        return name, _integer(rng, kind), kind
    text = "".join(rng.choices(string.printable[:95], k=rng.choice([0, 1, 9, 300])))
    return (
        name,
        {"A": rng.choice("aZ!"), "f": rng.randrange(99) / 8, "Z": text, "H": rng.randbytes(3).hex().upper()}[kind],
        kind,
    )


def md_and_nm(record, contig):
    """As the SAM specification defines them. N matches nothing."""
    md, matched, edits, place, position = "", 0, 0, 0, record.reference_start
    sequence = record.query_sequence
    for kind, size in record.cigartuples:
        bases = contig[position : position + size].ljust(size, "N")
        if kind == pysam.CMATCH:
            for base, letter in zip(bases, sequence[place:], strict=False):
                if base == letter != "N":
                    matched += 1
                else:
                    md, matched, edits = f"{md}{matched}{base}", 0, edits + 1
        elif kind == pysam.CDEL:
            md, matched = f"{md}{matched}^{bases}", 0
        edits += size * (kind in (pysam.CINS, pysam.CDEL))
        place += size * (kind in (pysam.CMATCH, pysam.CINS, pysam.CSOFT_CLIP))
        position += size * (kind in (pysam.CMATCH, pysam.CDEL, pysam.CREF_SKIP))
    return f"{md}{matched}", edits


class RandomSample:
    """Each sample draws its own habits, so that some are regular enough to compress and others not at all."""

    def __init__(self, rng, contigs=None, templates=None, read_length=None):
        self.rng, self.odd, self.errors = rng, rng.choice([0, 0.002, 0.1]), rng.choice([0, 0.02, 0.5])
        count, self.read_length = contigs or rng.choice([1, 3, 30]), read_length or rng.choice([2, 40, 150])
        lengths = [rng.choice([1, 60, 4 * self.read_length, 2000]) for _ in range(count)]
        self.contigs = {f"c{number}": _bases(rng, length, self.odd) for number, length in enumerate(lengths)}
        self.letters = list(self.contigs.values())
        self.qualities = rng.choice([[37], [2, *[37] * 20], range(94)])
        self.tag_names = [a + b for a in "xyz" for b in string.ascii_letters][: rng.choice([0, 3, 150])]
        self.header_lines = [f"@RG\tID:{group}\tSM:s" for group in GROUPS]
        self.header = pysam.AlignmentHeader.from_references(list(self.contigs), lengths)
        self.records = []
        self.draw(rng.choice([0, 1, 30, 200]) if templates is None else templates)

    def draw(self, templates, contigs=None):
        """Add templates on the first so many contigs, or on any."""
        for _ in range(templates):
            self.records += self._template(
                f"read:{len(self.records)}", self.rng.randrange(contigs or len(self.contigs))
            )
        self.records.sort(key=lambda record: (record.reference_id % 2**32, record.reference_start))

    def overhangs(self, record):
        return record.is_mapped and record.reference_end > len(self.letters[record.reference_id])

    def _align(self, record, contig, position):
        rng, letters = self.rng, self.letters[contig]
        record.reference_id, record.reference_start = contig, min(position, len(letters) - 1)
        record.mapping_quality, cigar = rng.choice([0, 60, 255]), [(pysam.CMATCH, rng.randint(1, self.read_length))]
        for kind in rng.choices([pysam.CINS, pysam.CDEL, pysam.CREF_SKIP, pysam.CPAD], k=rng.choice([0, 0, 1, 4])):
            cigar += [(kind, rng.choice([1, 2, 20])), (pysam.CMATCH, rng.randint(1, self.read_length))]
        for kind in pysam.CSOFT_CLIP, pysam.CHARD_CLIP:
            left, right = ([(kind, rng.choice([1, 8, 200]))] * (rng.random() < 0.15) for _ in range(2))
            cigar = left + cigar + right
        sequence, position = "", record.reference_start
        for kind, size in cigar:
            if kind == pysam.CMATCH:
                bases = letters[position : position + size].ljust(size, rng.choice("NA"))
                sequence += "".join(_bases(rng, 1, self.odd) if rng.random() < self.errors else base for base in bases)
            elif kind in (pysam.CINS, pysam.CSOFT_CLIP):
                sequence += _bases(rng, size, self.odd)
            position += size * (kind in (pysam.CMATCH, pysam.CDEL, pysam.CREF_SKIP))
        record.cigartuples, record.query_sequence = cigar, sequence
        md, edits = md_and_nm(record, letters)
        record.set_tag("NM", edits + (rng.random() < 0.05))
        record.set_tag("MD", rng.choice([*[md] * 30, "0" + md, md + "A0", md.lower(), md[:-1]]))

    def _record(self, name, flag, contig, position):
        rng, record = self.rng, pysam.AlignedSegment(self.header)
        record.query_name, record.flag = name, flag
        if record.is_unmapped:
            record.query_sequence = _bases(rng, rng.randint(0, self.read_length), self.odd)
        else:
            self._align(record, contig, position)
        if record.is_secondary and not self.overhangs(record):  # htslib would misjudge where such a one ends
            record.query_sequence = None
        elif record.query_length and rng.random() < 0.9:
            record.query_qualities = array.array("B", rng.choices(self.qualities, k=record.query_length))
        for tag in rng.sample(self.tag_names, min(len(self.tag_names), rng.choice([0, 2, 12]))):
            record.set_tag(*_tag(rng, tag))
        if rng.random() < 0.05:
            record.set_tag("cF", 3, "C")
        if rng.random() < 0.9:
            record.set_tag("RG", rng.choice([*GROUPS, "not in the header"]))
        return record

    def _template(self, name, contig):
        rng = self.rng
        start, records = rng.randrange(len(self.letters[contig])), []
        for flag in rng.choice([[0], *[[0x41, 0x91], [0x81, 0x51]] * 3, [0x41, 0x81], [0x51, 0x81]]):
            flag |= rng.choice([0, 0, 0, 0, 0x4, 0x400, 0x200])
            records.append(self._record(name, flag, contig, start))
            start += rng.choice([0, 1, self.read_length])
            contig = contig if rng.random() < 0.9 else rng.randrange(len(self.contigs))
        if len(records) == 2:
            self._pair(*records)
        for flag in 0x100, 0x800:
            if rng.random() < 0.1:
                records.append(self._record(name, flag, contig, start))
        return records

    def _pair(self, first, second):
        """TLEN is htslib's, htsjdk's or neither's, and a few mate fields are wrong."""
        rng = self.rng
        for record, mate in (first, second), (second, first):
            if record.is_unmapped:
                record.reference_id, record.reference_start = mate.reference_id, mate.reference_start
        if first.is_mapped and second.is_mapped and first.reference_id == second.reference_id:
            outer = max(first.reference_end, second.reference_end) - first.reference_start
            length = rng.choice([outer, second.reference_end - first.reference_start])
            first.template_length, second.template_length = length, -length
        for record, mate in (first, second), (second, first):
            record.next_reference_id, record.next_reference_start = mate.reference_id, mate.reference_start
            record.mate_is_unmapped, record.mate_is_reverse = mate.is_unmapped, mate.is_reverse
        slip, record = rng.randrange(30), rng.choice([first, second])
        record.flag ^= {0: 0x8, 1: 0x20}.get(slip, 0)
        record.template_length += {2: 1, 3: -(1 << 30)}.get(slip, 0)
        record.next_reference_start += slip == 4 and record.next_reference_id >= 0

    def write(self, backend, folder, pieces=1, name="o.cram"):
        """Write ref.fa, and the records as CRAM, to which they go in so many pieces."""
        (folder / "ref.fa").write_text(fasta_text(self.contigs))
        with pysam.AlignmentFile(folder / "in.bam", "wbu", header=self.header) as file:
            for record in self.records:
                file.write(record)
        data = gzip.decompress((folder / "in.bam").read_bytes())
        edges = [12 + int.from_bytes(data[4:8], "little") + sum(len(name) + 9 for name in self.contigs)]
        while edges[-1] < len(data):
            edges.append(edges[-1] + 4 + int.from_bytes(data[edges[-1] : edges[-1] + 4], "little"))

        def piece(rows):
            content = np.frombuffer(data, np.uint8)[edges[rows[0]] : edges[rows[-1] + 1]]
            sizes = np.diff(edges[rows[0] : rows[-1] + 2]).astype(np.int32)
            return Records(None, None, backend.to_device(sizes), backend.to_device(content))

        parts = map(piece, filter(len, np.array_split(np.arange(len(self.records)), pieces)))
        reference = read_reference(backend, folder / "ref.fa")
        write_alignments(backend, folder / name, reference, self.header_lines, parts, False, folder)
        return folder / name


def fields(record):
    """Return a record as SAM. A reader puts the tags that it derives last, so MD, NM and RG are compared apart."""
    columns = record.to_string().split("\t")
    tags = columns[11:]
    return columns[:11] + sorted(tags, key=lambda tag: tag[:2] * (tag[:2] in ("MD", "NM", "RG")))


def _last_base(record):
    return (record.reference_end or record.reference_start + 1) - 1


def check_with_htslib(sample, cram, regions=10):
    """Read the whole file, and then regions of it through the index."""
    with pysam.AlignmentFile(cram, reference_filename=str(cram.with_name("ref.fa")), require_index=True) as file:
        assert list(map(fields, file)) == list(map(fields, sample.records))
        for _ in range(regions):
            contig = sample.rng.randrange(len(sample.letters))
            start = sample.rng.randrange(len(sample.letters[contig]))
            end = start + sample.rng.choice([1, 100])
            on_contig = (record for record in sample.records if record.reference_id == contig)
            wanted = [record for record in on_contig if record.reference_start < end and _last_base(record) >= start]
            assert list(map(fields, file.fetch(tid=contig, start=start, stop=end))) == list(map(fields, wanted))
        unplaced = [fields(record) for record in sample.records if record.reference_id < 0]
        assert not unplaced or list(map(fields, file.fetch("*"))) == unplaced

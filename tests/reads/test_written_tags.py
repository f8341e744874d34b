"""The list of the tags that pygpu writes. One that it lacked would be in a record twice, if a read brought its own."""

import re
from pathlib import Path

from support.commands import pygpu, records
from support.sequences import fasta_text, fastq_text, random_bases, reverse_complement

from pygpu import alignments, mapping
from pygpu.reads.alignment_tags import BISULFITE_TAGS, WRITTEN_TAGS

OWN, REPEAT = random_bases(3000, 1), random_bases(500, 2)


def written_tags(folder, *options):
    """Map a plain pair, a split one, one in a repeat, one that an ALT contig has too, and one that maps nowhere."""
    contigs = {"chr1": OWN + REPEAT, "chr2": REPEAT, "chr1_KI270762v1_alt": OWN[2000:2600]}
    (folder / "r.fa").write_text(fasta_text(contigs))
    fragments = OWN[:300], OWN[1500:1560] + OWN[500:800], REPEAT[:300], OWN[2100:2400], random_bases(300, 3)
    reads = [(f"r{n}", mate[:120]) for n, bases in enumerate(fragments) for mate in (bases, reverse_complement(bases))]
    (folder / "r.fq").write_text(fastq_text(reads))
    pygpu("map", folder / "r.fa", folder / "r.fq", "-p", "-o", folder / "o.bam", "--device", "cpu", *options)
    return {name for record in records(folder / "o.bam") for name, _ in record.get_tags()}


def test_the_records_have_just_the_listed_tags(tmp_path):
    plain = written_tags(tmp_path) | written_tags(tmp_path, "--multi-mappers", "all")
    assert plain == set(WRITTEN_TAGS.split())
    assert written_tags(tmp_path, "--bisulfite", "directional") - plain == set(BISULFITE_TAGS.split())


def test_the_encoder_and_the_mappers_name_no_other_tag():
    """This covers a tag that only some other option or input would bring out."""
    paths = [path for package in (alignments, mapping) for path in Path(package.__file__).parent.rglob("*.py")]
    calls = [call for path in paths for call in re.findall(r"\btag(?:\(|, \()[^)]*", path.read_text())]
    named = {name for call in calls for name in re.findall(r'"(\w\w)(?::\w)?"', call)}
    assert named - {"CT", "GA"} == {*WRITTEN_TAGS.split(), *BISULFITE_TAGS.split()}  # those are values of XR and XG

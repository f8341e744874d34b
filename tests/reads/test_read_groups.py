import pysam
import pytest
from support.sequences import fastq_text, random_bases

from pygpu.mapping import Lane, gather_shards, map_reads

GENOME = random_bases(2000, 1)
NOVASEQ = "A00123:45:HXXXXDSXY:3:1101:1000:2000"


def write_lane(path, name):
    path.write_text(fastq_text([(name, GENOME[100:200], "F" * 100)] if name else []))
    return path


def platform_units(path):
    with pysam.AlignmentFile(str(path)) as file:
        return [group.get("PU") for group in file.header.to_dict()["RG"]]


@pytest.fixture
def reference(tmp_path):
    (tmp_path / "ref.fa").write_text(f">c\n{GENOME}\n")
    return tmp_path / "ref.fa"


def test_the_platform_unit_comes_from_illuminas_names_unless_it_is_given(reference, tmp_path, device):
    cases = [
        (NOVASEQ + " 1:N:0:ACGT", None, "HXXXXDSXY.3.s"),
        ("M01234:7:000000000-A1B2C:1:1101:15000:1500:ACGT+TGCA", "@RG\tID:b\tLB:other", "000000000-A1B2C.1.other"),
        (NOVASEQ, "@RG\tID:c\tPU:mine", "mine"),
        ("HWUSI-EAS100R:6:73:941:1973#0/1", None, None),
        ("SRR1.1", None, None),
        (None, None, None),
    ]
    lanes = [Lane(write_lane(tmp_path / f"{n}.fq", name), read_group=group) for n, (name, group, _) in enumerate(cases)]
    map_reads(reference, lanes, tmp_path / "s.bam", device=device)
    assert platform_units(tmp_path / "s.bam") == [unit for _, _, unit in cases]


def test_a_shard_with_none_of_the_reads_agrees_on_the_platform_unit(reference, tmp_path):
    lanes, shards = [Lane(write_lane(tmp_path / "r.fq", NOVASEQ))], [tmp_path / "1.shard", tmp_path / "2.shard"]
    for number, shard in enumerate(shards, 1):
        map_reads(reference, lanes, shard, sample="s", shard=(number, 2), device="cpu")
    gather_shards(reference, shards, tmp_path / "s.bam", device="cpu")
    assert platform_units(tmp_path / "s.bam") == ["HXXXXDSXY.3.s"]

import pytest
from support.commands import pygpu
from support.samples.depth import CONTIGS, READS, write_bam, write_fasta


@pytest.fixture
def files(tmp_path):
    return write_fasta(tmp_path / "ref.fa", CONTIGS), write_bam(tmp_path / "reads.bam", CONTIGS, READS)


@pytest.fixture
def refusal(tmp_path, device):
    """Run a command that must fail with one message and leave nothing, and return the message."""

    def refused(*arguments):
        before = set(tmp_path.iterdir())
        log = pygpu("depth", *arguments, "-o", tmp_path / "out" / "s", "--device", device, status=1).stderr
        assert set(tmp_path.iterdir()) == before
        assert log.count("error:") == 1
        return log.splitlines()[-1]

    return refused

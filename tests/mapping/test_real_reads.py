"""Real human reads, against bwa mem's placements and the Genome in a Bottle truth."""

import pytest

from benchmarks.reads.real_reads import SETS, agreement_with_bwa, map_set, truth_alleles_found, validation_errors


@pytest.mark.usefixtures("outside_tools")
@pytest.mark.parametrize("name", SETS)
def test_reads_are_where_bwa_puts_them_in_a_valid_file(real_reads, tmp_path, name):
    bam, reference = map_set(real_reads / name, tmp_path, "auto")
    same, confident = agreement_with_bwa(real_reads / name, bam)
    assert same >= 0.995 * confident > 0
    assert validation_errors(bam, reference) == []


@pytest.mark.usefixtures("outside_tools")
def test_bcftools_finds_the_true_alleles(real_reads, tmp_path):
    folder = real_reads / "dna_na12878_chr20"
    found, alleles = truth_alleles_found(folder, *map_set(folder, tmp_path, "auto"))
    assert alleles == 223
    assert found >= 215

"""VCF, the Variant Call Format: read its sites, normalise alleles, and write indexed files."""

"""Read a chip's probes from manifests, tables, dbSNP's FASTA or a VCF, on the host."""

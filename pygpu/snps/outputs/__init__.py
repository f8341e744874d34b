"""Turn placed markers into the VCF, the table, PLINK's lists, the metrics and the findings."""

"""FASTQ records, parsed on the device."""

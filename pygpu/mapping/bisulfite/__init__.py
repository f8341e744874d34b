"""What the mapper does besides for bisulfite reads."""

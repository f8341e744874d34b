"""What the short-read mapper adds for bisulfite reads: library type, three-letter seeds, RRBS and Bismark's tags."""

"""`pygpu search`: exact Smith-Waterman against a database, with BLAST's statistics and table."""

"""Duplicate removal with no reference, for `pygpu qc --dedup`.

`keys` packs each template, which is a single read or a pair, under a duplicate key. The external sort brings equal keys
together, and `near_duplicates` compares the templates that share one.
"""

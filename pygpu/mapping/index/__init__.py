"""The seed index: a sorted table of the k-mers that start at a reference's syncmers.

`syncmers` chooses the positions, `seed_index` builds the table, and `files` stores and loads it. For bisulfite reads,
the table is of the C-to-T and G-to-A converted reference: see `converted_reference`.
"""

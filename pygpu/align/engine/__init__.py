"""Exact Smith-Waterman, Needleman-Wunsch and semiglobal alignment with affine gaps (Gotoh 1982). Start at api.py.

The kernels share these terms:
- The query lies along the columns of the matrix, and the target down its rows. A cell is (row, column), 0-based; row -1
  and column -1 are the matrix's edges.
- `across` is Gotoh's score for a gap that runs along a row (an insertion, in a CIGAR), and `down` that for a gap that
  runs down a column (a deletion).
- A segment is the columns that one thread keeps in registers. A tile is the segments of a sub-warp, side by side. Each
  thread works one row behind its left neighbour, so a tile is filled as an anti-diagonal wavefront. On the CPU a
  sub-warp has one thread.
- A border holds, for each row, the cell and the `across` gap that one tile hands to the next.
- A SIMD group is what one SIMD value serves at once: a pair, or a channel of sequences, in each 16-bit element.
"""

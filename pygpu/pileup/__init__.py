"""The pileup: from a coordinate-sorted file's records to what they show at each reference position. Private.

A consumer writes the kernels that say what a read adds, and takes the rest from here:

    filters       which records count
    cigar, bases  inside a kernel: each CIGAR operation with its coordinates, and the read's bases and qualities
    sweep         feeds batches to a pile in order, and says which positions no later record can change

There are two piles. In both, `mate_keys` says which records are mates, and `mate_screen` which of them may overlap:

    counts   counters at every position, for a consumer that looks at bases (`methylation`). `mates` brings each
             read 2 together with the `claims` of its read 1.
    blocks   aligned intervals, for one that needs only their ends (`depth`). Its cost does not grow with the genome
             or the read length. `block_overlaps` lists the blocks that mates share.

Positions are 0-based and on the axis: the header's contigs laid end to end. tests/support/base_counts.py is a
small, whole consumer to start from.
"""

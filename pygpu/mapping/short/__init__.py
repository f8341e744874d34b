"""The stages of the short-read mapper: seed and extend, with BWA-MEM's scores.

A batch passes them in this order:

  read_packing      both strands of each read, as 4-bit codes
  seeding/          k-mers at the reads' syncmers are looked up, in rounds, which gives seed hits (see hit_keys)
  candidates        in each round, each diagonal that has a hit is scored without gaps, and chained with its neighbours
  pairing           each candidate's best partner among the mate's, by the model in insert_size
  rescue            a mate that has no good candidate is aligned near those of its partner
  extension         banded Smith-Waterman with affine gaps, for each read's most promising candidates
  likelihoods       the contending alignments are weighed by the qualities of their mismatches
  primaries         each read's primary alignment, for a pair both at once

Those in records/ then give the result:

  chimeras          the further parts of a read that the primary clips
  placements        the records of each read, with their MAPQ (see mapq)
  alternatives      the suboptimal alignments for each record's XA tag
  unclipping        with a high clipping penalty, the clipped records are aligned again

`traceback` gives an alignment its exact coordinates and CIGAR, for any stage that needs them.

The stages share these words:

- Read r has the *strands* 2r, as it was sequenced, and 2r + 1, its reverse complement. Mates are reads 2i and 2i + 1.
- A *diagonal* is the genome position that a strand's first base has in an ungapped alignment. Positions are 0-based,
  and count through all the contigs and the padding between them.
- A *candidate* is a strand on a diagonal. It has the same *row* in every table that is "by candidate".
- A *score* is in the points of `scoring`, with end bonuses, unless it is said to be in Phred or without them.
"""

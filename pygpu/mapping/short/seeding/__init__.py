"""Seeding: find where a read's k-mers occur in the reference, with no more work than the read needs.

look_up    list a strand's seeds, sparse or dense, and find each in the index
following  choose the seeds whose hits are followed up, and record what may have been missed
demand     judge from the alignments so far how many more seeds a read needs
rounds     repeat those steps three times, on ever fewer reads
inexact    more hits for short reads, and for those with many N
"""

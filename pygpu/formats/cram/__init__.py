"""Write CRAM 3.0 from sorted BAM records, in kernels (CRAM format specification, version 3.0).

    slices      cut the records into slices, each of which gets a container of its own
    survey      find what need not be stored: a mate's fields, the read group's name, MD and NM
    tags        list each slice's combinations of tags, and give each tag a block
    series      deal the records' fields, and their read `features`, into one external block for each data series
    rans        compress those blocks, unless gzip makes them smaller
    headers     describe each slice's encodings, and the reference that it needs, with its `checksums`
    containers  frame the blocks
    writing     the whole file, and its index

Reading is htslib's: see formats/bam/cram.py.
"""

"""Frequent subgraph mining in one large network, by minimum-image (MNI) support (Bringmann and Nijssen, 2008).

The domain of a pattern's vertex is the set of its images in all matches, and the pattern's support is the size of its
smallest domain. Support cannot rise as a pattern grows, so patterns are mined level by level, as in Apriori. As in
GraMi (Elseidy and others, 2014), matches are not enumerated: one match for each vertex of a domain is enough.
"""

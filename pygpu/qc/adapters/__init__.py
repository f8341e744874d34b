"""Adapter trimming. A read that is longer than its fragment runs through into the adapter at its 3' end.

`detection` learns a lane's adapters from its first reads, from a list (`known`) or without one (`de_novo`), and
`patterns` packs them for the kernels. Pairs are then cut by their mates' overlap (`by_overlap`); single reads, and
pairs that do not overlap, where an adapter's sequence matches (`by_sequence`). Both compare `bit_vectors`.
"""

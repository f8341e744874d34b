"""Random trials, with every index in the CPU's kernels checked. Each is `trial(rng, folder)` of a module here.

A `read_*` module writes one file, most often damaged, and reads it. It may return or raise one of pygpu's errors.
A `run_*` module gives commands sound but extreme input, and checks their results. It must return.
Anything else is a fault, and so is a trial that does not end.
"""

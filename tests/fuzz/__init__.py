"""Feed the readers damaged files, with every index in their kernels checked.

Each `read_*` module here has `trial(rng, folder)`, which writes one file, most often damaged, and reads it on the CPU.
A trial may return or raise one of pygpu's errors. Anything else is a fault, and so is a trial that does not end.
"""

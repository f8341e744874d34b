"""Run kernels as a GPU's warps would, in plain Python: the CPU back end's sub-warps have only one thread.

Each thread is a greenlet, which runs on alone until it must exchange a value. So a missing barrier shows too.
"""

import random
import sys

import numpy as np
from greenlet import getcurrent, greenlet

from pygpu.runtime.device import atomics, bits, blocks, byte_words, spans, subwarps
from pygpu.runtime.kernels import Kernel

_WORD = (1 << 64) - 1


def _wrapping(width, signed=True):
    half = (1 << (width - 1)) * signed
    return lambda value: (int(value) + half) % (1 << width) - half


class _Span:
    def __init__(self, array):
        self.array, self._view = array, memoryview(array)
        self._wrapped = _wrapping(8 * array.itemsize, array.dtype.kind == "i")

    def __getitem__(self, index):
        assert index >= 0
        return self._view[index]

    def __setitem__(self, index, value):
        assert index >= 0
        self._view[index] = self._wrapped(value)


def _unwritten(like, size):
    kind = getattr(like, "dtype", np.dtype(np.int64))
    return _Span(np.random.default_rng(0).integers(0, 256, size * kind.itemsize, np.uint8).view(kind))


def _narrowing(kind):
    """A zero keeps its type, as it tells `stack` and `shared` theirs."""
    zero = type("Zero", (int,), {"dtype": np.dtype(kind), "itemsize": np.dtype(kind).itemsize})()
    wrapped = _wrapping(8 * zero.itemsize, zero.dtype.kind == "i")
    return lambda value: wrapped(value) or zero


def _exchange(value):
    """Return every thread's value."""
    return getcurrent().parent.switch((sys._getframe(2).f_lineno, value))


def _shared(like, size):
    return getcurrent().arrays.setdefault((sys._getframe(1).f_lasti, size), _unwritten(like, size))


def _atomic_add(values, index, value):
    values[index] += value
    return values[index] - value


def _store_bytes(data, index, word, count):
    for byte in range(count):
        data[index + byte] = word >> (8 * byte)


_STAND_INS = {
    subwarps.thread_rank: lambda: getcurrent().rank,
    subwarps.subwarp_size: lambda: getcurrent().size,
    subwarps.subwarp_sync: lambda: _exchange(None),
    subwarps.ballot: lambda flag: sum(bool(own) << rank for rank, own in enumerate(_exchange(flag))),
    subwarps.match_any: lambda value: sum((own == value) << rank for rank, own in enumerate(_exchange(value))),
    subwarps.from_rank: lambda value, rank: dict(enumerate(_exchange(value)))[rank],
    blocks.shared: _shared,
    spans.stack: _unwritten,
    spans.load_word: lambda data, index: int(data.array[index : index + 8].view(np.int64)[0]),
    spans.load_four: lambda span, index: tuple(span[index + own] for own in range(4)),
    spans.store_four: lambda span, index, values: span.array.put(range(index, index + 4), values),
    byte_words.load_bytes: lambda data, index, count: _wrapping(64)(
        int.from_bytes(data.array[index:][:count], "little")
    ),
    byte_words.store_bytes: _store_bytes,
    atomics.atomic_add: _atomic_add,
    atomics.peek: lambda values, index: values[index],
    bits.count_ones: lambda word: (word & _WORD).bit_count(),
    bits.reverse_bits: lambda word: int(f"{word & _WORD:064b}"[::-1], 2),
    bits.leading_zeros: lambda word: 64 - (word & _WORD).bit_length(),
    bits.trailing_zeros: lambda word: (word & -word).bit_length() - 1 if word else 64,
    bits.shift_right: lambda word, places: (word & _WORD) >> places,
} | {kind: _narrowing(kind) for kind in (np.uint8, np.int16, np.uint16, np.int32, np.uint32)}


def _in_kernel(value):
    if isinstance(value, tuple):
        return value._make(map(_in_kernel, value))
    return _Span(value) if isinstance(value, np.ndarray) else int(value)


def _run_item(kernel, item, arguments, rng):
    threads, arrays, given = [greenlet(kernel.function) for _ in range(kernel.subwarp)], {}, (item, *arguments)
    for rank, thread in enumerate(threads):
        thread.rank, thread.size, thread.arrays = rank, len(threads), arrays
    while not any(thread.dead for thread in threads):
        step = rng.choice([1, -1])
        offers = [thread.switch(*given) for thread in threads[::step]][::step]
        assert len({offer and offer[0] for offer in offers}) == 1, f"the threads of {kernel.name} diverge"
        given = ([offer and offer[1] for offer in offers],)


def emulate_warps(monkeypatch, package):
    """Make the package's kernels with sub-warps run so, when they are launched on the CPU back end."""
    compiled, rng = Kernel.__call__, random.Random(0)
    packages = package, "pygpu.runtime.device", "pygpu.formats"
    modules = [vars(module) for name, module in sys.modules.items() if name.startswith(packages)]
    patches = [
        (scope, name, stand_in)
        for scope in modules
        for name, value in scope.items()
        for original, stand_in in _STAND_INS.items()
        if value is original
    ]

    def call(kernel, backend, count, *arguments):
        if kernel.subwarp == 1 or not kernel.function.__module__.startswith(package):
            return compiled(kernel, backend, count, *arguments)
        with monkeypatch.context() as patching:
            for patch in patches:
                patching.setitem(*patch)
            for item in rng.sample(range(count), count):
                _run_item(kernel, item, [*map(_in_kernel, arguments)], rng)
        return None

    monkeypatch.setattr(Kernel, "__call__", call)

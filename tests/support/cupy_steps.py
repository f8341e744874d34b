"""A CPU back end that notes each array step for which CuPy would compile a kernel."""

import traceback
from pathlib import Path

import numpy as np

from pygpu.runtime.backends.cpu import CpuBackend

NOTED = set()
_COMPILED_METHODS = "argmax argmin argsort astype clip copy flatten nonzero repeat searchsorted take"


def note():
    """Keep the innermost line of pygpu's, unless it is a back end's own way on the CPU."""
    frame = next((frame for frame in traceback.extract_stack()[::-1] if "/pygpu/" in frame.filename), None)
    if frame and Path(frame.filename).parent.name != "backends":
        NOTED.add(f"{frame.filename.rpartition('/pygpu/')[2]}:{frame.lineno}: {frame.line}")


def converted(value, kind):
    if isinstance(value, np.ndarray):
        return np.ndarray.view(value, kind)
    if type(value) in (tuple, list):
        return type(value)(converted(member, kind) for member in value)
    return {key: converted(member, kind) for key, member in value.items()} if isinstance(value, dict) else value


def noting(function):
    def step(*arguments, **options):
        note()
        return converted(function(*converted(arguments, np.ndarray), **converted(options, np.ndarray)), DeviceArray)

    return step


def is_fancy(index):
    return any(isinstance(part, np.ndarray | list) for part in (index if isinstance(index, tuple) else [index]))


class DeviceArray(np.ndarray):
    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return noting(getattr(ufunc, method))(*inputs, **options)

    def __array_function__(self, function, types, arguments, options):
        return noting(function)(*arguments, **options)

    def __getitem__(self, index):
        if is_fancy(index):
            note()
        return super().__getitem__(index)

    def __setitem__(self, index, value):
        target = None if is_fancy(index) else self[index]
        if isinstance(value, np.ndarray):
            is_plain = (value.dtype, value.shape) == (self.dtype, getattr(target, "shape", None)) and value.size != 1
        else:
            is_plain = value == 0
        if target is None or not (is_plain and target.flags.c_contiguous and np.asarray(value).flags.c_contiguous):
            note()
        super().__setitem__(index, value)


for _name in _COMPILED_METHODS.split():
    setattr(DeviceArray, _name, noting(getattr(np.ndarray, _name)))


class _Functions:
    """Stands for the module `cupy`."""

    ndarray = np.ndarray

    def __getattr__(self, name):
        function = getattr(np, name)
        if name in ("asarray", "empty", "empty_like", "zeros"):
            return lambda *arguments, **options: function(*arguments, **options).view(DeviceArray)
        return noting(function)


class NotingBackend(CpuBackend):
    xp = _Functions()

    def order(self, keys):
        return converted(super().order(keys), DeviceArray)

    def to_host(self, array):
        if not array.flags.c_contiguous:
            note()
        return array.view(np.ndarray)

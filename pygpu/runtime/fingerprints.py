"""A hash of all that a kernel's machine code depends on: the functions that it can reach, and their constants.

Numba freezes every global and closure variable that a function names. So following the names from a kernel finds
the same values as the compiler does, and an edit to any other code leaves the kernel's cache key as it was.
"""

import hashlib
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np


def fingerprint(function: Callable[..., Any]) -> str:
    return hashlib.sha256("\0".join(_describe(function, {})).encode()).hexdigest()[:12]


def _describe(value: Any, seen: dict[int, int]) -> Iterator[str]:
    """Yield words that are the same in every process. `seen` numbers the functions, which may call each other."""
    if isinstance(value, FunctionType):
        yield from _describe_function(value, seen)
    elif isinstance(value, CodeType):  # without its file and line numbers
        yield repr((value.co_code, value.co_names, value.co_varnames, value.co_argcount))
        yield from _describe(value.co_consts, seen)
    elif isinstance(value, tuple | list):
        yield f"{getattr(value, '_fields', '')} of {len(value)}"
        for member in value:
            yield from _describe(member, seen)
    elif isinstance(value, type) and hasattr(value, "_fields"):  # a named tuple, which is part of the binary interface
        yield repr(value._fields)
        yield from _describe([*value.__annotations__.values(), *value._field_defaults.values()], seen)  # type: ignore[attr-defined]
    elif isinstance(value, np.ndarray):
        yield repr((value.dtype, value.shape, value.tobytes()))
    elif isinstance(value, frozenset):
        yield repr(sorted(map(repr, value)))
    elif isinstance(value, ModuleType):
        yield value.__name__
    else:  # numbers, text and array annotations
        yield repr(value)


def _describe_function(function: FunctionType, seen: dict[int, int]) -> Iterator[str]:
    if id(function) in seen:
        yield f"function {seen[id(function)]}"
        return
    seen[id(function)] = len(seen)
    names = sorted(_names_in(function.__code__))
    reached = [function.__globals__[name] for name in names if name in function.__globals__]
    reached += [cell.cell_contents for cell in function.__closure__ or ()]
    ours = [module for module in reached if isinstance(module, ModuleType) and module.__name__.startswith("pygpu")]
    reached += [getattr(module, name) for module in ours for name in names if hasattr(module, name)]
    annotations = list(function.__annotations__.values())
    code = function.__code__
    if function.__doc__ and code.co_consts[0] == function.__doc__:
        code = code.replace(co_consts=(None, *code.co_consts[1:]))
    is_inlined = hasattr(function, "is_inlined")
    yield from _describe([code, function.__defaults__, is_inlined, annotations, reached], seen)


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)

"""A hash of all that a kernel's machine code depends on: the functions that it can reach, and their constants.

Numba freezes every global and closure variable that a function names. So following the names from a kernel finds
the same values as the compiler does, and an edit to any other code leaves the kernel's cache key as it was.
"""

import hashlib
from collections.abc import Callable
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np


def fingerprint(function: Callable[..., Any]) -> str:
    words: list[str] = []
    _describe(function, {}, words)
    return hashlib.sha256("\0".join(words).encode()).hexdigest()[:12]


def _describe(value: Any, seen: dict[int, int], words: list[str]) -> None:
    """Append words that are the same in every process. `seen` numbers the functions, which may call each other."""
    if type(value) is int or value is None:  # which most are
        words.append(repr(value))
    elif isinstance(value, FunctionType):
        _describe_function(value, seen, words)
    elif isinstance(value, CodeType):  # without its file and line numbers
        words.append(repr((value.co_code, value.co_names, value.co_varnames, value.co_argcount)))
        _describe(value.co_consts, seen, words)
    elif isinstance(value, tuple | list):
        words.append(f"{getattr(value, '_fields', '')} of {len(value)}")
        for member in value:
            _describe(member, seen, words)
    elif isinstance(value, type) and hasattr(value, "_fields"):  # a named tuple, which is part of the binary interface
        words.append(repr(value._fields))
        _describe([*value.__annotations__.values(), *value._field_defaults.values()], seen, words)  # type: ignore[attr-defined]
    elif isinstance(value, np.ndarray):
        words.append(repr((value.dtype, value.shape, value.tobytes())))
    elif isinstance(value, frozenset):
        words.append(repr(sorted(map(repr, value))))
    elif isinstance(value, ModuleType):
        words.append(value.__name__)
    else:  # numbers, text and array annotations
        words.append(repr(value))


def _describe_function(function: FunctionType, seen: dict[int, int], words: list[str]) -> None:
    if id(function) in seen:
        words.append(f"function {seen[id(function)]}")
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
    _describe([code, function.__defaults__, is_inlined, annotations, reached], seen, words)


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)

"""Bind the intrinsics that `device/` declares to the functions that generate their LLVM instructions."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import infer, infer_global, make_intrinsic_template

INT16, INT32, WORD = ir.IntType(16), ir.IntType(32), ir.IntType(64)
GLOBAL_MEMORY, SHARED_MEMORY = 1, 3  # NVVM's address spaces

# As for numba.extending.intrinsic: it takes the typing context and the arguments' types,
# and returns a signature and the function that emits the instructions.
Definition = Callable[..., Any]


def define(declared: Callable[..., Any], definition: Definition, prefer_literal: bool = False) -> None:
    """Do what numba.extending.intrinsic does, for a function that existed before Numba was imported."""
    template = make_intrinsic_template(
        declared, definition, declared.__name__, prefer_literal=prefer_literal, kwargs={}
    )
    infer(template)
    infer_global(declared, types.Function(template))


def defines(declared: Callable[..., Any], prefer_literal: bool = False) -> Callable[[Definition], None]:
    return lambda definition: define(declared, definition, prefer_literal)


def on_gpu(builder: Any) -> bool:
    return builder.module.triple.startswith("nvptx")


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Call one of LLVM's own intrinsics."""
    kind = ir.FunctionType(result, [argument.type for argument in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def inline_ptx(builder: Any, text: str, *args: Any) -> Any:
    """Emit PTX that has no side effects, and takes and gives 32-bit registers."""
    return builder.asm(ir.FunctionType(INT32, [INT32] * len(args)), text, "=r" + ",r" * len(args), args, False)


def splat(builder: Any, vector: Any, element: Any) -> Any:
    """Repeat an element throughout a vector of this type."""
    first = builder.insert_element(vector(None), element, INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT32, vector.count)(None))


def signed_max(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed(">", a, b), a, b)


def in_both_halves(builder: Any, value: Any) -> Any:
    """Repeat a value's low 16 bits in a 32-bit register."""
    return builder.mul(builder.zext(builder.trunc(value, INT16), INT32), INT32(0x10001))

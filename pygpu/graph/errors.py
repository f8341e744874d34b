"""Why a network has no table of distances."""

from collections.abc import Hashable, Sequence

from pygpu.errors import OUT_OF_MEMORY_EXIT_CODE, InputError, PygpuError


class NegativeCycleError(InputError):
    """`cycle` names its vertices in order, with the first again at the end."""

    def __init__(self, message: str, cycle: Sequence[Hashable] = ()) -> None:
        super().__init__(message)
        self.cycle = list(cycle)


class TooLargeError(PygpuError, MemoryError):
    exit_code = OUT_OF_MEMORY_EXIT_CODE

"""How the kernels are compiled, cached and launched, on a card or in Numba's simulator."""

import functools
import hashlib
import warnings
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba import cuda

from .. import physics

# numba-cuda 0.30 looks this name up when it compiles, and NumPy 2.5 has dropped it.
vars(np).setdefault("row_stack", np.vstack)

Function = TypeVar("Function", bound=Callable[..., Any])
Array = Any  # on the card

SIMULATED = bool(numba.config.ENABLE_CUDASIM)

# Our kernels loop over their work, so one block for each multiprocessor is no waste.
warnings.filterwarnings("ignore", "(?s).*Grid size .* under-utilization")


def inline(function: Function) -> Function:
    """Make a plain function part of every kernel that calls it."""
    if SIMULATED:
        return cuda.jit(function, device=True) if "cuda" in function.__code__.co_names else function
    from numba.cuda.extending import register_jitable

    # For the card's quick division, which may be off by two in the last place.
    return register_jitable(forceinline=True, fastmath=True)(function)


def unrolled(body: Callable[..., None], count: int) -> Callable[..., None]:
    """`for i in range(count): body(i, *arguments)`. Left to itself, the compiler unrolls only short loops."""
    if count == 1:
        return inline(lambda arguments: body(0, *arguments))
    before, last = unrolled(body, count - 1), count - 1

    @inline
    def loop(arguments: tuple[Any, ...]) -> None:
        before(arguments)
        body(last, *arguments)

    return loop


for function in physics.CELL_FUNCTIONS:
    inline(function)

if SIMULATED:

    def pointer(array: Array) -> Array:
        return array

else:
    from numba.cuda.extending import intrinsic

    @intrinsic
    def pointer(typing: Any, array: Any) -> Any:
        """A flat array without the test for a negative index, which would be a third of a step's instructions."""

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return context.make_array(array)(context, builder, arguments[0]).data

        return numba.types.CPointer(array.dtype)(array), lower


class Kernel:
    """Compiled when first loaded, and kept on disk. `variant` is whatever a closure was made for."""

    def __init__(
        self, function: Callable[..., None], signature: str, variant: object, *, threads: int, shared_bytes: int = 0
    ) -> None:
        self.function, self.signature, self.variant = function, signature, variant
        self.threads, self.shared_bytes = threads, shared_bytes
        self.options = {"fastmath": True, "launch_bounds": (threads, 1)}  # a block may have all the registers
        self._compiled: Any = None

    def load(self) -> None:
        if self._compiled is None:
            self._compiled = self._compile()

    def launch(self, blocks: int, stream: Any, *arguments: Any) -> None:
        self._compiled[blocks, self.threads, stream, self.shared_bytes](*arguments)

    def _compile(self) -> Any:
        if SIMULATED:
            return cuda.jit(self.function)
        from numba.cuda.cudadrv.driver import binding, driver

        device = cuda.get_current_device()
        # Numba watches only the kernel's own file, and two processes can disagree on its cache files' numbers.
        digest = hashlib.sha256(repr((self.variant, tuple(device.compute_capability), version("numba-cuda"))).encode())
        for source in sorted(Path(physics.__file__).parent.rglob("*.py")):
            digest.update(source.read_bytes())
        self.function.__qualname__ = f"{self.function.__name__}_{digest.hexdigest()[:16]}"
        jit = functools.partial(cuda.jit, self.signature, lto=False, **self.options)
        try:
            compiled = jit(cache=True)(self.function)
        except RuntimeError:  # no folder is writable
            compiled = jit()(self.function)

        # A block gets more than 48 KB only on request, and Numba has no option for it.
        (overload,) = compiled.overloads.values()
        limit = binding.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        driver.cuKernelSetAttribute(limit, self.shared_bytes, overload.library.get_cufunc().handle, device.id)
        return compiled

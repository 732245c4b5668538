"""How Numba's kernels are compiled and cached."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.registry import cpu_target
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Triple, processor and features, as Numba compiles for them: NUMBA_CPU_NAME and NUMBA_CPU_FEATURES count.
TARGET = cpu_target.target_context.codegen().magic_tuple()

# Floats in a vector.
WIDTH = 16 if "+avx512f" in TARGET[2].split(",") else 8

# Kernels allocate nothing, so they need no reference counts.
_OPTIONS = {"error_model": "numpy", "_nrt": False}


def inline(function: Function) -> Function:
    """Make a plain function part of every kernel that calls it."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def kernel(function: Function) -> Function:
    """For code that allocates nothing, and may inline anything from the package above its own."""
    return _cached(function, _digest(Path(inspect.getfile(function)).parents[1], "**/*.py"), _OPTIONS)


def compiled(*fastmath: str) -> Callable[[Function], Function]:
    """For code that may allocate, and calls only what is in its own file. `fastmath` names LLVM's liberties."""

    def decorate(function: Function) -> Function:
        file, options = Path(inspect.getfile(function)), {"error_model": "numpy", "fastmath": set(fastmath) or False}
        return _cached(function, _digest(file.parent, file.name), options)

    return decorate


def _cached(function: Function, digest: str, options: dict[str, Any]) -> Function:
    """Compile on first use, for calls from Python without the GIL, and keep the result on disk.

    Numba watches only the function's own file, and numbers its cache files in an order on which two processes
    can disagree. With every source and the processor in the file's name, a name has just one content.
    """
    function.__qualname__ += "_" + digest
    try:
        return numba.njit(cache=True, nogil=True, **options)(function)
    except RuntimeError:  # no folder is writable
        return numba.njit(nogil=True, **options)(function)


@cache
def _digest(folder: Path, pattern: str) -> str:
    digest = hashlib.sha256(repr((TARGET, WIDTH, numba.__version__)).encode())
    for source in (*sorted(folder.glob(pattern)), *sorted(Path(__file__).parent.glob("*.py"))):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]

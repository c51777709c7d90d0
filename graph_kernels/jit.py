"""How kernels are compiled.

A kernel's annotations are its one numba signature. It is compiled, or loaded from numba's disk cache, when
its module is imported, so a warm worker never compiles during a call.
"""

import importlib
import inspect
import pkgutil
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin

import numba
from numba.extending import typeof_impl

import graph_kernels

Function = TypeVar("Function", bound=Callable[..., Any])

_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}


def kernel(*, fastmath: bool = False) -> Callable[[Function], Function]:
    """Compiles a function that Python calls. Whatever it calls must be defined above it."""

    def compile_now(function: Function) -> Function:
        parameters = inspect.signature(function).parameters.values()
        signature = tuple(_numba_type(parameter.annotation) for parameter in parameters)
        jit = numba.njit(signature, cache=True, nogil=True, error_model="numpy", fastmath=fastmath)
        return cast(Function, jit(function))

    return compile_now


def subroutine(function: Function) -> Function:
    """Marks a function that only kernels call. It is compiled into them."""
    # Left as a call, it would count references to its array arguments, atomically, every time.
    return cast(Function, numba.njit(error_model="numpy", forceinline=True)(function))


def load_all_kernels() -> None:
    """All but those of learning, which come with torch, and which few workers need."""
    for module in pkgutil.walk_packages(graph_kernels.__path__, "graph_kernels."):
        if not module.name.startswith("graph_kernels.learning."):
            importlib.import_module(module.name)


def _as_read_only_arrays(view: Any, _context: Any) -> Any:
    """numba accepts a writable array for a read-only one, but by itself not inside a named tuple."""
    members = [numba.typeof(array).copy(readonly=True) for array in view]
    return numba.types.BaseTuple.from_types(members, type(view))


def _numba_type(annotation: Any) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if hasattr(annotation, "_fields"):
        typeof_impl.register(annotation, _as_read_only_arrays)
        members = [_numba_type(member) for member in annotation.__annotations__.values()]
        return numba.types.BaseTuple.from_types(members, annotation)
    writable = get_origin(annotation) is Annotated
    array = get_args(annotation)[0] if writable else annotation
    # NDArray[x] is ndarray[shape, dtype[x]] in older NumPy and an alias of x in newer.
    element = get_args(array)[-1]
    (element,) = get_args(element) or (element,)
    return numba.types.Array(numba.from_dtype(element), 1, "C", readonly=not writable)

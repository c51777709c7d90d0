"""Array types shared by kernels and their callers. Importing this does not load numba."""

from typing import Annotated, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = TypeVar("Array", bound=np.ndarray)

# Contiguous, one-dimensional and read-only to a kernel. A writable array is accepted too.
Indices = NDArray[np.uint32]
Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]

# Marks an array that a kernel writes to: Out[Floats].
Out = Annotated[Array, "writable"]

NO_INDEX = np.uint32(0xFFFF_FFFF)


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view

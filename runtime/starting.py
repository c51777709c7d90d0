"""What makes a start quick."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """For imports. What they make is not garbage, and each full collection would walk all of it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()

"""Independent calls of a kernel, spread over the threads that numba is allowed."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# In edges read. Less than this is done sooner than threads can be started.
_WORTH_THREADS = 1_000_000


def thread_count(work: float) -> int:
    # Actors import this module, and must not load numba.
    import numba

    return int(numba.get_num_threads()) if work >= _WORTH_THREADS else 1


def in_threads(compute: Callable[[Item], Outcome], items: Sequence[Item], work: float) -> Iterator[Outcome]:
    """Outcomes come in the items' order, so their sum is the same on any number of threads."""
    threads = min(thread_count(work), len(items))
    if threads <= 1:
        yield from map(compute, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(compute, items)

"""Wall-clock timing on a machine that may be doing other things."""

import gc
import time
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

Result = TypeVar("Result")


class Timed(NamedTuple, Generic[Result]):
    seconds: float
    result: Result


def time_once(call: Callable[[], Result]) -> Timed[Result]:
    # A collection would charge one contender for the objects of all.
    gc.disable()
    try:
        start = time.perf_counter()
        result = call()
        return Timed(time.perf_counter() - start, result)
    finally:
        gc.enable()


def best_of(call: Callable[[], Result], *, repeats: int = 20, budget: float = 1.0) -> Timed[Result]:
    """The quickest of `repeats` calls, or of as many as start within `budget` seconds."""
    deadline = time.perf_counter() + budget
    best = time_once(call)
    for _ in range(repeats - 1):
        if time.perf_counter() > deadline:
            break
        best = min(best, time_once(call), key=lambda timed: timed.seconds)
    return best

"""Threads that share many rounds of short tasks, where each round needs the outcome of the last.

A team's members all run one kernel, which takes tasks from a board:

    task = first_task(board, member)
    while task >= 0:
        ...
        task = next_task(board, member)

The caller is member 0, and leads: it posts a round's tasks and runs the kernel, which returns once they are
all done. The helpers stay in the kernel until the team ends. They offer their core to other work between
tasks, and nobody waits for a helper that holds none. OpenMP's rounds wait for every thread, which on a busy
machine makes them many times slower than one thread alone.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

from graph_kernels.arrays import Integers, Out
from graph_kernels.jit import subroutine
from graph_kernels.threads import thread_count

LEADER = 0

# The board counts tasks from the team's start. _SHIFT turns that count into the number of this round's task.
_POSTED, _TAKEN, _DONE, _SHIFT, _ENDED = range(5)
# A member with nothing to do looks this often, for about half a millisecond, before it begins to nap.
_LEADER_LOOKS = 500_000
_HELPER_LOOKS = 2000
_NAP_MICROSECONDS = 50

_helpers = ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS, "helper")
_offer_core = numba.types.ExternalFunction("sched_yield", numba.int32())
_nap = numba.types.ExternalFunction("usleep", numba.int32(numba.uint32))


@contextmanager
def team(take_tasks: Callable[[Integers, int], None], work: float) -> Iterator[Integers]:
    """Gives the board. Helpers call `take_tasks(board, member)`. `work` is in edges read."""
    board = np.zeros(_ENDED + 1, np.int64)
    failures: list[BaseException] = []

    def help_out(member: int) -> None:
        try:
            take_tasks(board, member)
        except BaseException as failure:
            # Its task will never be done, so the leader must not wait.
            failures.append(failure)
            board[_ENDED] = True

    for member in range(1, thread_count(work)):
        _helpers.submit(help_out, member)
    try:
        yield board
    finally:
        board[_ENDED] = True
    if failures:
        raise failures[0]


def _slot(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]])


def _reading(_typing_context: Any, board: Any, _index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_slot(context, builder, signature, values), "acquire", 8)

    return numba.int64(board, numba.int64), generate


def _adding(_typing_context: Any, board: Any, _index: Any, _amount: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.atomic_rmw("add", _slot(context, builder, signature, values), values[2], "acq_rel")

    return numba.int64(board, numba.int64, numba.int64), generate


def _advancing(_typing_context: Any, board: Any, _index: Any, _expected: Any) -> Any:
    """Adds 1 if the count is still as expected, and returns whether it was."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        slot, following = (
            _slot(context, builder, signature, values),
            cgutils.increment_index(builder, values[2]),
        )
        return builder.extract_value(builder.cmpxchg(slot, values[2], following, "acq_rel", "acquire"), 1)

    return numba.boolean(board, numba.int64, numba.int64), generate


_read: Callable[[Integers, int], int] = intrinsic(_reading)
_add: Callable[[Integers, int, int], int] = intrinsic(_adding)
_advance_from: Callable[[Integers, int, int], bool] = intrinsic(_advancing)


@subroutine
def post(board: Out[Integers], first: int, last: int) -> None:
    """Opens a round of the tasks in `range(first, last)`. Whoever takes one sees all earlier writes."""
    board[_SHIFT] = first - board[_POSTED]
    _add(board, _POSTED, last - first)


@subroutine
def first_task(board: Out[Integers], member: int) -> int:
    """-1 when it is time to return."""
    looks = 0
    while not _read(board, _ENDED):
        taken = _read(board, _TAKEN)
        if taken < _read(board, _POSTED):
            if _advance_from(board, _TAKEN, taken):
                return int(taken + board[_SHIFT])
        elif member == LEADER and _read(board, _DONE) == taken:
            break
        elif looks > (_LEADER_LOOKS if member == LEADER else _HELPER_LOOKS):
            _nap(_NAP_MICROSECONDS)
        elif member != LEADER:
            _offer_core()
        looks += 1
    return -1


@subroutine
def next_task(board: Out[Integers], member: int) -> int:
    """Reports the member's task as done, and takes another."""
    _add(board, _DONE, 1)
    if member != LEADER:
        _offer_core()
    return first_task(board, member)

import threading

import numba
import numpy as np
import pytest

from graph_kernels.teamwork import LEADER, first_task, next_task, post, team

needs_helpers = pytest.mark.skipif(numba.get_num_threads() < 2, reason="A team of one has no helpers.")
MUCH_WORK = 1e9


@numba.njit(nogil=True)
def rotate(rows, num_rounds, board, member):
    """Each round's row is the last one rotated, so a task that starts early or twice leaves a trace."""
    width = rows.shape[1]
    for row in range(1, num_rounds + 1 if member == LEADER else 2):
        if member == LEADER:
            post(board, row * width, (row + 1) * width)
        task = first_task(board, member)
        while task >= 0:
            rows[task // width, task % width] += rows[task // width - 1, (task + 1) % width] + 1
            task = next_task(board, member)


def rotated(help_out, num_rounds=100_000, width=5):
    rows = np.zeros((num_rounds + 1, width), np.int64)
    rows[0] = 1000 * np.arange(width)
    with team(lambda board, member: help_out(rows, num_rounds, board, member), MUCH_WORK) as board:
        rotate(rows, num_rounds, board, LEADER)
    np.testing.assert_array_equal(rows[-1], np.roll(rows[0], -num_rounds) + num_rounds)


def test_each_task_runs_once_and_after_the_last_round():
    for _ in range(3):
        rotated(rotate)


@needs_helpers
def test_the_leader_does_not_wait_for_an_absent_helper():
    released = threading.Event()
    try:
        rotated(lambda *_: released.wait(60))
    finally:
        released.set()


@needs_helpers
def test_a_helper_that_fails_with_a_task_fails_the_team():
    take = numba.njit(lambda board, member: first_task(board, member), nogil=True)
    taken = threading.Event()

    def fail(board, member):
        take(board, member)
        taken.set()
        raise MemoryError

    def lead():
        with team(fail, MUCH_WORK) as board:
            numba.njit(lambda board: post(board, 0, 1))(board)
            taken.wait()
            assert take(board, LEADER) == -1

    with pytest.raises(MemoryError):
        lead()

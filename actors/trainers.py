"""Runs a job's trials as tasks of their own, side by side and on GPUs, or on Ray Train.

The job's task owns all of these, so they end when it is cancelled or dies.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import ray
from ray.exceptions import NodeDiedError, OutOfMemoryError, WorkerCrashedError

from actors.installation import ON_HEAD, Installation, on_node
from actors.nodes import this_node
from actors.tasks import lane_options, prepare_process
from graph_kernels.errors import CodedError
from graph_kernels.learning.problem import write_whole
from runtime.faults import explain
from runtime.jobs.progress import Report
from runtime.learning.training import Training
from runtime.scheduling.admission import Lane
from runtime.scheduling.placement import Node

if TYPE_CHECKING:
    from graph_kernels.learning.team import Team

# Of a trial whose process dies. Each goes on from the last checkpoint.
RETRIES = 2


class Finished(NamedTuple):
    cpu_seconds: float
    # The model's file, if it was written on another machine than the job's.
    content: bytes | None


@dataclass(frozen=True)
class Errand:
    installation: Installation
    training: Training
    index: int
    num_finished: int
    report: Report
    home: Node

    def run(self, join: Callable[[], "Team"]) -> Finished:
        started, graphs = time.process_time(), prepare_process(self.installation)
        graphs.close_deleted()
        team = join()
        self.training.run(self.index, self.num_finished, graphs, self.report, team)
        content = None
        if team.leads and this_node(self.installation.settings) != self.home:
            content = (path := self.training.path(graphs.blobs, self.index)).read_bytes()
            path.unlink()
        return Finished((time.process_time() - started) * team.size, content)


def run_trial(errand: Errand) -> Finished | CodedError:
    """A refusal is returned, not raised: Ray would wrap it in a traceback."""

    def alone() -> "Team":
        from graph_kernels.learning.team import Team, device_for

        return Team(device_for(errand.training.gpus_per_worker))

    try:
        if errand.training.workers == 1:
            return errand.run(alone)
        from actors.data_parallel import train_together

        return train_together(errand, prepare_process(errand.installation).blobs)
    except Exception as error:
        return explain(error)


def run_trials(installation: Installation, report: Report, training: Training, left: Sequence[int]) -> float:
    home, blobs = this_node(installation.settings), prepare_process(installation).blobs
    options: dict[str, Any] = lane_options(Lane.HEAVY, with_torch=True) | {"max_retries": RETRIES}
    if training.gpus_per_worker and training.workers == 1:
        # Ray knows where GPUs are free, and has an autoscaler add them. A process keeps the first GPU that
        # it sees, and its memory there, so each trial gets a new one.
        options |= {"num_gpus": 1, "max_calls": 1} | ({} if installation.is_spread else ON_HEAD)
    else:
        options |= on_node(home)
    task: Any = ray.remote(**options)(run_trial)
    waiting, running, cpu_seconds = list(reversed(left)), dict[Any, int](), 0.0
    try:
        while waiting or running:
            while waiting and len(running) < training.side_by_side:
                num_finished = len(training.trials) - len(waiting) - len(running)
                errand = Errand(installation, training, waiting.pop(), num_finished, report, home)
                running[task.remote(errand)] = errand.index
            (ended,), _ = ray.wait(list(running))
            index, finished = running.pop(ended), _outcome(ended)
            cpu_seconds += finished.cpu_seconds
            if (content := finished.content) is not None:
                write_whole(training.path(blobs, index), lambda path: path.write_bytes(content))
    finally:
        for reference in running:
            ray.cancel(reference, force=True)
        ray.wait(list(running), num_returns=len(running))
    return cpu_seconds


def _outcome(reference: Any) -> Finished:
    try:
        outcome: Finished | CodedError = ray.get(reference)
    except OutOfMemoryError:
        raise MemoryError from None
    except (WorkerCrashedError, NodeDiedError):
        raise worker_lost() from None
    if isinstance(outcome, CodedError):
        raise outcome
    return outcome


def worker_lost() -> CodedError:
    return CodedError(
        "WORKER_LOST", f"A training process died {RETRIES + 1} times, perhaps for lack of memory."
    )

"""One job's trials, in a form that any process on any machine can run."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graph_kernels.graph.container import Graph
from graph_kernels.graph.graph_set import GraphSet, open_graph_set
from graph_kernels.learning.problem import Problem, Trial
from runtime.jobs.progress import Report
from runtime.sessions.graphs import OpenGraphs
from runtime.store.blobs import CHECKPOINTS, Blobs

if TYPE_CHECKING:
    from graph_kernels.learning.team import Team

MODEL_FILE = "model.safetensors"

# A report is a commit, which takes as long as several epochs on a small graph. So an epoch is reported if
# this much time, or this share of the job, has passed since the last report.
_REPORT_SECONDS = 0.2
_REPORT_SHARE = 0.05


@dataclass(frozen=True)
class Training:
    session_id: str
    job_id: str
    # The snapshot's id or, for graph classification, the set's blob.
    data: str
    upstream_folder: str | None
    # The other fields of the `Problem`.
    problem: Mapping[str, Any]
    trials: Sequence[Trial]
    # For each trial.
    workers: int = 1
    gpus_per_worker: float = 0
    side_by_side: int = 1

    def folder(self, blobs: Blobs) -> Path:
        """It outlives an attempt, so that the next goes on from the finished trials and the checkpoints."""
        return blobs.derived_from(self.session_id, CHECKPOINTS) / self.job_id

    def path(self, blobs: Blobs, index: int) -> Path:
        self.folder(blobs).mkdir(parents=True, exist_ok=True)
        return self.folder(blobs) / f"trial-{index}"

    def run(self, index: int, num_finished: int, graphs: OpenGraphs, report: Report, team: "Team") -> None:
        from graph_kernels.learning.trial import run_trial

        blobs, trial = graphs.blobs, self.trials[index]
        upstream = blobs.path(self.upstream_folder, MODEL_FILE) if self.upstream_folder else None
        problem = Problem(partial(self._open, graphs), upstream=upstream, **self.problem)
        run_trial(problem, trial, self.path(blobs, index), team, self._reporter(index, num_finished, report))

    def _open(self, graphs: OpenGraphs) -> Graph | GraphSet:
        if self.trials[0].recipe.task == "graph_classification":
            return open_graph_set(graphs.blobs.path(self.session_id, self.data))
        return graphs.open(self.session_id, self.data)

    def _reporter(self, index: int, num_finished: int, report: Report) -> Callable[[dict[str, float]], None]:
        count, epochs = len(self.trials), self.trials[index].recipe.epochs
        stride, due_at = max(1, int(epochs * count * _REPORT_SHARE)), 0.0
        which = {"trial": index} if count > 1 else {}

        def on_epoch(scores: dict[str, float]) -> None:
            nonlocal due_at
            epoch = int(scores["epoch"])
            if epoch % stride and time.monotonic() < due_at:
                return
            due_at = time.monotonic() + _REPORT_SECONDS
            metrics = {name: round(value, 4) for name, value in scores.items() if math.isfinite(value)}
            message = f"{f'Trial {index}, epoch' if which else 'Epoch'} {epoch} of {epochs}"
            report(round((num_finished + epoch / (epochs + 1)) / count, 4), message, which | metrics)

        return on_epoch


# Runs these trials in other processes, and leaves their files in this machine's folder. It returns the
# processor time that they took.
Trainers = Callable[[Training, Sequence[int]], float]

"""A job's shares as Ray tasks on other nodes. Its worker owns them, so they die when a cancel kills it."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from actors.installation import DIRECTORY_NAME, NAMESPACE, on_node
from graph_kernels.spread import Plan
from runtime.jobs.crew import Share
from runtime.jobs.ports import WorkerLost
from runtime.scheduling.admission import Lane
from runtime.sessions.graphs import OpenGraphs

# Makes the process that calls it a worker with so many threads.
Prepare = Callable[[int], OpenGraphs]


def run_share(prepare: Prepare, threads: int, plan: Plan[Any, Any], share: Share) -> tuple[list[Any], float]:
    graphs, started = prepare(threads), time.process_time()
    return share.compute(plan, graphs), time.process_time() - started


class RayHelpers:
    def __init__(
        self, job_id: str, prepare: Prepare, options: dict[str, Any], report: Callable[[float, str], None]
    ) -> None:
        self.cpu_seconds = 0.0
        self._job_id = job_id
        self._prepare = prepare
        self._options = options
        self._report = report
        self._cores: Mapping[str, int] = {}
        self._running: dict[str, Any] = {}
        self._shipped: tuple[object, Any] = (None, None)
        self._have_helped: set[str] = set()

    def borrow(self) -> Mapping[str, int]:
        self._directory = ray.get_actor(DIRECTORY_NAME, NAMESPACE)
        self._task: Any = ray.remote(**self._options)(run_share)
        lent: Any = ray.get(self._directory.lend.remote(self._job_id))
        self._cores = lent
        return self._cores

    def start(self, node: str, plan: Plan[Any, Any], share: Share) -> None:
        # A plan holds arrays as long as the graph's nodes, which a node should fetch once.
        if self._shipped[0] is not plan:
            self._shipped = (plan, ray.put(plan))
        task = self._task.options(**on_node(node))
        self._running[node] = task.remote(self._prepare, self._cores[node], self._shipped[1], share)

    def is_done(self, node: str) -> bool:
        return bool(ray.wait([self._running[node]], timeout=0, fetch_local=False)[0])

    def collect(self, node: str) -> list[Any]:
        try:
            answer: Any = ray.get(self._running.pop(node))
        except RayTaskError as error:
            raise error.cause from None
        except RayError:
            self._directory.replace_worker.remote(Lane.HEAVY)
            raise WorkerLost from None
        outcomes: list[Any] = answer[0]
        self.cpu_seconds += answer[1]
        if outcomes and node not in self._have_helped:
            self._have_helped.add(node)
            self._report(0.5, f"Spread over {len(self._have_helped) + 1} nodes")
        return outcomes

    def dismiss(self) -> None:
        for reference in self._running.values():
            ray.cancel(reference, force=True)
        if self._running:
            self._directory.replace_worker.remote(Lane.HEAVY)

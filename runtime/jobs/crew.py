"""Deals the shares of one job to its own worker and to the idle machines of a cluster.

The worker starts alone, and borrows machines once the rest looks long. Each joins when it has the graph's
views ready, so spreading never makes a job wait for a download. A lost machine's shares are done here.
"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from graph_kernels.graph.container import Graph
from graph_kernels.spread import Plan
from graph_kernels.threads import Item, Outcome, in_threads
from runtime.jobs.ports import WorkerLost
from runtime.sessions.graphs import OpenGraphs

# Quick items go out in groups that take about this long, against which a task's own cost is small.
_ROUND_SECONDS = 0.25


class Share(NamedTuple):
    """Without items, it only makes the machine ready."""

    session_id: str
    snapshot_id: str
    items: Sequence[Any]
    work: float | None

    def compute(self, plan: Plan[Any, Any], graphs: OpenGraphs) -> list[Any]:
        graph = graphs.open(self.session_id, self.snapshot_id)
        return list(in_threads(plan(graph), self.items, self.work or 0))


class Helpers(Protocol):
    def borrow(self) -> Mapping[str, int]:
        """Idle machines and their cores, which are the job's until it ends."""

    def start(self, node: str, plan: Plan[Any, Any], share: Share) -> None:
        """One at a time on each."""

    def is_done(self, node: str) -> bool: ...

    def collect(self, node: str) -> list[Any]:
        """Waits for the outcomes. Raises what the share raised, or `WorkerLost`."""


class ClusterCrew:
    def __init__(self, helpers: Helpers, graphs: OpenGraphs, threads: int, worth_seconds: float) -> None:
        self._helpers = helpers
        self._graphs = graphs
        self._threads = threads
        self._worth_seconds = worth_seconds
        self._cores: dict[str, int] | None = None
        self._warming: set[str] = set()

    def can_reach(self, graph: Graph) -> bool:
        return self._graphs.key_of(graph) is not None

    def map(
        self, plan: Plan[Item, Outcome], graph: Graph, items: Sequence[Item], work: float | None
    ) -> Iterator[Outcome]:
        key = self._graphs.key_of(graph)
        assert key
        share, compute = Share(*key, (), work), plan(graph)
        if work is None or not self._worth_seconds:
            self._borrow()
        done, per_core, started = 0, 1, time.perf_counter()
        while done < len(items):
            # With nobody to borrow, there is no need for rounds.
            per_core = len(items) if self._cores == {} else per_core
            round_started = time.perf_counter()
            groups: dict[str | None, Sequence[Item]] = {}
            for node, cores in (None, self._threads), *self._ready().items():
                # Each partition goes to the same machine every time, which keeps its rows.
                if group := items[done : done + (per_core if work is None else per_core * cores)]:
                    groups[node], done = group, done + len(group)
            yield from self._round(plan, compute, share, groups)
            if work is not None and done < len(items):
                now = time.perf_counter()
                per_core = max(1, min(2 * per_core, int(per_core * _ROUND_SECONDS / (now - round_started))))
                if (now - started) / done * (len(items) - done) > self._worth_seconds:
                    for node in self._borrow():
                        self._helpers.start(node, plan, share)
                        self._warming.add(node)

    def _borrow(self) -> list[str]:
        """The machines that are new. A job asks once."""
        if self._cores is not None:
            return []
        self._cores = dict(self._helpers.borrow())
        return list(self._cores)

    def _ready(self) -> dict[str, int]:
        for node in [node for node in self._warming if self._helpers.is_done(node)]:
            self._warming.remove(node)
            self._collect(node)
        return {node: cores for node, cores in (self._cores or {}).items() if node not in self._warming}

    def _round(
        self,
        plan: Plan[Item, Outcome],
        compute: Callable[[Item], Outcome],
        share: Share,
        groups: Mapping[str | None, Sequence[Item]],
    ) -> Iterator[Outcome]:
        for node in filter(None, groups):
            self._helpers.start(node, plan, share._replace(items=groups[node]))
        for place, group in groups.items():
            yield from (place and self._collect(place)) or in_threads(compute, group, share.work or 0)

    def _collect(self, node: str) -> list[Any]:
        try:
            return self._helpers.collect(node)
        except WorkerLost:
            assert self._cores
            del self._cores[node]
            return []

"""Independent shares of one computation on a graph, on this machine's threads or on other machines too."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Protocol

from graph_kernels.graph.container import Graph
from graph_kernels.threads import Item, Outcome, in_threads

# Makes ready to compute on a graph. It is pickled, and given the same graph, on each machine that joins.
Plan = Callable[[Graph], Callable[[Item], Outcome]]


class Crew(Protocol):
    def can_reach(self, graph: Graph) -> bool:
        """Whether other machines can open it."""

    def map(
        self, plan: Plan[Item, Outcome], graph: Graph, items: Sequence[Item], work: float | None
    ) -> Iterator[Outcome]: ...


# Set by a worker on a cluster.
CREW: ContextVar[Crew | None] = ContextVar("crew", default=None)


def may_spread(graph: Graph) -> bool:
    return (crew := CREW.get()) is not None and crew.can_reach(graph)


def in_shares(
    plan: Plan[Item, Outcome], graph: Graph, items: Sequence[Item], work: float | None
) -> Iterator[Outcome]:
    """Outcomes come in the items' order, so their sum is the same on any number of machines.

    `work` is None for partitions, of which a machine has room for one at a time.
    """
    if (crew := CREW.get()) is not None and crew.can_reach(graph):
        return crew.map(plan, graph, items, work)
    return in_threads(plan(graph), items, work or 0)

"""On which machine an admitted job runs."""

from collections import Counter
from collections.abc import Iterable, Mapping

from runtime.scheduling.admission import Capacity, Lane, Ticket

# A node's id, or None for the one machine of an embedded server.
Node = str | None


def slots_of(cores: int) -> dict[Lane, int]:
    return {Lane.SMALL: max(3, cores // 4), Lane.HEAVY: cores}


def least_crowded(cores: Mapping[Node, int], taken: Iterable[Node]) -> Node:
    """Where the next actor goes, given each one's node. Nodes without cores are a last resort."""
    actors = Counter(taken)
    return max(cores, key=lambda node: cores[node] / (actors[node] + 1), default=None)


class Placement:
    def __init__(self, cores: Mapping[Node, int], node_memory_bytes: int) -> None:
        self.cores = cores
        self._node_memory_bytes = node_memory_bytes
        self._placed: dict[str, tuple[Ticket, Node]] = {}

    def capacity(self, gpus: int, heavy_sessions: int) -> Capacity:
        slots = {lane: sum(slots_of(cores)[lane] for cores in self.cores.values()) for lane in Lane}
        machines = max(1, sum(map(bool, self.cores.values())))
        return Capacity(slots, self._node_memory_bytes, gpus, heavy_sessions, machines)

    def place(self, ticket: Ticket) -> tuple[Node, int]:
        """The node, and the threads that the job may use there.

        A job stays with its session's actor, whose node holds the graph, unless it is heavy and that is full.
        """
        if ticket.job_id not in self._placed:
            stays = ticket.lane is Lane.SMALL or not self.cores
            self._placed[ticket.job_id] = (ticket, ticket.home if stays else self._roomiest(ticket))
        node = self._placed[ticket.job_id][1]
        if ticket.lane is Lane.SMALL:
            return node, 1
        return node, max(1, self.cores.get(node, 1) // self.busy(Lane.HEAVY, node))

    def lend(self, job_id: str) -> dict[str, int]:
        """The nodes that run no heavy job, with their cores. This one counts as running there too."""
        ticket, _ = self._placed.get(job_id, (None, None))
        if ticket is None or ticket.lane is not Lane.HEAVY:
            return {}
        idle = {n: cores for n, cores in self.cores.items() if n and cores and not self.busy(Lane.HEAVY, n)}
        self._placed |= {f"{job_id} on {node}": (ticket, node) for node in idle}
        return idle

    def release(self, job_ids: Iterable[str]) -> None:
        ended = set(job_ids)
        self._placed = {key: place for key, place in self._placed.items() if place[0].job_id not in ended}

    def busy(self, lane: Lane, node: Node) -> int:
        return sum(ticket.lane is lane and where == node for ticket, where in self._placed.values())

    def _roomiest(self, ticket: Ticket) -> Node:
        used: Counter[Node] = Counter()
        for other, node in self._placed.values():
            used[node] += other.memory_bytes if other.lane is Lane.HEAVY else 0

        def merit(node: Node) -> tuple[bool, bool, bool, int]:
            free_cores = self.cores[node] - self.busy(Lane.HEAVY, node)
            fits = self.cores[node] > 0 and used[node] + ticket.memory_bytes <= self._node_memory_bytes
            return fits, free_cores > 0, node == ticket.home, free_cores

        return max(self.cores, key=merit)

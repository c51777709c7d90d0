"""Which waiting job gets a worker next: user-scoped leases, then lanes, quotas and fair turns.

A pure state machine: tickets go in, and the tickets that may start come out.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

from graph_kernels.errors import CodedError
from runtime.scheduling.conflicts import Access, Leases
from runtime.tenancy.quotas import Quotas
from runtime.tenancy.scope import SessionKey


class Lane(StrEnum):
    """Each lane has its own workers, so heavy jobs never hold up small ones."""

    SMALL = "small"
    HEAVY = "heavy"


@dataclass(frozen=True)
class Ticket:
    job_id: str
    session: SessionKey
    lane: Lane
    quotas: Quotas
    access: Access
    memory_bytes: int = 0
    gpus: int = 0
    # The node of the session's actor, on a cluster.
    home: str | None = None
    workers: int = 1

    @property
    def tenant(self) -> str:
        return self.session.scope.tenant


@dataclass(frozen=True)
class Capacity:
    slots: Mapping[Lane, int]
    # Of each machine.
    memory_bytes: int
    gpus: int
    # Running work pins its session's actor, so heavy jobs must leave some of the pool to everything else.
    heavy_sessions: int
    machines: int = 1

    def check_fits(self, ticket: Ticket) -> None:
        """Refuses a job that no amount of waiting would make room for."""
        if ticket.memory_bytes > self.memory_bytes:
            raise CodedError(
                "INSUFFICIENT_MEMORY",
                f"This job needs about {ticket.memory_bytes / 2**20:,.0f} MiB of memory, and a job may use "
                f"{self.memory_bytes / 2**20:,.0f} MiB (GRAPHRAY_JOB_MEMORY_BYTES).",
            )
        if ticket.gpus > min(self.gpus, ticket.quotas.max_gpus):
            raise CodedError(
                "INSUFFICIENT_GPUS",
                f"This job asks for {ticket.gpus} GPUs. The cluster has {self.gpus}, and the tenant's "
                f"quota is {ticket.quotas.max_gpus}.",
            )
        if ticket.workers > max(1, ticket.gpus, cores := self.slots[Lane.HEAVY]):
            message = f"This job asks for {ticket.workers} workers, and the cluster has {cores} cores."
            raise CodedError("INSUFFICIENT_CORES", message)


class Admission:
    def __init__(self, capacity: Capacity) -> None:
        self._capacity = capacity
        self._leases = Leases()
        self._turns = itertools.count()
        self._last_turn: dict[tuple[Lane, str], int] = {}
        self.waiting: dict[str, Ticket] = {}
        self.running: dict[str, Ticket] = {}

    def request(self, ticket: Ticket) -> list[Ticket]:
        """Queues a ticket. Asking again changes nothing, so a woken session keeps its place."""
        if ticket.job_id in self.waiting or ticket.job_id in self.running:
            return []
        self._capacity.check_fits(ticket)
        shared = ticket.access.across_sessions(ticket.session.scope)
        self._leases.request(ticket.job_id, shared)
        self.waiting[ticket.job_id] = ticket
        return self._start_what_fits()

    def release(self, *job_ids: str) -> list[Ticket]:
        for job_id in job_ids:
            self.waiting.pop(job_id, None)
            self.running.pop(job_id, None)
            self._leases.release(job_id)
        return self._start_what_fits()

    def resize(self, capacity: Capacity) -> list[Ticket]:
        self._capacity = capacity
        return self._start_what_fits()

    def jobs_of(self, session_id: str) -> set[str]:
        tickets = itertools.chain(self.waiting.values(), self.running.values())
        return {ticket.job_id for ticket in tickets if ticket.session.id == session_id}

    def running_in(self, lane: Lane) -> list[Ticket]:
        return [ticket for ticket in self.running.values() if ticket.lane is lane]

    def _start_what_fits(self) -> list[Ticket]:
        started = []
        for lane in Lane:
            while ticket := self._next_in(lane):
                self.running[ticket.job_id] = self.waiting.pop(ticket.job_id)
                self._last_turn[lane, ticket.tenant] = next(self._turns)
                started.append(ticket)
        return started

    def _next_in(self, lane: Lane) -> Ticket | None:
        running = self.running_in(lane)
        if len(running) >= self._capacity.slots[lane]:
            return None
        share = Counter(ticket.tenant for ticket in running)
        in_turn = sorted(
            self._eligible(lane, share),
            key=lambda ticket: (share[ticket.tenant], self._last_turn.get((lane, ticket.tenant), -1)),
        )
        free_memory = self._capacity.memory_bytes * self._capacity.machines
        free_memory -= sum(ticket.memory_bytes for ticket in running)
        free_gpus = self._capacity.gpus - sum(ticket.gpus for ticket in self.running.values())
        for ticket in in_turn:
            # Nothing overtakes a job for the resource that it waits for, or it might wait for ever.
            if ticket.gpus > free_gpus:
                free_gpus = 0
            else:
                return ticket if ticket.memory_bytes <= free_memory else None
        return None

    def _eligible(self, lane: Lane, share: Counter[str]) -> Iterator[Ticket]:
        """The tickets that hold their leases and are within their tenant's quotas, oldest first."""
        gpus: Counter[str] = Counter()
        for ticket in self.running.values():
            gpus[ticket.tenant] += ticket.gpus
        pinned = {ticket.session for ticket in self.running_in(lane)}
        may_pin = lane is Lane.SMALL or len(pinned) < self._capacity.heavy_sessions
        # A job may prove slower than its estimate, so no tenant gets the whole small lane.
        most = self._capacity.slots[lane] - (lane is Lane.SMALL)
        for ticket in self.waiting.values():
            if (
                ticket.lane is lane
                and self._leases.holds(ticket.job_id)
                and share[ticket.tenant] < min(most, ticket.quotas.max_running_jobs)
                and (not ticket.gpus or gpus[ticket.tenant] + ticket.gpus <= ticket.quotas.max_gpus)
                and (may_pin or ticket.session in pinned)
            ):
                yield ticket

"""What the rules need from a cluster. `actors` provides these on Ray."""

from typing import Protocol

from runtime.jobs.records import Attempt, Call, Outcome
from runtime.replies import Reply
from runtime.scheduling.admission import Lane, Ticket
from runtime.tenancy.scope import SessionKey


class WorkerLost(Exception):
    """The worker died without an outcome."""


class Workers(Protocol):
    async def admit(self, ticket: Ticket) -> int:
        """Waits for the job's turn, and returns the number of threads that it may use."""

    async def run(self, attempt: Attempt, lane: Lane) -> Outcome:
        """If cancelled, it ends the work, and raises only once the end is confirmed."""

    def release(self, job_id: str) -> None: ...


class Owners(Protocol):
    """Reaches the owner of a session, from any replica."""

    async def call(self, session: SessionKey, call: Call, wait: float) -> Reply: ...

    async def stop_job(self, session: SessionKey, job_id: str) -> None:
        """Enforces a cancel that is already stored."""

    async def stop_session(self, session: SessionKey) -> None:
        """Ends the work of a session that is already deleted."""

"""What passes between the ingress, a session's owner, its workers and the store."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from runtime.jobs.states import UNFINISHED, Status, Trigger
from runtime.replies import Reply
from runtime.sessions.manifest import Changes, Manifest
from runtime.tenancy.scope import SessionKey


class Call(NamedTuple):
    """A request to run a tool. Sent again with the same `job_id`, it takes effect once."""

    job_id: str
    tool: str
    arguments: dict[str, Any]
    deadline_at: float
    # Makes a job even where the answer is at hand.
    as_job: bool = False
    use_cache: bool = True
    # Present with an idempotency key: tells a retry from another request under the same key.
    fingerprint: str | None = None
    traceparent: str | None = None
    # A blob that the ingress has staged for the job, and that is removed unless the job succeeds.
    staged_blob: str | None = None
    staged_bytes: int = 0
    repeatable: bool = True
    # The agent's run that made the call.
    run_id: str | None = None
    # Makes no job: where the answer is not at hand, the reply is a pending one that means nothing.
    only_at_hand: bool = False

    @property
    def interruption(self) -> Trigger:
        return Trigger.INTERRUPT if self.repeatable else Trigger.ABANDON


class Owner(NamedTuple):
    """A claim on a session. Each new owner has a higher epoch, and only the highest can write."""

    session: SessionKey
    epoch: int


@dataclass(frozen=True)
class Job:
    id: str
    session: SessionKey
    tool: str
    fingerprint: str | None
    created_at: float
    status: Status = Status.QUEUED
    # Raised by each attempt, so that an earlier attempt cannot commit.
    generation: int = 0
    progress: float = 0
    message: str | None = None
    reply: Reply | None = None
    threads: int = 0
    gpus: int = 0
    started_at: float | None = None
    finished_at: float | None = None

    @property
    def has_ended(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def answer(self) -> Reply:
        return self.reply or Reply.pending(self.id, self.status)


@dataclass(frozen=True)
class Attempt:
    """All that a worker is told."""

    call: Call
    session: SessionKey
    generation: int
    manifest: Manifest
    # Ends the name of each blob that the attempt stages.
    token: str
    threads: int = 1
    gpus: int = 0


@dataclass(frozen=True)
class Outcome:
    reply: Reply
    changes: Changes = field(default_factory=Changes)
    # None when the worker did not live to report it.
    cpu_seconds: float | None = None

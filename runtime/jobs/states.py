"""The life of a job, as one table."""

from enum import StrEnum


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    CANCELLING = "cancelling"
    CANCELLED = "cancelled"
    DONE = "done"
    FAILED = "failed"


class Trigger(StrEnum):
    START = "start"
    SUCCEED = "succeed"
    FAIL = "fail"
    CANCEL = "cancel"
    # The attempt is known to have stopped, with no outcome.
    INTERRUPT = "interrupt"
    # The same, for a job that must not be attempted again.
    ABANDON = "abandon"


UNFINISHED = (Status.QUEUED, Status.RUNNING, Status.CANCELLING)
MAX_ATTEMPTS = 3

_NEXT = {
    (Status.QUEUED, Trigger.START): Status.RUNNING,
    (Status.QUEUED, Trigger.FAIL): Status.FAILED,
    (Status.QUEUED, Trigger.CANCEL): Status.CANCELLED,
    (Status.RUNNING, Trigger.SUCCEED): Status.DONE,
    (Status.RUNNING, Trigger.FAIL): Status.FAILED,
    (Status.RUNNING, Trigger.CANCEL): Status.CANCELLING,
    (Status.RUNNING, Trigger.INTERRUPT): Status.QUEUED,
    (Status.RUNNING, Trigger.ABANDON): Status.FAILED,
    (Status.CANCELLING, Trigger.FAIL): Status.CANCELLED,
    (Status.CANCELLING, Trigger.INTERRUPT): Status.CANCELLED,
    (Status.CANCELLING, Trigger.ABANDON): Status.CANCELLED,
}


def next_status(status: Status, trigger: Trigger, attempts: int) -> Status | None:
    """None means that the trigger is refused: above all, success after a cancel."""
    following = _NEXT.get((status, trigger))
    if following is Status.QUEUED and attempts >= MAX_ATTEMPTS:
        return Status.FAILED
    return following

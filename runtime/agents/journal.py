"""What a task writes, whoever writes it: each message with its event, and the end of a run.

The caller holds the session's lock.
"""

import time
from contextlib import suppress
from typing import Any

import orjson
import sqlalchemy as sa

from graph_kernels.errors import CodedError
from runtime.a2a import pushes
from runtime.agents.records import CLOSING_EVENT, OPEN, Message, Task, TaskStatus, ToolCall
from runtime.callbacks import outbox
from runtime.config import Settings
from runtime.ids import job_id_for, new_id
from runtime.replies import Reply
from runtime.sealing import unseal
from runtime.store import events, history, jobs, ledger, manifests, sessions, tasks, tenants
from runtime.tools.paging import abridged

_LONGEST_RESULT_BYTES = 2**20

OUTCOME_UNKNOWN = Reply.failure(
    CodedError(
        "OUTCOME_UNKNOWN", "The call was interrupted, and may have taken effect. It was not run again."
    )
)
_NOT_RUN = Reply.failure(CodedError("CANCELLED", "The task ended before this call did."))


def announce(connection: sa.Connection, task: Task, kind: str, /, **data: Any) -> int:
    return events.append_for_run(connection, task.session, task.run_id, kind, data)


def add_calls(connection: sa.Connection, task: Task, message: Message, seq: int | None = None) -> Message:
    """Saves the agent's message, under `seq` or else that of its first call."""
    numbers = [announce(connection, task, "tool_call", **call.shown()) for call in message.tool_calls]
    return history.add(connection, task.session, task.task_id, seq or numbers[0], message)


def add_result(connection: sa.Connection, task: Task, call: ToolCall, reply: Reply) -> Message:
    result = reply.json()
    if len(reply.body) > _LONGEST_RESULT_BYTES:
        result = shortened(result)
    fields: dict[str, Any] = {"tool_call_id": call.tool_call_id, "name": call.name, "result": result}
    seq = announce(connection, task, "tool_result", **fields)
    message = Message(role="tool", message_id=new_id("msg"), **fields)
    return history.add(connection, task.session, task.task_id, seq, message)


def shortened(result: dict[str, Any]) -> dict[str, Any]:
    kept = {name: abridged(value) for name, value in list(result.items())[:30]}
    return kept | {"omitted": f"Cut from {len(orjson.dumps(result)):,} bytes. Ask for fewer rows."}


def close(
    connection: sa.Connection, settings: Settings, task: Task, status: TaskStatus, /, **outcome: Any
) -> Task:
    """Ends the task's run and, unless it needs its user, the task."""
    announce(connection, task, "status", status=status)
    now, data = time.time(), {"status": status, **outcome}
    seq = events.append_for_run(
        connection, task.session, task.run_id, CLOSING_EVENT[status], data, created_at=now
    )
    tasks.update_run(connection, task.run_id, status=status, ended_at=now)
    sessions.set_run(connection, task.session, None)
    task = tasks.update(
        connection, task.task_id, status=status, last_seq=seq, outcome=outcome, updated_at=now
    )
    pushes.notify(connection, settings, task)
    if status not in OPEN:
        _charge(connection, task)
        if task.callback:
            # A changed secret key must not keep the task from ending.
            with suppress(CodedError):
                url = unseal(settings, task.callback)["url"]
                outbox.enqueue(connection, settings, task.session, url, task.shown())
    return task


def abandon(
    connection: sa.Connection, settings: Settings, task: Task, error: CodedError
) -> tuple[Task, list[str]]:
    """Ends the task early, and stores a cancel for each of its jobs. Returns those jobs, to be stopped.

    Every call gets its result, since a model refuses a history in which one is missing.
    """
    step, unanswered = history.last_step(connection, task.session)
    stopping = []
    for call in unanswered:
        job = jobs.find(connection, task.session, job_id_for(task.session, step.idempotency_key(call)))
        if job and not job.has_ended:
            stopping.append(jobs.request_cancel(connection, task.session, job.id).id)
        reply = job.reply if job and job.reply else OUTCOME_UNKNOWN if call.was_sent else _NOT_RUN
        add_result(connection, task, call, reply)
    status = TaskStatus.CANCELLED if error.code == "CANCELLED" else TaskStatus.FAILED
    return close(connection, settings, task, status, code=error.code, error=error.message), stopping


def _charge(connection: sa.Connection, task: Task) -> None:
    # Each message is stored twice: in the history, and in events.
    size = 2 * history.bytes_since(connection, task.session, task.first_seq)
    manifests.register_bytes(connection, task.session.id, task.task_id, size)
    tenants.add_stored_bytes(connection, task.session.scope.tenant, size)
    detail = {"session_id": task.session.id, "task_id": task.task_id, "status": task.status}
    ledger.record(connection, task.session.scope, "task", ledger.Usage(bytes=size), **detail)

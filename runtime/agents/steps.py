"""The transactions of a runner. Its claim fences each, so a cancelled or replaced run writes nothing."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from graph_kernels.errors import CodedError
from runtime.agents import journal
from runtime.agents.records import Claim, Message, Task, TaskStatus, ToolCall
from runtime.config import Settings
from runtime.ids import new_token
from runtime.registry.resolution import ResolvedAgent
from runtime.replies import Reply
from runtime.sessions.manifest import Manifest
from runtime.store import events, history, ledger, manifests, sessions, tasks
from runtime.store.sessions import Fenced
from runtime.telemetry import span
from runtime.tenancy.scope import SessionKey

# A run that is lost this often without saving anything is probably what kills its runner.
MAX_CLAIMS = 8
# Old results shrink to a line before a model sees them, so far more is loaded than would fit as it is.
_BYTES_LOADED_A_TOKEN = 16


class Claimed(NamedTuple):
    claim: Claim
    task: Task
    agent: ResolvedAgent
    messages: list[Message]
    manifest: Manifest
    traceparent: str | None
    is_hopeless: bool


class Usage(NamedTuple):
    model: str
    input_tokens: int
    output_tokens: int


def claim(connection: sa.Connection, session: SessionKey, run_id: str) -> Claimed:
    """Takes the run from any earlier runner, and voids the tokens of a step which that one left unsaved."""
    row = sessions.find_locked(connection, session)
    if row is None or row.run_id != run_id:
        raise Fenced
    run, token = tasks.get_run(connection, run_id), new_token()
    sessions.set_run(connection, session, run_id, token)
    tasks.update_run(connection, run_id, status=TaskStatus.RUNNING, claims=run.claims + 1)
    task = tasks.update(connection, run.task_id, status=TaskStatus.RUNNING)
    with span("claim", run.traceparent, run_id=run_id):
        if row.run_claim is None:
            journal.announce(connection, task, "status", status=task.status)
        else:
            last = events.last_of(connection, session, run.first_seq, ("token", "step_reset", "usage"))
            if last and last.type == "token":
                journal.announce(connection, task, "step_reset", step_id=last.data["step_id"])
    agent = ResolvedAgent.model_validate_json(run.agent)
    earlier_bytes = agent.context_tokens * _BYTES_LOADED_A_TOKEN if agent.kind == "model" else 0
    return Claimed(
        Claim(session, task.task_id, run_id, token),
        task,
        agent,
        history.recent(connection, session, task.first_seq, earlier_bytes),
        manifests.of_session(connection, row),
        run.traceparent,
        is_hopeless=run.claims >= MAX_CLAIMS,
    )


def announce(connection: sa.Connection, claim: Claim, kind: str, /, **data: Any) -> None:
    journal.announce(connection, _task_of(connection, claim), kind, **data)


def save_response(
    connection: sa.Connection,
    settings: Settings,
    claim: Claim,
    message: Message,
    usage: Usage,
    /,
    **outcome: Any,
) -> tuple[Task, Message]:
    """A response without calls is the answer, and ends the task."""
    task = _task_of(connection, claim, is_progress=True)
    seq = journal.announce(connection, task, "usage", step_id=message.message_id, **usage._asdict())
    message = journal.add_calls(connection, task, message, seq)
    spent = ledger.Usage(model_tokens=usage.input_tokens + usage.output_tokens)
    detail = {"session_id": claim.session.id, "task_id": task.task_id, "model": usage.model}
    ledger.record(connection, claim.session.scope, "model_request", spent, **detail)
    task = tasks.update(
        connection,
        task.task_id,
        steps=task.steps + 1,
        input_tokens=task.input_tokens + usage.input_tokens,
        output_tokens=task.output_tokens + usage.output_tokens,
    )
    if not message.tool_calls:
        task = journal.close(connection, settings, task, TaskStatus.DONE, content=message.content, **outcome)
    return task, message


def mark_sent(connection: sa.Connection, claim: Claim, call: ToolCall) -> None:
    _task_of(connection, claim)
    step, _ = history.last_step(connection, claim.session)
    history.replace(connection, claim.session, step.with_call(call.model_copy(update={"was_sent": True})))


def save_result(connection: sa.Connection, claim: Claim, call: ToolCall, reply: Reply) -> Message:
    return journal.add_result(connection, _task_of(connection, claim, is_progress=True), call, reply)


def close(
    connection: sa.Connection, settings: Settings, claim: Claim, status: TaskStatus, /, **outcome: Any
) -> Task:
    return journal.close(connection, settings, _task_of(connection, claim), status, **outcome)


def fail(connection: sa.Connection, settings: Settings, claim: Claim, error: CodedError) -> list[str]:
    """Returns the jobs that must now be stopped."""
    return journal.abandon(connection, settings, _task_of(connection, claim), error)[1]


def _task_of(connection: sa.Connection, claim: Claim, *, is_progress: bool = False) -> Task:
    row = sessions.find_locked(connection, claim.session)
    if row is None or row.run_claim != claim.token:
        raise Fenced
    if is_progress:
        tasks.update_run(connection, claim.run_id, claims=0)
    return tasks.get(connection, claim.session.scope, claim.task_id)

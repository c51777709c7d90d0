"""The transactions by which a user begins, resumes and cancels a task, on any replica."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import orjson
import sqlalchemy as sa

from graph_kernels.errors import CodedError, listed
from runtime.agents import journal
from runtime.agents.at_hand import AtHand
from runtime.agents.records import (
    ACTIVE,
    ASK_USER,
    OPEN,
    Decision,
    DirectCalls,
    Message,
    Task,
    TaskStatus,
    ToolCall,
    Turn,
)
from runtime.config import Settings
from runtime.ids import digest, new_id
from runtime.registry.resolution import NO_MODEL, ResolvedAgent, resolve_agent
from runtime.replies import parse
from runtime.sealing import seal
from runtime.store import events, history, jobs, ledger, sessions, tasks, tenants
from runtime.telemetry import traceparent
from runtime.tenancy.scope import SessionKey
from runtime.tools.catalog import Catalog


@dataclass(frozen=True)
class Said:
    """A message, or decisions. Sent again under the same `message_id`, it takes effect once."""

    content: str = ""
    decisions: Sequence[Decision] = ()
    message_id: str = field(default_factory=lambda: new_id("msg"))
    callback_url: str | None = None
    # Left out: the session's.
    agent_name: str | None = None
    at_hand: AtHand | None = None

    @property
    def fingerprint(self) -> str:
        return digest(self.content, [decision.model_dump() for decision in self.decisions])


def hear(
    connection: sa.Connection, settings: Settings, catalog: Catalog, session: SessionKey, said: Said
) -> Turn:
    """Begins a run: of a new task, or of the one that waits for its user."""
    row = sessions.get(connection, session, lock=True)
    if earlier := tasks.run_of_message(connection, session, said.message_id):
        if earlier.fingerprint != said.fingerprint:
            raise CodedError("MESSAGE_CONFLICT", "This message_id was used for a different message.")
        return Turn(tasks.get(connection, session.scope, earlier.task_id), earlier.first_seq - 1)
    task = tasks.latest(connection, session)
    if task and task.status in ACTIVE:
        raise CodedError("RUN_ACTIVE", f"The task {task.task_id} is running. Wait for it, or cancel it.")
    _check_quotas(connection, settings, session)
    waiting = task if task and task.status is TaskStatus.INPUT_REQUIRED else None
    if waiting and said.agent_name not in (None, waiting.agent_name):
        raise CodedError("RUN_ACTIVE", f"Another agent's task, {waiting.task_id}, is open in this session.")
    agent_name = waiting.agent_name if waiting else said.agent_name or row.agent_name
    agent = resolve_agent(connection, settings, session.scope, agent_name)
    if waiting:
        turn = _resume(connection, settings, catalog, waiting, agent, said)
    elif said.decisions:
        raise CodedError("NOTHING_TO_RESUME", "No task of this session is waiting for a decision.")
    else:
        # Answers that were sought while an earlier task still ran may be stale.
        found = said.at_hand
        is_answered = (
            found and found.may_answer_for(agent) and not (task and task.updated_at >= found.asked_at)
        )
        said = said if is_answered else replace(said, at_hand=None)
        with events.appended_together(connection, session, row.last_seq):
            turn = _begin(connection, settings, session, agent, said)
    if agent.kind == "model" and agent.model is None:
        failed, _ = journal.abandon(
            connection, settings, turn.task, CodedError("MODEL_NOT_CONFIGURED", NO_MODEL)
        )
        return turn._replace(task=failed)
    return turn


def cancel(
    connection: sa.Connection, settings: Settings, session: SessionKey, task_id: str | None
) -> tuple[Task | None, list[str]]:
    """The task that was cancelled, if it was open, and the jobs that must now be stopped."""
    sessions.get(connection, session, lock=True)
    task = tasks.latest(connection, session)
    if task is None or task.status not in OPEN or task_id not in (None, task.task_id):
        return None, []
    return journal.abandon(connection, settings, task, CodedError("CANCELLED", "The task was cancelled."))


def _check_quotas(connection: sa.Connection, settings: Settings, session: SessionKey) -> None:
    tenant = tenants.get(connection, session.scope.tenant)
    quotas = tenant.quotas_over(settings.quotas)
    tenants.check_stored_bytes(tenant.stored_bytes, quotas)
    if tasks.count_active(connection, tenant.id) >= quotas.max_active_runs:
        message = f"The tenant has reached its max_active_runs of {quotas.max_active_runs:,}."
        raise CodedError("QUOTA_EXCEEDED", f"{message} Wait for some turns to end.")


def _begin(
    connection: sa.Connection, settings: Settings, session: SessionKey, agent: ResolvedAgent, said: Said
) -> Turn:
    found = said.at_hand
    step = (
        found.step
        if found
        else _direct_step(said.content)
        if agent.kind == "direct" and said.content
        else None
    )
    task_id = new_id("task")
    run = _add_run(connection, session, task_id, agent, said)
    details = {"task_id": task_id, "agent_name": agent.name, "callback": _sealed_callback(settings, said)}
    task = tasks.insert(connection, session, **details, **run)
    message = Message(role="user", message_id=said.message_id, content=said.content)
    history.add(connection, session, task_id, task.first_seq, message)
    if step:
        journal.add_calls(connection, task, step)
    if found and found.running_job_id:
        jobs.give_to_run(connection, found.running_job_id, task.run_id)
    elif found:
        for call, reply in zip(found.step.tool_calls, found.replies, strict=True):
            journal.add_result(connection, task, call, reply)
        failed_calls = sum(reply.failed for reply in found.replies)
        task = journal.close(
            connection, settings, task, TaskStatus.DONE, content="", failed_calls=failed_calls
        )
    return Turn(task, task.first_seq - 1)


def _sealed_callback(settings: Settings, said: Said) -> str | None:
    """Such URLs often hold a secret."""
    return said.callback_url and seal(settings, {"url": said.callback_url})


def _direct_step(content: str) -> Message:
    try:
        return parse(DirectCalls, orjson.loads(content)).as_step()
    except orjson.JSONDecodeError as error:
        form = '{"calls": [{"tool": "...", "arguments": {...}}]}'
        raise CodedError("INVALID_ARGUMENT", f"This agent takes JSON such as {form}: {error}.") from None


def _resume(
    connection: sa.Connection,
    settings: Settings,
    catalog: Catalog,
    task: Task,
    agent: ResolvedAgent,
    said: Said,
) -> Turn:
    waiting = {call["tool_call_id"]: call["name"] for call in (task.outcome or {})["tool_calls"]}
    decisions = said.decisions or _as_answers(task, waiting, said.content)
    if sorted(decision.tool_call_id for decision in decisions) != sorted(waiting):
        raise CodedError("INVALID_ARGUMENT", f"Give one decision for each waiting call: {listed(waiting)}.")
    step, unanswered = history.last_step(connection, task.session)
    calls = {call.tool_call_id: call for call in unanswered}
    for decision in decisions:
        step = step.with_call(_decided(catalog, calls[decision.tool_call_id], decision))
    history.replace(connection, task.session, step)

    shown = [decision.model_dump(exclude_none=True) for decision in decisions]
    run = _add_run(connection, task.session, task.task_id, agent, said, decisions=shown)
    after_seq = run.pop("first_seq") - 1
    verdicts = [{"tool": waiting[each.tool_call_id], "decision": each.decision} for each in decisions]
    ledger.record(connection, task.session.scope, "decide", task_id=task.task_id, decisions=verdicts)
    cleared = {
        "last_seq": None,
        "outcome": None,
        "callback": _sealed_callback(settings, said) or task.callback,
    }
    return Turn(tasks.update(connection, task.task_id, **cleared, **run), after_seq)


def _as_answers(task: Task, waiting: dict[str, str], content: str) -> list[Decision]:
    """A plain message answers the agent's questions, but approves nothing."""
    if set(waiting.values()) != {ASK_USER}:
        message = f"The task {task.task_id} waits for a decision on {listed(waiting.values())}."
        raise CodedError("DECISION_REQUIRED", f"{message} Resume it, or cancel it.")
    return [
        parse(Decision, {"tool_call_id": id_, "decision": "approve", "message": content}) for id_ in waiting
    ]


def _decided(catalog: Catalog, call: ToolCall, decision: Decision) -> ToolCall:
    changes: dict[str, Any] = {"decision": decision.decision, "user_message": decision.message}
    if call.name == ASK_USER and decision.decision != "reject" and not decision.message:
        raise CodedError("INVALID_ARGUMENT", "A question is answered by the decision's `message`.")
    if decision.arguments is not None:
        if call.name in catalog:
            parse(catalog[call.name].arguments, decision.arguments)
        changes["arguments"] = decision.arguments
    return call.model_copy(update=changes)


def _add_run(
    connection: sa.Connection,
    session: SessionKey,
    task_id: str,
    agent: ResolvedAgent,
    said: Said,
    **data: Any,
) -> dict[str, Any]:
    """Returns what the task records of it."""
    run_id, status = new_id("run"), TaskStatus.QUEUED
    sessions.set_run(connection, session, run_id)
    data |= {"status": status, "message_id": said.message_id}
    first_seq = events.append_for_run(connection, session, run_id, "status", data)
    run = {"run_id": run_id, "status": status, "first_seq": first_seq}
    tasks.insert_run(
        connection,
        session,
        **run,
        task_id=task_id,
        message_id=said.message_id,
        fingerprint=said.fingerprint,
        traceparent=traceparent(),
        agent_revision=agent.revision,
        agent=agent.model_dump_json().encode(),
    )
    return run

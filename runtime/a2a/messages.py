"""Takes an A2A message: finds or makes its session, and has it take effect once for its agent and scope."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import sqlalchemy as sa

from graph_kernels.errors import CodedError
from runtime.a2a import pushes
from runtime.agents import requests
from runtime.agents.records import OPEN, Task, Turn
from runtime.config import Settings
from runtime.ids import digest
from runtime.replies import not_found
from runtime.store import manifests, sessions, tasks, tenants
from runtime.store.database import insert_if_absent
from runtime.store.schema.a2a import a2a_contexts, a2a_messages
from runtime.tenancy.scope import Scope, SessionKey
from runtime.tools.catalog import Catalog

_FREE_BYTES = 4096
_MESSAGE = sa.select(a2a_messages).where(a2a_messages.c.key == sa.bindparam("key"))
_SESSION_ID = sa.select(a2a_contexts.c.session_id).where(a2a_contexts.c.key == sa.bindparam("key"))
_OF_TASK = (
    sa.select(a2a_messages.c.seq, a2a_messages.c.message)
    .where(
        a2a_messages.c.session_id == sa.bindparam("session"), a2a_messages.c.task_id == sa.bindparam("task")
    )
    .order_by(a2a_messages.c.seq)
)
_CONTEXT_ID = _OF_TASK.with_only_columns(a2a_messages.c.context_id).limit(1)


class Address(NamedTuple):
    """An agent as one user has it."""

    scope: Scope
    agent_name: str

    def key(self, kind: str, chosen_id: str) -> str:
        return digest(self, kind, chosen_id)


@dataclass(frozen=True)
class Incoming:
    to: Address
    message_id: str
    # Empty where the client gave none.
    context_id: str
    task_id: str
    said: requests.Said
    fingerprint: str
    # As it is given back in the task's history.
    kept: bytes
    push: pushes.Push | None = None


class Received(NamedTuple):
    turn: Turn
    context_id: str
    is_repeat: bool = False


def receive(connection: sa.Connection, settings: Settings, catalog: Catalog, incoming: Incoming) -> Received:
    if earlier := _earlier(connection, incoming):
        return earlier
    session, context_id = _place(connection, incoming)
    key = incoming.to.key("message", incoming.message_id)
    said = replace(incoming.said, message_id=f"msg_{key}", agent_name=incoming.to.agent_name)
    if connection.dialect.name != "sqlite":
        # A copy of this message may have been taken while this waited for the session.
        sessions.get(connection, session, lock=True)
        if earlier := _earlier(connection, incoming):
            return earlier
    if incoming.task_id and (task := task_of(connection, incoming.to, incoming.task_id)).status not in OPEN:
        raise CodedError(
            "TASK_ENDED", f"The task is {task.status}. Send its contextId alone to begin another."
        )
    turn = requests.hear(connection, settings, catalog, session, said)
    if turn.task.first_seq <= turn.after_seq:
        context_id = context_of(connection, turn.task)
    row = {"key": key, "session_id": session.id, "task_id": turn.task.task_id, "seq": turn.after_seq + 1}
    details = {"context_id": context_id, "fingerprint": incoming.fingerprint, "message": incoming.kept}
    if not insert_if_absent(connection, a2a_messages, **row, **details):
        raise _conflict()
    if len(incoming.kept) > _FREE_BYTES:
        manifests.register_bytes(connection, session.id, said.message_id, len(incoming.kept))
        tenants.add_stored_bytes(connection, session.scope.tenant, len(incoming.kept))
    if incoming.push:
        pushes.put(connection, settings, turn.task, context_id, incoming.push)
    return Received(turn, context_id)


def rehearse(
    connection: sa.Connection, settings: Settings, catalog: Catalog, incoming: Incoming
) -> SessionKey | None:
    """Where to store a message's files, or None if it is a repeat. It raises what `receive` would."""
    if _earlier(connection, incoming):
        return None
    session, _ = _place(connection, incoming)
    with connection.begin_nested() as rehearsal:
        receive(connection, settings, catalog, incoming)
        rehearsal.rollback()
    return session


def task_of(connection: sa.Connection, at: Address, task_id: str) -> Task:
    task = tasks.get(connection, at.scope, task_id)
    if task.agent_name != at.agent_name:
        raise not_found("task", task_id)
    return task


def context_of(connection: sa.Connection, task: Task) -> str:
    """A client that named the context itself is answered under that name."""
    return (
        connection.scalar(_CONTEXT_ID, {"session": task.session.id, "task": task.task_id}) or task.session.id
    )


def as_sent(connection: sa.Connection, task: Task) -> dict[int, bytes]:
    """By the number of the event that began each one's run."""
    return dict(connection.execute(_OF_TASK, {"session": task.session.id, "task": task.task_id}).all())


def session_id_of(connection: sa.Connection, at: Address, context_id: str) -> str | None:
    if context_id.startswith("ses_"):
        return context_id
    session_id: str | None = connection.scalar(_SESSION_ID, {"key": at.key("context", context_id)})
    return session_id


def _earlier(connection: sa.Connection, incoming: Incoming) -> Received | None:
    row = connection.execute(_MESSAGE, {"key": incoming.to.key("message", incoming.message_id)}).first()
    if row is None:
        return None
    # A retry may name the context and the task that its first sending made.
    is_here = incoming.context_id in ("", row.context_id, row.session_id) and incoming.task_id in (
        "",
        row.task_id,
    )
    if row.fingerprint != incoming.fingerprint or not is_here:
        raise _conflict()
    task = tasks.get(connection, incoming.to.scope, row.task_id)
    return Received(Turn(task, row.seq - 1), row.context_id, is_repeat=True)


def _conflict() -> CodedError:
    return CodedError("MESSAGE_CONFLICT", "This messageId was used for a different message.")


def _place(connection: sa.Connection, incoming: Incoming) -> tuple[SessionKey, str]:
    to, context_id = incoming.to, incoming.context_id
    if incoming.task_id:
        session = task_of(connection, to, incoming.task_id).session
        if context_id and session_id_of(connection, to, context_id) != session.id:
            raise CodedError("INVALID_ARGUMENT", "The contextId is not that of the task.")
        return session, context_id
    if context_id.startswith("ses_"):
        return SessionKey(to.scope, context_id), context_id
    # Without a context the message itself names its session, so that a retry makes no second one.
    key = to.key("context", context_id) if context_id else to.key("first message", incoming.message_id)
    while not (session_id := connection.scalar(_SESSION_ID, {"key": key})):
        with connection.begin_nested() as attempt:
            made = sessions.create(connection, to.scope, agent_name=to.agent_name, metadata={})
            if not insert_if_absent(connection, a2a_contexts, key=key, session_id=made.id):
                attempt.rollback()
    return SessionKey(to.scope, session_id), context_id or session_id

"""A session's conversation: what its model is given, and from which its list of messages is made."""

import time
from typing import Any

import sqlalchemy as sa

from runtime.agents.records import Message, ToolCall
from runtime.store import sessions
from runtime.store.schema.agents import history
from runtime.tenancy.scope import SessionKey

# More than any model's context takes.
_MOST_LOADED = 2000

_INSERT = history.insert()
_HERE = history.c.session_id == sa.bindparam("session")
_MESSAGES = sa.select(history.c.message).where(_HERE)
_LATEST = _MESSAGES.order_by(history.c.seq.desc()).limit(_MOST_LOADED)
_SINCE = _MESSAGES.where(history.c.seq >= sa.bindparam("first")).order_by(history.c.seq)
_BYTES = _SINCE.with_only_columns(sa.func.sum(sa.func.length(history.c.message))).order_by(None)
_LAST_STEP = sa.select(sa.func.max(history.c.seq)).where(_HERE, history.c.role != "tool")
_UPDATE = history.update().where(_HERE, history.c.seq == sa.bindparam("at"))


def add(connection: sa.Connection, session: SessionKey, task_id: str, seq: int, message: Message) -> Message:
    message = message.model_copy(update={"seq": seq})
    row = {"session_id": session.id, "seq": seq, "task_id": task_id, "role": message.role}
    connection.execute(_INSERT, {**row, "created_at": time.time(), "message": _encoded(message)})
    return message


def replace(connection: sa.Connection, session: SessionKey, message: Message) -> None:
    connection.execute(_UPDATE, {"session": session.id, "at": message.seq, "message": _encoded(message)})


def since(connection: sa.Connection, session: SessionKey, first_seq: int) -> list[Message]:
    bodies = connection.scalars(_SINCE, {"session": session.id, "first": first_seq})
    return [Message.model_validate_json(body) for body in bodies]


def recent(
    connection: sa.Connection, session: SessionKey, at_least_since: int, max_bytes: int
) -> list[Message]:
    """Every message since that event, and as many earlier ones as fit."""
    messages: list[Message] = []
    with connection.execute(_LATEST, {"session": session.id}).scalars() as bodies:
        for body in bodies:
            max_bytes -= len(body)
            message = Message.model_validate_json(body)
            if max_bytes < 0 and message.seq < at_least_since:
                return messages[::-1]
            messages.append(message)
    is_cut_short = messages and messages[-1].seq > at_least_since
    return since(connection, session, at_least_since) if is_cut_short else messages[::-1]


def last_step(connection: sa.Connection, session: SessionKey) -> tuple[Message, list[ToolCall]]:
    """The latest message that is not a result, and those of its calls that have no result."""
    step, *results = since(connection, session, connection.scalar(_LAST_STEP, {"session": session.id}) or 0)
    answered = {result.tool_call_id for result in results}
    return step, [call for call in step.tool_calls if call.tool_call_id not in answered]


def bytes_since(connection: sa.Connection, session: SessionKey, first_seq: int) -> int:
    return int(connection.scalar(_BYTES, {"session": session.id, "first": first_seq}) or 0)


def page(
    connection: sa.Connection, session: SessionKey, offset: int, limit: int, task_id: str | None = None
) -> tuple[list[dict[str, Any]], int]:
    sessions.get(connection, session)
    chosen = [history.c.session_id == session.id, *([history.c.task_id == task_id] if task_id else [])]
    rows = connection.execute(
        sa.select(history).where(*chosen).order_by(history.c.seq).offset(offset).limit(limit)
    )
    shown = [_shown(row) for row in rows]
    return shown, connection.execute(sa.select(sa.func.count()).where(*chosen)).scalar_one()


def _shown(row: sa.Row[Any]) -> dict[str, Any]:
    message = Message.model_validate_json(row.message)
    hidden: Any = {"reasoning": True, "tool_calls": {"__all__": {"was_sent"}}}
    fields = message.model_dump(exclude=hidden, exclude_defaults=True)
    return {"content": "", **fields, "task_id": row.task_id, "created_at": row.created_at}


def _encoded(message: Message) -> bytes:
    return message.model_dump_json(exclude_defaults=True).encode()

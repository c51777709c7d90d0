"""Each session's log of events, numbered without gaps."""

import time
from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from runtime.store.database import as_dicts
from runtime.store.schema import events, sessions
from runtime.telemetry import trace_ids
from runtime.tenancy.scope import SessionKey

Event = dict[str, Any]

# The row lock that this takes also makes events commit in the order of their numbers.
_NEXT_SEQ = (
    sessions.update()
    .where(sessions.c.id == sa.bindparam("session"))
    .values(last_seq=sessions.c.last_seq + 1)
    .returning(sessions.c.last_seq)
)
_INSERT = events.insert()


def append(connection: sa.Connection, session: SessionKey, kind: str, job_id: str | None, **data: Any) -> int:
    seq: int = connection.execute(_NEXT_SEQ, {"session": session.id}).scalar_one()
    event = {"session_id": session.id, "seq": seq, "type": kind, "data": {"job_id": job_id, **data}}
    connection.execute(_INSERT, {**event, "job_id": job_id, "created_at": time.time(), **trace_ids()})
    return seq


def after(
    connection: sa.Connection, session: SessionKey, seq: int, limit: int, job_id: str | None = None
) -> list[Event]:
    query = sa.select(events).join(sessions).where(events.c.session_id == session.id, events.c.seq > seq)
    query = query.where(sessions.c.tenant == session.scope.tenant, sessions.c.user == session.scope.user)
    if job_id is not None:
        query = query.where(events.c.job_id == job_id)
    return as_dicts(connection.execute(query.order_by(events.c.seq).limit(limit)))


def last_seqs(connection: sa.Connection, session_ids: Collection[str]) -> dict[str, int]:
    query = sa.select(sessions.c.id, sessions.c.last_seq).where(sessions.c.id.in_(session_ids))
    return {row.id: row.last_seq for row in connection.execute(query)}

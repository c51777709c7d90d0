"""The stored callbacks. A sender claims each for a while, so any number of senders may run."""

import time
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import httpx2
import orjson
import sqlalchemy as sa

from runtime.config import Settings
from runtime.ids import new_id
from runtime.outbound import Headers, Outbound, WebUrl
from runtime.replies import parse
from runtime.sealing import seal
from runtime.store import sessions
from runtime.store.database import as_dicts
from runtime.store.schema.callbacks import callbacks
from runtime.tenancy.scope import SessionKey
from runtime.tools.declaration import Arguments

_earlier = callbacks.alias()
_WAITS_ITS_TURN = sa.exists().where(
    _earlier.c.session_id == callbacks.c.session_id,
    _earlier.c.queue == callbacks.c.queue,
    _earlier.c.status == "pending",
    _earlier.c.position < callbacks.c.position,
)
_DUE = (
    sa.select(callbacks.c.position, callbacks.c.tenant)
    .where(
        callbacks.c.due_at <= sa.bindparam("now"),
        callbacks.c.tenant.not_in(sa.bindparam("busy", expanding=True)),
        ~_WAITS_ITS_TURN,
    )
    .order_by(callbacks.c.due_at)
    .limit(sa.bindparam("most"))
)


class Claimed(NamedTuple):
    position: int
    callback_id: str
    tenant: str
    user: str
    attempts: int
    sealed: str
    body: bytes


class _Target(Arguments):
    url: WebUrl
    headers: Headers


async def check_target(settings: Settings, url: str, headers: Mapping[str, str] | None = None) -> None:
    """Refuses, when it is supplied, what could never be sent."""
    parse(_Target, {"url": url, "headers": dict(headers or {})})
    await Outbound(settings.allowed_outbound_hosts).check(url)


def enqueue(
    connection: sa.Connection,
    settings: Settings,
    session: SessionKey,
    url: str,
    body: Mapping[str, Any] | bytes,
    headers: Mapping[str, str] | None = None,
    queue: str | None = None,
) -> str:
    """It is sent only if this transaction commits. A session's callbacks of one `queue` go in order."""
    callback_id, now = new_id("msg"), time.time()
    values = {
        "callback_id": callback_id,
        "session_id": session.id,
        **session.scope._asdict(),
        "queue": queue,
        "host": httpx2.URL(url).netloc.decode(),
        "status": "pending",
        "attempts": 0,
        "created_at": now,
        "due_at": now,
        "sealed": seal(settings, {"url": url, "headers": dict(headers or {})}),
        "body": body if isinstance(body, bytes) else orjson.dumps(body),
    }
    connection.execute(callbacks.insert(), values)
    return callback_id


def withdraw(connection: sa.Connection, session: SessionKey, queue: str) -> None:
    connection.execute(callbacks.delete().filter_by(session_id=session.id, queue=queue, status="pending"))


def due(connection: sa.Connection, now: float, busy_tenants: Collection[str], most: int) -> dict[int, str]:
    """The tenant of each, by position."""
    return dict(connection.execute(_DUE, {"now": now, "busy": list(busy_tenants), "most": most}).all())


def claim(connection: sa.Connection, positions: list[int], now: float, until: float) -> list[Claimed]:
    """Those that no other sender has taken meanwhile. If this sender dies, they fall due again."""
    statement = (
        callbacks.update()
        .where(callbacks.c.position.in_(positions), callbacks.c.due_at <= now)
        .values(due_at=until, attempts=callbacks.c.attempts + 1)
        .returning(*callbacks.c[Claimed._fields])
    )
    return [Claimed(*row) for row in connection.execute(statement)]


def settle(connection: sa.Connection, claimed: Claimed, error: str | None, retry_at: float | None) -> None:
    ended = {"status": "failed" if error else "delivered", "sealed": None, "body": None}
    # A sender that outstayed its claim no longer decides.
    own = {"position": claimed.position, "callback_id": claimed.callback_id, "attempts": claimed.attempts}
    values = {"last_error": error, "due_at": retry_at, **(ended if retry_at is None else {})}
    connection.execute(callbacks.update().filter_by(**own).values(values))


def page(connection: sa.Connection, session: SessionKey, offset: int, limit: int) -> list[dict[str, Any]]:
    sessions.get(connection, session)
    shown = callbacks.c["callback_id", "host", "status", "attempts", "last_error", "created_at", "due_at"]
    query = sa.select(*shown).filter_by(session_id=session.id).order_by(callbacks.c.position.desc())
    return as_dicts(connection.execute(query.offset(offset).limit(limit)))

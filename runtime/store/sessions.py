"""Session records. Every query names the scope, so another's session looks like none."""

import time
from typing import Any

import sqlalchemy as sa

from runtime.ids import is_id, new_id
from runtime.jobs.records import Owner
from runtime.replies import not_found
from runtime.store import ledger, tenants
from runtime.store.schema import blobs, sessions
from runtime.tenancy.scope import Scope, SessionKey

_OWN = (
    sessions.c.id == sa.bindparam("session"),
    sessions.c.tenant == sa.bindparam("own_tenant"),
    sessions.c.user == sa.bindparam("own_user"),
)
_SELECT = sa.select(sessions).where(*_OWN)
_CLAIM = sessions.update().where(*_OWN).values(epoch=sessions.c.epoch + 1).returning(sessions)
_INSERT = sessions.insert().returning(sessions)
_SET_RUN = sessions.update().where(sessions.c.id == sa.bindparam("session"))
_LOCK = _SELECT.with_for_update(key_share=True)


class Fenced(Exception):
    """The writer is stale: the session has gone, or has a newer owner, attempt or head."""


def create(connection: sa.Connection, scope: Scope, /, **details: Any) -> sa.Row[Any]:
    tenants.ensure_not_deleted(connection, scope.tenant)
    counters = {"epoch": 0, "head": 0, "next_version": 1, "last_seq": 0}
    values = {"id": new_id("ses"), **scope._asdict(), "created_at": time.time(), **counters, **details}
    row = connection.execute(_INSERT, values).one()
    ledger.record(connection, scope, "create_session", session_id=row.id)
    return row


def get(connection: sa.Connection, session: SessionKey, *, lock: bool = False) -> sa.Row[Any]:
    """Whoever changes a session or its jobs locks its row first, which orders all such changes."""
    return _one(connection, session, _LOCK if lock else _SELECT)


def find_locked(connection: sa.Connection, session: SessionKey) -> sa.Row[Any] | None:
    return _find(connection, session, _LOCK)


def set_run(
    connection: sa.Connection, session: SessionKey, run_id: str | None, claim: str | None = None
) -> None:
    connection.execute(_SET_RUN, {"session": session.id, "run_id": run_id, "run_claim": claim})


def page(connection: sa.Connection, scope: Scope, offset: int, limit: int) -> tuple[list[sa.Row[Any]], int]:
    own = (sessions.c.tenant == scope.tenant, sessions.c.user == scope.user)
    query = sa.select(sessions).where(*own).order_by(sessions.c.created_at.desc(), sessions.c.id)
    total = connection.execute(sa.select(sa.func.count()).where(*own)).scalar_one()
    return list(connection.execute(query.offset(offset).limit(limit))), total


def of_deleted_tenant(connection: sa.Connection, tenant: str) -> list[SessionKey]:
    if tenants.get(connection, tenant).state != "deleted":
        return []
    query = sa.select(sessions.c.user, sessions.c.id).where(sessions.c.tenant == tenant)
    return [SessionKey(Scope(tenant, row.user), row.id) for row in connection.execute(query)]


def update(connection: sa.Connection, session: SessionKey, **details: Any) -> sa.Row[Any]:
    get(connection, session, lock=True)
    if details:
        connection.execute(sessions.update().where(sessions.c.id == session.id), details)
        ledger.record(connection, session.scope, "update_session", session_id=session.id)
    return get(connection, session)


def delete(connection: sa.Connection, session: SessionKey) -> None:
    get(connection, session, lock=True)
    size = connection.scalar(sa.select(sa.func.sum(blobs.c.size)).where(blobs.c.session_id == session.id))
    freed = ledger.Usage(bytes=-int(size or 0))
    connection.execute(sessions.delete().where(sessions.c.id == session.id))
    tenants.add_stored_bytes(connection, session.scope.tenant, freed.bytes)
    ledger.record(connection, session.scope, "delete_session", freed, session_id=session.id)


def claim(connection: sa.Connection, session: SessionKey) -> sa.Row[Any]:
    """Raises the epoch, which fences every earlier owner."""
    return _one(connection, session, _CLAIM)


def check_owner(connection: sa.Connection, owner: Owner, *, lock: bool = True) -> sa.Row[Any]:
    row = _find(connection, owner.session, _LOCK if lock else _SELECT)
    if row is None or row.epoch != owner.epoch:
        raise Fenced
    return row


def _one(connection: sa.Connection, session: SessionKey, statement: sa.Executable) -> sa.Row[Any]:
    row = _find(connection, session, statement)
    if row is None:
        raise not_found("session", session.id)
    return row


def _find(connection: sa.Connection, session: SessionKey, statement: sa.Executable) -> sa.Row[Any] | None:
    if not is_id(session.id, "ses"):
        return None
    own = {"session": session.id, "own_tenant": session.scope.tenant, "own_user": session.scope.user}
    return connection.execute(statement, own).first()

"""Removes what has outlived the retention period. Versions, files, artifacts and conversations never do."""

from typing import Any

import sqlalchemy as sa

from runtime.agents.records import OPEN
from runtime.store import ledger, manifests, sessions, tenants
from runtime.store.blobs import Blobs, names_blob
from runtime.store.database import Database
from runtime.store.schema import blobs, calls, events, files, jobs, metadata, versions
from runtime.store.schema import sessions as session_table
from runtime.store.schema.agents import history, tasks
from runtime.store.schema.callbacks import callbacks
from runtime.store.schema.links import links
from runtime.tenancy.scope import Scope, SessionKey

# Other writers wait for each transaction.
_EVENTS_AT_ONCE = 5000


def expire(database: Database, stored: Blobs, before: float) -> None:
    with database.transaction(writes=False) as connection:
        due = _sessions_with_events(connection, before)
    for session in due:
        while True:
            with database.transaction(writes=True) as connection:
                freed = _expire_some(connection, session, before)
            if freed is None:
                break
            stored.remove(session.id, freed)


def _sessions_with_events(connection: sa.Connection, before: float) -> list[SessionKey]:
    """Whatever can expire was stored with an event."""
    own = session_table.c
    oldest = sa.select(events.c.created_at).where(events.c.session_id == own.id).order_by(events.c.seq)
    query = sa.select(own.tenant, own.user, own.id).where(oldest.limit(1).scalar_subquery() < before)
    return [SessionKey(Scope(tenant, user), id_) for tenant, user, id_ in connection.execute(query)]


def _expire_some(connection: sa.Connection, session: SessionKey, before: float) -> list[str] | None:
    """The blobs freed, or None if nothing is left to do. A session at work waits for the next sweep."""
    here = {"session_id": session.id}
    if not sessions.find_locked(connection, session) or connection.scalar(
        _ids(calls.c.job_id, here).limit(1)
    ):
        return None
    last = _last_expired_event(connection, here, before)
    if last is None:
        return None
    old_tasks = _ids(tasks.c.task_id, here).where(tasks.c.last_seq <= last.seq)
    for table in metadata.tables.values():
        if "task_id" in table.c and table not in (history, tasks):
            connection.execute(table.delete().filter_by(**here).where(table.c.task_id.in_(old_tasks)))
    for table, is_old in (
        (tasks, tasks.c.last_seq <= last.seq),
        (events, events.c.seq <= last.seq),
        (jobs, jobs.c.finished_at <= last.created_at),
        (callbacks, callbacks.c.due_at.is_(None) & (callbacks.c.created_at < before)),
        (links, links.c.expires_at < before),
    ):
        connection.execute(table.delete().filter_by(**here).where(is_old))

    aged = sa.select(blobs).filter_by(**here).where(blobs.c.ageing_since <= last.created_at)
    results = connection.execute(aged).all()
    freed = manifests.forget(connection, session.id, [result.name for result in results])
    in_use = set(map(names_blob, connection.scalars(_ids(versions.c.snapshot_id, here))))
    unused = {result.needs for result in results if result.needs} - in_use
    freed |= manifests.forget(
        connection, session.id, [*unused, *_abandon_uploads(connection, session, before)]
    )
    if size := sum(freed.values()):
        tenants.add_stored_bytes(connection, session.scope.tenant, -size)
        ledger.record(connection, session.scope, "expire", ledger.Usage(bytes=-size), session_id=session.id)
    return list(freed)


def _last_expired_event(
    connection: sa.Connection, here: dict[str, str], before: float
) -> sa.Row[Any, Any] | None:
    """A task's events are its output, so they go all together, once it has ended."""
    log = sa.select(events.c.seq, events.c.created_at).filter_by(**here).order_by(events.c.seq)
    oldest = connection.execute(log.limit(_EVENTS_AT_ONCE)).all()
    last = next((event.seq - 1 for event in oldest if event.created_at >= before), None)
    last = oldest[-1].seq if last is None and oldest else last or 0
    begun = sa.select(tasks).filter_by(**here).where(tasks.c.first_seq <= last)
    if task := connection.execute(begun.order_by(tasks.c.first_seq.desc()).limit(1)).first():
        is_over = task.status not in OPEN and task.updated_at < before
        last = max(last, task.last_seq) if is_over else task.first_seq - 1
    return connection.execute(log.where(events.c.seq == last)).first()


def _abandon_uploads(connection: sa.Connection, session: SessionKey, before: float) -> list[str]:
    """Removes files that never reached their promised size, and returns their parts."""
    stalled = files.delete().filter_by(session_id=session.id)
    stalled = stalled.where(files.c.size < files.c.promised_size, files.c.created_at < before)
    removed = connection.execute(stalled.returning(files.c.blob, files.c.earlier_parts)).all()
    if removed:
        # An owner still lists them, and must load the session anew.
        sessions.claim(connection, session)
    return [part for last, earlier in removed for part in (last, *(earlier or "").split())]


def _ids(column: sa.Column[str], here: dict[str, str]) -> sa.Select[str]:
    return sa.select(column).filter_by(**here)

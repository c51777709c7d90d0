"""Each session's log of events, numbered without gaps."""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import sqlalchemy as sa

from runtime.agents.records import Claim
from runtime.store.database import as_dicts
from runtime.store.schema import events, jobs, sessions
from runtime.store.schema.agents import runs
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
_NEXT_SEQS = (
    sessions.update()
    .where(
        sessions.c.id.in_(sa.bindparam("sessions", expanding=True)),
        sessions.c.run_claim.in_(sa.bindparam("claims", expanding=True)),
    )
    .values(last_seq=sessions.c.last_seq + 1)
    .returning(sessions.c.run_claim, sessions.c.last_seq)
)
_LAST_SEQS = sa.select(sessions.c.id, sessions.c.last_seq).where(
    sessions.c.id.in_(sa.bindparam("sessions", expanding=True))
)
_SET_SEQ = sessions.update().where(sessions.c.id == sa.bindparam("session"))
_INSERT = events.insert()
# An event of a job belongs to the run that made the call.
_RUN_ID = sa.func.coalesce(events.c.run_id, jobs.c.run_id)
_AFTER = (
    sa.select(*(column for column in events.c if column.name != "run_id"), runs.c.run_id, runs.c.task_id)
    .join_from(events, sessions)
    .outerjoin(jobs, jobs.c.id == events.c.job_id)
    .outerjoin(runs, runs.c.run_id == _RUN_ID)
    .where(events.c.session_id == sa.bindparam("session"), events.c.seq > sa.bindparam("after"))
    .where(sessions.c.tenant == sa.bindparam("tenant"), sessions.c.user == sa.bindparam("user"))
    .order_by(events.c.seq)
    .limit(sa.bindparam("most"))
)
_AFTER_OF_JOB = _AFTER.where(events.c.job_id == sa.bindparam("job"))


def append(connection: sa.Connection, session: SessionKey, kind: str, job_id: str | None, **data: Any) -> int:
    return _append(connection, session, type=kind, job_id=job_id, data={"job_id": job_id, **data})


def append_for_run(
    connection: sa.Connection,
    session: SessionKey,
    run_id: str,
    kind: str,
    data: dict[str, Any],
    **columns: Any,
) -> int:
    return _append(connection, session, type=kind, run_id=run_id, data=data, **columns)


def _append(connection: sa.Connection, session: SessionKey, **event: Any) -> int:
    row = {"session_id": session.id, "job_id": None, "run_id": None, "created_at": time.time()}
    row |= event | trace_ids()
    if held := connection.info.get(session):
        held.rows.append(row | {"seq": held.after_seq + len(held.rows) + 1})
        return int(held.rows[-1]["seq"])
    seq: int = connection.execute(_NEXT_SEQ, {"session": session.id}).scalar_one()
    connection.execute(_INSERT, row | {"seq": seq})
    return seq


class _Held(NamedTuple):
    after_seq: int
    rows: list[Event]


@contextmanager
def appended_together(connection: sa.Connection, session: SessionKey, last_seq: int) -> Iterator[None]:
    """Writes the block's events at its end, in two statements. The caller has locked the session's row."""
    held = connection.info[session] = _Held(last_seq, [])
    try:
        yield
    finally:
        del connection.info[session]
    connection.execute(_SET_SEQ, {"session": session.id, "last_seq": last_seq + len(held.rows)})
    connection.execute(_INSERT, held.rows)


def append_tokens(
    connection: sa.Connection, tokens: Sequence[tuple[Claim, dict[str, Any], dict[str, str | None]]]
) -> set[str]:
    """One event for each claim that still holds, in two statements. Returns those claims' tokens."""
    claims = [claim for claim, _, _ in tokens]
    named = {"sessions": [claim.session.id for claim in claims], "claims": [claim.token for claim in claims]}
    seqs: dict[str, int] = dict(connection.execute(_NEXT_SEQS, named).all())
    common = {"type": "token", "created_at": time.time()}
    rows = [
        {"session_id": claim.session.id, "seq": seqs[claim.token], "run_id": claim.run_id, "data": data}
        | common
        | trace
        for claim, data, trace in tokens
        if claim.token in seqs
    ]
    if rows:
        connection.execute(_INSERT, rows)
    return set(seqs)


def after(
    connection: sa.Connection, session: SessionKey, seq: int, limit: int, job_id: str | None = None
) -> list[Event]:
    wanted = {"session": session.id, "after": seq, "most": limit, "job": job_id, **session.scope._asdict()}
    return as_dicts(connection.execute(_AFTER if job_id is None else _AFTER_OF_JOB, wanted))


def last_of(
    connection: sa.Connection, session: SessionKey, after_seq: int, kinds: Collection[str]
) -> sa.Row[Any] | None:
    query = sa.select(events).filter_by(session_id=session.id).order_by(events.c.seq.desc()).limit(1)
    return connection.execute(query.where(events.c.seq > after_seq, events.c.type.in_(kinds))).first()


def last_seqs(connection: sa.Connection, session_ids: Collection[str]) -> dict[str, int]:
    return dict(connection.execute(_LAST_SEQS, {"sessions": list(session_ids)}).all())

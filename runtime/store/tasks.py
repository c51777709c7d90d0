"""The records of tasks and their runs. Whoever changes one locks its session first."""

import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from runtime.agents.records import ACTIVE, Task, TaskStatus
from runtime.ids import is_id
from runtime.replies import not_found
from runtime.store.database import as_dicts
from runtime.store.schema.agents import runs, tasks
from runtime.tenancy.scope import Scope, SessionKey

_OWN = (tasks.c.tenant == sa.bindparam("tenant"), tasks.c.user == sa.bindparam("user"))
_SELECT = sa.select(tasks).where(tasks.c.task_id == sa.bindparam("task"), *_OWN)
_LATEST = (
    sa.select(tasks)
    .where(tasks.c.session_id == sa.bindparam("session"))
    .order_by(tasks.c.first_seq.desc())
    .limit(1)
)
_IS_ACTIVE = sa.or_(*(tasks.c.status == status.value for status in ACTIVE))
_ACTIVE = sa.select(tasks.c.run_id, tasks.c.tenant, tasks.c.user, tasks.c.session_id).where(_IS_ACTIVE)
_COUNT_ACTIVE = sa.select(sa.func.count()).where(_IS_ACTIVE, tasks.c.tenant == sa.bindparam("tenant"))
_INSERT = tasks.insert().returning(tasks)
_UPDATE = tasks.update().where(tasks.c.task_id == sa.bindparam("task")).returning(tasks)
_RUN = sa.select(runs).where(runs.c.run_id == sa.bindparam("run"))
_RUN_OF_MESSAGE = sa.select(runs).where(
    runs.c.session_id == sa.bindparam("session"), runs.c.message_id == sa.bindparam("message")
)
_INSERT_RUN = runs.insert()
_UPDATE_RUN = runs.update().where(runs.c.run_id == sa.bindparam("run"))
_RUN_SHOWN = ("task_id", "run_id", "message_id", "status", "agent_revision", "created_at", "ended_at")


def insert(connection: sa.Connection, session: SessionKey, **fields: Any) -> Task:
    now = time.time()
    fresh = {"steps": 0, "input_tokens": 0, "output_tokens": 0, "created_at": now, "updated_at": now}
    where = {"session_id": session.id, **session.scope._asdict()}
    return _task(connection.execute(_INSERT, where | fresh | fields).one())


def update(connection: sa.Connection, task_id: str, **fields: Any) -> Task:
    return _task(connection.execute(_UPDATE, {"task": task_id, "updated_at": time.time(), **fields}).one())


def get(connection: sa.Connection, scope: Scope, task_id: str, session_id: str | None = None) -> Task:
    query = {"task": task_id, **scope._asdict()}
    row = connection.execute(_SELECT, query).first() if is_id(task_id, "task") else None
    if row is None or session_id not in (None, row.session_id):
        raise not_found("task", task_id)
    return _task(row)


def latest(connection: sa.Connection, session: SessionKey) -> Task | None:
    """Only this one can be open. The caller has checked whose session it is."""
    row = connection.execute(_LATEST, {"session": session.id}).first()
    return _task(row) if row else None


def page(
    connection: sa.Connection, scope: Scope, offset: int, limit: int, **wanted: str | None
) -> tuple[list[Task], int]:
    """Newest first. `wanted` names columns; None stands for any value."""
    chosen = [*_OWN, *(tasks.c[name] == value for name, value in wanted.items() if value is not None)]
    query = sa.select(tasks).where(*chosen).order_by(tasks.c.created_at.desc(), tasks.c.task_id)
    rows = connection.execute(query.offset(offset).limit(limit), scope._asdict())
    found = [_task(row) for row in rows]
    return found, connection.execute(sa.select(sa.func.count()).where(*chosen), scope._asdict()).scalar_one()


def with_runs(connection: sa.Connection, found: Sequence[Task]) -> list[dict[str, Any]]:
    shown = {task.task_id: {**task.shown(), "runs": []} for task in found}
    query = sa.select(*runs.c[_RUN_SHOWN]).where(runs.c.task_id.in_(shown)).order_by(runs.c.first_seq)
    for run in as_dicts(connection.execute(query)):
        shown[run.pop("task_id")]["runs"].append(run)
    return list(shown.values())


def active_runs(connection: sa.Connection) -> dict[str, SessionKey]:
    rows = connection.execute(_ACTIVE)
    return {run_id: SessionKey(Scope(tenant, user), session) for run_id, tenant, user, session in rows}


def count_active(connection: sa.Connection, tenant: str) -> int:
    return connection.execute(_COUNT_ACTIVE, {"tenant": tenant}).scalar_one()


def insert_run(connection: sa.Connection, session: SessionKey, **fields: Any) -> None:
    connection.execute(
        _INSERT_RUN, {"session_id": session.id, "claims": 0, "created_at": time.time(), **fields}
    )


def update_run(connection: sa.Connection, run_id: str, **fields: Any) -> None:
    connection.execute(_UPDATE_RUN, {"run": run_id, **fields})


def get_run(connection: sa.Connection, run_id: str) -> sa.Row[Any]:
    return connection.execute(_RUN, {"run": run_id}).one()


def run_of_message(connection: sa.Connection, session: SessionKey, message_id: str) -> sa.Row[Any] | None:
    return connection.execute(_RUN_OF_MESSAGE, {"session": session.id, "message": message_id}).first()


def _task(row: sa.Row[Any]) -> Task:
    fields: dict[str, Any] = {str(name): value for name, value in row._asdict().items()}
    session = SessionKey(Scope(fields.pop("tenant"), fields.pop("user")), fields.pop("session_id"))
    return Task(session=session, status=TaskStatus(fields.pop("status")), **fields)

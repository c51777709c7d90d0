"""The queries from which A2A's view of a task is made."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from runtime.a2a.messages import Address
from runtime.agents.records import Task, TaskStatus
from runtime.store import tasks
from runtime.store.database import as_dicts
from runtime.store.events import Event
from runtime.store.schema import events, jobs
from runtime.store.schema.agents import runs
from runtime.store.schema.agents import tasks as task_rows

_EVENTS = (
    sa.select(events.c.seq, events.c.type, events.c.data, events.c.created_at)
    .outerjoin_from(events, jobs, jobs.c.id == events.c.job_id)
    .join(runs, runs.c.run_id == sa.func.coalesce(events.c.run_id, jobs.c.run_id))
    .where(events.c.session_id == sa.bindparam("session"), runs.c.task_id == sa.bindparam("task"))
    .where(events.c.seq.between(sa.bindparam("first"), sa.bindparam("last")))
    .where(events.c.type.in_(sa.bindparam("kinds", expanding=True)))
    .order_by(events.c.seq)
)


class Wanted(NamedTuple):
    session_id: str | None
    status: TaskStatus | None
    updated_since: float


def events_of(connection: sa.Connection, task: Task, kinds: Collection[str], last_seq: int) -> list[Event]:
    span = {"session": task.session.id, "task": task.task_id, "first": task.first_seq, "last": last_seq}
    return as_dicts(connection.execute(_EVENTS, {**span, "kinds": list(kinds)}))


def page(
    connection: sa.Connection, at: Address, wanted: Wanted, before: tuple[float, str] | None, limit: int
) -> tuple[list[Task], int]:
    """The latest to change first, from after the one with this time and id. With the total."""
    equal = {**at.scope._asdict(), "agent_name": at.agent_name, **wanted._asdict()}
    chosen = [task_rows.c.updated_at >= equal.pop("updated_since")]
    chosen += [task_rows.c[name] == value for name, value in equal.items() if value is not None]
    order = (task_rows.c.updated_at, task_rows.c.task_id)
    query = sa.select(task_rows.c.task_id).where(*chosen).order_by(*map(sa.desc, order)).limit(limit)
    ids = connection.scalars(query.where(sa.tuple_(*order) < before) if before else query).all()
    total = connection.execute(sa.select(sa.func.count()).where(*chosen)).scalar_one()
    return [tasks.get(connection, at.scope, task_id) for task_id in ids], total

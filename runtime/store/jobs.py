"""Job records. Each change of status is written with its event and, where work ended, its cost."""

import time
from dataclasses import replace
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sa

from graph_kernels.errors import CodedError
from runtime.ids import is_id
from runtime.jobs.progress import Metrics
from runtime.jobs.records import Call, Job
from runtime.jobs.states import MAX_ATTEMPTS, UNFINISHED, Status, Trigger, next_status
from runtime.replies import Reply, not_found
from runtime.store import events, ledger, sessions
from runtime.store.schema import calls, jobs
from runtime.tenancy.scope import Scope, SessionKey

_OWN = (
    jobs.c.session_id == sa.bindparam("session"),
    jobs.c.tenant == sa.bindparam("tenant"),
    jobs.c.user == sa.bindparam("user"),
)
_SELECT = sa.select(jobs).where(jobs.c.id == sa.bindparam("job"), *_OWN)
_CACHED = sa.select(jobs.c.reply_body).where(
    jobs.c.cache_key == sa.bindparam("key"), jobs.c.finished_at > sa.bindparam("since"), *_OWN
)
_UNFINISHED = sa.select(jobs, calls.c.call).join_from(calls, jobs, calls.c.job_id == jobs.c.id)
_UNFINISHED_HERE = _UNFINISHED.where(calls.c.session_id == sa.bindparam("session"))
_BACKLOG = sa.select(
    sa.func.count(), sa.func.sum(sa.func.length(calls.c.call)), sa.func.sum(calls.c.staged_bytes)
).where(calls.c.tenant == sa.bindparam("tenant"))
_INSERT = jobs.insert()
_INSERT_CALL = calls.insert()
_UPDATE = jobs.update().where(jobs.c.id == sa.bindparam("job"))
_DELETE_CALL = calls.delete().where(calls.c.job_id == sa.bindparam("job"))

_JOBS_SEARCHED = 1000

_CANCELLED = Reply.failure(CodedError("CANCELLED", "The job was cancelled. It changed nothing."))
_LOST = f"The job was interrupted {MAX_ATTEMPTS} times. It changed nothing."
_UNKNOWN = "The job was interrupted, so its outcome is unknown. It was not run again."
_NO_OUTCOME = {
    Trigger.INTERRUPT: Reply.failure(CodedError("WORKER_LOST", _LOST)),
    Trigger.ABANDON: Reply.failure(CodedError("OUTCOME_UNKNOWN", _UNKNOWN)),
}


class Backlog(NamedTuple):
    """A tenant's jobs that have not ended."""

    jobs: int
    argument_bytes: int
    staged_bytes: int


def insert(connection: sa.Connection, session: SessionKey, call: Call) -> Job:
    job = Job(call.job_id, session, call.tool, fingerprint=call.fingerprint, created_at=time.time())
    where = {"session_id": session.id, "tenant": session.scope.tenant}
    identity = {"id": job.id, "user": session.scope.user, "tool": job.tool, "fingerprint": job.fingerprint}
    arrival = {"arrival": _announce(connection, job), "created_at": job.created_at, "run_id": call.run_id}
    connection.execute(_INSERT, where | identity | arrival | _changing_columns(job))
    waiting = {
        "deadline_at": call.deadline_at,
        "staged_bytes": call.staged_bytes,
        "call": orjson.dumps(call._asdict()),
    }
    connection.execute(_INSERT_CALL, {"job_id": job.id, **where, **waiting})
    return job


def find(connection: sa.Connection, session: SessionKey, job_id: str) -> Job | None:
    if not (is_id(job_id, "job") and is_id(session.id, "ses")):
        return None
    row = connection.execute(_SELECT, {"job": job_id, **_own(session)}).first()
    return _job(row) if row else None


def get(connection: sa.Connection, session: SessionKey, job_id: str) -> Job:
    job = find(connection, session, job_id)
    if job is None:
        sessions.get(connection, session)
        raise not_found("job", job_id)
    return job


def give_to_run(connection: sa.Connection, job_id: str, run_id: str) -> None:
    connection.execute(_UPDATE, {"job": job_id, "run_id": run_id})


def has_run(connection: sa.Connection, job_id: str) -> bool:
    return connection.scalar(sa.select(jobs.c.run_id).filter_by(id=job_id)) is not None


def page(
    connection: sa.Connection, session: SessionKey, status: Status | None, offset: int, limit: int
) -> tuple[list[Job], int]:
    sessions.get(connection, session)
    chosen = (*_OWN, jobs.c.status == status) if status else _OWN
    without_replies = [column for column in jobs.c if column is not jobs.c.reply_body]
    query = sa.select(*without_replies, sa.null().label("reply_body")).where(*chosen)
    rows = connection.execute(
        query.order_by(jobs.c.arrival.desc()).offset(offset).limit(limit), _own(session)
    )
    total = connection.execute(sa.select(sa.func.count()).where(*chosen), _own(session)).scalar_one()
    return [_job(row) for row in rows], total


def latest_results(connection: sa.Connection, session: SessionKey, limit: int) -> list[str]:
    """The ids of the tables that the latest jobs stored, newest first."""
    sessions.get(connection, session)
    done = sa.select(jobs.c.reply_body).where(*_OWN, jobs.c.status == Status.DONE)
    found: dict[str, None] = {}
    latest = done.order_by(jobs.c.arrival.desc()).limit(_JOBS_SEARCHED)
    with connection.execute(latest, _own(session)).scalars() as bodies:
        for body in bodies:
            if len(found) < limit and (result_id := orjson.loads(body).get("result_id")):
                found[result_id] = None
    return list(found)


def cached_reply(
    connection: sa.Connection, session: SessionKey, cache_key: str, since: float
) -> Reply | None:
    body = connection.scalar(_CACHED, {"key": cache_key, "since": since, **_own(session)})
    return Reply(200, body) if body else None


def unfinished(connection: sa.Connection, session: SessionKey) -> list[tuple[Job, Call]]:
    """In order of arrival."""
    rows = sorted(connection.execute(_UNFINISHED_HERE, {"session": session.id}), key=lambda row: row.arrival)
    return [(_job(row), Call(**orjson.loads(row.call))) for row in rows]


def backlog(connection: sa.Connection, tenant: str) -> Backlog:
    return Backlog(*(int(total or 0) for total in connection.execute(_BACKLOG, {"tenant": tenant}).one()))


def forget(connection: sa.Connection, job: Job) -> None:
    connection.execute(jobs.delete().where(jobs.c.id == job.id))


def unfinished_by_status(connection: sa.Connection) -> dict[str, int]:
    query = _UNFINISHED.with_only_columns(jobs.c.status, sa.func.count()).group_by(jobs.c.status)
    return dict.fromkeys(UNFINISHED, 0) | dict(connection.execute(query).all())


def sessions_with_work(connection: sa.Connection) -> dict[SessionKey, float]:
    """Each with the earliest deadline among its jobs."""
    session = (jobs.c.tenant, jobs.c.user, jobs.c.session_id)
    query = _UNFINISHED.with_only_columns(*session, sa.func.min(calls.c.deadline_at)).group_by(*session)
    return {SessionKey(Scope(tenant, user), id_): at for tenant, user, id_, at in connection.execute(query)}


def advance(
    connection: sa.Connection,
    job: Job,
    trigger: Trigger,
    reply: Reply | None = None,
    usage: ledger.Usage | None = None,
    cache_key: str | None = None,
    **detail: Any,
) -> Job:
    """Applies the trigger, or returns the job as it is if the trigger is refused. Lock the session first."""
    status = next_status(job.status, trigger, job.generation)
    if status is None:
        return job
    if status is Status.RUNNING:
        moved = replace(job, status=status, generation=job.generation + 1, started_at=time.time())
    elif status in UNFINISHED:
        moved = replace(job, status=status, progress=job.progress if status is Status.CANCELLING else 0)
    else:
        reply = _CANCELLED if status is Status.CANCELLED else reply or _NO_OUTCOME[trigger]
        progress = 1 if status is Status.DONE else job.progress
        moved = replace(job, status=status, reply=reply, progress=progress, finished_at=time.time())
        connection.execute(_DELETE_CALL, {"job": job.id})
    moved = replace(moved, message=None)
    save(connection, moved, cache_key=cache_key)
    if status not in (Status.RUNNING, Status.CANCELLING):
        detail |= {"session_id": job.session.id, "job_id": job.id, "status": status}
        ledger.record(connection, job.session.scope, job.tool, usage or usage_of(job), **detail)
    return moved


def usage_of(job: Job, cpu_seconds: float | None = None, added_bytes: int = 0) -> ledger.Usage:
    """A worker that was killed reports nothing, so it is charged for the threads that it held."""
    executing = job.status in (Status.RUNNING, Status.CANCELLING)
    seconds = max(0, time.time() - job.started_at) if executing and job.started_at else 0
    cpu_seconds = seconds * job.threads if cpu_seconds is None else cpu_seconds
    return ledger.Usage(cpu_seconds, seconds * job.gpus, added_bytes)


def save(
    connection: sa.Connection, job: Job, cache_key: str | None = None, metrics: Metrics | None = None
) -> None:
    connection.execute(_UPDATE, {"job": job.id, "cache_key": cache_key, **_changing_columns(job)})
    _announce(connection, job, **{"metrics": metrics} if metrics else {})


def request_cancel(connection: sa.Connection, session: SessionKey, job_id: str) -> Job:
    sessions.get(connection, session, lock=True)
    return advance(connection, get(connection, session, job_id), Trigger.CANCEL)


def _announce(connection: sa.Connection, job: Job, **more: object) -> int:
    data = {"tool": job.tool, "status": job.status, "progress": job.progress, "message": job.message}
    return events.append(connection, job.session, "job_progress", job.id, **data, **more)


def _own(session: SessionKey) -> dict[str, str]:
    return {"session": session.id, **session.scope._asdict()}


_CHANGING = ("generation", "progress", "message", "threads", "gpus", "started_at", "finished_at")


def _changing_columns(job: Job) -> dict[str, Any]:
    reply_status, reply_body = job.reply or (None, None)
    columns = {name: getattr(job, name) for name in _CHANGING}
    return columns | {"status": job.status.value, "reply_status": reply_status, "reply_body": reply_body}


def _job(row: sa.Row[*tuple[Any, ...]]) -> Job:
    return Job(
        row.id,
        SessionKey(Scope(row.tenant, row.user), row.session_id),
        row.tool,
        row.fingerprint,
        row.created_at,
        status=Status(row.status),
        reply=Reply(row.reply_status, row.reply_body) if row.reply_body else None,
        **{name: getattr(row, name) for name in _CHANGING},
    )

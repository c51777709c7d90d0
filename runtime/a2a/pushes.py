"""A task's push configurations. Each is told through the outbox when a run of the task ends."""

from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import Field

from graph_kernels.errors import CodedError
from runtime.a2a.status import closing_event, status_at
from runtime.agents.records import OPEN, Task
from runtime.callbacks import outbox
from runtime.config import Settings
from runtime.sealing import seal, unseal
from runtime.store import sessions, tasks
from runtime.store.schema.a2a import a2a_pushes
from runtime.tools.declaration import Arguments

MAX_CONFIGS = 10

ClientId = Annotated[str, Field(pattern=r"^[^\x00]{1,200}$")]

_OF_TASK = (
    sa.select(a2a_pushes.c.sealed)
    .where(a2a_pushes.c.session_id == sa.bindparam("session"), a2a_pushes.c.task_id == sa.bindparam("task"))
    .order_by(a2a_pushes.c.config_id)
)


class Push(Arguments):
    id: ClientId
    url: str
    token: str = ""
    scheme: str = ""
    credentials: str = ""
    # The receiver speaks the version that its configuration came in.
    version: Literal["1.0", "0.3"] = "1.0"

    def headers(self) -> dict[str, str]:
        authorization = self.credentials and f"{self.scheme or 'Bearer'} {self.credentials}"
        headers = {"Authorization": authorization, "X-A2A-Notification-Token": self.token}
        return {name: value for name, value in headers.items() if value}


def put(connection: sa.Connection, settings: Settings, task: Task, context_id: str, push: Push) -> None:
    """A task may end before its client can configure it, so one that has ended is announced at once."""
    delete(connection, task, push.id)
    if len(_sealed(connection, task)) >= MAX_CONFIGS:
        raise CodedError("LIMIT_EXCEEDED", f"A task has at most {MAX_CONFIGS} push configurations.")
    sealed = seal(settings, {"push": push.model_dump(), "context_id": context_id})
    connection.execute(a2a_pushes.insert(), {**_place(task, push.id), "sealed": sealed})
    task = tasks.get(connection, task.session.scope, task.task_id)
    if task.status not in OPEN:
        _enqueue(connection, settings, task, context_id, push)


def delete(connection: sa.Connection, task: Task, config_id: str) -> None:
    sessions.get(connection, task.session, lock=True)
    connection.execute(a2a_pushes.delete().filter_by(**_place(task, config_id)))
    outbox.withdraw(connection, task.session, _queue(task, config_id))


def of_task(connection: sa.Connection, settings: Settings, task: Task) -> list[Push]:
    return [Push(**unseal(settings, sealed)["push"]) for sealed in _sealed(connection, task)]


def notify(connection: sa.Connection, settings: Settings, task: Task) -> None:
    """Part of the transaction that ends the run."""
    for sealed in _sealed(connection, task):
        opened = unseal(settings, sealed)
        _enqueue(connection, settings, task, opened["context_id"], Push(**opened["push"]))


def _enqueue(connection: sa.Connection, settings: Settings, task: Task, context_id: str, push: Push) -> None:
    status = status_at(task, context_id, closing_event(task))
    if push.version == "0.3":
        body = {"kind": "task", "id": task.task_id, "contextId": context_id, "status": _as_of_0_3(status)}
    else:
        body = {"statusUpdate": {"taskId": task.task_id, "contextId": context_id, "status": status}}
    outbox.enqueue(connection, settings, task.session, push.url, body, push.headers(), _queue(task, push.id))


def _as_of_0_3(status: dict[str, Any]) -> dict[str, Any]:
    parts = [{"kind": next(iter(part)), **part} for part in status["message"]["parts"]]
    message = status["message"] | {"kind": "message", "role": "agent", "parts": parts}
    state = status["state"].removeprefix("TASK_STATE_").lower().replace("_", "-")
    return status | {"state": state, "message": message}


def _sealed(connection: sa.Connection, task: Task) -> list[str]:
    return list(connection.scalars(_OF_TASK, {"session": task.session.id, "task": task.task_id}))


def _place(task: Task, config_id: str) -> dict[str, str]:
    return {"session_id": task.session.id, "task_id": task.task_id, "config_id": config_id}


def _queue(task: Task, config_id: str) -> str:
    return f"{task.task_id} {config_id}"

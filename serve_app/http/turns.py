"""Talking to a session's agent: messages, decisions, cancelling, and the tasks that result."""

from typing import Annotated, Any

import orjson
import sqlalchemy as sa
from fastapi import APIRouter
from pydantic import BeforeValidator, Field
from starlette.requests import Request
from starlette.responses import Response

from runtime.agents.records import ACTIVE, MAX_CALLS, MAX_MESSAGE_CHARACTERS, Decision, Task, TaskStatus
from runtime.agents.requests import Said
from runtime.ids import digest, new_id
from runtime.replies import PENDING
from runtime.store import history, sessions, tasks
from runtime.tools.declaration import Arguments
from serve_app.http.events import LastEventId, stream_of, wants_stream
from serve_app.http.wire import (
    Offset,
    PageSize,
    backend_of,
    body_of,
    call_options,
    caller_of,
    session_of,
    success,
    takes,
    write_once,
)

router = APIRouter(tags=["agents"])


def _object_as_text(content: object) -> object:
    """The calls for `direct` need not be quoted."""
    return orjson.dumps(content).decode() if isinstance(content, dict) else content


class _Repeatable(Arguments):
    message_id: str | None = Field(None, pattern=r"^[^\x00]{1,200}$", description="Makes a retry safe.")


class NewMessage(_Repeatable):
    content: Annotated[
        str, Field(min_length=1, max_length=MAX_MESSAGE_CHARACTERS), BeforeValidator(_object_as_text)
    ]
    callback_url: str | None = Field(None, max_length=2000, description="Is told when the task ends.")


class Decisions(_Repeatable):
    decisions: list[Decision] = Field(min_length=1, max_length=MAX_CALLS)


@router.post("/sessions/{session_id}/messages", openapi_extra=takes(NewMessage))
async def send_message(request: Request, session_id: str, last_event_id: LastEventId = None) -> Response:
    """Streams the turn, unless `Accept` is only `application/json`. Leaving the stream cancels nothing."""
    message = await body_of(request, NewMessage)
    said = Said(message.content, (), _message_id(request, message), message.callback_url)
    as_stream = request.headers.get("accept") != "application/json"
    return await _answer(request, session_id, said, last_event_id, as_stream=as_stream)


@router.post("/sessions/{session_id}/resume", openapi_extra=takes(Decisions))
async def resume(request: Request, session_id: str, last_event_id: LastEventId = None) -> Response:
    """Decides on each waiting call. Streams the new run with `Accept: text/event-stream`."""
    body = await body_of(request, Decisions)
    said = Said("", body.decisions, _message_id(request, body))
    return await _answer(request, session_id, said, last_event_id, as_stream=wants_stream(request))


def _message_id(request: Request, body: _Repeatable) -> str:
    key = request.headers.get("idempotency-key")
    return body.message_id or (f"msg_{digest(key)}" if key else new_id("msg"))


async def _answer(
    request: Request, session_id: str, said: Said, last_event_id: int | None, *, as_stream: bool
) -> Response:
    turns = backend_of(request).turns
    task, after_seq = await turns.say(session_of(request, session_id), said)
    if as_stream:
        return stream_of(request, turns.follow(task, after_seq if last_event_id is None else last_event_id))
    options = call_options(request)
    task = await turns.outcome(task, 0 if options.respond_async else options.wait)
    return success(task.shown(), PENDING if task.status in ACTIVE else 200)


@router.get("/sessions/{session_id}/messages")
async def list_messages(
    request: Request, session_id: str, offset: Offset = 0, limit: PageSize = 200
) -> Response:
    """Oldest first: the user's messages, the agent's with their calls, and each call's result."""
    session = session_of(request, session_id)
    messages, total = await backend_of(request).database.read(history.page, session, offset, limit)
    return success({"messages": messages, "total": total})


@router.post("/sessions/{session_id}/cancel")
async def cancel_task(request: Request, session_id: str) -> Response:
    """Ends the session's open task, its model request and its jobs."""
    session = session_of(request, session_id)

    def choose(store: sa.Connection) -> dict[str, Any]:
        sessions.get(store, session)
        latest = tasks.latest(store, session)
        return {"task_id": latest.task_id if latest else None}

    # A retry under the same idempotency key must not cancel a later task.
    task_id, turns = (await write_once(request, choose))["task_id"], backend_of(request).turns
    if task_id is None:
        return success({"cancelled": False})
    task = await turns.cancel(session, task_id) or await turns.task(session.scope, task_id)
    return success({"cancelled": task.status is TaskStatus.CANCELLED, **_brief(task)})


def _brief(task: Task) -> dict[str, Any]:
    return {"task_id": task.task_id, "status": task.status}


@router.get("/sessions/{session_id}/tasks")
@router.get("/tasks")
async def list_tasks(
    request: Request,
    session_id: str | None = None,
    status: TaskStatus | None = None,
    offset: Offset = 0,
    limit: PageSize = 100,
) -> Response:
    """Newest first, each with its runs."""

    def read(store: sa.Connection) -> dict[str, Any]:
        if session_id is not None:
            sessions.get(store, session_of(request, session_id))
        scope = caller_of(request).scope
        found, total = tasks.page(store, scope, offset, limit, session_id=session_id, status=status)
        return {"tasks": tasks.with_runs(store, found), "total": total}

    return success(await backend_of(request).database.read(read))


@router.get("/sessions/{session_id}/tasks/{task_id}")
@router.get("/tasks/{task_id}")
async def get_task(request: Request, task_id: str, session_id: str | None = None) -> Response:
    def read(store: sa.Connection) -> dict[str, Any]:
        if session_id is not None:
            sessions.get(store, session_of(request, session_id))
        return tasks.with_runs(store, [tasks.get(store, caller_of(request).scope, task_id, session_id)])[0]

    return success(await backend_of(request).database.read(read))

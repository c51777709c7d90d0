"""A session's event log, as pages or as a stream. Each reader has its own cursor."""

from collections.abc import AsyncIterator
from typing import Annotated

import orjson
from fastapi import APIRouter, Header, Query
from sse_starlette import EventSourceResponse
from starlette.requests import Request
from starlette.responses import Response

from runtime.faults import explain
from runtime.jobs import watcher
from runtime.replies import Reply
from runtime.store.events import Event
from serve_app.http.wire import PageSize, backend_of, caller_of, claimed_scope, session_of, success

_HEARTBEAT_SECONDS = 15
_STALLED_READER_SECONDS = 60
_IDS = ("seq", "task_id", "run_id", "trace_id", "span_id")

LastEventId = Annotated[int | None, Header(ge=0, le=2**53)]

router = APIRouter(tags=["events"])


@router.get("/sessions/{session_id}/events")
async def read_events(
    request: Request,
    session_id: str,
    after_seq: Annotated[int | None, Query(ge=0, le=2**53)] = None,
    limit: PageSize = 1000,
    last_event_id: LastEventId = None,
) -> Response:
    """With `Accept: text/event-stream`, replays the log and then follows it."""
    backend, session = backend_of(request), session_of(request, session_id)
    earliest = await backend.database.peek(watcher.earliest_cursor, session)
    cursor = next(given for given in (last_event_id, after_seq, earliest) if given is not None)
    watcher.check_cursor(cursor, earliest)
    if wants_stream(request):
        return stream_of(request, backend.tools.watcher.follow(session, cursor))
    page = await backend.database.read(watcher.read_events, session, cursor, limit + 1)
    return success({"events": page[:limit], "truncated": len(page) > limit})


def wants_stream(request: Request) -> bool:
    return "text/event-stream" in request.headers.get("accept", "")


def stream_of(request: Request, pages: AsyncIterator[list[Event]]) -> Response:
    return EventSourceResponse(
        _frames(request, pages), ping=_HEARTBEAT_SECONDS, sep="\n", send_timeout=_STALLED_READER_SECONDS
    )


async def _frames(request: Request, pages: AsyncIterator[list[Event]]) -> AsyncIterator[bytes]:
    authenticator = backend_of(request).authenticator
    try:
        async for page in pages:
            # A stream must not outlive the key that opened it.
            await authenticator.identify(caller_of(request).secret, *claimed_scope(request.headers))
            if page:
                yield b"".join(map(_frame, page))
    except Exception as error:
        # It has no id, which tells it from a task's own failure.
        yield b"event: error\ndata: %s\n\n" % Reply.failure(explain(error)).body


def _frame(event: Event) -> bytes:
    data = orjson.dumps({**event["data"], **{name: event[name] for name in _IDS}})
    return b"id: %d\nevent: %s\ndata: %s\n\n" % (event["seq"], event["type"].encode(), data)

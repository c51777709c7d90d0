"""A session's event log, as pages or as a stream. Each reader has its own cursor."""

from collections.abc import AsyncIterator
from typing import Annotated

import orjson
import sqlalchemy as sa
from fastapi import APIRouter, Header
from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.requests import Request
from starlette.responses import Response

from runtime.faults import explain
from runtime.replies import Reply
from runtime.store import events, sessions
from runtime.tenancy.scope import SessionKey
from serve_app.http.wire import Offset, PageSize, backend_of, caller_of, claimed_scope, session_of, success

_HEARTBEAT_SECONDS = 15
_STALLED_READER_SECONDS = 60
_EVENTS_A_READ = 500

router = APIRouter(tags=["events"])


def _read(store: sa.Connection, session: SessionKey, after_seq: int, limit: int) -> list[events.Event]:
    sessions.get(store, session)
    return events.after(store, session, after_seq, limit)


@router.get("/sessions/{session_id}/events")
async def read_events(
    request: Request,
    session_id: str,
    after_seq: Offset = 0,
    limit: PageSize = 1000,
    last_event_id: Annotated[int | None, Header(ge=0, le=2**53)] = None,
) -> Response:
    """With `Accept: text/event-stream`, replays the log and then follows it."""
    session = session_of(request, session_id)
    cursor = after_seq if last_event_id is None else last_event_id
    database = backend_of(request).database
    if "text/event-stream" in request.headers.get("accept", ""):
        await database.read(sessions.get, session)
        stream = _follow(request, session, cursor)
        return EventSourceResponse(
            stream, ping=_HEARTBEAT_SECONDS, sep="\n", send_timeout=_STALLED_READER_SECONDS
        )
    page = await database.read(_read, session, cursor, limit + 1)
    return success({"events": page[:limit], "truncated": len(page) > limit})


async def _follow(request: Request, session: SessionKey, cursor: int) -> AsyncIterator[ServerSentEvent]:
    backend = backend_of(request)
    try:
        while True:
            page = await backend.database.read(_read, session, cursor, _EVENTS_A_READ)
            # A stream must not outlive the key that opened it.
            await backend.authenticator.identify(caller_of(request).secret, *claimed_scope(request.headers))
            for event in page:
                cursor = event["seq"]
                fields = {
                    "seq": cursor,
                    "trace_id": event["trace_id"],
                    "span_id": event["span_id"],
                    **event["data"],
                }
                yield ServerSentEvent(orjson.dumps(fields).decode(), event=event["type"], id=str(cursor))
            if len(page) < _EVENTS_A_READ:
                await backend.tools.watcher.wait(session.id, cursor, _STALLED_READER_SECONDS)
    except Exception as error:
        yield ServerSentEvent(Reply.failure(explain(error)).body.decode(), event="error")

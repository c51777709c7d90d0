"""Sessions."""

from typing import Annotated, Any

import orjson
import sqlalchemy as sa
from fastapi import APIRouter
from pydantic import AfterValidator, Field
from starlette.requests import Request
from starlette.responses import Response

from runtime.registry.built_in import AGENTS
from runtime.registry.resolution import resolve_agent
from runtime.store import sessions
from runtime.tools.declaration import Arguments
from serve_app.http.wire import (
    Offset,
    PageSize,
    backend_of,
    body_of,
    caller_of,
    receipt_of,
    session_of,
    success,
    takes,
    write_once,
)

MAX_METADATA_BYTES = 64 * 1024

router = APIRouter(tags=["sessions"])


def _storable(metadata: dict[str, Any]) -> dict[str, Any]:
    try:
        # Wrapped, because it must still encode inside a list of sessions.
        size = len(orjson.dumps([[[[metadata]]]]))
    except orjson.JSONEncodeError:
        raise ValueError("nested too deeply") from None
    if size > MAX_METADATA_BYTES:
        raise ValueError(f"over the limit of {MAX_METADATA_BYTES:,} bytes")
    return metadata


class SessionDetails(Arguments):
    title: str | None = Field(None, max_length=1000, pattern=r"^[^\x00]*$")
    metadata: Annotated[dict[str, Any], AfterValidator(_storable)] = {}  # noqa: RUF012


class NewSession(SessionDetails):
    agent_name: str = Field("analyst", description="A name under /config/agents.")


def _describe(row: sa.Row[Any]) -> dict[str, Any]:
    shown = ("tenant", "user", "agent_name", "title", "metadata", "created_at", "last_seq")
    return {
        "session_id": row.id,
        "graph_version": row.active_version,
        **{name: getattr(row, name) for name in shown},
    }


@router.post("/sessions", status_code=201, openapi_extra=takes(NewSession))
async def create_session(request: Request) -> Response:
    scope, details = caller_of(request).scope, dict(await body_of(request, NewSession))

    def create(store: sa.Connection) -> dict[str, Any]:
        # No definition can take a built-in agent away.
        if details["agent_name"] not in AGENTS:
            resolve_agent(store, backend_of(request).settings, scope, details["agent_name"])
        return _describe(sessions.create(store, scope, **details))

    return success(await write_once(request, create), 201)


@router.get("/sessions")
async def list_sessions(request: Request, offset: Offset = 0, limit: PageSize = 100) -> Response:
    rows, total = await backend_of(request).database.read(
        sessions.page, caller_of(request).scope, offset, limit
    )
    return success({"sessions": [_describe(row) for row in rows], "total": total})


@router.get("/sessions/{session_id}")
async def get_session(request: Request, session_id: str) -> Response:
    return success(
        _describe(await backend_of(request).database.read(sessions.get, session_of(request, session_id)))
    )


@router.patch("/sessions/{session_id}", openapi_extra=takes(SessionDetails))
async def change_session(request: Request, session_id: str) -> Response:
    session = session_of(request, session_id)
    details = (await body_of(request, SessionDetails)).model_dump(exclude_unset=True)
    return success(
        await write_once(request, lambda store: _describe(sessions.update(store, session, **details)))
    )


@router.delete("/sessions/{session_id}")
async def delete_session(request: Request, session_id: str) -> Response:
    """Stops the session's work and removes its files, versions, results and events. The ledger stays."""
    await backend_of(request).delete_session(session_of(request, session_id), await receipt_of(request))
    return success({"session_id": session_id})

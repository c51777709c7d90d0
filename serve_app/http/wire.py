"""From requests to the runtime's types, and back."""

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import orjson
import sqlalchemy as sa
from fastapi import Query
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message, Receive

from graph_kernels.errors import CodedError
from runtime.calls import DEFAULT_WAIT_SECONDS, CallOptions
from runtime.ids import digest
from runtime.replies import Model, Reply, parse
from runtime.store import receipts
from runtime.tenancy.authentication import Caller
from runtime.tenancy.scope import SessionKey
from runtime.tools.schemas import schema_of

if TYPE_CHECKING:
    from serve_app.backend import Backend

Offset = Annotated[int, Query(ge=0, le=2**53)]
PageSize = Annotated[int, Query(ge=1, le=10_000)]

_EXTRA_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}
_WAIT = re.compile(r'\bwait\s*=\s*"?(\d+(?:\.\d+)?)')


def backend_of(request: Request) -> "Backend":
    backend: Backend = request.app.state.backend
    return backend


def caller_of(request: Request) -> Caller:
    caller: Caller = request.scope["graphray.caller"]
    return caller


def claimed_scope(headers: Mapping[str, str]) -> tuple[str | None, str | None]:
    return headers.get("x-scope-tenant"), headers.get("x-scope-user")


def session_of(request: Request, session_id: str) -> SessionKey:
    return SessionKey(caller_of(request).scope, session_id)


def respond(reply: Reply) -> Response:
    return Response(reply.body, reply.status, _EXTRA_HEADERS.get(reply.status), "application/json")


def success(fields: dict[str, Any], status: int = 200) -> Response:
    return respond(Reply(status, orjson.dumps({"success": True, **fields})))


def attachment(filename: str) -> dict[str, str]:
    """Headers that keep a browser from running a user's file as a page of this server."""
    disposition = f"attachment; filename*=UTF-8''{quote(filename, safe='')}"
    return {
        "Content-Disposition": disposition,
        "X-Content-Type-Options": "nosniff",
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }


async def body_of(request: Request, model: type[Model]) -> Model:
    """The body is JSON whatever its Content-Type, since `curl -d` names another."""
    try:
        return parse(model, orjson.loads(await request.body() or b"{}"))
    except orjson.JSONDecodeError as error:
        raise CodedError("INVALID_JSON", f"The body is not JSON: {error}.") from None


def replaying(body: bytes, receive: Receive) -> Receive:
    """For an application that is handed a request whose body has been read."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def takes(model: type[BaseModel]) -> dict[str, Any]:
    """Tells OpenAPI of a body that the route reads with `body_of`."""
    return {"requestBody": {"content": {"application/json": {"schema": schema_of(model)}}}}


def call_options(request: Request, **fixed: Any) -> CallOptions:
    prefer = ",".join(request.headers.getlist("prefer")).lower()
    wait = _WAIT.search(prefer) if prefer else None
    return CallOptions(
        wait=float(wait[1]) if wait else DEFAULT_WAIT_SECONDS,
        respond_async="respond-async" in prefer,
        use_cache="no-cache" not in request.headers.get("cache-control", "").lower(),
        idempotency_key=request.headers.get("idempotency-key"),
        **fixed,
    )


async def receipt_of(request: Request) -> receipts.Receipt | None:
    key = request.headers.get("idempotency-key")
    if not key:
        return None
    caller = caller_of(request)
    body = orjson.loads(await request.body() or b"{}") if request.method != "DELETE" else None
    return receipts.Receipt(
        digest(caller.scope, caller.secret, key), digest(request.method, request.scope["path"], body)
    )


async def write_once(request: Request, change: Callable[[sa.Connection], receipts.Answer]) -> receipts.Answer:
    return await backend_of(request).database.write(receipts.once, await receipt_of(request), change)

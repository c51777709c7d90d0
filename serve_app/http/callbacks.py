"""What a receiver of callbacks needs to know."""

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from runtime.callbacks import outbox
from runtime.callbacks.signing import signing_key
from serve_app.http.wire import Offset, PageSize, backend_of, caller_of, session_of, success

router = APIRouter(tags=["callbacks"])


@router.get("/callbacks/signing-key")
async def get_signing_key(request: Request) -> Response:
    """The key that verifies the callbacks of the caller's own sessions."""
    response = success({"signing_key": signing_key(backend_of(request).settings, caller_of(request).scope)})
    response.headers["Cache-Control"] = "no-store"
    return response


@router.get("/sessions/{session_id}/callbacks")
async def list_callbacks(
    request: Request, session_id: str, offset: Offset = 0, limit: PageSize = 100
) -> Response:
    """Each callback's status, attempts and last error, newest first."""
    session = session_of(request, session_id)
    return success(
        {"callbacks": await backend_of(request).database.read(outbox.page, session, offset, limit)}
    )

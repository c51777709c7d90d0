"""Exports, reports and published files."""

import asyncio

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import FileResponse, Response

from runtime.store import artifacts
from runtime.tenancy.scope import SessionKey
from serve_app.backend import Backend
from serve_app.http.wire import Offset, PageSize, attachment, backend_of, session_of, success, write_once

router = APIRouter(tags=["artifacts"])


@router.get("/sessions/{session_id}/artifacts")
async def list_artifacts(
    request: Request, session_id: str, offset: Offset = 0, limit: PageSize = 1000
) -> Response:
    """Newest first."""
    session = session_of(request, session_id)
    rows, total = await backend_of(request).database.read(artifacts.page, session, offset, limit)
    return success({"artifacts": rows, "total": total})


@router.get("/sessions/{session_id}/artifacts/{artifact_id}")
async def get_artifact(request: Request, session_id: str, artifact_id: str) -> Response:
    """The file itself. A `Range` header resumes a download."""
    return await download(backend_of(request), session_of(request, session_id), artifact_id)


async def download(backend: Backend, session: SessionKey, artifact_id: str) -> Response:
    artifact = await backend.database.read(artifacts.get, session, artifact_id)
    path = await asyncio.to_thread(backend.blobs.path, session.id, artifact.blob)
    return FileResponse(path, headers=attachment(artifact.name), media_type=artifact.media_type)


@router.delete("/sessions/{session_id}/artifacts/{artifact_id}")
async def delete_artifact(request: Request, session_id: str, artifact_id: str) -> Response:
    session = session_of(request, session_id)
    deleted = await write_once(
        request, lambda connection: {"blob": artifacts.delete(connection, session, artifact_id).blob}
    )
    backend_of(request).blobs.remove(session_id, [deleted["blob"]])
    return success({"artifact_id": artifact_id})

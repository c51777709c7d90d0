"""Files on their way in: whole, or in parts that any replica takes."""

import asyncio
import hashlib
import re
from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from graph_kernels.errors import CodedError
from runtime.ids import new_id
from runtime.replies import PENDING, Reply, parse
from runtime.sessions.manifest import StoredFile
from runtime.store import manifests, sessions, tenants
from runtime.tenancy.scope import SessionKey
from runtime.tools.files import FileArguments, store_file
from serve_app.http.wire import backend_of, call_options, caller_of, respond, session_of

CHUNK_BYTES = 2**20
FILE_PATH = "/sessions/{session_id}/files/{filename}"
_BINARY = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}

router = APIRouter(tags=["files"])


@router.put(FILE_PATH, openapi_extra={"requestBody": _BINARY})
async def put_file(request: Request, session_id: str, filename: str) -> Response:
    """The body is the file, or its first part. It replaces any file of the same name."""
    return await upload(request, session_of(request, session_id), filename)


@router.patch(FILE_PATH, openapi_extra={"requestBody": _BINARY})
async def patch_file(request: Request, session_id: str, filename: str) -> Response:
    """The body is the part that starts at the header `Upload-Offset`, which must be the size so far.
    Once a part has given `Upload-Length`, the file cannot be read until it has that size."""
    return await upload(request, session_of(request, session_id), filename)


@router.head(FILE_PATH)
async def head_file(request: Request, session_id: str, filename: str) -> Response:
    """The header `Upload-Offset` tells where the next part starts."""
    return await progress(request, session_of(request, session_id), filename)


async def progress(request: Request, session: SessionKey, filename: str) -> Response:
    file = (await backend_of(request).database.read(manifests.load, session)).files.get(filename)
    headers = {"Upload-Offset": str(file.size if file else 0), "Cache-Control": "no-store"}
    if file and file.promised_size is not None:
        headers["Upload-Length"] = str(file.promised_size)
    return Response(status_code=200 if file else 404, headers=headers)


async def upload(
    request: Request,
    session: SessionKey,
    filename: str,
    on_received: Callable[[StoredFile], Awaitable[None]] | None = None,
) -> Response:
    """`on_received` sees the file as it is about to become, and may refuse it."""
    backend = backend_of(request)
    await backend.database.read(sessions.get, session)
    parse(FileArguments, {"filename": filename})
    offset, length = _number(request, "Upload-Offset"), _number(request, "Upload-Length")
    if (request.method == "PATCH" and offset is None) or (request.method == "PUT" and offset):
        raise CodedError("INVALID_ARGUMENT", "A further part is a PATCH with the header Upload-Offset.")
    offset = offset if request.method == "PATCH" else None
    size = int(request.headers.get("content-length", 0))
    tenants.check_stored_bytes(max(size, length or 0), caller_of(request).quotas)

    blob = new_id("file")
    try:
        path = backend.blobs.path_to_stage(session.id, blob)
        content_hash = await _receive(request, path, with_hash="idempotency-key" in request.headers)
        # Before the job is stored, since a job that is acknowledged must find its file after a power cut.
        staged = await asyncio.to_thread(backend.blobs.seal, session.id, blob)
        if on_received:
            manifest = await backend.database.read(manifests.load, session)
            await on_received(manifest.file_with(filename, staged, offset, length))
    except BaseException:
        backend.blobs.remove(session.id, [blob])
        raise
    options = call_options(request, identity=[filename, content_hash, offset, length], staged=staged)
    arguments = {"filename": filename, "blob": blob, "offset": offset, "promised_size": length}
    reply = await backend.tools.call(session, store_file, arguments, options)
    # After a refusal or a repeated request the blob is of no use. If the outcome is open, the sweep decides.
    is_settled = reply.status != PENDING and reply.status < 500
    if is_settled and blob not in await backend.database.read(manifests.blob_names, session.id):
        backend.blobs.remove(session.id, [blob])
    return _with_offset(reply)


def _with_offset(reply: Reply) -> Response:
    response = respond(reply)
    if (size := reply.json().get("size")) is not None:
        response.headers["Upload-Offset"] = str(size)
    return response


def _number(request: Request, header: str) -> int | None:
    text = request.headers.get(header)
    if text is not None and not re.fullmatch("[0-9]{1,15}", text):
        raise CodedError("INVALID_ARGUMENT", f"The header {header} must be a whole number of bytes.")
    return None if text is None else int(text)


async def _receive(request: Request, path: Path, *, with_hash: bool) -> str:
    content_hash, pending, pending_bytes = hashlib.sha256(), list[bytes](), 0
    with path.open("wb") as file:

        def write() -> None:
            file.writelines(pending)
            for chunk in pending if with_hash else ():
                content_hash.update(chunk)
            pending.clear()

        async for chunk in request.stream():
            pending.append(chunk)
            pending_bytes += len(chunk)
            if pending_bytes >= 4 * CHUNK_BYTES:
                await asyncio.to_thread(write)
                pending_bytes = 0
        write()
    return content_hash.hexdigest()

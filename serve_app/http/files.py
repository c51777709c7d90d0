"""Uploaded files, and whole results, in and out."""

import asyncio
import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from graph_kernels.formats.table_writers import WRITERS, TableFormat
from runtime.ids import new_id
from runtime.replies import PENDING, parse
from runtime.store import manifests, sessions, tenants
from runtime.tools.files import FileArguments, delete_file, store_file
from runtime.tools.stored import open_result
from serve_app.http.wire import attachment, backend_of, call_options, caller_of, respond, session_of, success

_CHUNK_BYTES = 2**20
_BINARY_BODY = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}

router = APIRouter(tags=["files"])


@router.put("/sessions/{session_id}/files/{filename}", openapi_extra={"requestBody": _BINARY_BODY})
async def put_file(request: Request, session_id: str, filename: str) -> Response:
    """The body is the file. It replaces any file of the same name."""
    backend, session = backend_of(request), session_of(request, session_id)
    await backend.database.read(sessions.get, session)
    parse(FileArguments, {"filename": filename})
    tenants.check_stored_bytes(int(request.headers.get("content-length", 0)), caller_of(request).quotas)

    blob = new_id("file")
    try:
        content_hash = await _receive(request, backend.blobs.path_to_stage(session_id, blob))
        # Before the job is stored, since a job that is acknowledged must find its file after a power cut.
        staged = await asyncio.to_thread(backend.blobs.seal, session_id, blob)
    except BaseException:
        backend.blobs.remove(session_id, [blob])
        raise
    options = call_options(request, identity=[filename, content_hash], staged=staged)
    reply = await backend.tools.call(session, store_file, {"filename": filename, "blob": blob}, options)
    # After a refusal or a repeated request the blob is of no use. If the outcome is open, the sweep decides.
    is_settled = reply.status != PENDING and reply.status < 500
    if is_settled and blob not in await backend.database.read(manifests.blob_names, session_id):
        backend.blobs.remove(session_id, [blob])
    return respond(reply)


async def _receive(request: Request, path: Path) -> str:
    content_hash, pending = hashlib.sha256(), bytearray()
    with path.open("wb") as file:

        def write() -> None:
            content_hash.update(pending)
            file.write(pending)
            pending.clear()

        async for chunk in request.stream():
            pending += chunk
            if len(pending) >= _CHUNK_BYTES:
                await asyncio.to_thread(write)
        write()
    return content_hash.hexdigest()


@router.get("/sessions/{session_id}/files")
async def list_files(request: Request, session_id: str) -> Response:
    manifest = await backend_of(request).database.read(manifests.load, session_of(request, session_id))
    files = [
        {"filename": name, "size": file.size, "created_at": file.created_at}
        for name, file in sorted(manifest.files.items())
    ]
    return success({"files": files})


@router.get("/sessions/{session_id}/files/{filename}")
async def get_file(request: Request, session_id: str, filename: str) -> Response:
    backend, missed = backend_of(request), None
    while True:
        manifest = await backend.database.read(manifests.load, session_of(request, session_id))
        stored = manifest.file(filename)
        try:
            chunks = _read(backend.blobs.path(session_id, stored.blob).open("rb"))
        except FileNotFoundError:
            if stored == missed:
                raise
            # It was replaced just now.
            missed = stored
            continue
        headers = {**attachment(filename), "Content-Length": str(stored.size)}
        return StreamingResponse(chunks, headers=headers, media_type="application/octet-stream")


def _read(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk


@router.delete("/sessions/{session_id}/files/{filename}")
async def remove_file(request: Request, session_id: str, filename: str) -> Response:
    session, arguments = session_of(request, session_id), {"filename": filename}
    return respond(
        await backend_of(request).tools.call(session, delete_file, arguments, call_options(request))
    )


@router.get("/sessions/{session_id}/results/{result_id}")
async def download_result(
    request: Request, session_id: str, result_id: str, format: TableFormat = "json"
) -> Response:
    """The whole table of an analysis."""
    backend = backend_of(request)
    await backend.database.read(sessions.get, session_of(request, session_id))
    table, _ = open_result(backend.blobs, session_id, result_id)
    writer = WRITERS[format]
    headers = None if format == "json" else attachment(f"{result_id}.{format}")
    return StreamingResponse(
        writer.write(table.batches(writer.batch_rows)), headers=headers, media_type=writer.media_type
    )

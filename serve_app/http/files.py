"""Uploaded files and whole results, on their way out."""

import asyncio
from collections.abc import Iterator
from typing import BinaryIO

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from graph_kernels.formats.table_writers import WRITERS, TableFormat
from runtime.reports.sources import describe_kept
from runtime.store import jobs, manifests, sessions
from runtime.tools.files import delete_file
from runtime.tools.stored import open_result
from serve_app.http.uploads import CHUNK_BYTES, FILE_PATH
from serve_app.http.wire import PageSize, attachment, backend_of, call_options, respond, session_of, success

router = APIRouter(tags=["files"])


@router.get("/sessions/{session_id}/files")
async def list_files(request: Request, session_id: str) -> Response:
    manifest = await backend_of(request).database.read(manifests.load, session_of(request, session_id))
    files = [
        {"filename": name, "size": file.size, "is_whole": file.is_whole, "created_at": file.created_at}
        for name, file in sorted(manifest.files.items())
    ]
    return success({"files": files})


@router.get(FILE_PATH)
async def get_file(request: Request, session_id: str, filename: str) -> Response:
    backend, missed = backend_of(request), None
    while True:
        manifest = await backend.database.read(manifests.load, session_of(request, session_id))
        stored = manifest.whole_file(filename)
        try:
            path = await asyncio.to_thread(backend.blobs.joined, session_id, stored.parts)
            chunks = _read(path.open("rb"))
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
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


@router.delete(FILE_PATH)
async def remove_file(request: Request, session_id: str, filename: str) -> Response:
    session, arguments = session_of(request, session_id), {"filename": filename}
    return respond(
        await backend_of(request).tools.call(session, delete_file, arguments, call_options(request))
    )


@router.get("/sessions/{session_id}/results")
async def list_results(request: Request, session_id: str, limit: PageSize = 50) -> Response:
    """The stored tables of the latest 1,000 jobs, newest first, each with the call that made it."""
    backend = backend_of(request)
    ids = await backend.database.read(jobs.latest_results, session_of(request, session_id), limit)
    return success({"results": await asyncio.to_thread(describe_kept, backend.blobs, session_id, ids)})


@router.get("/sessions/{session_id}/results/{result_id}")
async def download_result(
    request: Request, session_id: str, result_id: str, format: TableFormat = "json"
) -> Response:
    """The whole table of an analysis."""
    backend = backend_of(request)
    await backend.database.read(sessions.get, session_of(request, session_id))
    table, _ = await asyncio.to_thread(open_result, backend.blobs, session_id, result_id)
    writer = WRITERS[format]
    headers = None if format == "json" else attachment(f"{result_id}.{format}")
    return StreamingResponse(
        writer.write(table.batches(writer.batch_rows)), headers=headers, media_type=writer.media_type
    )

"""Stored results and artifacts as MCP resources, and the links and pictures that go with a reply."""

import asyncio
import base64
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import mcp_types as mcp

from graph_kernels.errors import CodedError
from graph_kernels.formats.table_writers import WRITERS
from runtime.replies import not_found
from runtime.sessions.manifest import Artifact
from runtime.store import artifacts, outputs, sessions
from runtime.tenancy.scope import Scope, SessionKey
from runtime.tools.stored import open_result
from serve_app.backend import Backend

MAX_RESOURCE_BYTES = 16 * 2**20

_JSON = "application/json"
_URI = re.compile(r"graphray://sessions/(\w+)/(results|artifacts)/(\w+)")
_PAGE = 100
_ARTIFACT_ID = re.compile(rb'"(art_[0-9a-f]{24})"')
_MOST_ATTACHED = 8
# What models can see. In base64 this size stays under the 5 MB that their providers accept.
_PICTURES = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp"})
_MAX_PICTURE_BYTES = 3_500_000


def _uri(session_id: str, output_id: str) -> str:
    kind = "results" if output_id.startswith("res_") else "artifacts"
    return f"graphray://sessions/{session_id}/{kind}/{output_id}"


async def list_resources(backend: Backend, scope: Scope, cursor: str | None) -> mcp.ListResourcesResult:
    if cursor and not re.fullmatch("[0-9]{1,12}", cursor):
        raise CodedError("INVALID_ARGUMENT", "The cursor is not one that this server gave.")
    offset = int(cursor or 0)
    rows = await backend.database.read(outputs.page, scope, offset, _PAGE + 1)
    resources = [
        mcp.Resource(uri=_uri(row.session_id, row.id), name=row.name, mime_type=row.media_type or _JSON)
        for row in rows[:_PAGE]
    ]
    next_cursor = str(offset + _PAGE) if len(rows) > _PAGE else None
    return mcp.ListResourcesResult(resources=resources, next_cursor=next_cursor)


async def read_resource(backend: Backend, scope: Scope, uri: str) -> mcp.ReadResourceResult:
    if not (match := _URI.fullmatch(uri)):
        raise not_found("resource", uri)
    session, output_id = SessionKey(scope, match[1]), match[3]
    if match[2] == "results":
        await backend.database.read(sessions.get, session)
        table, _ = await asyncio.to_thread(open_result, backend.blobs, session.id, output_id)
        writer = WRITERS["json"]
        media_type = _JSON
        content = await asyncio.to_thread(_bounded, writer.write(table.batches(writer.batch_rows)), uri)
    else:
        artifact = await backend.database.read(artifacts.get, session, output_id)
        _check_size(artifact.size, uri)
        media_type, content = artifact.media_type, await _content(backend, session, artifact)
    if media_type.startswith("text/") or media_type.partition(";")[0].endswith(("json", "xml")):
        with suppress(UnicodeDecodeError):
            text = mcp.TextResourceContents(uri=uri, mime_type=media_type, text=content.decode())
            return mcp.ReadResourceResult(contents=[text])
    blob = mcp.BlobResourceContents(uri=uri, mime_type=media_type, blob=base64.b64encode(content).decode())
    return mcp.ReadResourceResult(contents=[blob])


async def attachments(
    backend: Backend, session: SessionKey, body: bytes, fields: dict[str, Any]
) -> list[mcp.ContentBlock]:
    """A link to the reply's table and to each artifact that it names, and those that are pictures."""
    pictures: list[mcp.ContentBlock] = []
    links: list[mcp.ContentBlock] = []
    if result_id := fields.get("result_id"):
        links.append(mcp.ResourceLink(uri=_uri(session.id, result_id), name=result_id, mime_type=_JSON))
    for artifact_id in list(dict.fromkeys(_ARTIFACT_ID.findall(body)))[:_MOST_ATTACHED]:
        # It may have been deleted since, or be only a node with such a name.
        with suppress(CodedError, FileNotFoundError):
            artifact = await backend.database.read(artifacts.get, session, artifact_id.decode())
            uri, media_type = _uri(session.id, artifact.artifact_id), artifact.media_type
            links.append(mcp.ResourceLink(uri=uri, name=artifact.name, mime_type=media_type))
            if media_type in _PICTURES and artifact.size <= _MAX_PICTURE_BYTES:
                data = base64.b64encode(await _content(backend, session, artifact)).decode()
                pictures.append(mcp.ImageContent(data=data, mime_type=media_type))
    return pictures + links


async def _content(backend: Backend, session: SessionKey, artifact: Artifact) -> bytes:
    return await asyncio.to_thread(lambda: backend.blobs.path(session.id, artifact.blob).read_bytes())


def _bounded(chunks: Iterable[bytes], uri: str) -> bytes:
    content = bytearray()
    for chunk in chunks:
        content += chunk
        _check_size(len(content), uri)
    return bytes(content)


def _check_size(size: int, uri: str) -> None:
    if size > MAX_RESOURCE_BYTES:
        raise CodedError(
            "LIMIT_EXCEEDED",
            f"A resource is read whole only up to {MAX_RESOURCE_BYTES // 2**20} MiB. Page a table with "
            f"get_result, or download it from {uri.removeprefix('graphray:/')}.",
        )

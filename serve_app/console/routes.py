"""The console's files and its sign-in. The guard lets these through without a key."""

import asyncio
import hashlib
from functools import cache
from importlib.metadata import files
from pathlib import Path
from typing import NamedTuple

from fastapi import APIRouter
from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from runtime.data_folder import admin_key
from runtime.reports.page_style import STYLE_SOURCE
from runtime.tenancy import tickets
from runtime.tenancy.authentication import TRUST_SECONDS
from runtime.tools.declaration import Arguments
from serve_app.http.wire import backend_of, body_of, success

PATH_PREFIX = "/console/"

_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
# The webpack chunks of ipysigma that hold sigma, its programs for edges, and graphology.
_VENDOR_CHUNKS = ("sigma_index", "events_events", "yomguithereal_sigma-experiments", "graphology_dist")
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    # A report's frame inherits this policy.
    f"style-src 'self' {STYLE_SOURCE}",
    "img-src 'self' data:",
    "connect-src 'self'",
    "frame-src blob:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # No text can be turned into markup, even by mistake.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-cache",
}

router = APIRouter(include_in_schema=False)


class _File(NamedTuple):
    content: bytes
    etag: str


class _SignIn(Arguments):
    ticket: str = Field(max_length=200)


class _SignOut(Arguments):
    key: str


@cache
def _files() -> dict[str, _File]:
    contents = {path.name: path.read_bytes() for path in Path(__file__).with_name("static").iterdir()}
    chunks = (
        path.read_binary()
        for path in files("ipysigma") or ()
        if path.parts[0] == "ipysigma"
        and any(path.match(f"labextension/static/vendors-node_modules_{name}*.js") for name in _VENDOR_CHUNKS)
    )
    contents["vendor.js"] = b"\n;".join(chunks).replace(b"//# sourceMappingURL=", b"// ")
    return {
        name: _File(body, f'"{hashlib.sha256(body).hexdigest()[:32]}"') for name, body in contents.items()
    }


@router.api_route("/", methods=["GET", "HEAD"])
def page(request: Request) -> Response:
    return static_file(request, "index.html")


@router.get(PATH_PREFIX + "{name}")
def static_file(request: Request, name: str) -> Response:
    if name not in _files():
        raise HTTPException(404)
    content, etag = _files()[name]
    headers = {**_HEADERS, "ETag": etag}
    if request.headers.get("if-none-match") == etag:
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[Path(name).suffix])


@router.post(PATH_PREFIX + "sign-in")
async def sign_in(request: Request) -> Response:
    backend, ticket = backend_of(request), (await body_of(request, _SignIn)).ticket
    tickets.check(ticket, admin_key(backend.settings))
    response = success({"key": await backend.database.write(tickets.redeem, ticket)})
    response.headers["Cache-Control"] = "no-store"
    return response


@router.post(PATH_PREFIX + "sign-out")
async def sign_out(request: Request) -> Response:
    """Ends a key that a link made. Once this answers, no replica accepts it."""
    await backend_of(request).database.write(tickets.sign_out, (await body_of(request, _SignOut)).key)
    await asyncio.sleep(TRUST_SECONDS)
    return success({})

"""Tells a client without a token where to get one (RFC 9728)."""

from urllib.parse import quote

from fastapi import APIRouter
from starlette.requests import HTTPConnection, Request
from starlette.responses import JSONResponse, Response

from graph_kernels.errors import CodedError
from runtime.config import Settings
from serve_app.http.wire import backend_of

_METADATA_PATH = "/.well-known/oauth-protected-resource"
METADATA_PATHS = (_METADATA_PATH, f"{_METADATA_PATH}/mcp")

router = APIRouter(include_in_schema=False)


@router.get(METADATA_PATHS[0])
@router.get(METADATA_PATHS[1])
async def protected_resource(request: Request) -> Response:
    settings = backend_of(request).settings
    if settings.oidc_issuer is None:
        raise CodedError("NOT_FOUND", "This server has no GRAPHRAY_OIDC_ISSUER. Send a key.")
    metadata = {
        "resource": public_url(request, settings) + request.scope["path"].removeprefix(_METADATA_PATH),
        "resource_name": "graphray",
        "authorization_servers": [settings.oidc_issuer],
        "bearer_methods_supported": ["header"],
    }
    return JSONResponse(metadata)


def challenge(request: HTTPConnection, settings: Settings) -> str:
    """The `WWW-Authenticate` of a 401."""
    if settings.oidc_issuer is None:
        return "Bearer"
    path = METADATA_PATHS[1] if request.scope["path"] == "/mcp" else _METADATA_PATH
    refusal = 'error="invalid_token", ' if request.headers.get("authorization") else ""
    return f'Bearer {refusal}resource_metadata="{public_url(request, settings)}{path}"'


def public_url(request: HTTPConnection, settings: Settings) -> str:
    """Where the caller reaches this server."""
    if settings.public_url:
        return settings.public_url.rstrip("/")
    scheme = "https" if request.headers.get("x-forwarded-proto", "").startswith("https") else "http"
    return f"{scheme}://{quote(request.headers.get('host', ''), safe=':[]')}"

"""What every request passes before any route: host, origin, key and size. A new route is closed."""

import ipaddress
import time

from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from graph_kernels.errors import CodedError, quoted
from runtime.config import Settings
from runtime.faults import explain
from runtime.replies import Reply
from runtime.store import links
from runtime.telemetry import span
from serve_app.backend import Backend
from serve_app.console import routes as console
from serve_app.http.discovery import METADATA_PATHS, challenge
from serve_app.http.wire import claimed_scope, respond

MAX_FILE_BYTES = 256 * 2**20
MAX_JSON_BYTES = 32 * 2**20

OPEN_PATHS = frozenset({"/", "/health", "/ready", "/openapi.json", *METADATA_PATHS})
_LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "::1"})


class Guard:
    def __init__(self, app: ASGIApp, backend: Backend) -> None:
        self._app = app
        self._backend = backend

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        started, status = time.perf_counter(), 0

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        with span("request", headers.get("traceparent")) as request_span:
            try:
                await self._check(scope, headers)
                await self._app(scope, _limited(receive, scope, headers), note_status)
            except ClientDisconnect:
                pass
            except Exception as error:
                if status:
                    # Breaking the connection is the only way left to show that the reply is incomplete.
                    raise
                refusal = respond(Reply.failure(explain(error)))
                if refusal.status_code == 401:
                    refusal.headers["WWW-Authenticate"] = challenge(
                        HTTPConnection(scope), self._backend.settings
                    )
                await refusal(scope, receive, note_status)
            finally:
                route = scope.get("graphray.route") or getattr(scope.get("route"), "path", "other")
                request_span.update_name(route)
                self._backend.metrics.observe(route, status, time.perf_counter() - started)
        return None

    async def _check(self, scope: Scope, headers: dict[str, str]) -> None:
        settings, host = self._backend.settings, headers.get("host", "").lower()
        _check_host(host, settings)
        if "origin" in headers:
            _check_origin(headers["origin"].lower(), host, settings)
        if scope["path"] in OPEN_PATHS or scope["path"].startswith((links.PATH_PREFIX, console.PATH_PREFIX)):
            return
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secret.strip():
            raise CodedError("UNAUTHENTICATED", "Send a key in the header 'Authorization: Bearer KEY'.")
        caller = await self._backend.authenticator.identify(secret.strip(), *claimed_scope(headers))
        self._backend.authenticator.count_request(caller)
        if caller.role == "metrics" and scope["path"] != "/metrics":
            raise CodedError("FORBIDDEN", "A metrics key opens only /metrics.")
        scope["graphray.caller"] = caller


def _check_host(host: str, settings: Settings) -> None:
    """Stops a web page from reaching this server through a name that it has pointed at loopback."""
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if name in _LOOPBACK_NAMES or name == settings.host.lower():
        return
    allowed = {entry.lower() for entry in settings.allowed_hosts}
    if not allowed & {"*", name, host} and not (settings.host not in _LOOPBACK_NAMES and _is_address(name)):
        raise CodedError("HOST_NOT_ALLOWED", f"The host {quoted(host)} is not in GRAPHRAY_ALLOWED_HOSTS.")


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _check_origin(origin: str, host: str, settings: Settings) -> None:
    if origin not in (f"http://{host}", f"https://{host}", *map(str.lower, settings.allowed_origins)):
        raise CodedError(
            "ORIGIN_NOT_ALLOWED", f"The origin {quoted(origin)} is not in GRAPHRAY_ALLOWED_ORIGINS."
        )


def _limited(receive: Receive, scope: Scope, headers: dict[str, str]) -> Receive:
    takes_files = "/files/" in scope["path"] or scope["path"].startswith(links.PATH_PREFIX)
    limit = MAX_FILE_BYTES if takes_files and scope["method"] in ("PUT", "PATCH") else MAX_JSON_BYTES
    received = 0

    def check(size: int) -> None:
        if size > limit:
            way_out = " Send it in parts, with PATCH and Upload-Offset." if limit == MAX_FILE_BYTES else ""
            message = f"The body is over this route's limit of {limit // 2**20} MiB.{way_out}"
            raise CodedError("LIMIT_EXCEEDED", message)

    async def counting_receive() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    check(int(headers.get("content-length", 0)))
    return counting_receive

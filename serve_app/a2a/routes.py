"""The SDK's routes for both bindings and both versions, under each agent's path."""

import logging
from collections.abc import Awaitable, Callable

from a2a.server.context import ServerCallContext
from a2a.server.request_handlers.response_helpers import build_error_response
from a2a.server.routes import ServerCallContextBuilder, create_jsonrpc_routes, create_rest_routes
from a2a.utils.constants import A2A_JSON_MEDIA_TYPE
from a2a.utils.error_handlers import build_rest_error_payload
from a2a.utils.errors import ContentTypeNotSupportedError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router

from serve_app.a2a.cards import card_response
from serve_app.a2a.handler import Handler
from serve_app.a2a.visit import Visit

_AGENT = "/a2a/{agent}"
_CARD = ".well-known/agent-card.json"
# Clients of 0.3 name no version, so they have a base URL of their own. Older ones ask for `agent.json`.
_CARDS_OF_0_3 = (f"v0.3/{_CARD}", ".well-known/agent.json")
_JSON = "application/json"
_WRONG_TYPE = ContentTypeNotSupportedError(f"Send the body as {_JSON}.")

Endpoint = Callable[[Request], Awaitable[Response]]


class _Contexts(ServerCallContextBuilder):
    def build(self, request: Request) -> ServerCallContext:
        visit: Visit = request.state.visit
        # With the tenant set, the SDK refuses a request that names another.
        return ServerCallContext(
            tenant=visit.at.scope.tenant, state={"headers": request.headers, "visit": visit}
        )


def a2a_router() -> Router:
    # It logs the arguments of each request that it refuses. Our own faults are logged where they occur.
    logging.getLogger("a2a").setLevel(logging.CRITICAL)
    handler, contexts = Handler(), _Contexts()
    [rpc] = create_jsonrpc_routes(handler, _AGENT, contexts, enable_v0_3_compat=True)
    rest = create_rest_routes(handler, contexts, enable_v0_3_compat=True, path_prefix=_AGENT)
    routes = [
        *(_route(path, rpc.endpoint, ["POST"], is_rpc=True) for path in (_AGENT, f"{_AGENT}/")),
        *(_route(f"{_AGENT}/{path}", _card, ["GET"]) for path in (_CARD, *_CARDS_OF_0_3)),
        # The last of the SDK's is a mount for a tenant in the path.
        *(_route(r.path, r.endpoint, list(r.methods or ())) for r in rest if isinstance(r, Route)),
    ]
    return Router(routes, redirect_slashes=False)


async def _card(request: Request) -> Response:
    version = request.headers.get("a2a-version", "")
    for_0_3 = version.startswith("0.") or request.scope["path"].endswith(_CARDS_OF_0_3)
    return card_response(request.state.visit, for_0_3)


def _route(path: str, endpoint: Endpoint, methods: list[str], is_rpc: bool = False) -> Route:
    async def visit_agent(request: Request) -> Response:
        request.scope["graphray.route"] = path
        if version := request.query_params.get("A2A-Version"):
            # The protocol allows it in either place, and the SDK reads the header.
            request.scope["headers"] = [*request.scope["headers"], (b"a2a-version", version.encode())]
        visit = request.state.visit = await Visit.of(request)
        # Read here, since the SDK would take a body over the limit for a fault of its own.
        media_type = request.headers.get("content-type", _JSON).partition(";")[0].strip().lower()
        if await request.body() and media_type not in (_JSON, A2A_JSON_MEDIA_TYPE):
            return _wrong_type(is_rpc)
        response = await endpoint(request)
        if response.media_type == A2A_JSON_MEDIA_TYPE and response.media_type not in request.headers.get(
            "accept", ""
        ):
            response.headers["Content-Type"] = _JSON
        if visit.retry_status:
            response.status_code, response.headers["Retry-After"] = visit.retry_status, "1"
        return response

    return Route(path, visit_agent, methods=methods)


def _wrong_type(is_rpc: bool) -> Response:
    if is_rpc:
        return JSONResponse(build_error_response(None, _WRONG_TYPE))
    return JSONResponse({"error": build_rest_error_payload(_WRONG_TYPE)["error"] | {"code": 415}}, 415)

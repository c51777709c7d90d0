"""The one place that assembles a replica's web application."""

from functools import cache
from http import HTTPStatus
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from graph_kernels.errors import CodedError, quoted
from runtime.replies import Reply, invalid_arguments
from serve_app.a2a.endpoint import A2aEndpoint
from serve_app.backend import Backend
from serve_app.console import routes as console
from serve_app.guard import Guard
from serve_app.http import (
    administration,
    artifacts,
    callbacks,
    discovery,
    events,
    files,
    links,
    operations,
    registry,
    sessions,
    tools,
    turns,
    uploads,
)
from serve_app.http.openapi import describe_api
from serve_app.http.wire import respond
from serve_app.mcp.server import McpEndpoint


def create_app(backend: Backend) -> FastAPI:
    mcp = McpEndpoint(backend)
    middleware = [Middleware(Guard, backend)]
    if origins := backend.settings.allowed_origins:
        middleware.insert(0, Middleware(CORSMiddleware, origins, allow_methods=["*"], allow_headers=["*"]))
    app = FastAPI(
        title="graphray",
        version=version("graphray"),
        # The busiest route is matched first.
        routes=[
            Route(tools.CALL_PATH, tools.call_tool, methods=["POST"]),
            Route("/mcp", mcp),
            Route("/a2a/{rest:path}", A2aEndpoint()),
        ],
        middleware=middleware,
        exception_handlers={HTTPException: _routing_failure, RequestValidationError: _parameter_failure},
        lifespan=lambda app: mcp.run(),
        # These pages load scripts from other hosts.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.backend = backend
    for module in (
        sessions,
        tools,
        turns,
        files,
        uploads,
        links,
        artifacts,
        events,
        callbacks,
        registry,
        administration,
        discovery,
        operations,
        console,
    ):
        app.include_router(module.router)
    app.openapi = cache(lambda: describe_api(app, backend.tools.catalog))  # type: ignore[method-assign]
    return app


async def _routing_failure(request: Request, error: HTTPException) -> Response:
    message = (
        f"{error.detail}: {request.method} {quoted(request.scope['path'])}. The routes are in /openapi.json."
    )
    failure = Reply.failure(CodedError(HTTPStatus(error.status_code).name, message))
    response = respond(failure._replace(status=error.status_code))
    response.headers.update(error.headers or {})
    return response


async def _parameter_failure(request: Request, error: RequestValidationError) -> Response:
    return respond(Reply.failure(invalid_arguments(list(error.errors()))))

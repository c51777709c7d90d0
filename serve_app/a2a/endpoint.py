"""Loads A2A at its first request, since the SDK would add half a second to each replica's start."""

import asyncio
import os
from importlib import import_module

from starlette.types import ASGIApp, Receive, Scope, Send


class A2aEndpoint:
    def __init__(self) -> None:
        self._router: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._router is None:
            # Its own tracing is deprecated, and each request has a span already.
            os.environ["OTEL_INSTRUMENTATION_A2A_SDK_ENABLED"] = "false"
            self._router = (await asyncio.to_thread(import_module, "serve_app.a2a.routes")).a2a_router()
        await self._router(scope, receive, send)

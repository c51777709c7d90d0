"""Web applications on real loopback sockets, for what only a connection shows, such as its closing."""

import asyncio
import itertools
import socket
import threading
from contextlib import asynccontextmanager, contextmanager

import httpx
import uvicorn
from starlette.requests import Request
from starlette.responses import StreamingResponse


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self):
        yield


def _server(app, lifespan):
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        app, lifespan=lifespan, ws="none", log_config=None, timeout_graceful_shutdown=1, interface="asgi3"
    )
    return _Server(config), listener, f"http://127.0.0.1:{listener.getsockname()[1]}"


@asynccontextmanager
async def listening(app):
    """Serves in this event loop, and gives the URL."""
    server, listener, url = _server(app, "auto")
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield url
    finally:
        server.should_exit = True
        await serving


@contextmanager
def balancer(urls, key=None, rewrite=lambda body: body):
    """Sends each request to the next replica. With `key`, it signs in for clients that cannot."""
    replicas = itertools.cycle(urls)

    async def forward(scope, receive, send):
        request = Request(scope, receive)
        headers = [(name, value) for name, value in scope["headers"] if name != b"content-length"]
        headers += [(b"authorization", f"Bearer {key}".encode())] if key else []
        target = httpx.URL(next(replicas), raw_path=scope["raw_path"] + b"?" + scope["query_string"])
        sent = httpx.Request(request.method, target, headers=headers, content=rewrite(await request.body()))
        async with httpx.AsyncHTTPTransport(verify=False) as transport:
            answer = await transport.handle_async_request(sent)
            await StreamingResponse(answer.aiter_raw(), answer.status_code, answer.headers)(
                scope, receive, send
            )

    server, listener, url = _server(forward, "off")
    server.config.date_header = server.config.server_header = False
    thread = threading.Thread(target=lambda: asyncio.run(server.serve([listener])))
    thread.start()
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join()

"""On a cluster, Serve cancels a handler whose client has left, perhaps between a commit and its sequel."""

import asyncio

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_UNFINISHED: set[asyncio.Future[None]] = set()


def outlasting_clients(app: ASGIApp) -> ASGIApp:
    """Turns that cancellation into the disconnect message that any other ASGI server would send."""

    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        left: asyncio.Future[Message] = asyncio.get_running_loop().create_future()

        async def receive_until_left() -> Message:
            if left.done():
                return left.result()
            arriving = asyncio.ensure_future(receive())
            try:
                await asyncio.wait([arriving, left], return_when=asyncio.FIRST_COMPLETED)
                return (arriving if arriving.done() else left).result()
            finally:
                arriving.cancel()

        async def send_until_left(message: Message) -> None:
            if not left.done():
                await send(message)

        handling = asyncio.ensure_future(app(scope, receive_until_left, send_until_left))
        _UNFINISHED.add(handling)
        handling.add_done_callback(_UNFINISHED.discard)
        try:
            await asyncio.shield(handling)
        finally:
            left.set_result({"type": "http.disconnect"})

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        await (handle if scope["type"] == "http" else app)(scope, receive, send)

    return dispatch

import asyncio

import pytest

from serve_app.departures import outlasting_clients


@pytest.mark.anyio
async def test_a_cancelled_handler_finishes_and_hears_of_the_disconnect():
    heard, sent, begun, ended = [], [], asyncio.Event(), asyncio.Event()

    async def app(scope, receive, send):
        await send("before")
        begun.set()
        heard.extend([await receive(), await receive()])
        await send("after")
        ended.set()

    async def send(message):
        sent.append(message)

    serving = asyncio.create_task(outlasting_clients(app)({"type": "http"}, asyncio.Event().wait, send))
    await begun.wait()
    serving.cancel()
    await ended.wait()
    assert serving.cancelled()
    assert heard == [{"type": "http.disconnect"}] * 2
    assert sent == ["before"]

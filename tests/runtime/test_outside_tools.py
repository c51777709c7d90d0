"""Outside MCP servers, which these tests run on loopback and on stdio."""

import asyncio
import socket
import sys

import pytest
import uvicorn

from runtime.config import Settings
from runtime.registry.outside import MAX_REPLY_BYTES, MAX_RESPONSE_BYTES, OutsideTools
from runtime.registry.resolution import resolve_agent
from runtime.tenancy.scope import OPERATOR_SCOPE
from tests.support import outside_server
from tests.support.api import ok
from tests.support.local import SCOPE, until
from tests.support.loopback import Recorder
from tests.support.web import web_client

pytestmark = pytest.mark.anyio


@pytest.fixture
def settings(tmp_path):
    return Settings(data_dir=tmp_path, allowed_outbound_hosts=["127.0.0.1"])


@pytest.fixture
async def url():
    outside_server.calls.clear()
    app = outside_server.server.streamable_http_app(stateless_http=True, json_response=True)

    async def guarded(scope, receive, send):
        assert scope["type"] == "lifespan" or (b"x-key", b"hush") in scope["headers"]
        await app(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(guarded, log_config=None, ws="none", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        await until(lambda: server.started)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        server.should_exit = True
        await serving


async def agent_with(client, store, server, **agent):
    ok(await client.put("/config/tools/far", json=server))
    ok(await client.put("/config/agents/a", json={"outside_servers": ["far"], **agent}))
    return store.run(resolve_agent, store.settings, SCOPE, "a")


async def test_a_tool_that_calls_itself_destructive_needs_approval(session, store, url):
    agent = await agent_with(web_client(session), store, {"url": url, "headers": {"X-Key": "hush"}})
    tools = await OutsideTools(store.settings).list(SCOPE, agent)
    assert [tool.name for tool in tools if tool.needs_approval] == ["far__variables"]


async def test_tools_are_listed_and_called_with_bounded_replies(session, store, url):
    client, outside = web_client(session), OutsideTools(store.settings)
    server = {"url": url, "headers": {"X-Key": "hush"}, "needs_approval": True}
    agent = await agent_with(client, store, server, tools=["far__add", "far__text*"])
    add, repeat = await outside.list(SCOPE, agent)
    assert (add.name, add.description, add.input_schema["required"], add.needs_approval) == (
        "far__add",
        "Adds.",
        ["a", "b"],
        True,
    )
    assert repeat.name.isidentifier()
    assert len(ok(await client.get("/config/tools/far/tools"))["tools"]) == 4

    async def call(name, **arguments):
        return (await outside.call(SCOPE, agent, name, arguments)).json()

    assert await call("far__add", a=1, b=2) == {
        "success": True,
        "content": "3",
        "data": {"result": 3},
        "truncated": False,
    }
    assert (await call("far__add", a="x"))["code"] == "OUTSIDE_TOOL_FAILED"
    assert (await call("far__variables"))["code"] == "TOOL_NOT_FOUND"
    long = await call(repeat.name, times=MAX_REPLY_BYTES)
    assert (long["content"], long["truncated"]) == ("é" * (MAX_REPLY_BYTES // 2), True)
    assert "over 4 MiB" in (await call(repeat.name, times=MAX_RESPONSE_BYTES))["error"]


async def test_a_call_past_its_deadline_has_an_unknown_outcome_and_is_sent_once(session, store, url):
    server = {"url": url, "headers": {"X-Key": "hush"}, "timeout_seconds": 1}
    agent = await agent_with(web_client(session), store, server)
    reply = await OutsideTools(store.settings).call(SCOPE, agent, "far__stall", {})
    await until(lambda: outside_server.calls)
    assert (reply.json()["code"], outside_server.calls) == ("OUTCOME_UNKNOWN", ["stall"])


async def test_a_server_that_cannot_be_used_is_left_out_and_says_why(session, store):
    closed = store.settings.model_copy(update={"allowed_outbound_hosts": []})
    with Recorder(lambda received: (500, {}, {})) as broken:
        agent = await agent_with(web_client(session), store, {"url": broken.url})
        for settings, code in [(closed, "URL_NOT_ALLOWED"), (store.settings, "TOOL_SERVER_UNAVAILABLE")]:
            assert await OutsideTools(settings).list(SCOPE, agent) == []
            assert (await OutsideTools(settings).call(SCOPE, agent, "far__add", {})).json()["code"] == code
            assert bool(broken.received) == (settings is not closed)


async def test_the_operators_stdio_server_gets_only_its_own_variables(session, store, monkeypatch):
    monkeypatch.setenv("GRAPHRAY_MARKER", "hush")
    server = {"command": sys.executable, "args": [outside_server.__file__], "env": {"OWN": "given"}}
    agent = await agent_with(web_client(session, OPERATOR_SCOPE, "operator"), store, server)
    content = (await OutsideTools(store.settings).call(SCOPE, agent, "far__variables", {})).json()["content"]
    assert ("'OWN': 'given'" in content, "hush" in content) == (True, False)

"""MCP through the official client, over a socket and without Ray."""

import asyncio
import base64
import json
import math
from dataclasses import replace

import httpx
import jsonschema
import pytest
from mcp import Client, MCPError

from graphray.bridge.stdio import Bridge
from graphray.bridge.upstream import Upstream
from graphray.client import transfers
from runtime.replies import Reply, not_found
from runtime.tenancy.scope import Scope
from runtime.tools.catalog import CATALOG, listed
from runtime.tools.context import Context
from runtime.tools.declaration import Arguments, Cost, Result, tool
from serve_app.mcp import resources
from serve_app.mcp.listing import describe
from tests.support.local import until
from tests.support.mcp_client import answer, mcp_client
from tests.support.sockets import listening
from tests.support.web import new_key, web_app

pytestmark = pytest.mark.anyio

PNG = b"\x89PNG\r\n\x1a\n\xff"


class Drawn(Result):
    files: list[dict[str, str]]


@tool(Cost.TASK)
def draw(context: Context, arguments: Arguments) -> Drawn:
    """Makes a picture and a text."""
    made = [
        context.stage_artifact("a.png", "image/png", PNG),
        context.stage_artifact("é.csv", "text/csv", b"a,b"),
    ]
    return Drawn(files=[{"artifact_id": artifact.artifact_id} for artifact in made])


@pytest.fixture
async def url(session):
    session.catalog["draw"] = draw
    await session.ask("load_graph", edge_text="\n".join(f"{node} {node + 1}" for node in range(99)))
    async with listening(web_app(session)) as url:
        yield f"{url}/mcp"


@pytest.fixture
def key(store):
    return new_key(store)


def test_every_output_schema_admits_a_job_and_a_failure_but_no_empty_answer():
    for declared in listed(CATALOG):
        validator = jsonschema.Draft202012Validator(describe(declared).output_schema)
        validator.validate(Reply.pending("job_1", "queued").json())
        validator.validate(Reply.failure(not_found("node", "x")).json())
        has_fields = any(field.is_required() for field in declared.result.model_fields.values())
        assert validator.is_valid({"success": True}) != has_fields, declared.name


def test_an_output_schema_admits_a_number_that_json_cannot_hold():
    class Scores(Result):
        mean: float
        by_name: dict[str, float]

    reply = Reply.of(Scores(mean=math.nan, by_name={"a": math.inf}))
    jsonschema.validate(reply.json(), describe(replace(draw, result=Scores)).output_schema)


async def test_the_bridge_sends_a_file_in_parts(url, key, session, tmp_path, monkeypatch):
    monkeypatch.setattr(transfers, "PART_BYTES", 100)
    monkeypatch.setenv("GRAPHRAY_URL", url.removesuffix("/mcp"))
    monkeypatch.setenv("GRAPHRAY_API_KEY", key)
    (path := tmp_path / "chain.csv").write_text("".join(f"n{node},n{node + 1}\n" for node in range(50)))
    upstream = Upstream(session.store.settings)
    async with upstream.http, Client(Bridge(upstream, "local", "").server()) as client:
        loaded = await answer(client, "load_graph_from_upload", filename=str(path), session_id=session.key.id)
        head = await upstream.http.head(f"/sessions/{session.key.id}/files/chain.csv")
    assert (loaded["num_edges"], int(head.headers["Upload-Offset"])) == (50, path.stat().st_size)


def test_hints_tell_reading_from_adding_and_destroying():
    for hints, names in {
        (True, False): ["node_centrality", "get_node_info", "query_graph", "get_job_status"],
        (False, False): ["load_graph", "subgraph_extraction", "undo_graph"],
        (False, True): ["clear_graph", "discard_graph_version", "cancel_job", "upload_file"],
    }.items():
        for name in names:
            annotations = describe(CATALOG[name]).annotations
            assert (annotations.read_only_hint, annotations.destructive_hint) == hints, name


async def test_toolsets_narrow_what_is_listed_and_what_can_be_called(url, key, session):
    async with mcp_client(f"{url}?toolsets=jobs,lookup", key) as client:
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert {"cancel_job", "get_node_info"} <= names
        assert not {"node_centrality", "load_graph"} & names
        refused = await client.call_tool("node_centrality", {"session_id": session.key.id})
        assert refused.structured_content["code"] == "TOOL_NOT_FOUND"
    async with httpx.AsyncClient(headers={"Authorization": f"Bearer {key}"}, verify=False) as http:
        unknown = await http.post(f"{url}?toolsets=job", json={})
    assert unknown.status_code == 400
    assert "jobs" in unknown.json()["error"]


async def test_the_prompt_holds_the_users_words(url, key):
    async with mcp_client(url, key) as client:
        [prompt] = (await client.list_prompts()).prompts
        [message] = (
            await client.get_prompt(prompt.name, {"source": "a.csv", "question": "Who {leads}?"})
        ).messages
        assert message.content.text.startswith("Load a.csv with graphray.\n\nWho {leads}?")
        with pytest.raises(MCPError, match="There is no prompt"):
            await client.get_prompt("other")


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_results_and_artifacts_are_resources_of_their_owner_alone(url, key, session, mode, monkeypatch):
    monkeypatch.setattr(resources, "_PAGE", 2)
    async with mcp_client(url, key, mode) as client:
        _, table = (await client.call_tool("degree_analysis", {"session_id": session.key.id})).content
        rows = json.loads((await client.read_resource(table.uri)).contents[0].text)["rows"]
        stored = await answer(
            client, "get_result", session_id=session.key.id, result_id=table.name, limit=999
        )
        assert sorted(map(str, rows)) == sorted(map(str, stored["rows"]))

        _, picture, png, csv = (await client.call_tool("draw", {"session_id": session.key.id})).content
        assert (picture.type, picture.mime_type, base64.b64decode(picture.data)) == (
            "image",
            "image/png",
            PNG,
        )
        assert base64.b64decode((await client.read_resource(png.uri)).contents[0].blob) == PNG
        assert (csv.name, (await client.read_resource(csv.uri)).contents[0].text) == ("é.csv", "a,b")

        first = await client.list_resources()
        second = await client.list_resources(cursor=first.next_cursor)
        assert sorted(r.uri for r in first.resources + second.resources) == sorted(
            [table.uri, png.uri, csv.uri]
        )
        assert second.next_cursor is None

        monkeypatch.setattr(resources, "MAX_RESOURCE_BYTES", 2)
        for link in (table, csv):
            with pytest.raises(MCPError, match=f"download it from /sessions/{session.key.id}/"):
                await client.read_resource(link.uri)

    async with mcp_client(url, new_key(session.store, Scope("tenant", "colleague")), mode) as stranger:
        assert (await stranger.list_resources()).resources == []
        for link in (table, png):
            with pytest.raises(MCPError, match="There is no session"):
                await stranger.read_resource(link.uri)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("follows_a_job", [False, True])
async def test_progress_rises_until_the_answer(url, key, session, mode, follows_a_job):
    reports = []

    async def note(progress, total, message):
        reports.append((progress, message))

    session.workers.may_return.clear()
    tool, arguments = "node_centrality", {"session_id": session.key.id}
    if follows_a_job:
        async with mcp_client(url, key, mode, Prefer="wait=0") as impatient:
            pending = await answer(impatient, tool, **arguments)
        tool, arguments = "get_job_result", {**arguments, "job_id": pending["job_id"], "wait": 60}
    async with mcp_client(url, key, mode) as client:
        call = asyncio.create_task(client.call_tool(tool, arguments, progress_callback=note))
        await until(lambda: reports and reports[-1][1] == "running")
        await session.live.report(*session.live.job_ids, 1, 0.5, "halfway")
        await until(lambda: reports[-1] == (0.5, "halfway"))
        session.workers.may_return.set()
        assert (await call).structured_content["total"] == 100
    assert [progress for progress, _ in reports] == sorted({progress for progress, _ in reports})


@pytest.mark.parametrize("with_progress", [False, True])
async def test_a_cancelled_call_cancels_its_job_and_changes_nothing(url, key, session, with_progress):
    async def ignore(*report):
        pass

    session.workers.may_return.clear()
    async with mcp_client(url, key) as client:
        arguments = {"session_id": session.key.id, "edge_text": "x y"}
        call = client.call_tool("load_graph", arguments, progress_callback=ignore if with_progress else None)
        call = asyncio.create_task(call)
        await until(lambda: len(session.workers.staged) == 2)
        [job_id] = session.live.job_ids
        call.cancel()
        assert (await session.job(job_id))["status"] == "cancelled"
    assert await session.versions() == [1]


@pytest.mark.parametrize("meta", [{}, {"progressToken": 1}])
async def test_an_older_clients_lost_line_cancels_nothing(url, key, session, meta):
    session.workers.may_return.clear()
    params = {"name": "node_centrality", "arguments": {"session_id": session.key.id}, "_meta": meta}
    headers = {"Authorization": f"Bearer {key}", "Accept": "application/json, text/event-stream"}
    async with httpx.AsyncClient(headers=headers, verify=False) as http:
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        call = asyncio.create_task(http.post(url, json=request))
        await until(lambda: len(session.workers.staged) == 2)
        [job_id] = session.live.job_ids
        call.cancel()
    assert (await session.job(job_id, wait=0.2))["status"] == "running"
    session.workers.may_return.set()
    assert (await session.job(job_id))["status"] == "done"

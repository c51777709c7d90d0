"""MCP on a real server: through two replicas, on stdio, and under the official conformance suite."""

import asyncio
import json
import os
import subprocess

import psutil
import pytest
from mcp import Client, StdioServerParameters

from tests.support.api import Session, ok
from tests.support.mcp_client import answer, mcp_client
from tests.support.server import GRAPHRAY, eventually, free_ports, is_alive
from tests.support.slow_job import RING, SLOW
from tests.support.sockets import balancer

pytestmark = pytest.mark.anyio

SCENARIOS = {
    "2026-07-28": [
        "server-stateless",
        "tools-list",
        "resources-list",
        "http-header-validation",
        "prompts-list",
        "caching",
        "sep-2164-resource-not-found",
        "dns-rebinding-protection",
        "server-sse-multiple-streams",
    ],
    "2025-11-25": ["server-initialize", "ping", "tools-list", "resources-list", "dns-rebinding-protection"],
}
NEED_THE_SUITES_OWN_TOOL = {"ServerRejectsUndeclaredCapability", "MissingCapabilityHttp400"}


async def cancel_slow_call(client, session, **arguments):
    running = asyncio.Event()

    async def note(progress, total, message):
        if message != "queued":
            running.set()

    call = asyncio.create_task(client.call_tool("node_centrality", SLOW | arguments, progress_callback=note))
    await running.wait()
    call.cancel()
    job_id = session.call("list_jobs")["rows"][0]["job_id"]
    assert (await asyncio.to_thread(session.job, job_id, 60))["status"] == "cancelled"


def bridge(folder, mode="auto", **settings):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GRAPHRAY_")}
    environment |= {f"GRAPHRAY_{name.upper()}": str(value) for name, value in settings.items()}
    return Client(
        StdioServerParameters(command=GRAPHRAY, args=["mcp"], env=environment, cwd=folder), mode=mode
    )


async def test_an_analysis_with_a_cancel_and_a_reconnect_through_two_replicas(server, api):
    with balancer(server.urls) as url:
        async with mcp_client(f"{url}/mcp", api.key) as client:
            session_id = (await answer(client, "upload_file", filename="r.csv", content=RING))["session_id"]
            await answer(
                client, "load_graph_from_upload", session_id=session_id, filename="r.csv", directed=False
            )
            await cancel_slow_call(client, Session(api, session_id), session_id=session_id)
        async with mcp_client(f"{url}/mcp", api.key, Prefer="wait=0") as client:
            job = await answer(client, "shortest_path", session_id=session_id, source="0", target="15000")
        async with mcp_client(f"{url}/mcp", api.key, "legacy") as client:
            path = await answer(
                client, "get_job_result", session_id=session_id, job_id=job["job_id"], wait=100
            )
    assert path["hop_count"] == 5001


async def test_the_bridge_keeps_one_session_takes_paths_and_passes_a_cancel_on(server, api, tmp_path):
    (tmp_path / "my data").mkdir()
    (tmp_path / "my data" / "ring é.csv").write_text(RING)
    (tmp_path / "ring é.csv").write_text("a,namesake")
    async with bridge(tmp_path, "legacy", url=server.urls[1], api_key=api.key) as client:
        assert not any(
            "session_id" in t.input_schema["properties"] for t in (await client.list_tools()).tools
        )
        missing = await client.call_tool("load_graph_from_upload", {"filename": "no/such.csv"})
        assert missing.structured_content["code"] == "FILE_NOT_FOUND"
        assert (await answer(client, "upload_file", filename="my data/ring é.csv"))["size"] == len(RING)
        await answer(client, "load_graph_from_upload", filename="ring é.csv", directed=False)
        _, link = (await client.call_tool("node_centrality", {"method": "degree"})).content
        assert [resource.uri for resource in (await client.list_resources()).resources] == [link.uri]
        assert len(json.loads((await client.read_resource(link.uri)).contents[0].text)["rows"]) == 20_001
        [only] = ok(api.get("/sessions"))["sessions"]
        await cancel_slow_call(client, Session(api, only["session_id"]))
    async with bridge(tmp_path, url=server.urls[0], api_key="wrong") as client:
        assert (await client.call_tool("get_graph_info")).structured_content["code"] == "UNAUTHENTICATED"


@pytest.mark.long
async def test_bridges_start_one_server_and_the_last_to_leave_ends_it(tmp_path):
    (tmp_path / "runtime.py").write_text("raise SystemExit('the wrong runtime')")
    (tmp_path / "edges.csv").write_text("a,b\nb,c\n")
    settings = {"data_dir": tmp_path / "data", "port": free_ports(1), "cores": 1}
    async with bridge(tmp_path, **settings) as staying:
        assert "node_centrality" in {tool.name for tool in (await staying.list_tools()).tools}
        async with bridge(tmp_path, **settings) as leaving:
            await answer(leaving, "load_graph", edge_text="x y")
        assert (await staying.call_tool("get_graph_info")).structured_content["code"] == "GRAPH_NOT_LOADED"
        assert (await answer(staying, "load_graph_from_upload", filename="edges.csv"))["num_edges"] == 2
        [launcher] = [
            p for p in psutil.process_iter(["cmdline"]) if str(tmp_path / "data") in (p.info["cmdline"] or ())
        ]
        family = [launcher, *launcher.children(recursive=True)]
    eventually(lambda: not any(map(is_alive, family)))


@pytest.mark.parametrize(("revision", "scenario"), [(r, s) for r, names in SCENARIOS.items() for s in names])
def test_conformance(server, api, tmp_path, revision, scenario):
    if not (suite := os.environ.get("GRAPHRAY_TEST_MCP_CONFORMANCE")):
        pytest.skip("set GRAPHRAY_TEST_MCP_CONFORMANCE to the program of @modelcontextprotocol/conformance")
    with balancer(server.urls, api.key) as url:
        options = ["--url", f"{url}/mcp", "--scenario", scenario, "--spec-version", revision, "-o", tmp_path]
        subprocess.run([suite, "server", *options], timeout=120)
    checks = json.loads(next(tmp_path.rglob("checks.json")).read_text())
    assert any(check["status"] == "SUCCESS" for check in checks)
    failed = {check["name"] for check in checks if check["status"] == "FAILURE"}
    assert failed <= NEED_THE_SUITES_OWN_TOOL

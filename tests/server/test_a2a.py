"""A2A on a real server: through two replicas, and under the official compatibility kit."""

import asyncio
import base64
import json
import os
import subprocess
import uuid
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import pytest
from a2a.types import a2a_pb2 as a2a

from serve_app.a2a.output import MAX_INLINE_BYTES
from tests.support.a2a_client import INTERFACES, Seen, a2a_client, calls, request, say, stored
from tests.support.api import Session, ok
from tests.support.scripted_model import Call, ScriptedModel
from tests.support.server import Server
from tests.support.slow_job import RING, SLOW
from tests.support.sockets import balancer


def file_part(name, text):
    return {"raw": base64.b64encode(text.encode()).decode(), "filename": name}


@pytest.mark.anyio
async def test_an_analysis_with_a_reconnect_and_a_cancel_through_two_replicas(server, api):
    graph = nx.gnp_random_graph(30, 0.2, seed=1, directed=True)
    edges = file_part("e.csv", "\n".join(f"n{source},n{target}" for source, target in graph.edges))
    ranking = calls(("load_graph_from_upload", {"filename": "e.csv"}), ("node_centrality", {"limit": 30}))
    ring = ("load_graph_from_upload", {"filename": "ring.csv", "directed": False})

    def is_ranking(seen):
        data = seen.events[-1]["data"] if seen.events else {}
        return (data.get("tool"), data.get("status")) == ("node_centrality", "running")

    with balancer(server.urls) as url:
        async with a2a_client(f"{url}/a2a/direct", api.key) as client:
            ranked = await say(client, edges, ranking)
            ranks = {int(row["node"][1:]): row["value"] for row in ranked.results[1]["rows"]}
            assert ranks == pytest.approx(nx.pagerank(graph, tol=1e-12), abs=1e-5)
            slow = calls(ring, ("node_centrality", SLOW))
            stream = client.send_message(
                request(file_part("ring.csv", RING), slow, context_id=ranked.context_id)
            )
            left = await Seen().read(stream, until=is_ranking)
            await stream.aclose()
        async with a2a_client(f"{url}/a2a/direct", api.key, INTERFACES[1]) as client:
            streams = [client.subscribe(a2a.SubscribeToTaskRequest(id=left.id)) for _ in server.urls]
            joined = [Seen().take(await anext(stream)) for stream in streams]
            assert [seen.results for seen in joined] == [left.results] * 2
            await client.cancel_task(a2a.CancelTaskRequest(id=left.id))
            await asyncio.gather(*map(Seen.read, joined, streams))
            final = await stored(client, left.id)
    assert [(seen.state, seen.artifacts) for seen in joined] == [("CANCELED", final.artifacts)] * 2
    session = Session(api, left.context_id)
    assert session.job(session.call("list_jobs")["rows"][0]["job_id"], wait=60)["status"] == "cancelled"


def published(path, content):
    return [
        Call("workspace_write", {"path": path, "content": content}),
        Call("workspace_publish", {"path": path}),
    ]


# What the kit expects of an agent, by the start of a message's id. The longest start comes first.
FIRST_RESPONSES = {
    "tck-artifact-file-url": published("output.txt", "x" * (MAX_INLINE_BYTES + 1)),
    "tck-artifact-file": published("output.txt", "A small file"),
    "tck-artifact-data": published("output.json", '{"key": "value", "count": 42}'),
    "tck-artifact-text": ["Generated text content", Call("workspace_list")],
    "tck-message-response": ["Direct message response"],
    "tck-input-required": [Call("ask_user", {"question": "What next?"})],
    "": [Call("workspace_list")],
}


def as_the_kit_expects(asked):
    last = asked["messages"][-1]
    if last["role"] == "tool" and "answer" not in json.loads(last["content"]):
        return ["Hello from TCK"]
    return next(response for start, response in FIRST_RESPONSES.items() if start in last["content"])


def showing_the_message_id(body):
    """The kit repeats its ids, and steers by them, though a model sees only the parts."""
    try:
        fields = json.loads(body)
        message = fields.get("params", fields)["message"]
        message["parts"].append({"text": message["messageId"]})
    except (ValueError, KeyError, TypeError, AttributeError):
        return body
    message["messageId"] += uuid.uuid4().hex
    return json.dumps(fields).encode()


@pytest.mark.timeout(1200)
def test_the_compatibility_kit(tmp_path):
    """The kit registers a webhook at an outside host, so run this where there is only loopback."""
    if not (kit := os.environ.get("GRAPHRAY_TEST_A2A_KIT")):
        pytest.skip("set GRAPHRAY_TEST_A2A_KIT to a checkout of a2a-tck (1.0-dev) with its own .venv")
    (report := Path(kit) / "reports/junitreport.xml").unlink(missing_ok=True)
    with (
        ScriptedModel(as_the_kit_expects) as model,
        Server(
            tmp_path, 2, model="openai:scripted", model_base_url=model.url, allowed_outbound_hosts="localhost"
        ) as server,
        server.admin.as_user("tenant") as api,
        balancer(server.urls, api.key, showing_the_message_id) as url,
    ):
        ok(api.put("/config/agents/tested", json={"tools": ["workspace_*"], "brief_replies": True}))
        # A replica imports A2A at its first request, and the kit gives up on a slow card.
        for replica in server.urls:
            api.get(f"{replica}/a2a/tested/.well-known/agent-card.json").raise_for_status()
        options = ["--sut-host", f"{url}/a2a/tested", "--transport", "jsonrpc,http_json"]
        subprocess.run([Path(kit) / ".venv/bin/python", "run_tck.py", *options], cwd=kit)
    cases = list(ElementTree.parse(report).iter("testcase"))
    outcomes = [(case.get("name"), {child.tag for child in case}) for case in cases]
    assert [name for name, tags in outcomes if tags & {"failure", "error"}] == []
    assert sum("skipped" not in tags for _, tags in outcomes) >= 174

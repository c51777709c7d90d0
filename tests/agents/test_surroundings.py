"""The loop together with the registry, outside servers, callbacks, the workspace and traces."""

import json
import threading

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from runtime import telemetry
from runtime.callbacks.sender import Sender
from tests.runtime.test_outside_tools import url  # noqa: F401
from tests.support import outside_server
from tests.support.api import ok, refusal
from tests.support.local import until
from tests.support.local_agent import codes, of_type
from tests.support.loopback import Recorder
from tests.support.scripted_model import Call
from tests.support.web import web_client

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("plain_settings", ["sqlite"], indirect=True)]


@pytest.fixture
def client(agent):
    return web_client(agent.session, agent=agent)


async def define(client, agent, **definition):
    ok(await client.put("/config/agents/mine", json=definition))
    agent.become("mine")


async def test_a_run_keeps_the_revision_that_it_began_with(agent, client, model):
    await define(client, agent, instructions="Be old.")
    gate = threading.Event()
    turn = await agent.begin(prompt := model.script([gate], [Call("list_jobs")], ["Done."]))
    await until(lambda: prompt in model.requests)
    await define(client, agent, instructions="Be new.")
    await agent.crash_and_recover()
    await agent.events_of(turn)
    await agent.say(later := model.script(["Done."]))
    requests = model.requests[prompt] + model.requests[later]
    assert [request["messages"][0]["content"][:7] for request in requests] == ["Be old."] * 3 + ["Be new."]


async def test_a_tool_that_needs_approval_needs_it_as_a_large_job_too(agent, client, model):
    await define(client, agent, approval={"degree_analysis": True})
    calls = [
        [Call("run_large_graph_algorithm", {"graph_version": 1, "tool": tool})]
        for tool in ("get_graph_info", "degree_analysis")
    ]
    found = await agent.say(model.script([Call("load_graph", {"edge_text": "a b"})], *calls))
    assert codes(found) == [None, None, "unanswered"]


async def test_a_large_job_runs_only_the_agents_own_tools(agent, client, model):
    await define(client, agent, tools=["load_graph", "run_large_graph_algorithm", "degree_analysis"])
    calls = [
        [Call("run_large_graph_algorithm", {"graph_version": 1, "tool": tool})]
        for tool in ("degree_analysis", "node_centrality")
    ]
    found = await agent.say(model.script([Call("load_graph", {"edge_text": "a b"})], *calls, ["Done."]))
    assert codes(found) == [None, None, "TOOL_NOT_FOUND"]


async def test_sharing_with_the_tenant_needs_approval(agent, model):
    calls = [
        [Call("construct_graph", {"filenames": ["absent.csv"], "visibility": visibility})]
        for visibility in ("private", "tenant")
    ]
    assert codes(await agent.say(model.script(*calls))) == ["FILE_NOT_FOUND", "unanswered"]


async def test_an_agent_has_only_its_own_tools_approvals_and_limits(agent, client, model):
    own = {"tools": ["list_jobs", "clear_graph"], "approval": {"list_jobs": True, "clear_graph": False}}
    await define(client, agent, **own, max_tokens=300)
    prompt = model.script([Call("undo_graph")], [Call("clear_graph")], [Call("list_jobs")])
    found = await agent.say(prompt)
    assert codes(found) == ["TOOL_NOT_FOUND", None, "unanswered"]
    assert {t["function"]["name"] for t in model.requests[prompt][0]["tools"]} == {*own["tools"], "ask_user"}
    call_id = of_type(found, "tool_call")[-1]["tool_call_id"]
    assert (await agent.decide({"tool_call_id": call_id, "decision": "approve"}))[-1]["data"][
        "code"
    ] == "TOKEN_LIMIT"


async def test_an_interrupted_outside_call_is_not_sent_again(agent, client, model, url):  # noqa: F811
    ok(
        await client.put(
            "/config/tools/far", json={"url": url, "headers": {"X-Key": "hush"}, "needs_approval": False}
        )
    )
    await define(client, agent, outside_servers=["far"])
    outside_server.calls.clear()
    turn = await agent.begin(
        model.script([Call("far__add", {"a": 1, "b": 2}), Call("far__stall")], ["Unsure."])
    )
    await until(lambda: outside_server.calls)
    await agent.crash_and_recover()
    assert codes(await agent.events_of(turn)) == [None, "OUTCOME_UNKNOWN"]
    assert outside_server.calls == ["stall"]


async def test_a_published_file_is_an_event_of_the_run(direct):
    written = ("workspace_write", {"path": "a.txt", "content": "A"})
    found = await direct.say([written, ("workspace_publish", {"path": "a.txt", "name": "a.txt"})])
    (artifact,) = (event for event in found if event["type"] == "artifact")
    assert (artifact["data"]["name"], artifact["run_id"]) == ("a.txt", found[0]["run_id"])


async def test_a_callback_is_told_of_the_end(agent, client, model):
    path, as_json = f"/sessions/{agent.key.id}/messages", {"Accept": "application/json"}
    refused = await client.post(path, json={"content": "Hello", "callback_url": "ftp://127.0.0.1/"})
    assert (refusal(refused)[0], agent.log()) == (400, [])
    with Recorder() as receiver:
        body = {"content": model.script(["Hello."]), "callback_url": receiver.url}
        task = ok(await client.post(path, json=body, headers=as_json))
        sender = Sender(agent.store.settings, agent.store.database)
        (claimed,) = await sender.claim()
        await sender.attempt(claimed)
    assert {"success": True, **json.loads(receiver.received[0].body)} == task
    assert (task["status"], task["content"]) == ("done", "Hello.")


async def test_mlflow_is_sent_the_run_as_a_whole_trace_without_its_text(agent, client, model):
    telemetry._tracing.cache_clear()
    with Recorder() as mlflow:
        chosen = {"mlflow_url": mlflow.url, "mlflow_experiment_id": "7"}
        telemetry.export_runs(agent.store.settings.model_copy(update=chosen))
        prompt = model.script([Call("list_jobs")], ["Secret."])
        ok(
            await client.post(
                f"/sessions/{agent.key.id}/messages",
                json={"content": prompt},
                headers={"Accept": "application/json"},
            )
        )
        await until(lambda: not agent.runner._runs)
        telemetry._tracing()[0].shutdown()
    telemetry._tracing.cache_clear()
    assert {(sent.path, sent.headers["x-mlflow-experiment-id"]) for sent in mlflow.received} == {
        ("/v1/traces", "7")
    }
    assert not any(text.encode() in sent.body for sent in mlflow.received for text in (prompt, "Secret"))
    batches = [ExportTraceServiceRequest.FromString(sent.body).resource_spans[0] for sent in mlflow.received]
    *children, root = (span for batch in batches for scope in batch.scope_spans for span in scope.spans)
    assert (root.name, root.parent_span_id) == ("invoke_agent", b"")
    assert [(span.name, span.parent_span_id) for span in children] == [
        (name, root.span_id) for name in ("chat", "execute_tool", "chat")
    ]

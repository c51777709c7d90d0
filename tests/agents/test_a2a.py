"""A2A through the official client, over a socket and without Ray."""

import asyncio
import base64
import json
import threading

import httpx
import pytest
from a2a.compat.v0_3 import types as v0_3
from a2a.types import a2a_pb2 as a2a
from a2a.utils import errors
from google.protobuf.json_format import MessageToDict, Parse

from runtime.agents import at_hand
from runtime.agents.records import ACTIVE
from runtime.sealing import unseal
from runtime.store import sessions, tasks
from runtime.store.schema.callbacks import callbacks
from runtime.tenancy.scope import Scope, SessionKey
from serve_app.a2a import output
from tests.support.a2a_client import INTERFACES, Seen, a2a_client, calls, request, say, stored
from tests.support.local import SCOPE, until
from tests.support.scripted_model import CUT, Call
from tests.support.sockets import listening
from tests.support.web import new_key, web_app

pytestmark = pytest.mark.anyio

HOOK = "http://127.0.0.1:9/hook"
LOAD = ("load_graph", {"edge_text": "a b\nb c"})
NEEDS_APPROVAL = [LOAD, ("load_graph", {"edge_text": "x y"}), ("discard_graph_version", {"graph_version": 1})]
every_interface = pytest.mark.parametrize("interface", INTERFACES, ids=" ".join)


@pytest.fixture
def settings(settings):
    return settings.model_copy(update={"allowed_outbound_hosts": ["127.0.0.1:9"]})


class Site:
    def __init__(self, url, agent, web):
        self.url, self.web, self.store, self.context = url, web, agent.store, {"context_id": agent.key.id}
        self.key = new_key(self.store)
        web.headers["Authorization"] = f"Bearer {self.key}"

    def client(self, agent_name, *interface, key=None, **options):
        return a2a_client(f"{self.url}/a2a/{agent_name}", key or self.key, *interface, **options)

    def session_count(self):
        return self.store.run(sessions.page, SCOPE, 0, 1)[1]


@pytest.fixture
async def site(agent):
    async with (
        listening(web_app(agent.session, agent)) as url,
        httpx.AsyncClient(base_url=url, verify=False, trust_env=False) as web,
    ):
        yield Site(url, agent, web)


def raw(content, **fields):
    return {"raw": base64.b64encode(content).decode(), **fields}


@every_interface
async def test_a_file_is_analysed_and_the_stream_adds_up_to_the_stored_task(site, interface):
    file = raw(b"source,target,big\n1,2,9007199254740993\n2,3,0\n", filename="e.csv", media_type="text/csv")
    work = calls(
        ("load_graph_from_upload", {"filename": "e.csv", "column_types": {"big": "integer"}}),
        ("shortest_path", {"source": 1, "target": 3, "k": 1, "use_weight": False}),
        ("query_graph", {"sql": "SELECT 9007199254740993 AS big"}),
    )
    async with site.client("direct", interface) as client:
        seen = await say(client, file, {"url": HOOK}, work, **site.context)
        assert (seen.state, seen.context_id) == ("COMPLETED", site.context["context_id"])
        assert [result["path"] for result in seen.results if "path" in result] == [["1", "2", "3"]]
        assert [{"big": "9007199254740993"}] in [result.get("rows") for result in seen.results]
        first = int(seen.events[0]["seq"])
        assert [event["seq"] for event in seen.events] == list(range(first, first + len(seen.events)))
        assert set(seen.states[1:-1]) == {"WORKING"}
        later = await stored(client, seen.id)
        assert (later.artifacts, later.status) == (seen.artifacts, seen.status)
        [message] = (await client.get_task(a2a.GetTaskRequest(id=seen.id))).history
    assert message.parts[1].url == HOOK
    assert (await site.web.get(message.parts[0].url)).content == base64.b64decode(file["raw"])


@every_interface
async def test_an_approval_is_input_required_and_is_answered_by_decisions(site, interface):
    async with site.client("direct", interface, streaming=False) as client:
        waiting = await say(client, calls(*NEEDS_APPROVAL), **site.context)
        [call] = MessageToDict(waiting.status.message.parts[0].data)["data"]["tool_calls"]
        assert (waiting.state, call["name"]) == ("INPUT_REQUIRED", "discard_graph_version")
        # The client of 0.3's HTTP+JSON tells only the status.
        with pytest.raises(errors.A2AError, match=r"waits for a decision|Error 400"):
            await say(client, "yes", task_id=waiting.id)
        decisions = [{"tool_call_id": call["tool_call_id"], "decision": "approve"}]
        done = await say(client, {"data": {"decisions": decisions}}, task_id=waiting.id)
        assert (done.id, done.state, [r["success"] for r in done.results]) == (
            waiting.id,
            "COMPLETED",
            [True] * 3,
        )
        with pytest.raises(errors.A2AError, match=r"The task is done|Error 400"):
            await say(client, calls(LOAD), task_id=done.id)
        with pytest.raises(errors.A2AError, match=r"The task is done|Error 400"):
            await client.cancel_task(a2a.CancelTaskRequest(id=done.id))


async def test_answers_at_hand_need_no_runner_and_pass_no_check_by(site, agent):
    ranking, lookup = ("node_centrality", {}), ("get_node_info", {"node": "b"})
    async with site.client("direct") as client:
        first = await say(client, calls(LOAD, ranking), **site.context)
        agent.drops_signals = True
        again = await say(client, calls(lookup, ranking), **site.context)
        assert (again.results[0]["degree"], again.results[1]["rows"]) == (2, first.results[1]["rows"])
        assert (again.states[0], again.state) == ("SUBMITTED", "COMPLETED")
        assert (await stored(client, again.id)).artifacts == again.artifacts
        agent.drops_signals = False
        mixed = await say(client, calls(lookup, ("degree_analysis", {})), **site.context)
        assert [result["success"] for result in mixed.results] == [True, True]
        assert (await agent.session.ask("list_jobs"))["total"] == 3

        await site.web.put("/config/agents/direct", json={"kind": "direct", "tools": ["load_graph"]})
        assert (await say(client, calls(lookup), **site.context)).results[0]["code"] == "TOOL_NOT_FOUND"
        await site.web.put("/config/agents/direct", json={"kind": "direct", "approval": {lookup[0]: True}})
        assert (await say(client, calls(lookup), **site.context)).state == "INPUT_REQUIRED"


async def test_a_blocking_analysis_runs_ahead_of_its_task_and_only_once(site, agent, monkeypatch):
    workers = agent.session.workers

    async def job_statuses():
        return [row["status"] for row in (await agent.session.ask("list_jobs"))["rows"][::-1]]

    async def begin_held(damping, **ids):
        workers.may_return.clear()
        count = len(workers.staged)
        sending = asyncio.create_task(say(client, calls(("node_centrality", {"damping": damping})), **ids))
        await until(lambda: len(workers.staged) > count)
        return sending

    def open_task():
        task = site.store.run(tasks.latest, agent.key)
        return task.status in ACTIVE and task.task_id

    await agent.session.ask(LOAD[0], **LOAD[1])
    async with site.client("direct", streaming=False) as client:
        agent.drops_signals = True
        quick = await say(client, calls(("node_centrality", {})), **site.context)
        failed = await say(client, calls(("shortest_path", {"source": "nobody"})), **site.context)
        assert (len(quick.results[0]["rows"]), failed.results[0]["code"]) == (3, "NODE_NOT_FOUND")
        assert MessageToDict(failed.status.message.parts[0].data)["data"]["failed_calls"] == 1

        agent.drops_signals = False
        monkeypatch.setattr(at_hand, "COMPUTING_SECONDS", 0.01)
        sending = await begin_held(0.5, **site.context)
        await until(open_task)
        workers.may_return.set()
        assert (await sending).results[0]["evidence"]["cached"] is False

        sending = await begin_held(0.6, **site.context)
        await until(open_task)
        await client.cancel_task(a2a.CancelTaskRequest(id=open_task()))
        assert (await sending).state == "CANCELED"

        await say(client, calls(("get_graph_info", {})), message_id="taken", **site.context)
        with pytest.raises(errors.InvalidParamsError, match="different message"):
            await (await begin_held(0.7, message_id="taken", **site.context))
        await site.web.put(
            "/config/agents/direct", json={"kind": "direct", "approval": {"node_centrality": True}}
        )
        asked = await say(client, calls(("node_centrality", {"damping": 0.8})), **site.context)
        assert asked.state == "INPUT_REQUIRED"
    assert await job_statuses() == ["done", "done", "failed", "done", "cancelled", "cancelled"]


async def test_subscribers_who_join_at_any_point_end_with_the_whole_output(site, model):
    gates = [threading.Event() for _ in range(3)]
    prompt = model.script(
        ["Let me ", gates[0], "look.", Call("get_graph_info")],
        ["A false ", gates[1], "start", CUT],
        ["No ", gates[2], "graph."],
    )
    async with site.client("analyst") as client:
        sender, stream, joined = Seen(), client.send_message(request(prompt, **site.context)), []
        for gate, text in zip(gates, ["Let me ", "A false ", "No "], strict=True):
            await sender.read(stream, until=lambda seen, text=text: text in seen.texts)
            late = client.subscribe(a2a.SubscribeToTaskRequest(id=sender.id))
            joined.append((Seen().take(await anext(late)), late))
            assert joined[-1][0].texts == sender.texts
            gate.set()
        everyone = [await seen.read(rest) for seen, rest in [(sender, stream), *joined]]
        for seen in [*everyone, await stored(client, sender.id)]:
            assert (seen.state, seen.texts) == ("COMPLETED", ["Let me look.", "No graph."])
            assert seen.artifacts == sender.artifacts


async def test_a_question_is_answered_by_text_and_both_are_in_the_history(site, model):
    prompt = model.script([Call("ask_user", {"question": "Which?"})], ["Done."])
    async with site.client("analyst") as client:
        asked = await say(client, prompt)
        assert (asked.state, asked.status.message.parts[1].text) == ("INPUT_REQUIRED", "Which?")
        watching = client.subscribe(a2a.SubscribeToTaskRequest(id=asked.id))
        watcher = Seen().take(await anext(watching))
        answered = await say(client, "That one.", task_id=asked.id, context_id=asked.context_id)
        assert (await watcher.read(watching)).artifacts == answered.artifacts
        history = (await client.get_task(a2a.GetTaskRequest(id=asked.id))).history
        assert [message.parts[0].text for message in history] == [prompt, "Which?", "That one.", "Done."]
        assert (await client.get_task(a2a.GetTaskRequest(id=asked.id, history_length=1))).history == history[
            -1:
        ]


async def test_a_message_id_takes_effect_once_for_its_agent_and_scope(site, model):
    prompt = model.script(["Hello."])
    async with site.client("analyst") as client:
        copies = await asyncio.gather(*(say(client, prompt, message_id="m") for _ in range(4)))
        copies.append(await say(client, prompt, message_id="m", context_id=copies[0].context_id))
        assert {(seen.id, seen.state, *seen.texts) for seen in copies} == {
            (copies[0].id, "COMPLETED", "Hello.")
        }
        assert (len(model.requests[prompt]), site.session_count()) == (1, 2)
        for content, ids in [("other", {}), (prompt, site.context)]:
            with pytest.raises(errors.InvalidParamsError, match="different message"):
                await say(client, content, message_id="m", **ids)
    async with site.client("direct") as client:
        assert (await say(client, calls(LOAD), message_id="m", **site.context)).state == "COMPLETED"
    async with site.client("analyst", key=new_key(site.store, Scope("tenant", "colleague"))) as client:
        assert (await say(client, prompt, message_id="m")).id != copies[0].id


async def test_a_clients_own_context_id_is_kept_and_tasks_are_listed_page_by_page(site, model):
    prompt = model.script(["Hello."])
    async with site.client("analyst", streaming=False) as client:
        made = [await say(client, prompt, context_id="my chat") for _ in range(3)]
        await say(client, prompt)
        assert ({seen.context_id for seen in made}, site.session_count()) == ({"my chat"}, 3)
        wanted = {"context_id": "my chat", "page_size": 2, "status": a2a.TASK_STATE_COMPLETED}
        first = await client.list_tasks(a2a.ListTasksRequest(**wanted))
        rest = await client.list_tasks(
            a2a.ListTasksRequest(**wanted, page_token=first.next_page_token, include_artifacts=True)
        )
        assert [task.id for task in [*first.tasks, *rest.tasks]] == [seen.id for seen in made[::-1]]
        assert (first.total_size, rest.next_page_token) == (3, "")
        assert (len(first.tasks[0].artifacts), len(rest.tasks[0].artifacts)) == (0, 1)
        for nothing in ({"status": a2a.TASK_STATE_FAILED}, {"context_id": "unknown"}):
            assert (await client.list_tasks(a2a.ListTasksRequest(**nothing))).total_size == 0


async def test_a_refused_message_changes_nothing(site):
    file = raw(b"a,b", filename="e.csv")
    async with site.client("direct") as client:
        for parts in [
            ["not calls"],
            [file, {"data": {"calls": "none"}}],
            [file, file],
            [raw(b"", filename="../e.csv")],
            [{"data": {"decisions": [{"tool_call_id": "x", "decision": "approve"}]}}],
            [" "],
        ]:
            for ids in ({}, site.context):
                with pytest.raises(errors.InvalidParamsError):
                    await say(client, *parts, **ids)
    assert site.session_count() == 1
    assert (await site.web.get(f"/sessions/{site.context['context_id']}/files")).json()["files"] == []


async def test_anothers_task_or_context_looks_like_an_unknown_one(site):
    async with site.client("direct") as client:
        own = await say(client, calls(*NEEDS_APPROVAL), **site.context)
    stranger = {"Authorization": f"Bearer {new_key(site.store, Scope('tenant', 'colleague'))}"}

    async def ask(agent_name, headers, task_id, context_id):
        task, config = {"id": task_id}, {"taskId": task_id, "id": "p"}
        asked = [
            *((method, task) for method in ("GetTask", "CancelTask", "SubscribeToTask")),
            *(
                (f"{verb}TaskPushNotificationConfig", config | {"url": HOOK})
                for verb in ("Create", "Get", "Delete")
            ),
            ("ListTaskPushNotificationConfigs", config),
            ("SendMessage", MessageToDict(request(calls(LOAD), task_id=task_id))),
            ("ListTasks", {"contextId": context_id}),
            *(
                [("SendMessage", MessageToDict(request(calls(LOAD), context_id=context_id)))]
                if headers
                else []
            ),
        ]
        answers = []
        for method, params in asked:
            body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            text = (
                await site.web.post(
                    f"/a2a/{agent_name}", json=body, headers={"A2A-Version": "1.0", **headers}
                )
            ).text
            assert "NOT_FOUND" in text or '"totalSize":0' in text, text
            answers.append(text.replace(task_id, "").replace(context_id, ""))
        return answers

    for way_in in [("direct", stranger), ("analyst", {})]:
        unknown = await ask(*way_in, "task_" + "0" * 24, "ses_" + "0" * 24)
        assert await ask(*way_in, own.id, own.context_id) == unknown


async def test_published_files_come_as_data_bytes_or_a_url(site, monkeypatch):
    monkeypatch.setattr(output, "MAX_INLINE_BYTES", 10)
    files = {"a.json": '{"n": 1}', "b.txt": "short", "c.txt": "rather too long"}
    steps = [("workspace_write", {"path": name, "content": text}) for name, text in files.items()]
    steps += [("workspace_publish", {"path": name}) for name in files]
    async with site.client("direct") as client:
        seen = await say(client, calls(*steps), **site.context)
        assert (await stored(client, seen.id)).artifacts == seen.artifacts
    parts = {part["filename"]: part for [part] in seen.artifacts.values() if "filename" in part}
    assert (parts["a.json"]["data"], base64.b64decode(parts["b.txt"]["raw"])) == ({"n": 1}, b"short")
    assert (await site.web.get(parts["c.txt"]["url"])).text == files["c.txt"]


@pytest.mark.parametrize("interface", [INTERFACES[1], INTERFACES[2]], ids=" ".join)
async def test_each_end_of_a_run_is_put_in_the_outbox_in_the_receivers_version(site, interface):
    def outbox():
        rows = site.store.run(lambda store: store.execute(callbacks.select().order_by("position")).all())
        return [(unseal(site.store.settings, row.sealed), row.body) for row in rows]

    def state_in(body):
        if interface[1] == "0.3":
            return v0_3.Task.model_validate_json(body).status.state.name.upper()
        return Seen().take(Parse(body, a2a.StreamResponse())).state

    push = {"id": "p", "url": HOOK, "token": "t", "authentication": {"scheme": "Bearer", "credentials": "c"}}
    async with site.client("direct", interface) as client:
        configuration = {"task_push_notification_config": push}
        task = await say(client, calls(*NEEDS_APPROVAL), configuration=configuration, **site.context)
        with pytest.raises(errors.A2AError, match="private address"):
            await client.create_task_push_notification_config(
                a2a.TaskPushNotificationConfig(task_id=task.id, url="http://127.0.0.1:10")
            )
        await client.cancel_task(a2a.CancelTaskRequest(id=task.id))
        assert [state_in(body) for _, body in outbox()] == ["INPUT_REQUIRED", "CANCELED"]
        headers = {"Authorization": "Bearer c", "X-A2A-Notification-Token": "t"}
        assert outbox()[0][0] == {"url": HOOK, "headers": headers}

        named = {"task_id": task.id, "id": "p"}
        shown = await client.get_task_push_notification_config(
            a2a.GetTaskPushNotificationConfigRequest(**named)
        )
        assert (shown.url, shown.authentication.credentials) == (HOOK, "")
        await client.delete_task_push_notification_config(
            a2a.DeleteTaskPushNotificationConfigRequest(**named)
        )
        assert outbox() == []
        await client.create_task_push_notification_config(
            a2a.TaskPushNotificationConfig(task_id=task.id, url=HOOK)
        )
        assert [state_in(body) for _, body in outbox()] == ["CANCELED"]


async def test_a_card_follows_its_scopes_configuration(site, model):
    path = "/a2a/mine/.well-known/agent-card.json"
    assert (await site.web.get(path)).status_code == 404
    await site.web.put("/config/agents/mine", json={"tools": ["get_n*_info"], "brief_replies": True})
    card = await site.web.get(path)
    assert [skill["id"] for skill in card.json()["skills"]] == ["get_node_info"]
    # Parsing refuses a field that 1.0 does not have.
    assert Parse(card.text, a2a.AgentCard()).name == "mine"
    for older in (path.replace("/.well", "/v0.3/.well"), f"{path}?A2A-Version=0.3"):
        assert v0_3.AgentCard.model_validate((await site.web.get(older)).json()).url == f"{site.url}/a2a/mine"
    assert (await site.web.get("/a2a/mine/tasks?A2A-Version=1.0")).json()["totalSize"] == 0
    assert "private" in card.headers["cache-control"]
    cached = {"If-None-Match": card.headers["etag"]}
    assert (await site.web.get(path, headers=cached)).status_code == 304
    colleague = {"Authorization": f"Bearer {new_key(site.store, Scope('tenant', 'colleague'))}"}
    assert (await site.web.get(path, headers=colleague)).status_code == 404
    assert (await site.web.get(path, headers={"Authorization": ""})).status_code == 401

    async with site.client("mine", streaming=False) as client:
        extended = await client.get_extended_agent_card(a2a.GetExtendedAgentCardRequest())
        assert "node" in extended.capabilities.extensions[0].params["get_node_info"]["properties"]
        assert (await say(client, model.script(["Hi."]))).message.parts[0].text == "Hi."
        worked = await say(
            client, model.script([Call("get_node_info", {"node": "a"})], ["No."]), **site.context
        )
        assert worked.state == "COMPLETED"

    await site.web.put("/config/agents/mine", json={"tools": ["load_graph"]})
    assert (await site.web.get(path, headers=cached)).status_code == 200
    await site.web.put("/config/agents/mine", json={"exposed": False})
    assert [(await site.web.get(route)).status_code for route in (path, "/a2a/mine/tasks")] == [404, 404]


async def test_a_task_begun_over_http_is_the_same_task(site, direct):
    turn = await direct.begin([LOAD])
    await direct.events_of(turn)
    async with site.client("direct") as client:
        task = await client.get_task(a2a.GetTaskRequest(id=turn.task.task_id))
    assert (task.context_id, task.status.state) == (direct.key.id, a2a.TASK_STATE_COMPLETED)
    assert json.loads(task.history[0].parts[0].text)["calls"][0]["tool"] == "load_graph"


async def test_a_stream_whose_session_goes_ends_with_an_error(site):
    async with site.client("direct") as client:
        waiting = await say(client, calls(*NEEDS_APPROVAL), **site.context)
        stream = client.subscribe(a2a.SubscribeToTaskRequest(id=waiting.id))
        await anext(stream)
        site.store.run(sessions.delete, SessionKey(SCOPE, waiting.context_id))
        with pytest.raises(errors.A2AError, match="There is no session"):
            await anext(stream)

import threading
from itertools import chain, islice

from tests.support.api import Session, ok, read_events, refusal, say
from tests.support.scripted_model import Call
from tests.support.server import eventually, is_alive
from tests.support.slow_job import SLOW, ring_session

APPEND = Call("load_graph", {"edge_text": "x y", "append": True})


def until_type(stream, *kinds):
    found = []
    for event in stream:
        found.append(event)
        if event[1] in kinds:
            return found
    raise AssertionError(f"the stream ended with {found[-1:]}")


def text_of(found):
    voided = {data["step_id"] for _, kind, data in found if kind == "step_reset"}
    return "".join(d["content"] for _, kind, d in found if kind == "token" and d["step_id"] not in voided)


def test_a_turn_dropped_at_every_event_and_resumed_on_the_other_replica(server, api, session, model):
    prompt = model.script(["Looking. ", 0.05, Call("node_centrality")], ["It ", 0.05, "is c."])
    found = list(islice(say(session, prompt, message_id="m1"), 1))
    with server.api(api.key, 1) as second:
        views = [Session(second, session.id), session]
        while found[-1][1] != "done":
            cursor = {"Last-Event-ID": str(found[-1][0])}
            found += islice(say(views[len(found) % 2], prompt, cursor, message_id="m1"), 1)
    assert found == until_type(read_events(session, found[0][0] - 1), "done")
    assert text_of(found) == "Looking. It is c."
    assert all(data[name] for _, _, data in found for name in ("task_id", "run_id", "trace_id", "span_id"))

    task = ok(api.get(f"/tasks/{found[0][2]['task_id']}"))
    assert (task["status"], task["content"], len(task["runs"])) == ("done", "It is c.", 1)
    assert ok(api.get(f"{session.path}/tasks"))["tasks"] == ok(api.get("/tasks"))["tasks"]
    assert ok(api.get(f"{session.path}/messages"))["messages"][-1]["content"] == "It is c."
    other = api.post(f"{session.path}/messages", json={"content": "Else", "message_id": "m1"})
    assert refusal(other) == (409, "MESSAGE_CONFLICT")


def test_approval_through_the_other_replica(server, api):
    session = Session(api, ok(api.post("/sessions", json={"agent_name": "direct"}))["session_id"])
    calls = [{"tool": "load_graph", "arguments": {"edge_text": "a b"}}, {"tool": "clear_graph"}]
    *_, (_, kind, data) = say(session, {"calls": calls})
    assert (kind, session.call("get_graph_info")["num_nodes"]) == ("interrupt", 2)
    decisions = [{"tool_call_id": data["tool_calls"][0]["tool_call_id"], "decision": "approve"}]
    with server.api(api.key, 1) as second:
        task = ok(second.post(f"{session.path}/resume", json={"decisions": decisions}))
    assert (task["task_id"], task["status"]) == (data["task_id"], "done")
    assert session.call("get_graph_info")["num_nodes"] == 0


def test_a_run_goes_on_when_its_actor_is_killed(server, session, model):
    prompt = model.script([APPEND], ["Lost", threading.Event()], ["Added."])
    stream = say(session, prompt)
    before = until_type(stream, "token")
    assert server.kill("AgentRunner")
    found = list(chain(before, stream))
    assert [seq for seq, _, _ in found] == list(range(found[0][0], found[-1][0] + 1))
    assert (text_of(found), found[-1][1]) == ("Added.", "done")
    assert session.call("get_graph_info")["num_edges"] == 7


def test_cancel_through_the_other_replica_ends_the_job_and_the_model_request(server, api, model):
    session = ring_session(api)
    with server.api(api.key, 1) as second:
        stream = say(session, model.script([Call("node_centrality", SLOW)]))
        until_type(stream, "tool_call")
        (worker,) = server.computing_workers(1)
        assert refusal(api.post(f"{session.path}/messages", json={"content": "More"})) == (409, "RUN_ACTIVE")
        assert ok(second.post(f"{session.path}/cancel"))["status"] == "cancelled"
        assert list(stream)[-1][2]["code"] == "CANCELLED"
        eventually(lambda: not is_alive(worker))

        stream = say(session, prompt := model.script(["Hm", threading.Event()]))
        until_type(stream, "token")
        assert ok(second.post(f"{session.path}/cancel"))["cancelled"]
        assert list(stream)[-1][1] == "error"
        eventually(lambda: prompt in model.hung_up)

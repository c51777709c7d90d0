import json

import pytest

from graph_kernels.errors import CodedError
from runtime.agents import model_step
from runtime.store import ledger
from tests.support.local import until
from tests.support.local_agent import LocalAgent, codes, of_type, text_of
from tests.support.scripted_model import CLOSE, CUT, Call, Status

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("plain_settings", ["sqlite"], indirect=True)]

LOAD = Call("load_graph", {"edge_text": "a b\nb c", "directed": True})


def tool_names(request):
    return {tool["function"]["name"] for tool in request["tools"]}


async def test_a_turn_streams_calls_tools_and_answers(agent, model):
    prompt = model.script(
        ["Let me ", "look. ", LOAD, Call("get_node_info", {"node": "b"})], ["Degree ", "2."]
    )
    found = await agent.say(prompt)
    assert [event["seq"] for event in found] == list(range(1, len(found) + 1))
    assert (text_of(found), codes(found)) == ("Let me look. Degree 2.", [None, None])
    assert (found[-1]["type"], found[-1]["data"]["content"]) == ("done", "Degree 2.")
    assert {"job_progress", "usage", "status"} <= {event["type"] for event in found}
    assert len({(event["task_id"], event["run_id"]) for event in found} - {(None, None)}) == 1
    assert all(event["task_id"] for event in found)

    system, *_, info = model.requests[prompt][1]["messages"]
    assert "result_id" in system["content"]
    assert json.loads(info["content"])["degree"] == 2
    assert [m["role"] for m in agent.messages()] == ["user", "assistant", "tool", "tool", "assistant"]
    assert agent.store.run(ledger.total, agent.key.scope.tenant).model_tokens == 220

    await agent.say(follow_up := model.script(["Yes."]))
    assert [m["content"] for m in model.requests[follow_up][0]["messages"][-2:]] == ["Degree 2.", follow_up]


async def test_reads_run_side_by_side(agent, model, session):
    await session.ask(LOAD.name, **LOAD.arguments)
    session.workers.may_return.clear()
    turn = await agent.begin(model.script([Call("node_centrality"), Call("graph_connectivity")], ["Both."]))
    await until(lambda: len(session.workers.tickets) == 2)
    session.workers.may_return.set()
    assert codes(await agent.events_of(turn)) == [None, None]


@pytest.mark.parametrize(
    ("first", "code"),
    [
        (Call("load_graph_from_upload", {"filename": "absent.csv"}), "FILE_NOT_FOUND"),
        (Call("load_graph", {"edges": "a b"}), "INVALID_ARGUMENT"),
        (Call("load_graph", '{"edge_text": "a'), "INVALID_ARGUMENT"),
        (Call("load_graph", "[1]"), "INVALID_ARGUMENT"),
        (Call("load_graph", '{"edge_text": "\\ud83d"}'), "INVALID_ARGUMENT"),
        (Call("load_graph", {**LOAD.arguments, "session_id": "ses_another"}), "INVALID_ARGUMENT"),
        (Call("lod_graph"), "TOOL_NOT_FOUND"),
        (Call("store_file", {"filename": "a", "blob": "b"}), "TOOL_NOT_FOUND"),
    ],
)
async def test_a_bad_call_blocks_what_follows_and_the_model_is_told(agent, model, first, code):
    prompt = model.script([first, Call("get_graph_info")], ["Sorry."])
    found = await agent.say(prompt)
    assert codes(found) == [code, "TOOL_DEPENDENCY_BLOCKED"]
    assert [json.loads(m["content"])["code"] for m in model.requests[prompt][1]["messages"][-2:]] == codes(
        found
    )
    assert found[-1]["type"] == "done"


async def test_calls_that_share_an_id_are_each_run(agent, model, session):
    same = LOAD._replace(id="call_0")
    assert codes(await agent.say(model.script([same, same], [same], ["Thrice."]))) == [None] * 3
    assert len(await session.versions()) == 3


@pytest.mark.parametrize(
    "fault",
    [
        Status(429, retry_after=0.01),
        Status(500),
        Status(503),
        ["Wro", CUT],
        ["Wro", CLOSE],
        [LOAD, CLOSE],
        [],
    ],
)
async def test_a_passing_fault_is_retried_and_its_tokens_voided(agent, model, fault):
    found = await agent.say(model.script(fault, fault, ["Right."]))
    assert (text_of(found), codes(found), found[-1]["type"]) == ("Right.", [], "done")
    assert [message["content"] for message in agent.messages()[1:]] == ["Right."]


@pytest.mark.parametrize(("status", "tries"), [(400, 1), (401, 1), (404, 1), (500, model_step.MAX_TRIES)])
async def test_a_lasting_fault_ends_the_turn_without_showing_the_key(agent, model, status, tries):
    prompt = model.script(Status(status, "You sent Bearer hidden-key"))
    found = await agent.say(prompt)
    assert (found[-1]["type"], found[-1]["data"]["code"]) == ("error", "MODEL_FAILED")
    assert str(status) in found[-1]["data"]["error"]
    assert "hidden-key" not in str(found)
    assert len(model.requests[prompt]) == tries
    assert (await agent.say(model.script(["Back."])))[-1]["type"] == "done"


async def test_half_a_surrogate_pair_is_stored_as_a_replacement(agent, model):
    assert text_of(await agent.say(model.script(["a\ud83d", "\x00b"]))) == "a\ufffd\x00b"


async def test_a_model_that_never_stops_meets_the_limit_on_steps(agent, model):
    found = await agent.say(model.script([Call("list_jobs")]))
    assert found[-1]["data"]["code"] == "STEP_LIMIT"
    assert set(codes(found)) == {None}


@pytest.mark.parametrize(
    ("query", "wanted"),
    [("cycles", "find_cycles"), ("max flow", "maximum_flow"), ("bridges", "connectivity_analysis")],
)
async def test_a_tool_is_shown_once_it_has_been_found(agent, model, query, wanted):
    await agent.say(prompt := model.script([Call("search_tools", {"query": query})], ["Found."]))
    before, after = map(tool_names, model.requests[prompt])
    assert {"node_centrality", "search_tools", "ask_user"} <= before
    assert wanted in after - before
    assert len(after) < 20


async def test_a_refusal_of_the_length_is_met_with_a_shorter_history(agent, model):
    for _ in range(4):
        await agent.say(model.script(["word " * 2000]))
    too_long = Status(400, "maximum context length", "context_length_exceeded")
    prompt = model.script(too_long, ["Fits."])
    assert text_of(await agent.say(prompt)) == "Fits."
    first, second = (len(request["messages"]) for request in model.requests[prompt])
    assert 2 <= second < first


async def test_without_a_model_the_analyst_says_what_to_set(agent, session):
    session.store.settings = session.store.settings.model_copy(update={"model": None})
    unconfigured = LocalAgent(session)
    unconfigured.drops_signals = True
    (error,) = of_type(await unconfigured.say("Hello"), "error")
    assert "GRAPHRAY_MODEL" in error["error"]


@pytest.mark.parametrize("content", ["Hello", "[]", '{"calls": []}', '{"calls": [{"name": "x"}]}'])
async def test_the_direct_agent_refuses_what_is_not_calls(direct, content):
    with pytest.raises(CodedError) as refused:
        await direct.begin(content)
    assert refused.value.code == "INVALID_ARGUMENT"
    assert direct.log() == []

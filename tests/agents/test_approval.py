import json

import pytest

from graph_kernels.errors import CodedError
from runtime.store import tasks
from runtime.tools.catalog import CATALOG, listed
from tests.support.local_agent import codes, of_type
from tests.support.scripted_model import Call

pytestmark = pytest.mark.anyio

LOADS = [("load_graph", {"edge_text": text}) for text in ("a b", "c d", "e f")]
DISCARD = ("discard_graph_version", {"graph_version": 1})


def waiting(found):
    assert found[-1]["type"] == "interrupt"
    return [call["tool_call_id"] for call in found[-1]["data"]["tool_calls"]]


async def refusal(attempt):
    with pytest.raises(CodedError) as refused:
        await attempt
    return refused.value.code


@pytest.mark.parametrize(
    ("decision", "outcome", "versions"),
    [
        ({"decision": "approve"}, [None, None], [2, 3]),
        ({"decision": "edit", "arguments": {"graph_version": 2}}, [None, None], [1, 3]),
        ({"decision": "reject", "message": "No."}, ["REJECTED", "TOOL_DEPENDENCY_BLOCKED"], [1, 2, 3]),
    ],
)
async def test_a_decision_is_a_new_run_of_the_same_task(direct, session, decision, outcome, versions):
    found = await direct.say([*LOADS, DISCARD, ("get_graph_info", {}), ("list_jobs", {})])
    # What does not depend on the decision has not waited for it.
    assert codes(found) == [None, None, None, "unanswered", "unanswered", None]
    assert sorted(await session.versions()) == [1, 2, 3]

    await direct.crash_and_recover()
    later = await direct.decide({"tool_call_id": waiting(found)[0], **decision})
    assert codes(found + later)[3:5] == outcome
    assert sorted(await session.versions()) == versions
    assert later[0]["seq"] == found[-1]["seq"] + 1
    (task,) = direct.store.run(tasks.with_runs, direct.store.run(tasks.page, direct.key.scope, 0, 9)[0])
    assert [run["status"] for run in task["runs"]] == ["input_required", "done"]


async def test_nobody_is_asked_about_a_call_that_is_blocked(direct):
    found = await direct.say([("undo_graph", {}), ("clear_graph", {})])
    assert (codes(found)[1], found[-1]["type"]) == ("TOOL_DEPENDENCY_BLOCKED", "done")


async def test_a_bad_decision_changes_nothing(direct):
    assert await refusal(direct.decide({"tool_call_id": "x", "decision": "approve"})) == "NOTHING_TO_RESUME"
    (call_id,) = waiting(await direct.say([*LOADS, DISCARD]))
    log, approve = direct.log(), {"tool_call_id": call_id, "decision": "approve"}
    for decisions in (
        [{**approve, "tool_call_id": "another"}],
        [approve, approve],
        [{**approve, "decision": "edit", "arguments": {"version": 2}}],
    ):
        assert await refusal(direct.decide(*decisions)) == "INVALID_ARGUMENT"
    assert await refusal(direct.begin("approve")) == "DECISION_REQUIRED"
    assert direct.log() == log


async def test_the_model_is_shown_the_edited_arguments(agent, model, session):
    for tool, arguments in LOADS:
        await session.ask(tool, **arguments)
    (call_id,) = waiting(await agent.say(prompt := model.script([Call(*DISCARD)], ["Gone."])))
    await agent.decide({"tool_call_id": call_id, "decision": "edit", "arguments": {"graph_version": 2}})
    *_, asked, result = model.requests[prompt][1]["messages"]
    assert json.loads(asked["tool_calls"][0]["function"]["arguments"]) == {"graph_version": 2}
    assert json.loads(result["content"])["edited_by_user"]


async def test_a_message_answers_the_agents_question(agent, model):
    found = await agent.say(model.script([Call("ask_user", {"question": "Directed?"})], ["Thanks."]))
    assert await refusal(agent.decide({"tool_call_id": waiting(found)[0], "decision": "approve"}))
    later = await agent.say("Yes")
    assert of_type(later, "tool_result")[0]["result"]["answer"] == "Yes"
    assert (later[-1]["type"], later[-1]["task_id"]) == ("done", found[-1]["task_id"])


async def test_cancelling_a_waiting_task_leaves_a_history_that_a_model_accepts(agent, model):
    await agent.say(first := model.script([Call("clear_graph")]), message_id="m")
    await agent.turns.cancel(agent.key)
    assert (await agent.say(first, message_id="m"))[-1]["data"]["code"] == "CANCELLED"
    await agent.say(prompt := model.script(["Fine."]))
    assert [m["role"] for m in model.requests[prompt][0]["messages"][1:]] == [
        "user",
        "assistant",
        "tool",
        "user",
    ]


def test_every_tool_that_deletes_or_relabels_needs_approval():
    verbs = ("delete_", "discard_", "clear_", "update_")
    guarded = [tool for tool in listed(CATALOG, for_agent=True) if tool.name.startswith(verbs)]
    assert {"delete_document", "update_model"} <= {tool.name for tool in guarded}
    assert [tool.name for tool in guarded if not tool.needs_approval] == []

import asyncio
import threading

import pytest

from graph_kernels.errors import CodedError
from runtime.agents import steps
from runtime.store import commits, sessions, tenants
from runtime.store.database import StoreUnavailable
from tests.support.local import until
from tests.support.local_agent import codes, of_type, text_of
from tests.support.scripted_model import Call

pytestmark = pytest.mark.anyio

APPEND = Call("load_graph", {"edge_text": "a b", "directed": True, "append": True})


async def test_a_repeated_message_is_the_same_task(agent, model):
    gate = threading.Event()
    prompt = model.script(["One", gate, " answer."])
    first, second = await asyncio.gather(*(agent.begin(prompt, message_id="m") for _ in range(2)))
    for content, fields, code in (
        (prompt, {}, "RUN_ACTIVE"),
        ("Else", {"message_id": "m"}, "MESSAGE_CONFLICT"),
    ):
        with pytest.raises(CodedError) as refused:
            await agent.begin(content, **fields)
        assert refused.value.code == code
    gate.set()
    found = await agent.events_of(first)
    await agent.say(model.script(["Later."]))
    assert await agent.events_of(second) == found == await agent.say(prompt, message_id="m")
    assert len(model.requests[prompt]) == 1


async def test_a_stream_resumed_at_any_event_gives_the_rest_and_ends(agent, model):
    turn = await agent.begin(model.script(["A", 0.02, "B", APPEND], ["C"]))
    found = await agent.events_of(turn)
    ended = await agent.turns.task(agent.key.scope, turn.task.task_id)
    for seen in range(len(found)):
        assert (
            await agent.events_of((turn.task, seen)) == found[seen:] == await agent.events_of((ended, seen))
        )
    assert await agent.events_of((ended, len(found))) == found[-1:]


@pytest.mark.parametrize("has_committed", [False, True])
async def test_a_failure_at_each_commit_loses_and_repeats_nothing(agent, model, session, has_committed):
    """The runner loses the store just before, or just after, each of its writes in turn."""
    write, countdown = agent.store.database.write, 0

    async def failing_write(change, *args, **kwargs):
        nonlocal countdown
        is_runners = change.__module__ == steps.__name__ or change.__name__ == "append_tokens"
        countdown -= is_runners
        if is_runners and countdown == 0:
            if has_committed:
                await write(change, *args, **kwargs)
            raise StoreUnavailable("UNAVAILABLE", "")
        return await write(change, *args, **kwargs)

    def respond(request):
        return ["Done."] if request["messages"][-1]["role"] == "tool" else ["Adding. ", APPEND, APPEND]

    agent.store.database.write, turns = failing_write, 0
    while countdown <= 0:
        countdown = turns = turns + 1
        following = asyncio.create_task(agent.say(model.script(respond)))
        while not following.done():
            await asyncio.wait([following], timeout=0.02)
            await agent.runner.reconcile()
        found = following.result()
        assert (text_of(found), codes(found), found[-1]["type"]) == ("Adding. Done.", [None, None], "done")
        assert len(of_type(found, "tool_result")) == 2
        assert (await session.ask("get_graph_info"))["num_edges"] == 2 * turns
    assert turns > 7


async def test_a_run_whose_runner_dies_waits_for_the_job_that_it_began(agent, model, session):
    session.workers.may_return.clear()
    turn = await agent.begin(model.script([APPEND], ["Done."]))
    await until(lambda: session.workers.staged)
    await agent.crash_and_recover()
    session.workers.may_return.set()
    assert codes(await agent.events_of(turn)) == [None]
    assert len(session.workers.staged) == 1


async def test_a_replaced_runner_writes_nothing_more(agent, model):
    old_gate, new_gate, old = threading.Event(), threading.Event(), agent.runner
    turn = await agent.begin(model.script(["Old", old_gate, " tail"], ["New", new_gate]))
    await until(lambda: text_of(agent.log()) == "Old")
    agent.runner = agent.new_runner()
    await agent.runner.reconcile()
    await until(lambda: text_of(agent.log()) == "New")
    old_gate.set()
    await until(lambda: not old._runs)
    new_gate.set()
    found = await agent.events_of(turn)
    assert ([data["content"] for data in of_type(found, "token")], text_of(found)) == (["Old", "New"], "New")


async def test_a_run_that_keeps_killing_its_runner_fails(agent, model):
    agent.drops_signals = True
    turn = await agent.begin("Anything")
    for _ in range(steps.MAX_CLAIMS):
        agent.store.run(steps.claim, agent.key, turn.task.run_id)
    await agent.runner.reconcile()
    assert (await agent.events_of(turn))[-1]["data"]["code"] == "RUN_LOST"


@pytest.mark.parametrize("drops_signals", [False, True])
async def test_cancel_ends_the_model_request(agent, model, drops_signals):
    turn = await agent.begin(prompt := model.script(["Hm", threading.Event()]))
    await until(lambda: text_of(agent.log()))
    agent.drops_signals = drops_signals
    await agent.turns.cancel(agent.key)
    if drops_signals:
        await agent.runner.reconcile()
    await until(lambda: prompt in model.hung_up)
    found = await agent.events_of(turn)
    assert (found, found[-1]["data"]["status"]) == (agent.log(), "cancelled")
    assert await agent.turns.cancel(agent.key) is None


async def test_cancel_ends_the_runs_jobs_and_no_others(agent, model, session):
    other = await session.hold_in_worker("upload_file", filename="a", content="a")
    turn = await agent.begin(model.script([APPEND, APPEND]))
    await until(lambda: len(session.workers.staged) == 2)
    await agent.turns.cancel(agent.key)
    assert list(session.workers.tickets) == [other]
    session.workers.may_return.set()
    assert (await session.job(other))["status"] == "done"
    assert (codes(await agent.events_of(turn)), await session.versions()) == (["CANCELLED"] * 2, [])


async def test_a_cancelled_run_can_begin_no_job(direct, session):
    reached, gate, call = asyncio.Event(), asyncio.Event(), session.call

    async def delayed(*args):
        reached.set()
        await gate.wait()
        return await call(*args)

    session.call = delayed
    await direct.begin([(APPEND.name, APPEND.arguments)])
    await reached.wait()
    direct.drops_signals = True
    await direct.turns.cancel(direct.key)
    gate.set()
    await until(lambda: not direct.runner._runs)
    assert (await session.ask("list_jobs"))["total"] == 0


async def test_a_conversation_counts_as_stored_until_its_session_goes(agent, model):
    await agent.say(model.script(["word " * 1000]))
    assert agent.store.run(tenants.get, agent.key.scope.tenant).stored_bytes > 5000
    await agent.begin(prompt := model.script(["Hm", threading.Event()]))
    await until(lambda: prompt in model.requests)
    agent.store.run(commits.delete_session, agent.key)
    await agent.runner.reconcile()
    await until(lambda: prompt in model.hung_up)
    assert agent.store.run(tenants.get, agent.key.scope.tenant).stored_bytes == 0
    assert agent.store.run(sessions.find_locked, agent.key) is None

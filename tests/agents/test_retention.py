import time

import pytest
import sqlalchemy as sa

from graph_kernels.errors import CodedError
from runtime.jobs.watcher import read_events
from runtime.store import retention, schema, tasks, tenants
from tests.support.api import ok, refusal
from tests.support.web import web_client

pytestmark = pytest.mark.anyio


def expire(session, before=None):
    retention.expire(session.store.database, session.store.blobs, before or time.time())
    registered = session.store.run(lambda store: store.execute(sa.select(schema.blobs)).all())
    assert session.store.run(tenants.get, "tenant").stored_bytes == sum(blob.size for blob in registered)
    on_disk = {path.name for path in (session.store.blobs.root / session.key.id).iterdir()}
    assert on_disk <= {blob.name for blob in registered}


async def ranking(session, **arguments):
    return (await session.ask("node_centrality", **arguments))["result_id"]


async def is_kept(session, result_id):
    return (await session.ask("get_result", result_id=result_id))["success"]


@pytest.mark.parametrize("at_once", [2, 5000])
async def test_only_old_results_that_no_report_cites_are_removed(session, monkeypatch, at_once):
    monkeypatch.setattr(retention, "_EVENTS_AT_ONCE", at_once)
    cited, plain = [], []
    for kept in (cited, plain):
        await session.ask("load_graph", edge_text="a b\nb c")
        kept.append(await ranking(session))
    await session.ask("create_analysis_report", analysis_goal="Who?", result_ids=cited)
    await session.ask("load_graph", edge_text="x y")
    await session.ask("upload_file", filename="kept.csv", content="p,q")
    plain.append(await ranking(session))
    for number in (1, 2):
        await session.ask("discard_graph_version", graph_version=number)
    moment = time.time()
    recent = await ranking(session, method="degree")

    expire(session, moment)
    assert [await is_kept(session, id_) for id_ in (*cited, *plain, recent)] == [True, False, False, True]
    assert session.blob_kinds() == ["file", "graph", "names", "names", "res", "res"]
    assert (await session.ask("list_jobs"))["total"] == 1
    # The same question is answered afresh, not with a result that has gone.
    assert await is_kept(session, await ranking(session))
    assert (await session.ask("load_graph_from_upload", filename="kept.csv"))["num_edges"] == 1


async def test_a_cursor_older_than_the_kept_events_is_refused(session):
    await session.ask("load_graph", edge_text="a b")
    last = session.store.run(read_events, session.key, 0, 100)[-1]["seq"]
    expire(session)
    for is_empty in (True, False):
        assert bool(session.store.run(read_events, session.key, last, 100)) != is_empty
        with pytest.raises(CodedError) as refusal:
            session.store.run(read_events, session.key, last - 1, 100)
        assert refusal.value.code == "EVENTS_EXPIRED"
        await ranking(session)


async def test_a_task_goes_whole_and_only_once_it_has_ended(direct, session, monkeypatch):
    monkeypatch.setattr(retention, "_EVENTS_AT_ONCE", 2)
    await direct.say([("load_graph", {"edge_text": "a b"})])
    waiting = await direct.say([("clear_graph", {})])
    messages = direct.messages()

    expire(session)
    assert direct.log() == waiting
    assert [task.task_id for task in session.store.run(tasks.page, session.key.scope, 0, 9)[0]] == [
        waiting[0]["task_id"]
    ]
    assert direct.messages() == messages
    call_id = next(event["data"]["tool_call_id"] for event in waiting if event["type"] == "tool_call")
    assert (await direct.decide({"tool_call_id": call_id, "decision": "approve"}))[-1]["type"] == "done"
    expire(session)
    assert direct.log() == []
    assert (await direct.say([("list_graph_versions", {})]))[-1]["type"] == "done"


async def test_a_session_at_work_is_left_alone(session):
    await session.ask("load_graph", edge_text="a b")
    old = await ranking(session)
    job_id = await session.hold_in_worker("create_analysis_report", analysis_goal="Who?", result_ids=[old])
    retention.expire(session.store.database, session.store.blobs, time.time())
    session.workers.may_return.set()
    assert (await session.job(job_id))["status"] == "done"
    expire(session)
    assert await is_kept(session, old)


async def test_a_stalled_upload_is_removed_and_its_cursor_gets_410(session):
    path = f"/sessions/{session.key.id}"
    async with web_client(session) as web:
        for name, length in (("whole.csv", 3), ("stalled.csv", 9)):
            headers = {"Upload-Offset": "0", "Upload-Length": str(length)}
            ok(await web.patch(f"{path}/files/{name}", content="a,b", headers=headers))
        expire(session)
        assert [file["filename"] for file in ok(await web.get(f"{path}/files"))["files"]] == ["whole.csv"]
        assert session.blob_kinds() == ["file"]
        assert ok(await web.get(f"{path}/events"))["events"] == []
        stream = {"Accept": "text/event-stream", "Last-Event-ID": "1"}
        assert refusal(await web.get(f"{path}/events", headers=stream)) == (410, "EVENTS_EXPIRED")

"""A session's owner, on both stores, without Ray."""

import asyncio
import errno
import math
import shutil
from dataclasses import replace

import pytest

from runtime.calls import CallOptions
from runtime.jobs import run
from runtime.jobs.ports import WorkerLost
from runtime.jobs.records import Call
from runtime.replies import Pending
from runtime.sessions.glance import glance
from runtime.store import commits, schema, tenants
from runtime.store.database import StoreUnavailable
from runtime.tools.context import Context
from runtime.tools.declaration import Arguments, Cost, tool
from tests.support.local import SCOPE, until

pytestmark = pytest.mark.anyio

ONE_VERSION = ["graph", "names"]


async def load(session, text="a b"):
    return await session.ask("load_graph", edge_text=text)


async def test_a_job_keeps_its_lease_until_it_ends_and_conflicting_calls_keep_their_order(session):
    await load(session)
    first = await session.hold_in_worker("node_centrality")
    assert (await session.ask("get_graph_info"))["graph_version"] == 1
    writer = await session.start("load_graph", edge_text="x y")
    reader = await session.ask("get_graph_info", CallOptions(wait=0.01))
    assert (reader["status"], (await session.job(writer, wait=0))["status"]) == ("queued", "queued")
    session.workers.may_return.set()
    assert (await session.job(first))["result"]["evidence"]["graph_version"] == 1
    assert (await session.job(reader["job_id"]))["result"]["graph_version"] == 2


async def test_the_history_limit_spares_a_version_until_its_job_has_ended(session):
    for _ in range(3):
        await load(session)
    await session.hold_in_worker("to_undirected")
    discard = await session.start("discard_graph_version", graph_version=1)
    reader = await session.start("node_centrality", graph_version=1)
    session.workers.may_return.set()
    assert (await session.job(discard))["result"]["code"] == "VERSION_IN_USE"
    result = (await session.job(reader))["result"]
    assert result["evidence"]["graph_version"] == 1
    assert await session.versions() == [2, 3, 4]
    assert session.blob_kinds() == ["graph"] * 3 + ["names"] * 4 + ["res"]
    assert (await session.ask("get_result", result_id=result["result_id"]))["rows"] == result["rows"]


@pytest.mark.parametrize("drops_signals", [False, True])
async def test_a_cancel_stops_the_job_even_if_its_signal_is_lost(session, monkeypatch, drops_signals):
    monkeypatch.setattr(run, "CANCEL_POLL_SECONDS", 0.01 if drops_signals else 1000)
    session.drops_signals = drops_signals
    job_id = await session.hold_in_worker("load_graph", edge_text="a b")
    job = (await session.ask("cancel_job", job_id=job_id))["job"]
    assert (job["status"], job["result"]["code"]) == ("cancelled", "CANCELLED")
    assert (await session.versions(), session.blob_kinds(), session.workers.tickets) == ([], [], {})


async def test_a_worker_that_outlives_its_cancellation_is_refused_at_commit(session, monkeypatch):
    monkeypatch.setattr(run, "CANCEL_POLL_SECONDS", 1000)
    job_id = await session.hold_in_worker("load_graph", edge_text="a b")
    session.store.run(commits.jobs.request_cancel, session.key, job_id)
    session.workers.may_return.set()
    assert (await session.job(job_id))["status"] == "cancelled"
    assert (await session.versions(), session.blob_kinds()) == ([], [])


async def test_a_worker_that_outlives_its_owner_is_refused_and_the_job_takes_effect_once(session):
    job_id = await session.hold_in_worker("load_graph", edge_text="a b")
    deposed = session.live
    await session.adopt()
    await until(lambda: len(session.workers.staged) == 2)
    session.workers.release = lambda job_id: None
    session.workers.may_return.set()
    job = await session.job(job_id)
    await until(lambda: not deposed.is_open)
    assert (job["status"], job["attempts"]) == ("done", 2)
    assert (await session.versions(), session.blob_kinds()) == ([1], ONE_VERSION)


async def test_a_cancelled_queued_job_never_runs_and_holds_nobody_up(session):
    session.workers.may_start.clear()
    job_id = await session.start("load_graph", edge_text="a b")
    assert (await session.ask("cancel_job", job_id=job_id))["job"]["status"] == "cancelled"
    assert (await session.versions(), session.workers.staged, session.workers.tickets) == ([], [], {})


async def test_queued_jobs_do_not_pin_a_session_and_resume_in_order(session):
    session.workers.may_start.clear()
    job_ids = [
        await session.start("load_graph", edge_text=f"a b\nb c{number}", append=True) for number in range(3)
    ]
    await until(lambda: not session.live.is_pinned)
    await session.live.close()
    assert list(session.workers.tickets) == job_ids[:1]
    session.workers.may_start.set()
    await session.adopt()
    jobs = [await session.job(job_id) for job_id in job_ids]
    assert [(job["attempts"], job["result"]["num_edges"]) for job in jobs] == [(1, 2), (1, 4), (1, 6)]


@pytest.mark.parametrize(("deaths", "status", "versions"), [(2, "done", [1]), (3, "failed", [])])
async def test_a_job_whose_worker_dies_runs_again_a_bounded_number_of_times(
    session, deaths, status, versions
):
    session.workers.faults = [WorkerLost()] * deaths
    job = await session.job(await session.start("load_graph", edge_text="a b"))
    assert (job["status"], job["attempts"], await session.versions()) == (status, 3, versions)
    assert job["result"].get("code") == (None if versions else "WORKER_LOST")
    assert session.blob_kinds() == ONE_VERSION * len(versions)


async def test_a_job_that_is_overdue_when_it_is_resumed_gives_up_its_place_in_the_queue(session):
    session.workers.may_start.clear()
    options = CallOptions(respond_async=True, deadline_seconds=0.5)
    job_id = (await session.ask("load_graph", options, edge_text="a b"))["job_id"]
    await until(lambda: not session.live.is_pinned)
    await session.live.close()
    await asyncio.sleep(0.5)
    await session.adopt()
    assert (await session.job(job_id))["result"]["code"] == "DEADLINE_EXCEEDED"
    await until(lambda: not session.workers.tickets)


async def test_a_job_that_keeps_losing_its_owner_fails_with_a_reason(session):
    job_id = await session.hold_in_worker("load_graph", edge_text="a b")
    for attempts in (1, 2, 3):
        await until(lambda: len(session.workers.staged) == attempts)  # noqa: B023
        await session.live.close()
        await session.adopt()
    assert (await session.job(job_id))["result"]["code"] == "WORKER_LOST"


@pytest.mark.parametrize(
    ("fault", "code"), [(MemoryError(), "OUT_OF_MEMORY"), (OSError(errno.ENOSPC, "full"), "STORAGE_FULL")]
)
async def test_a_job_that_exhausts_a_resource_fails_alone(session, fault, code):
    session.workers.faults = [fault]
    assert (await load(session))["code"] == code
    assert (await load(session))["graph_version"] == 1
    assert session.blob_kinds() == ONE_VERSION


async def test_a_job_that_outstays_the_small_lane_moves_to_the_heavy_one(session, monkeypatch):
    monkeypatch.setattr(run, "SMALL_LANE_SECONDS", 0.01)
    job_id = await session.hold_in_worker("load_graph", edge_text="a b")
    await until(lambda: len(session.workers.staged) == 2)
    session.workers.may_return.set()
    assert (await session.job(job_id))["status"] == "done"
    assert [lane for _, lane in session.workers.staged] == ["small", "heavy"]


async def test_a_small_job_keeps_a_worker_that_is_still_loading(session, monkeypatch):
    monkeypatch.setattr(run, "SMALL_LANE_SECONDS", 0.01)
    run_when_warm = session.workers.run

    async def run_cold(attempt, lane):
        session.live.bear_with_cold_worker(attempt.call.job_id)
        await asyncio.sleep(0.05)
        return await run_when_warm(attempt, lane)

    monkeypatch.setattr(session.workers, "run", run_cold)
    await session.ask("load_graph", edge_text="a b")
    assert [lane for _, lane in session.workers.staged] == ["small"]


@pytest.mark.parametrize("stuck_at", ["may_start", "may_return"])
async def test_a_call_is_stopped_at_its_deadline(session, stuck_at):
    getattr(session.workers, stuck_at).clear()
    assert (await session.ask("load_graph", CallOptions(deadline_seconds=0.1), edge_text="a b"))[
        "code"
    ] == "DEADLINE_EXCEEDED"
    assert (await session.versions(), session.blob_kinds(), session.workers.tickets) == ([], [], {})


@pytest.mark.parametrize("point", [commits.submit, commits.start, commits.finish])
@pytest.mark.parametrize("did_commit", [False, True])
async def test_a_store_failure_at_any_commit_applies_a_retried_write_once(
    session, monkeypatch, point, did_commit
):
    write, failures = session.store.database.write, [StoreUnavailable("UNAVAILABLE", "Lost.")]

    async def unreliable(change, *args):
        if change is point and failures:
            if did_commit:
                await write(change, *args)
            raise failures.pop()
        return await write(change, *args)

    monkeypatch.setattr(session.store.database, "write", unreliable)
    await session.ask("load_graph", CallOptions(idempotency_key="k", wait=0), edge_text="a b")
    await until(lambda: not session.live.is_open)
    assert (await session.ask("load_graph", CallOptions(idempotency_key="k"), edge_text="a b"))[
        "graph_version"
    ] == 1
    assert (await session.versions(), (await session.ask("get_node_info", node="a"))["degree"]) == ([1], 1)


async def test_an_idempotency_key_is_one_request_running_or_ended(session):
    options = CallOptions(idempotency_key="k")
    session.workers.may_return.clear()
    retries = [asyncio.create_task(session.ask("load_graph", options, edge_text="a b"))]
    await until(lambda: session.workers.staged)
    retries.append(asyncio.create_task(session.ask("load_graph", options, edge_text="a b")))
    assert (await session.ask("load_graph", options, edge_text="x y"))["code"] == "IDEMPOTENCY_CONFLICT"
    session.workers.may_return.set()
    first, second = await asyncio.gather(*retries)
    assert first == second == await session.ask("load_graph", options, edge_text="a b")
    assert (await session.ask("clear_graph", options))["code"] == "IDEMPOTENCY_CONFLICT"
    assert await session.versions() == [1]


async def test_quotas_refuse_queued_work_and_stored_bytes(session):
    session.store.run(tenants.update, SCOPE.tenant, "active", {"max_queued_jobs": 1, "max_stored_bytes": 10})
    job_id = await session.hold_in_worker("load_graph", edge_text="a b")
    assert "max_queued_jobs" in (await load(session))["error"]
    session.workers.may_return.set()
    assert "max_stored_bytes" in (await session.job(job_id))["result"]["error"]
    assert (await session.versions(), session.blob_kinds()) == ([], [])


async def test_a_write_refused_for_its_quota_can_be_retried_under_its_key(session):
    for quota in ("max_queued_bytes", "max_stored_bytes"):
        session.store.run(tenants.update, SCOPE.tenant, "active", {quota: 10})
        assert (
            quota
            in (await session.ask("load_graph", CallOptions(idempotency_key="k"), edge_text="a b"))["error"]
        )
    session.store.run(tenants.update, SCOPE.tenant, "active", {})
    assert (await session.ask("load_graph", CallOptions(idempotency_key="k"), edge_text="a b"))[
        "graph_version"
    ] == 1


async def test_a_look_up_needs_no_owner_unless_it_is_a_strangers_fails_or_follows_a_job(session):
    store, stranger = session.store, session.key._replace(scope=SCOPE._replace(user="another"))

    def degrees(*asked):
        calls = [(key, Call("job", "get_node_info", {"node": node}, math.inf)) for key, node in asked]
        replies = glance(store.settings, store.database, store.blobs, calls)
        return [reply and reply.json()["degree"] for reply in replies]

    await session.ask("load_graph", edge_text="a b")
    assert degrees((stranger, "a"), (session.key, "a"), (session.key, "x")) == [None, 1, None]
    job_id = await session.hold_in_worker("load_graph", edge_text="a c", append=True)
    assert degrees((session.key, "a")) == [None]
    session.workers.may_return.set()
    await session.job(job_id)
    assert degrees((session.key, "a")) == [2]


async def test_lookups_return_to_the_actor_after_the_cache_is_trimmed(session):
    await load(session)
    await session.live.close()
    shutil.rmtree(session.store.blobs.cache)
    assert [(await session.ask("get_node_info", node="a"))["degree"] for _ in range(3)] == [1, 1, 1]
    assert len(session.workers.staged) == 2


async def test_a_row_too_long_for_a_page_is_cut_and_a_long_reply_is_charged(session):
    await load(session, f"a {'x' * 20_000}")
    (row,) = (await session.ask("node_centrality"))["rows"]
    assert row["node"] == "x" * 300 + "…"
    before = session.store.run(tenants.get, SCOPE.tenant).stored_bytes
    assert (await session.ask("node_centrality", limit=1))["rows"][0]["node"] == "x" * 20_000
    assert session.store.run(tenants.get, SCOPE.tenant).stored_bytes > before + 20_000


async def test_progress_is_read_after_a_cursor(session):
    job_id = await session.hold_in_worker("load_graph", edge_text="a b")
    seen = (await session.ask("get_job_status", job_id=job_id))["progress_updates"]
    assert [update["status"] for update in seen] == ["queued", "running"]
    waiting = asyncio.create_task(
        session.ask("get_job_status", job_id=job_id, after_seq=seen[-1]["seq"], wait=30)
    )
    await session.live.report(job_id, 0, 0.9, "from an earlier attempt")
    await session.live.report(job_id, 1, 0.5, "halfway")
    status = await waiting
    assert [update["message"] for update in status["progress_updates"]] == ["halfway"]
    assert status["job"]["progress"] == 0.5


class Pointer(Arguments):
    job_id: str


@tool(Cost.TASK)
def delegate(context: Context, arguments: Pointer) -> Pending:
    return Pending(job_id=arguments.job_id, status="queued")


async def test_waiting_follows_nested_jobs_and_rejects_cycles_and_missing_output(session):
    session.catalog["delegate"] = delegate
    inner = await session.start("load_graph", edge_text="a b")
    middle = await session.start("delegate", job_id=inner)
    assert (await session.ask("delegate", job_id=middle))["num_edges"] == 1

    def rewrite_inner(body):
        session.store.run(lambda c: c.execute(schema.jobs.update().filter_by(id=inner), {"reply_body": body}))

    rewrite_inner(Pending(job_id=middle, status="queued").model_dump_json().encode())
    assert (await session.ask("get_job_result", job_id=middle))["code"] == "JOB_CYCLE"
    rewrite_inner(None)
    assert (await session.ask("get_job_result", job_id=middle))["code"] == "JOB_OUTPUT_MISSING"


async def test_a_background_tool_answers_at_once_and_a_barrier_waits_for_all(session):
    session.catalog["upload_file"] = replace(session.catalog["upload_file"], background=True, barrier=True)
    await session.hold_in_worker("load_graph", edge_text="a b")
    job_id = (await session.ask("upload_file", filename="f", content=""))["job_id"]
    assert (await session.job(job_id, wait=0.05))["status"] == "queued"
    session.workers.may_return.set()
    assert (await session.job(job_id))["status"] == "done"

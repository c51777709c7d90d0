"""Data sets and models, on both stores: who sees them, what they cost, and what crashes leave."""

import time
from typing import Any

import pytest

from runtime.jobs.ports import WorkerLost
from runtime.store import commits, ledger, tenants
from runtime.store.sweep import sweep_blobs
from runtime.tenancy.scope import Scope
from runtime.tools.context import Context
from runtime.tools.declaration import Arguments, Cost, Result, tool
from tests.support.local import SCOPE, LocalSession

pytestmark = pytest.mark.anyio


class Note(Arguments):
    id: str = ""
    text: str = "x"
    revision: int | None = None
    shared: bool = False


class Said(Result):
    value: Any


@tool(Cost.TASK)
def keep(context: Context, arguments: Note) -> Said:
    shelf = context.assets
    shelf.path_to_stage("text").write_text(arguments.text)
    facts = {"loss": float("nan")}
    if arguments.id:
        return Said(value=shelf.stage_revision(shelf.open_to_change("model", arguments.id), facts).revision)
    return Said(value=shelf.stage("model", "note", facts, "tenant" if arguments.shared else "private").id)


@tool(Cost.LOOKUP)
def read(context: Context, arguments: Note) -> Said:
    if not arguments.id:
        return Said(value=[asset.id for asset in context.assets.page("model", 0, 10)[0]])
    asset = context.assets.open("model", arguments.id, arguments.revision)
    return Said(value=context.assets.path(asset, "text").read_text())


@tool(Cost.TASK)
def drop(context: Context, arguments: Note) -> Said:
    return Said(value=context.assets.delete("model", arguments.id).id)


@pytest.fixture
async def session_of(store):
    made = []

    def make(scope=SCOPE):
        made.append(LocalSession(store, scope))
        made[-1].catalog.update({each.name: each for each in (keep, read, drop)})
        return made[-1]

    yield make
    for session in made:
        if session.live:
            await session.live.close()


def folders(store):
    return len(list(store.blobs.root.glob("rev-*")))


def stored_bytes(store):
    stored = store.run(tenants.get, SCOPE.tenant).stored_bytes
    assert store.run(ledger.total, SCOPE.tenant).bytes == stored
    return stored


def sweep(store):
    sweep_blobs(store.database, store.blobs, time.time() + 1)


async def test_every_revision_outlives_its_session_and_counts_until_deleted(store, session_of):
    first, second = session_of(), session_of()
    note = (await first.ask("keep", text="a" * 1000))["value"]
    assert (await first.ask("keep", id=note, text="b" * 2000))["value"] == 2
    store.run(commits.delete_session, first.key)
    sweep(store)
    assert (await second.ask("read", id=note))["value"] == "b" * 2000
    assert (await second.ask("read", id=note, revision=1))["value"] == "a" * 1000
    assert (await second.ask("read", id=note, revision=3))["code"] == "REVISION_NOT_FOUND"
    assert 3000 < stored_bytes(store) < 3100
    await second.ask("drop", id=note)
    assert (await second.ask("read", id=note))["code"] == "MODEL_NOT_FOUND"
    assert (stored_bytes(store), folders(store)) == (0, 0)


async def test_a_private_asset_is_unknown_to_others_and_a_shared_one_read_only(session_of):
    owner, colleague = session_of(), session_of(Scope(SCOPE.tenant, "colleague"))
    namesake = session_of(Scope("elsewhere", SCOPE.user))
    private, shared = [(await owner.ask("keep", shared=shared))["value"] for shared in (False, True)]
    assert [(await each.ask("read"))["value"] for each in (owner, colleague, namesake)] == [
        [shared, private],
        [shared],
        [],
    ]
    assert (await colleague.ask("read", id=shared))["value"] == "x"
    for name in ("keep", "drop"):
        assert (await colleague.ask(name, id=shared))["code"] == "FORBIDDEN"
    refused = [(colleague, private), (namesake, private), (namesake, shared), (owner, "model_\0")]
    for name in ("read", "keep", "drop"):
        for stranger, note in refused:
            assert (await stranger.ask(name, id=note))["code"] == "MODEL_NOT_FOUND"


@pytest.mark.parametrize(
    ("slow", "fast", "code", "kept"),
    [
        ("keep", "keep", "REVISION_CONFLICT", 2),
        ("drop", "keep", "REVISION_CONFLICT", 2),
        ("keep", "drop", "MODEL_NOT_FOUND", 0),
    ],
)
async def test_a_change_to_a_stale_revision_commits_nothing(store, session_of, slow, fast, code, kept):
    one, other = session_of(), session_of()
    note = (await one.ask("keep"))["value"]
    job_id = await one.hold_in_worker(slow, id=note)
    assert (await other.ask(fast, id=note))["success"]
    one.workers.may_return.set()
    assert (await one.job(job_id))["result"]["code"] == code
    await one.ask("read")
    assert folders(store) == kept


async def test_what_is_cancelled_lost_or_over_quota_leaves_nothing(store, session_of):
    session = session_of()
    await session.ask("cancel_job", job_id=await session.hold_in_worker("keep"))
    session.workers.may_return.set()
    session.workers.faults.append(WorkerLost())
    note = (await session.ask("keep"))["value"]
    store.run(tenants.update, SCOPE.tenant, "active", {"max_stored_bytes": 100})
    assert (await session.ask("keep", text="x" * 100))["code"] == "QUOTA_EXCEEDED"
    assert ((await session.ask("read"))["value"], folders(store)) == ([note], 1)


async def test_the_sweep_spares_work_under_way_and_removes_what_a_crash_or_a_tenant_left(store, session_of):
    session = session_of()
    job_id = await session.hold_in_worker("keep")
    store.blobs.path_to_stage(f"rev-{session.key.id}-crashed", "text").write_text("x")
    sweep(store)
    session.workers.may_return.set()
    note = (await session.job(job_id))["result"]["value"]
    sweep(store)
    assert ((await session.ask("read", id=note))["value"], folders(store)) == ("x", 1)
    store.run(tenants.update, SCOPE.tenant, "deleted", {})
    sweep(store)
    assert (stored_bytes(store), folders(store)) == (0, 0)

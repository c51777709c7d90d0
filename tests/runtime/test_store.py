import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from graph_kernels.errors import CodedError
from runtime.config import Settings
from runtime.ids import new_id
from runtime.jobs.records import Call, Outcome
from runtime.replies import Reply
from runtime.sessions.manifest import Blob, Changes, Version
from runtime.store import commits, events, jobs, ledger, manifests, receipts, schema, sessions, tenants
from runtime.store.migrate import prepare_store
from runtime.store.sessions import Fenced
from runtime.store.sweep import sweep_blobs, trim_cache
from runtime.tenancy.quotas import Quotas
from runtime.tenancy.scope import Scope, SessionKey
from tests.support.local import SCOPE


@pytest.fixture
def key(store):
    return SessionKey(SCOPE, store.run(sessions.create, SCOPE, agent_name="direct", metadata={}).id)


def ready_to_publish(store, key):
    """An owner, and the commit of a running job that has staged a version."""
    owner, manifest, _, _ = store.run(commits.adopt, key, Quotas())
    job, _ = store.run(
        commits.submit, owner, Call(new_id("job"), "load_graph", {}, time.time() + 60), Quotas()
    )
    job = store.run(commits.start, owner, job.id, 1, 0)
    version = Version(manifest.next_version, job.id, manifest.active, "load_graph", 2, 1, "directed", 0)
    changes = Changes([Blob(f"graph_{job.id}", 100)], version)
    outcome = Outcome(Reply(200, b"{}"), changes, 0.5)
    return owner, commits.Commit(
        job.id, job.generation, manifest.head, outcome, manifest, manifest.after(changes, 9, set())
    )


def everything(store):
    return store.run(
        lambda c: {
            table.name: sorted(map(repr, c.execute(sa.select(table))))
            for table in schema.metadata.sorted_tables
        }
    )


def test_the_migrations_build_the_schema(store):
    assert (
        store.run(
            lambda connection: compare_metadata(MigrationContext.configure(connection), schema.metadata)
        )
        == []
    )


def test_a_second_start_changes_nothing(store, key):
    store.run(commits.finish, *ready_to_publish(store, key), Quotas())
    before = everything(store)
    assert prepare_store(store.settings) == store.blobs
    assert everything(store) == before


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        ("UPDATE alembic_version SET version_num = '9999'", "newer release"),
        ("DROP TABLE alembic_version", "did not make"),
    ],
)
def test_a_store_that_this_release_cannot_read_is_refused_untouched(store, key, damage, named):
    store.run(lambda connection: connection.exec_driver_sql(damage))
    before = everything(store)
    store.database.engine.dispose()
    stored = {path: path.read_bytes() for path in store.settings.data_dir.glob("*.db")}
    with pytest.raises(CodedError, match=named):
        prepare_store(store.settings)
    assert {path: path.read_bytes() for path in stored} == stored
    assert everything(store) == before


def test_a_file_that_is_no_database_is_refused_untouched(tmp_path):
    (path := tmp_path / "graphray.db").write_bytes(content := b"not a database" * 100)
    with pytest.raises(CodedError, match="not a database"):
        prepare_store(Settings(data_dir=tmp_path))
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], content)


def test_a_database_without_its_blobs_is_refused(store, key):
    store.run(commits.finish, *ready_to_publish(store, key), Quotas())
    shutil.rmtree(store.blobs.root)
    with pytest.raises(CodedError, match="which is not there"):
        prepare_store(store.settings)


def test_another_database_does_not_claim_the_folders_blobs(store):
    assert (
        prepare_store(Settings(data_dir=store.settings.data_dir, database_url="sqlite:///other.db")).root
        != store.blobs.root
    )


def test_a_commit_writes_the_manifest_the_receipt_the_events_and_the_ledger(store, key):
    owner, commit = ready_to_publish(store, key)
    store.run(commits.finish, owner, commit, Quotas())
    assert store.run(manifests.load, key) == commit.new
    assert store.run(jobs.get, key, commit.job_id).reply == commit.outcome.reply
    log = [
        (event["seq"], event["data"].get("status", event["type"]))
        for event in store.run(events.after, key, 0, 9)
    ]
    assert log == [(1, "queued"), (2, "running"), (3, "graph_changed"), (4, "done")]
    assert store.run(ledger.total, SCOPE.tenant) == (0.5, 0, 100, 0)


def new_owner(store, owner, commit):
    store.run(commits.adopt, owner.session, Quotas())


def new_attempt(store, owner, commit):
    store.run(commits.interrupt, owner, commit.job_id)
    store.run(commits.start, owner, commit.job_id, 1, 0)


def cancel(store, owner, commit):
    store.run(jobs.request_cancel, owner.session, commit.job_id)


def deletion(store, owner, commit):
    store.run(commits.delete_session, owner.session)


def repetition(store, owner, commit):
    store.run(commits.finish, owner, commit, Quotas())


def quota(store, owner, commit):
    store.run(tenants.update, SCOPE.tenant, "active", {"max_stored_bytes": 99})


@pytest.mark.parametrize("meanwhile", [new_owner, new_attempt, cancel, deletion, repetition, quota])
def test_a_stale_execution_is_refused_at_commit_and_writes_nothing(store, key, meanwhile):
    owner, commit = ready_to_publish(store, key)
    meanwhile(store, owner, commit)
    before = everything(store)
    with pytest.raises(CodedError if meanwhile in (cancel, quota) else Fenced):
        store.run(commits.finish, owner, commit, Quotas())
    assert everything(store) == before


def test_work_begun_at_another_head_is_refused(store, key):
    owner, commit = ready_to_publish(store, key)
    with pytest.raises(Fenced):
        store.run(commits.finish, owner, replace(commit, head=commit.head - 1), Quotas())


def test_writers_at_once_leave_no_gap_in_the_log(store, key):
    with ThreadPoolExecutor(4) as threads:
        list(
            threads.map(
                lambda number: store.run(events.append, key, "status", None, number=number), range(60)
            )
        )
    log = store.run(events.after, key, 0, 100)
    assert [event["seq"] for event in log] == list(range(1, 61))
    assert sorted(event["data"]["number"] for event in log) == list(range(60))


def test_a_reader_sees_one_moment(store, key):
    with store.database.transaction(writes=False) as reader:
        sessions.get(reader, key)
        store.run(events.append, key, "status", None)
        assert events.after(reader, key, 0, 9) == []


def test_retries_at_once_write_once(store):
    def create(fingerprint):
        receipt = receipts.Receipt("key", fingerprint)
        return store.run(
            receipts.once,
            receipt,
            lambda c: {"id": sessions.create(c, SCOPE, agent_name="direct", metadata={}).id},
        )["id"]

    with ThreadPoolExecutor(4) as threads:
        assert len(set(threads.map(create, ["same"] * 8))) == 1
    assert store.run(sessions.page, SCOPE, 0, 9)[1] == 1
    with pytest.raises(CodedError, match="different request"):
        create("other")


@pytest.mark.parametrize("scope", [Scope("other", SCOPE.user), Scope(SCOPE.tenant, "other")])
def test_another_scope_finds_nothing(store, key, scope):
    _, commit = ready_to_publish(store, key)
    theirs = SessionKey(scope, key.id)
    assert store.run(jobs.find, theirs, commit.job_id) is None
    assert store.run(events.after, theirs, 0, 9) == []
    for query in (sessions.get, manifests.load, sessions.claim, commits.delete_session):
        with pytest.raises(CodedError, match="There is no session"):
            store.run(query, theirs)


def test_the_ledger_outlives_a_session_and_charges_its_killed_work(store, key):
    store.run(commits.finish, *ready_to_publish(store, key), Quotas())
    ready_to_publish(store, key)
    store.run(commits.delete_session, key)
    entries = store.run(ledger.page, SCOPE.tenant, 0, 9)
    assert [(entry["action"], entry["bytes"]) for entry in entries] == [
        ("create_session", 0),
        ("load_graph", 100),
        ("load_graph", 0),
        ("delete_session", -100),
    ]
    assert entries[2]["cpu_seconds"] > 0
    assert store.run(tenants.get, SCOPE.tenant).stored_bytes == 0
    assert {table for table, rows in everything(store).items() if rows} == {"store", "tenants", "ledger"}


def test_the_sweep_removes_only_old_blobs_that_nothing_names(store, key):
    owner, commit = ready_to_publish(store, key)
    committed = commit.outcome.changes.blobs[0].name
    for session_id, name in (
        (key.id, committed),
        (key.id, "orphan"),
        (key.id, "uploading"),
        (new_id("ses"), "any"),
    ):
        (path := store.blobs.path_to_stage(session_id, name)).touch()
        os.utime(path, (0, 2000 if name == "uploading" else 0))

    def swept():
        sweep_blobs(store.database, store.blobs, written_before=1000)
        return {path.name for path in store.blobs.root.glob("*/*")}

    assert swept() == {committed, "orphan", "uploading"}
    store.run(commits.finish, owner, commit, Quotas())
    assert swept() == {committed, "uploading"}


def test_the_cache_is_trimmed_oldest_first(tmp_path):
    for age, name in enumerate(("new", "middle", "old")):
        (folder := tmp_path / "ses_1" / f"graph_{name}").mkdir(parents=True)
        (folder / "view").write_bytes(bytes(100))
        os.utime(folder, (0, 1000 - age))
    trim_cache(tmp_path, max_bytes=250)
    assert {folder.name for folder in tmp_path.glob("*/*")} == {"graph_new", "graph_middle"}

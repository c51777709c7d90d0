"""A session whose owner, workers and ingress each have a disk of their own, and share a bucket."""

import time
from dataclasses import replace

import pytest

from graph_kernels.errors import CodedError
from runtime.config import Settings
from runtime.sessions.deletion import delete_session
from runtime.sessions.graphs import OpenGraphs
from runtime.store import bucket, manifests
from runtime.store.migrate import prepare_store
from runtime.store.sweep import sweep_blobs, tidy_machine
from tests.support.api import ok
from tests.support.web import web_client

pytestmark = pytest.mark.anyio


@pytest.fixture
def settings(tmp_path, storage_url):
    return Settings(data_dir=tmp_path, storage_url=storage_url, graph_version_history_limit=2)


def on_a_new_machine(blobs, folder):
    folder.mkdir()
    return replace(blobs, root=folder, cache=folder / "cache")


def stored(blobs, folder):
    bucket.remover().submit(int).result()
    bucket.remover().submit(int).result()
    return blobs.written_before(folder, time.time() + 60)


async def test_every_step_may_run_on_a_machine_that_holds_nothing(session, store, tmp_path):
    machines = iter(range(100))

    async def ask(tool, **arguments):
        blobs = on_a_new_machine(store.blobs, tmp_path / f"machine-{next(machines)}")
        session.workers.graphs = OpenGraphs(blobs, may_build=True)
        reply = await session.ask(tool, **arguments)
        assert reply["success"], reply
        return reply

    client, path = web_client(session), f"/sessions/{session.key.id}"
    ok(await client.put(f"{path}/files/a.csv", content="source,target\na,b\n"))
    ok(await client.patch(f"{path}/files/a.csv", content="b,c\n", headers={"Upload-Offset": "18"}))
    await ask("load_graph_from_upload", filename="a.csv")
    ranked = await ask("node_centrality")
    assert (await ask("get_node_info", node="b"))["degree"] == 2
    assert (await ask("get_result", result_id=ranked["result_id"]))["rows"] == ranked["rows"]
    assert ok(await client.get(f"{path}/results/{ranked['result_id']}"))["rows"] == ranked["rows"]
    exported = await ask("export_graph", format="csv")
    assert "b,c" in (await client.get(f"{path}/artifacts/{exported['artifact_id']}")).text.replace('"', "")
    await ask("load_graph", edge_text="x y")
    assert (await ask("undo_graph"))["num_nodes"] == 3
    assert (await session.ask("get_result", result_id="res_" + "0" * 24))["code"] == "RESULT_NOT_FOUND"


async def test_the_bucket_holds_what_is_committed_and_nothing_else(session, store):
    for text in ("a b", "c d", "e f"):
        await session.ask("load_graph", edge_text=text)
    await session.ask("cancel_job", job_id=await session.hold_in_worker("load_graph", edge_text="g h"))
    named = store.run(manifests.blob_names, session.key.id)
    assert (stored(store.blobs, session.key.id), len(named)) == (named, 4)

    store.blobs.path_to_stage(session.key.id, "left_by_a_crash").write_text("x")
    store.blobs.seal(session.key.id, "left_by_a_crash")
    sweep_blobs(store.database, store.blobs, time.time() + 60)
    assert stored(store.blobs, session.key.id) == named

    session.stop_session = lambda key: session.live.close()
    await delete_session(store.database, session, store.blobs, session.key)
    assert stored(store.blobs, session.key.id) == set()


async def test_copies_are_trimmed_but_a_staged_file_is_not(session, store):
    await session.ask("load_graph", edge_text="a b")
    store.blobs.path_to_stage(session.key.id, "staged_file").write_text("x")
    tidy_machine(store.database, store.blobs, 0, max_bytes=1)
    assert len(session.blob_kinds()) == 3
    store.blobs.trim_copies(1, used_before=time.time() + 60)
    assert session.blob_kinds() == ["staged"]
    assert (await session.ask("node_centrality"))["total"] == 2


async def test_a_store_does_not_open_without_its_bucket(session, store, storage_url):
    await session.ask("load_graph", edge_text="a b")
    for url, code in (
        (None, "STORE_UNREADABLE"),
        (storage_url.replace("?", "-other?"), "STORE_UNREADABLE"),
        (storage_url.replace("secret@", "wrong@"), "UNAVAILABLE"),
        ("gs://graphs", "INVALID_SETTING"),
    ):
        with pytest.raises(CodedError) as refused:
            prepare_store(Settings(data_dir=store.settings.data_dir, storage_url=url))
        assert refused.value.code == code

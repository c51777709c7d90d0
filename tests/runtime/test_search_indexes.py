"""Indexes in the store: built in the background, committed whole, and freed with their subjects."""

import asyncio
import shutil
import time

import pytest

from runtime.store import retention
from runtime.tools.search import documents, vectors
from tests.support.embedding_server import EmbeddingServer
from tests.support.local import LocalSession, until

pytestmark = pytest.mark.anyio


@pytest.fixture
def endpoint():
    with EmbeddingServer() as server:
        yield server


@pytest.fixture
def settings(settings, endpoint):
    return settings.model_copy(update={"embedding_provider": "openai", "embedding_base_url": endpoint.url})


async def builds(session):
    await until(lambda: not session.live.job_ids)
    return [
        job["status"] for job in (await session.ask("list_jobs"))["rows"] if job["tool"] == "build_vectors"
    ]


async def test_words_answer_while_vectors_are_built_in_steps(session, endpoint, monkeypatch):
    for name, value in {"_MOST_ITEMS_INLINE": 0, "_ITEMS_A_STEP": 2, "_JOB_SECONDS": 1e-9}.items():
        monkeypatch.setattr(vectors, name, value)
    await session.ask("load_graph", edge_text="car road\ndoctor nurse\n17 road")
    first = await session.ask("search_node", query="cars")
    assert (first["best"]["node"], first["semantic_enabled"]) == ("car", False)
    assert "background" in first["evidence"]["notes"][-1]
    assert await builds(session) == ["done"] * 3
    assert sorted(set(endpoint.texts) - {"cars", "graph"}) == ["car", "doctor", "nurse", "road"]
    assert (endpoint.texts.count("car"), session.blob_kinds().count("index0")) == (1, 1)

    await session.live.close()
    shutil.rmtree(session.store.blobs.cache / session.key.id)
    later = await session.ask("search_node", query="automobile")
    assert (later["best"]["node"], later["methods"][-1]) == ("car", "meaning")


async def test_a_build_holds_up_no_edit_and_goes_with_its_version(session, monkeypatch):
    monkeypatch.setattr(vectors, "_MOST_ITEMS_INLINE", 0)
    admit, held = session.workers.admit, asyncio.Event()

    async def admit_all_but_builds(ticket):
        if "vectors" in ticket.access.writes:
            await held.wait()
        return await admit(ticket)

    session.workers.admit = admit_all_but_builds
    await session.ask("load_graph", edge_text="car road")
    for _ in range(2):
        await session.ask("search_node", query="cars")
    await session.ask("load_graph", edge_text="x y")
    assert (await session.ask("discard_graph_version", graph_version=1))["success"]
    held.set()
    assert await builds(session) == ["done"]
    assert session.blob_kinds() == ["graph", "names"]


async def test_documents_are_published_whole_and_rebuilt_in_the_background(session, endpoint, monkeypatch):
    monkeypatch.setattr(documents, "INLINE_CHARACTERS", 0)
    await session.ask("upload_document", filename="a.txt", content="The car stalled.")
    job_id = await session.hold_in_worker("upload_document", filename="a.txt", content="Never seen.")
    await session.ask("cancel_job", job_id=job_id)
    session.workers.may_return.set()
    await session.live.close()
    endpoint.dimension = 300
    first = await session.ask("retrieve_context", query="car")
    assert (first["rows"][0]["text"], first["semantic_enabled"]) == ("The car stalled.", False)
    assert await builds(session) == ["done"]
    assert len((await session.ask("retrieve_context", query="automobile"))["rows"]) == 1
    other = LocalSession(session.store)
    assert (await other.ask("retrieve_context", query="car"))["rows"] == []
    assert len(session.blob_kinds()) == 2
    await session.ask("delete_document", filename="a.txt")
    assert session.blob_kinds() == []


async def test_documents_and_vectors_outlive_the_retention_period(session, endpoint):
    await session.ask("load_graph", edge_text="car road")
    await session.ask("upload_document", filename="a.txt", content="The car stalled.")
    await session.ask("search_node", query="cars")
    stored = session.blob_kinds()
    await session.live.close()
    retention.expire(session.store.database, session.store.blobs, time.time())
    endpoint.texts.clear()
    assert (await session.ask("list_jobs"))["total"] == 0
    assert (await session.ask("search_node", query="automobile"))["best"]["node"] == "car"
    assert (await session.ask("retrieve_context", query="automobile"))["rows"][0]["filename"] == "a.txt"
    assert (session.blob_kinds(), endpoint.texts) == (stored, ["automobile"] * 2)

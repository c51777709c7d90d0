"""Artifacts on both stores, and over HTTP, without Ray."""

import httpx
import pytest

from runtime.store import artifacts, events, tenants
from runtime.tools.context import Context
from runtime.tools.declaration import Arguments, Cost, Result, tool
from tests.support.local import SCOPE
from tests.support.web import web_client

pytestmark = pytest.mark.anyio

PAGE = b"<script>alert(1)</script>"


@tool(Cost.TASK)
def publish(context: Context, arguments: Arguments) -> Result:
    context.stage_artifact("résumé.html", "text/html", PAGE)
    context.stage_artifact("b.txt", "text/plain", lambda path: path.write_text("text"))
    return Result()


@pytest.fixture
def session(session):
    session.catalog["publish"] = publish
    return session


def stored_bytes(session):
    return session.store.run(tenants.get, SCOPE.tenant).stored_bytes


async def test_artifacts_are_committed_with_their_job_and_served_without_an_owner(session):
    job = await session.job(await session.start("publish"))
    await session.live.close()
    logged = [
        e["data"] for e in session.store.run(events.after, session.key, 0, 99) if e["type"] == "artifact"
    ]
    assert [(data["name"], data["job_id"]) for data in logged] == [
        ("résumé.html", job["job_id"]),
        ("b.txt", job["job_id"]),
    ]
    assert stored_bytes(session) == len(PAGE) + 4

    async with web_client(session) as web:
        listing = (await web.get(f"/sessions/{session.key.id}/artifacts")).json()
        assert (listing["total"], {row["size"] for row in listing["artifacts"]}) == (2, {len(PAGE), 4})
        path = f"/sessions/{session.key.id}/artifacts/{logged[0]['artifact_id']}"
        page = await web.get(path)
        assert page.content == PAGE
        assert page.headers["content-disposition"] == "attachment; filename*=UTF-8''r%C3%A9sum%C3%A9.html"
        assert page.headers["content-security-policy"].startswith("sandbox;")
        assert (await web.get(path, headers={"Range": "bytes=1-6"})).content == b"script"
        assert not session.live.is_open

        assert (await web.delete(path)).status_code == httpx.codes.OK
        assert (await web.get(path)).json()["code"] == "ARTIFACT_NOT_FOUND"
    assert (stored_bytes(session), session.blob_kinds()) == (4, ["art1"])


async def test_a_job_that_is_refused_at_commit_leaves_no_artifact(session):
    session.store.run(tenants.update, SCOPE.tenant, "active", {"max_stored_bytes": 10})
    assert (await session.ask("publish"))["code"] == "QUOTA_EXCEEDED"
    assert (session.store.run(artifacts.page, session.key, 0, 9), session.blob_kinds()) == (([], 0), [])

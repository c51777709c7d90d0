"""Uploads in parts, and links, over HTTP without Ray. Each client stands for another replica."""

import time
from contextlib import asynccontextmanager

import pytest

from runtime.store import links, tenants
from tests.support.api import ok, refusal
from tests.support.local import SCOPE
from tests.support.web import web_client

pytestmark = pytest.mark.anyio

TEXT = b"from,to\na,b\nb,c\n"


@pytest.fixture
async def web(session):
    async with web_client(session) as client:
        yield client


@asynccontextmanager
async def without_key(session):
    async with web_client(session) as client:
        del client.headers["Authorization"]
        yield client


def at(offset, length=None):
    return {"Upload-Offset": str(offset)} | ({} if length is None else {"Upload-Length": str(length)})


@pytest.mark.parametrize("length", [None, len(TEXT)])
async def test_an_upload_resumes_on_another_replica_under_a_new_owner(session, web, length):
    path = f"/sessions/{session.key.id}/files/edges.csv"
    assert (await web.head(path)).headers["upload-offset"] == "0"
    assert (await web.patch(path, content=TEXT[:5], headers=at(0, length))).headers["upload-offset"] == "5"
    ok(await web.patch(path, content=TEXT[5:12], headers=at(5)))
    for offset in (0, 5, 13):
        assert refusal(await web.patch(path, content=b"x", headers=at(offset))) == (409, "UPLOAD_CONFLICT")
    early = await session.ask("load_graph_from_upload", filename="edges.csv")
    assert (early.get("code"), early.get("num_edges")) == (
        ("UPLOAD_INCOMPLETE", None) if length else (None, 1)
    )
    await session.live.close()

    async with web_client(session) as other:
        offset = int((await other.head(path)).headers["upload-offset"])
        assert ok(await other.patch(path, content=TEXT[offset:], headers=at(offset)))["size"] == len(TEXT)
        assert (await other.get(path)).content == TEXT
    assert (await session.ask("load_graph_from_upload", filename="edges.csv"))["num_edges"] == 2
    assert session.blob_kinds().count("file") == 3

    before = session.store.run(tenants.get, SCOPE.tenant).stored_bytes
    ok(await web.put(path, content=b"x"))
    assert session.store.run(tenants.get, SCOPE.tenant).stored_bytes == before - len(TEXT) + 1
    assert session.blob_kinds().count("file") == 1
    assert not list(session.store.blobs.cache.glob("*/file_*"))


async def test_a_part_that_does_not_fit_changes_nothing(session, web):
    path = f"/sessions/{session.key.id}/files/edges.csv"
    first = at(0, 4) | {"Idempotency-Key": "first"}
    for _ in range(2):
        assert ok(await web.patch(path, content=b"ab", headers=first))["size"] == 2
    for headers, status in ((at(2), 409), (at(2, 5), 409), ({}, 400), (at(-1), 400)):
        assert (await web.patch(path, content=b"cde", headers=headers)).status_code == status

    async def broken():
        yield b"c"
        raise OSError("the line went down")

    assert (await web.patch(path, content=broken(), headers=at(2))).is_error
    assert ((await web.head(path)).headers["upload-offset"], session.blob_kinds()) == ("2", ["file"])


async def test_a_link_uploads_its_one_file_once(session):
    url = (await session.ask("create_link", filename="edges.csv"))["url"]
    async with without_key(session) as browser:
        assert 'type="file"' in (await browser.get(url)).text
        assert (await browser.patch(url, content=TEXT[:9], headers=at(0))).status_code == 400
        ok(await browser.put(url, content=TEXT[:9], headers=at(0, len(TEXT))))
        assert (await browser.head(url)).headers["upload-offset"] == "9"
        ok(await browser.patch(url, content=TEXT[9:], headers=at(9)))
        assert refusal(await browser.put(url, content=b"x y")) == (404, "LINK_NOT_FOUND")
    assert (await session.ask("load_graph_from_upload", filename="edges.csv"))["num_edges"] == 2


@pytest.mark.parametrize("end", ["expiry", "revocation", "suspension"])
async def test_a_link_downloads_its_artifact_until_it_ends(session, web, monkeypatch, end):
    await session.ask("load_graph", edge_text="a b")
    exported = await session.ask("export_graph", format="csv")
    link = await session.ask("create_link", artifact_id=exported["artifact_id"], expires_in=600)
    (listed,) = ok(await web.get(f"/sessions/{session.key.id}/links"))["links"]
    assert listed == {"filename": None, "artifact_id": exported["artifact_id"]} | {
        name: link[name] for name in ("link_id", "expires_at")
    }
    async with without_key(session) as browser:
        assert (await browser.get(link["url"])).text == '"source","target"\n"a","b"\n'
        assert (await browser.put(link["url"], content=b"x")).status_code == 405
    if end == "expiry":
        monkeypatch.setattr(links.time, "time", lambda later=time.time() + 601: later)  # noqa: B008
    elif end == "revocation":
        await session.ask("revoke_link", link_id=link["link_id"])
    else:
        session.store.run(tenants.update, SCOPE.tenant, "suspended", {})
    async with without_key(session) as browser:
        assert (await browser.get(link["url"])).status_code == (403 if end == "suspension" else 404)

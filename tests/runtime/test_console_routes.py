"""What the server does for the console, without Ray or a browser."""

import re
import time

import pytest

from runtime.data_folder import admin_key
from runtime.store import keys
from runtime.tenancy import tickets
from tests.support.api import ok, refusal
from tests.support.web import new_key, web_client

pytestmark = pytest.mark.anyio


@pytest.fixture
async def visitor(session):
    async with web_client(session) as client:
        del client.headers["Authorization"]
        yield client


def ticket(key):
    return tickets.sign_in_path(key).partition("=")[2]


async def test_every_file_that_the_page_needs_is_served_under_the_policy(visitor):
    page = await visitor.get("/")
    wanted, seen = set(re.findall(r'"console/([\w.-]+)"', page.text)), set()
    while wanted - seen:
        seen.add(name := min(wanted - seen))
        response = await visitor.get(f"/console/{name}")
        assert (response.status_code, bool(response.content)) == (200, True), name
        assert response.headers["content-security-policy"] == page.headers["content-security-policy"]
        if name != "vendor.js":
            wanted |= set(re.findall(r'from "\./([\w.-]+)"', response.text))
    assert {"vendor.js", "canvas.js", "views.css"} < seen
    assert re.match("default-src 'none'; script-src 'self';", page.headers["content-security-policy"])
    assert "unsafe" not in page.headers["content-security-policy"]
    assert (await visitor.get("/", headers={"If-None-Match": page.headers["etag"]})).status_code == 304
    assert (await visitor.get("/console/routes.py")).status_code == 404


async def test_a_ticket_gives_one_members_key_even_after_that_is_ended(visitor, store):
    body = {"ticket": ticket(admin_key(store.settings))}
    key = ok(await visitor.post("/console/sign-in", json=body))["key"]
    signed_in = {"Authorization": f"Bearer {key}"}
    ok(await visitor.get("/sessions", headers=signed_in))
    for path in ("/keys", "/sign-in-links"):
        assert refusal(await visitor.post(path, headers=signed_in)) == (403, "FORBIDDEN")
    ok(await visitor.post("/console/sign-out", json={"key": key}))
    assert (await visitor.get("/sessions", headers=signed_in)).status_code == 401
    assert "has been used" in (await visitor.post("/console/sign-in", json=body)).text


async def test_a_late_cut_or_foreign_ticket_makes_no_key(visitor, store, monkeypatch):
    own, before, now = admin_key(store.settings), store.run(keys.page, None, 0, 10), time.time()
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time", lambda: now - tickets.TICKET_MINUTES * 60 - 1)
        late = ticket(own)
    for given in (late, "9" + late, ticket(own)[:-1], ticket("another key"), "", "é-é"):
        response = await visitor.post("/console/sign-in", json={"ticket": given})
        assert refusal(response) == (401, "UNAUTHENTICATED"), given
    assert store.run(keys.page, None, 0, 10) == before


async def test_signing_out_leaves_a_pasted_key_working(visitor, store):
    key = new_key(store, tickets.OPERATOR_SCOPE)
    ok(await visitor.post("/console/sign-out", json={"key": key}))
    ok(await visitor.get("/sessions", headers={"Authorization": f"Bearer {key}"}))


async def test_results_are_listed_newest_first_while_they_are_kept(session):
    await session.ask("load_graph", edge_text="a b\nb c")
    ranks = (await session.ask("node_centrality", method="degree"))["result_id"]
    groups = (await session.ask("graph_connectivity"))["result_id"]
    async with web_client(session) as client:

        async def listed():
            results = ok(await client.get(f"/sessions/{session.key.id}/results"))["results"]
            return [(result["result_id"], result["kind"], result["total"]) for result in results]

        assert await listed() == [(groups, "groups", 3), (ranks, "scores", 3)]
        session.store.blobs.remove(session.key.id, [groups])
        assert await listed() == [(ranks, "scores", 3)]

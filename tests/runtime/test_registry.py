"""Definitions, through the routes and the watched folder."""

import asyncio

import pytest

from graph_kernels.errors import CodedError
from runtime.registry.folder import FolderWatch
from runtime.registry.resolution import resolve_agent
from runtime.sealing import unseal
from runtime.store import definitions, ledger
from runtime.store.schema import metadata
from runtime.tenancy.scope import OPERATOR_SCOPE, Scope
from tests.support.api import ok, refusal
from tests.support.local import SCOPE
from tests.support.web import web_client

pytestmark = pytest.mark.anyio

COLLEAGUE, STRANGER = Scope(SCOPE.tenant, "colleague"), Scope("other", SCOPE.user)
HOME, ELSEWHERE = "https://models.example/v1", "https://elsewhere.example/v1"


@pytest.fixture(autouse=True)
def made_up_names(monkeypatch):
    """No name server is asked, and nothing here connects."""

    def answer(host, *rest):
        return [(0, 0, 0, "", ("10.0.0.1" if host == b"inside.example" else "93.184.215.14", 0))]

    monkeypatch.setattr("runtime.outbound.getaddrinfo", answer)


@pytest.fixture
def member(session):
    return web_client(session)


@pytest.fixture
def admin(session):
    return web_client(session, Scope(SCOPE.tenant, "boss"), "tenant_admin")


@pytest.fixture
def operator(session):
    return web_client(session, OPERATOR_SCOPE, "operator")


def resolved(store, name, scope=SCOPE):
    return store.run(resolve_agent, store.settings, scope, name)


async def test_the_narrowest_definition_wins_and_reaches_nobody_else(store, member, admin, operator):
    for client, text in [(operator, "global"), (admin, "tenant"), (member, "user")]:
        response = await client.put("/config/agents/helper", json={"instructions": text})
        assert (response.status_code, response.json()["scope"]) == (201, text)
    seen = [resolved(store, "helper", scope).instructions for scope in (SCOPE, COLLEAGUE, STRANGER)]
    assert seen == ["user", "tenant", "global"]
    listed = ok(await member.get("/config/agents"))["agents"]
    assert {agent["name"]: agent["scope"] for agent in listed} == {
        "analyst": "global",
        "direct": "global",
        "helper": "user",
    }
    ok(await member.delete("/config/agents/helper"))
    assert resolved(store, "helper").instructions == "tenant"
    assert refusal(await member.delete("/config/agents/helper")) == (403, "FORBIDDEN")


async def test_what_each_role_may_not_write(store, member, admin, operator):
    skill, forbidden = {"instructions": "x"}, (403, "FORBIDDEN")
    for client, path, body, expected in [
        (member, "skills/s?scope=tenant", skill, forbidden),
        (member, "skills/s", skill | {"scope": "global"}, forbidden),
        (admin, "skills/s?scope=global", skill, forbidden),
        (admin, "skills/s?tenant=other", skill, forbidden),
        (admin, "providers/p", {"api_key_env": "OPENAI_API_KEY", "base_url": HOME}, forbidden),
        (admin, "tools/t", {"command": "true"}, forbidden),
        (admin, "providers/p", {"base_url": "http://inside.example/v1"}, (400, "URL_NOT_ALLOWED")),
        (member, "tools/t", {"url": "http://inside.example/mcp"}, (400, "URL_NOT_ALLOWED")),
        (member, "tools/t", {"url": "https://me:secret@models.example"}, (400, "INVALID_ARGUMENT")),
        (member, "tools/t", {"url": HOME, "headers": {"Host": "x"}}, (400, "INVALID_ARGUMENT")),
        (member, "agents/a", {"approval": {"run_comand": True}}, (400, "INVALID_ARGUMENT")),
        (member, "agents/a", {"skills": ["absent"]}, (404, "SKILL_NOT_FOUND")),
        (member, "skills/a%00", skill, (400, "INVALID_ARGUMENT")),
        (member, "skills/s", [], (400, "INVALID_ARGUMENT")),
    ]:
        assert refusal(await client.put(f"/config/{path}", json=body)) == expected, (path, body)
    assert refusal(await admin.get("/config/skills?tenant=other")) == forbidden
    assert ok(await admin.get("/config"))["skills"] == []
    ok(await operator.put("/config/providers/p?tenant=other", json={"base_url": "http://inside.example"}))
    assert ok(await operator.get("/config?tenant=other"))["providers"] == ["p"]
    assert ok(await admin.get("/config"))["providers"] == []


async def test_of_writers_who_saw_one_revision_one_wins(member):
    path = "/config/skills/s"

    async def put(text, **headers):
        return await member.put(path, json={"instructions": text}, headers=headers)

    assert (await put("no", **{"If-Match": "*"})).status_code == 412
    created = await asyncio.gather(*(put("first", **{"If-None-Match": "*"}) for _ in range(4)))
    assert sorted(response.status_code for response in created) == [201, 412, 412, 412]
    tag = (await member.get(path)).headers["etag"]
    assert (await member.get(path, headers={"If-None-Match": tag})).status_code == 304
    changed = await asyncio.gather(*(put("second", **{"If-Match": tag}) for _ in range(4)))
    assert sorted(response.status_code for response in changed) == [200, 412, 412, 412]
    history = ok(await member.get(f"{path}/revisions"))["revisions"]
    assert [(past["revision"], past["instructions"]) for past in history] == [(2, "second"), (1, "first")]
    assert (await member.delete(path, headers={"If-Match": tag})).status_code == 412
    ok(await member.delete(path))
    assert (await put("again")).headers["etag"] != tag


async def test_a_secret_is_never_shown_or_stored_in_clear_and_stays_with_its_url(
    store, admin, member, operator
):
    path, secrets = "/config/providers/mine", {"api_key": "hush-1", "headers": {"X-Key": "hush-2"}}
    answers = [await admin.put(path, json={"base_url": HOME, **secrets}, headers={"Idempotency-Key": "k"})]
    shown = ok(await admin.get(path))
    ok(await admin.put(path, json=shown | {"description": "edited"}))
    assert refusal(await admin.put(path, json=shown | {"base_url": ELSEWHERE})) == (400, "INVALID_ARGUMENT")
    ok(await member.put("/config/profiles/default", json={"provider": "mine", "model": "m"}))
    agent = resolved(store, "analyst")
    assert unseal(store.settings, agent.model.sealed) == secrets
    assert "base_url" not in ok(await member.get(path))

    answers += [await admin.get(read) for read in (path, f"{path}/revisions", "/config/providers", "/models")]
    answers.append(await admin.put(path, json={"api_key": "hush\n3", "headers": "hush"}))
    rows = store.run(lambda c: [c.execute(table.select()).all() for table in metadata.tables.values()])
    assert "hush" not in repr(
        [[answer.text for answer in answers], [list(map(tuple, r)) for r in rows], agent]
    )
    assert "put_definition" in {entry["action"] for entry in store.run(ledger.page, SCOPE.tenant, 0, 100)}

    # Neither a shadow nor an overwrite inherits the operator's key.
    for where in ("", f"?tenant={SCOPE.tenant}"):
        theirs = ok(
            await operator.put(f"/config/providers/shared{where}", json={"base_url": HOME, **secrets})
        )
        copy = await admin.put("/config/providers/shared?scope=tenant", json=theirs)
        assert refusal(copy) == (400, "INVALID_ARGUMENT")
    ok(await admin.put("/config/providers/shared", json={"base_url": ELSEWHERE}))
    ok(await member.put("/config/profiles/default", json={"provider": "shared", "model": "m"}))
    model = resolved(store, "analyst").model
    assert (model.sealed, model.is_trusted) == (None, False)


async def test_an_agent_is_resolved_from_all_its_parts(store, member, operator):
    ok(await operator.put("/config/providers/p", json={"api_key": "k", "models": ["small"]}))
    assert (
        await member.put("/config/profiles/f", json={"provider": "p", "model": "large"})
    ).status_code == 400
    ok(
        await member.put(
            "/config/profiles/f", json={"provider": "p", "model": "small", "context_tokens": 8000}
        )
    )
    ok(await member.put("/config/skills/s", json={"instructions": "Be brief."}))
    ok(await member.put("/config/tools/wiki", json={"url": HOME}))
    parts = {"profile": "f", "skills": ["s"], "tools": ["get_*"], "outside_servers": ["wiki"]}
    ok(await member.put("/config/agents/scout", json={"instructions": "Scout.", **parts}))
    agent = resolved(store, "scout")
    assert (agent.instructions, agent.context_tokens) == ("Scout.\n\n## Skill: s\nBe brief.", 8000)
    assert list(map(agent.allows, ["get_result", "wiki__search", "run_command"])) == [True, True, False]
    assert [model["id"] for model in ok(await member.get("/models"))["models"]] == ["openai:small"]
    assert resolved(store, "scout") == agent

    revisions = {agent.revision}
    for client, path, body in [
        (member, "skills/s", {"instructions": "Be long."}),
        (operator, "providers/p", {"api_key": "rotated", "models": ["small"]}),
    ]:
        ok(await client.put(f"/config/{path}", json=body))
        revisions.add(resolved(store, "scout").revision)
    assert len(revisions) == 3

    assert ok(await member.post("/sessions", json={"agent_name": "scout"}))["agent_name"] == "scout"
    misspelt = await member.post("/sessions", json={"agent_name": "scot"})
    assert (refusal(misspelt), "scout" in misspelt.text) == ((404, "AGENT_NOT_FOUND"), True)
    assert (await operator.post("/sessions", json={"agent_name": "scout"})).status_code == 404
    ok(await member.delete("/config/skills/s"))
    assert refusal(await member.post("/sessions", json={"agent_name": "scout"})) == (
        409,
        "AGENT_MISCONFIGURED",
    )


async def test_changing_a_built_in_agent_keeps_the_rest_of_it(store, member):
    tag = (await member.get("/config/agents/direct")).headers["etag"]
    ok(
        await member.put(
            "/config/agents/direct", json={"approval": {"load_graph": True}}, headers={"If-Match": tag}
        )
    )
    agent = resolved(store, "direct")
    assert (agent.kind, agent.approval) == ("direct", {"load_graph": True})


async def test_the_folder_seeds_and_a_later_change_stands_until_the_file_changes(store, operator):
    async def restart():
        await FolderWatch(store.settings, store.database).poll()

    def write(name, text):
        path = store.settings.data_dir / "config" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8-sig", newline="\r\n")
        return path

    write("skills/brief.md", "---\nname: brief\ndescription: Style\n---\nBe brief.\n")
    write("providers/p.toml", 'api_key = "hush"\n')
    write("profiles/default.json", '{"provider": "p", "model": "m"}')
    file = write("agents/scout.yaml", "skills: [brief]\nmax_steps: 3\n")
    await restart()
    agent = resolved(store, "scout")
    assert (agent.instructions, agent.max_steps) == ("## Skill: brief\nStyle\nBe brief.", 3)
    assert unseal(store.settings, agent.model.sealed) == {"api_key": "hush"}

    ok(await operator.put("/config/agents/scout", json={"max_steps": 4}))
    watch = FolderWatch(store.settings, store.database)
    await watch.poll()
    assert resolved(store, "scout").max_steps == 4
    write("agents/scout.yaml", "max_steps: 50\n")
    for expected in (4, 50):
        await watch.poll()
        assert resolved(store, "scout").max_steps == expected

    for broken in ("", "max_steps: [hush\n", "max_step: 6", "- 1", "1: 2"):
        write("agents/scout.yaml", broken)
        await restart()
        problems = ok(await operator.get("/config"))["folder_problems"]
        assert (list(problems), "hush" in str(problems)) == (["agents/scout.yaml"], False)
        assert resolved(store, "scout").max_steps == 50
    file.unlink()
    await restart()
    with pytest.raises(CodedError, match="no agent 'scout'"):
        resolved(store, "scout")


async def test_a_deleted_tenants_definitions_go_with_it(session, store, operator):
    ok(await web_client(session, STRANGER).put("/config/providers/p", json={"api_key": "k"}))
    ok(await operator.put("/config/skills/kept", json={"instructions": "x"}))
    ok(await operator.delete(f"/tenants/{STRANGER.tenant}"))
    assert [entry.place.name for entry in store.run(definitions.visible, STRANGER)] == ["kept"]

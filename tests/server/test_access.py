"""Keys, roles, tenants, and what another tenant can see."""

import datetime
import re
import sqlite3
from contextlib import closing

import pytest

from runtime.ids import new_id
from serve_app.guard import OPEN_PATHS
from tests.support.api import Session, ok, refusal, say
from tests.support.scale import long_case

BODIES = {
    "batch": {"calls": []},
    "messages": {"content": "Hello"},
    "resume": {"decisions": [{"tool_call_id": "call", "decision": "approve"}]},
}


def operations(api):
    return [
        (method.upper(), path)
        for path, methods in ok(api.get("/openapi.json"))["paths"].items()
        for method in methods
    ]


def test_only_the_open_routes_answer_without_a_key(server, api):
    for method, path in [*operations(api), ("POST", "/mcp")]:
        for authorization in ("", "Bearer wrong", f"Basic {api.key}"):
            response = api.request(
                method, re.sub(r"{\w+}", "x", path), headers={"Authorization": authorization}
            )
            assert response.status_code == (200 if path in OPEN_PATHS else 401), path


@pytest.mark.parametrize("stranger", ["another tenant's admin", "a colleague", long_case("a gateway")])
def test_every_route_answers_a_stranger_as_it_does_for_an_unknown_id(
    server, session, tenant, stranger, model
):
    session.call("upload_file", filename="secret.csv", content="a,b")
    real = {
        "session_id": session.id,
        "filename": "secret.csv",
        "result_id": session.call("node_centrality")["result_id"],
        "artifact_id": session.call("export_graph", format="json")["artifact_id"],
        "link_id": session.call("create_link", filename="secret.csv")["link_id"],
        "job_id": session.call("list_jobs")["rows"][0]["job_id"],
        "key_id": next(
            key["key_id"] for key in ok(server.admin.get("/keys"))["keys"] if key["tenant"] == tenant
        ),
        "tenant": tenant,
        "task_id": list(say(session, model.script(["Hello."])))[-1][2]["task_id"],
        "name": new_id("own"),
        "dataset_id": session.call("save_as_dataset")["dataset_id"],
        "model_id": session.finish("train", task="pretrain", method="fastrp")["model_id"],
    }
    ok(session.api.put(f"/config/skills/{real['name']}", json={"instructions": "Mine."}))
    unknown = {name: new_id(value.partition("_")[0]) for name, value in real.items()} | {
        "filename": "other.csv"
    }
    if stranger == "a gateway":
        key = ok(server.admin.post("/keys", json={"gateway": True}))["key"]
        api = server.api(key, **{"X-Scope-Tenant": f"other-{tenant}", "X-Scope-User": "user"})
    elif stranger == "a colleague":
        api, real["tenant"] = server.admin.as_user(tenant, "colleague"), new_id("ten")
    else:
        api = server.admin.as_user(f"other-{tenant}", role="tenant_admin")
    tools = {tool["name"]: tool["input_schema"] for tool in ok(api.get("/tools"))["tools"]}
    extra = {
        "upload_file": {"content": "x"},
        "create_link": {"filename": "x"},
        "get_edge_info": {"edge_id": 0},
        "check_edge_exists": {"edge_id": 0},
        "partition_quality": {"property": "p"},
        "path_analysis": {"source": "a", "target": "b"},
        "reachability": {"node": "a"},
        "subgraph_extraction": {"node": "a"},
        "edit_graph": {"remove_nodes": ["a"]},
        "load_graph_from_text": {"text": "x"},
        "load_dataset": {"name": "karate"},
        "prepare_large_graph": {"filename": "x"},
    }

    def arguments(tool, ids):
        values = {"node": "a", "source": "a", "target": "b", "edge_text": "x y", "graph_version": 1, **ids}
        values |= {
            "sql": "SELECT 1",
            "task": "node_classification",
            "graph_index": 0,
            "tool": "node_centrality",
            "analysis_goal": "Who matters?",
            "result_ids": [ids["result_id"]],
            "query": "a",
            "format": "csv",
            "filenames": [ids["filename"]],
            "triples": [{"source": "a", "relation": "r", "target": "b"}],
            "base_revision": 1,
            "operations": [{"op": "delete", "edge_ids": [0]}],
            "method": tools[tool]["properties"].get("method", {}).get("enum", [0])[0],
        }
        return {name: values[name] for name in tools[tool].get("required", [])} | extra.get(tool, {})

    def over_http(method, path, ids):
        last = path.rpartition("/")[2]
        body = {"arguments": arguments(last, ids)} if "}/tools/" in path else BODIES.get(last, {})
        response = api.request(method, path.format(**ids), json=body)
        return response.status_code, response.text

    def over_mcp(tool, ids):
        params = {"name": tool, "arguments": {"session_id": ids["session_id"], **arguments(tool, ids)}}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        result = ok(
            api.post("/mcp", json=message, headers={"Accept": "application/json, text/event-stream"})
        )["result"]
        return 404 if result["isError"] else 200, result["content"][0]["text"]

    def check(ask, *route):
        (status, text), (unknown_status, unknown_text) = ask(*route, real), ask(*route, unknown)
        for name, value in unknown.items():
            unknown_text = unknown_text.replace(value, real[name])
        assert (status, text) == (unknown_status, unknown_text), route
        assert status in (403, 404), (route, text)

    before = ok(session.api.get(session.path))
    with closing(api):
        for method, path in operations(api):
            # Anyone may define a name of their own.
            if (method, path) == ("PUT", "/config/{kind}/{name}"):
                continue
            if "{" in (path := path.replace("{kind}", "skills")):
                check(over_http, method, path)
            else:
                text = api.request(method, path).text
                assert not any(
                    real[name] in text for name in ("session_id", "key_id", "job_id", "task_id", "name")
                ), path
        for tool in tools:
            check(over_mcp, tool)
        # Nor do the ids work from inside a session of the stranger's own.
        own = api.new_session("x y").id
        real["session_id"] = unknown["session_id"] = own
        for tool in (
            "get_result",
            "get_job_status",
            "get_job_result",
            "cancel_job",
            "revoke_link",
            "load_graph_from_upload",
            *(tool for tool in tools if {"dataset_id", "model_id"} & {*tools[tool].get("required", [])}),
        ):
            check(over_http, "POST", f"/sessions/{{session_id}}/tools/{tool}")
        check(over_http, "GET", "/sessions/{session_id}/results/{result_id}")
        check(over_http, "GET", "/sessions/{session_id}/artifacts/{artifact_id}")
        linked = Session(api, own).post("create_link", artifact_id=real["artifact_id"])
        assert refusal(linked) == (404, "ARTIFACT_NOT_FOUND")
        theirs = f"SELECT * FROM {real['result_id']}"
        assert refusal(Session(api, own).post("query_graph", sql=theirs)) == (404, "RESULT_NOT_FOUND")
    assert ok(session.api.get(session.path)) == before


def test_only_a_gateway_key_takes_its_scope_from_headers(server, session, tenant):
    gateway = ok(server.admin.post("/keys", json={"gateway": True}))["key"]
    scope = {"X-Scope-Tenant": tenant, "X-Scope-User": "user"}

    def status(key, path=session.path, **headers):
        return session.api.get(path, headers={"Authorization": f"Bearer {key}", **headers}).status_code

    assert [status(key, **scope) for key in (gateway, session.api.key, server.admin.key)] == [200, 403, 403]
    assert status(gateway) == 403
    assert status(gateway, "/keys", **{"X-Scope-Tenant": "default", "X-Scope-User": "admin"}) == 403


def test_roles(server, api, tenant):
    with (
        server.admin.as_user(tenant, "boss", role="tenant_admin") as boss,
        server.admin.as_user(tenant, role="metrics") as scraper,
    ):
        requests = [
            ("POST", "/keys", {"tenant": tenant, "user": "new"}),
            ("GET", f"/tenants/{tenant}", None),
            ("GET", f"/tenants/{tenant}/audit", None),
            ("GET", "/metrics", None),
            ("GET", "/sessions", None),
            ("POST", "/keys", {"tenant": f"other-{tenant}", "user": "new"}),
            ("POST", "/keys", {"gateway": True}),
            ("POST", "/keys", {"tenant": tenant, "role": "metrics"}),
            ("PATCH", f"/tenants/{tenant}", {"quotas": {"max_gpus": 1}}),
            ("GET", "/tenants", None),
        ]
        for caller, allowed in (
            (api, [4]),
            (scraper, [3]),
            (boss, [0, 1, 2, 4]),
            (server.admin, list(range(10))),
        ):
            statuses = [
                caller.request(method, path, json=body).status_code for method, path, body in requests
            ]
            assert [position for position, status in enumerate(statuses) if status != 403] == allowed
            assert set(statuses) <= {200, 201, 403}
        assert {key["tenant"] for key in ok(boss.get("/keys"))["keys"]} == {tenant}


def test_a_key_is_made_once_stored_hashed_and_revoked_on_every_replica(server, tenant):
    first, second = (
        ok(
            server.admin.post(
                "/keys", json={"tenant": tenant, "user": "u"}, headers={"Idempotency-Key": tenant}
            )
        )
        for _ in range(2)
    )
    assert first == second
    with server.api(first["key"], replica=1) as api:
        ok(api.get("/sessions"))
        ok(server.admin.delete(f"/keys/{first['key_id']}"))
        assert refusal(api.get("/sessions")) == (401, "UNAUTHENTICATED")
    with closing(sqlite3.connect(server.data_dir / "graphray.db")) as database:
        written = (
            "".join(database.iterdump())
            + (server.data_dir / "graphray.log").read_text()
            + server.output.read_text()
        )
    assert first["key"] not in written
    assert server.admin.key not in written
    assert (server.data_dir / "admin.key").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("hours", "status"), [(1, 200), (-1, 401)])
def test_a_key_expires(server, tenant, hours, status):
    expires_at = datetime.datetime.now(datetime.UTC) + datetime.timedelta(hours=hours)
    with server.admin.as_user(tenant, expires_at=expires_at.isoformat()) as api:
        assert api.get("/sessions").status_code == status


@pytest.mark.parametrize("path", ["/health", "/sessions", "/mcp"])
def test_foreign_hosts_and_origins_are_refused_naming_the_setting(api, path):
    for header, value, status in (
        ("Host", "evil.example", 421),
        ("Origin", "http://evil.example", 403),
        ("Origin", "null", 403),
    ):
        response = api.get(path, headers={header: value})
        assert (response.status_code, f"GRAPHRAY_ALLOWED_{header.upper()}S" in response.text) == (
            status,
            True,
        )
    for headers in (
        {"Host": "graphs.example:443"},
        {"Origin": "https://app.example"},
        {"Origin": str(api.base_url)},
    ):
        assert api.get(path, headers=headers).status_code == api.get(path).status_code


def test_a_tenant_is_limited_suspended_and_deleted_and_its_ledger_stays(server, session, tenant):
    path, api = f"/tenants/{tenant}", session.api
    assert ok(server.admin.get(path))["usage"]["stored_bytes"] == sum(
        blob.stat().st_size for blob in server.data_dir.glob(f"store_*/{session.id}/*")
    )
    ok(server.admin.patch(path, json={"quotas": {"requests_per_second": 0.001}}))
    limited = [api.get("/sessions") for _ in range(2)][-1]
    assert (refusal(limited), "retry-after" in limited.headers) == ((429, "RATE_LIMITED"), True)
    assert refusal(server.admin.patch(path, json={"quotas": {"max_cats": 1}}))[1] == "INVALID_ARGUMENT"
    ok(server.admin.patch(path, json={"suspended": True, "quotas": {"requests_per_second": None}}))
    assert refusal(api.get("/sessions")) == (403, "TENANT_SUSPENDED")
    ok(server.admin.patch(path, json={"suspended": False}))
    assert session.call("get_graph_info")["num_edges"] == 6

    ok(server.admin.delete(path))
    assert api.get("/sessions").status_code == 401
    assert refusal(server.admin.patch(path, json={"suspended": False})) == (403, "TENANT_SUSPENDED")
    assert list(server.data_dir.glob(f"*/{session.id}")) == []
    entries = {entry["action"]: entry for entry in ok(server.admin.get(f"{path}/audit"))["entries"]}
    assert list(entries) == [
        "create_key",
        "create_session",
        "load_graph",
        "change_tenant",
        "delete_tenant",
        "delete_session",
    ]
    load = entries["load_graph"]
    assert (load["user"], load["detail"]["graph_version"], load["bytes"]) == (
        "user",
        1,
        -entries["delete_session"]["bytes"],
    )
    assert load["cpu_seconds"] > 0


def test_metrics_count_requests_and_name_no_tenant(server, session, tenant):
    text = server.admin.get("/metrics").text
    assert (
        'graphray_http_requests_total{route="/sessions/{session_id}/tools/load_graph",status="200"}' in text
    )
    assert 'graphray_http_requests_total{route="/sessions",status="201"}' in text
    assert 'graphray_jobs{status="running"}' in text
    assert tenant not in text
    assert session.id not in text

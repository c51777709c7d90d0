"""Versions, files, sessions, and what bad input does to them."""

import http.client

import pytest

from tests.support.api import ok, refusal
from tests.support.server import eventually


def versions(session):
    listing = session.call("list_graph_versions")
    return [row["graph_version"] for row in listing["rows"]], listing["graph_version"]


def test_numbers_only_rise_and_undo_goes_to_the_parent(session):
    assert session.call("load_graph", edge_text="d f 3", append=True)["num_edges"] == 7
    assert session.call("undo_graph")["graph_version"] == 1
    assert session.call("to_undirected")["graph_version"] == 3
    assert session.call("clear_graph")["num_nodes"] == 0
    assert session.call("node_centrality")["rows"] == []
    assert [session.call("undo_graph")["graph_version"] for _ in range(2)] == [3, 1]
    session.call("discard_graph_version", graph_version=4)
    assert session.call("load_graph_version", graph_version=2)["num_edges"] == 7
    assert session.call("load_graph", edge_text="x y")["graph_version"] == 5
    assert versions(session) == ([1, 2, 3, 5], 5)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("load_graph", {"edge_text": "a b"}),
        ("load_graph_from_upload", {"filename": "f"}),
        ("to_undirected", {}),
        ("clear_graph", {}),
    ],
)
def test_every_path_applies_the_history_limit_and_frees_the_files(server, session, tool, arguments):
    session.call("upload_file", filename="f", content="a,b\nb,c")
    for _ in range(6):
        session.call(tool, **arguments)
    assert versions(session) == ([3, 4, 5, 6, 7], 7)
    assert len(list(server.data_dir.glob(f"store_*/{session.id}/graph_*"))) == 5


@pytest.mark.parametrize(
    ("tool", "arguments", "status", "code", "named"),
    [
        ("get_node_info", {"node": "aa"}, 404, "NODE_NOT_FOUND", "Nearest names: 'a'"),
        ("shortest_path", {"source": "a", "target": "zz"}, 404, "NODE_NOT_FOUND", "'zz'"),
        ("node_centrality", {"personalization": {"zz": 1}}, 404, "NODE_NOT_FOUND", "'zz'"),
        ("node_centrality", {"method": "fame"}, 400, "INVALID_ARGUMENT", "'pagerank'"),
        ("node_centrality", {"dampin": 0.5}, 400, "INVALID_ARGUMENT", "damping"),
        ("node_centrality", {"damping": 1}, 400, "INVALID_ARGUMENT", "damping"),
        ("node_centrality", {"method": "degree", "damping": 0.5}, 400, "INVALID_ARGUMENT", "only to"),
        ("node_centrality", {"limit": True}, 400, "INVALID_ARGUMENT", "limit"),
        ("node_centrality", {"graph_version": 9}, 404, "VERSION_NOT_FOUND", "versions are: 1"),
        ("community_detection", {"strict": True}, 400, "NOT_EXACT", "approximate"),
        ("get_edge_info", {"source": "a"}, 400, "INVALID_ARGUMENT", "target"),
        ("get_edge_info", {"edge_id": 6}, 404, "EDGE_NOT_FOUND", "6"),
        ("get_result", {"result_id": "../../graphray.db"}, 404, "RESULT_NOT_FOUND", "result"),
        ("get_job_status", {"job_id": "job_\0"}, 404, "JOB_NOT_FOUND", "job"),
        ("load_graph", {"edge_text": "a b 1\nb c inf"}, 400, "INVALID_WEIGHT", "ine 2"),
        ("load_graph_from_upload", {"filename": "none.csv"}, 404, "FILE_NOT_FOUND", "'bad.npz'"),
        ("load_graph_from_upload", {"filename": "bad.npz"}, 400, "INVALID_FILE", "NPZ"),
        ("upload_file", {"filename": "../x", "content": ""}, 400, "INVALID_ARGUMENT", "slashes"),
        ("upload_file", {"filename": "x", "content_base64": "é"}, 400, "INVALID_ARGUMENT", "base64"),
        ("get_graph_info", dict.fromkeys(map(str, range(101))), 413, "LIMIT_EXCEEDED", "100 named"),
        (
            "node_centrality",
            {"personalization": dict.fromkeys(map(str, range(200_001)), 1)},
            413,
            "LIMIT_EXCEEDED",
            "200,000",
        ),
        ("undo_graph", {}, 409, "NOTHING_TO_UNDO", "version 1"),
        ("discard_graph_version", {"graph_version": 1}, 409, "VERSION_IN_USE", "active"),
        ("node_centralty", {}, 404, "TOOL_NOT_FOUND", "node_centrality"),
        ("store_file", {"filename": "x", "blob": "y"}, 404, "TOOL_NOT_FOUND", "store_file"),
    ],
)
def test_bad_input_gets_a_coded_error_and_changes_nothing(
    server, session, tool, arguments, status, code, named
):
    def state():
        return versions(session), sorted(server.data_dir.glob(f"store_*/{session.id}/*"))

    ok(session.api.put(f"{session.path}/files/bad.npz", content=b"PK\x03\x04 cut short"))
    before = state()
    response = session.post(tool, **arguments)
    assert refusal(response) == (status, code)
    assert named in response.json()["error"]
    assert state() == before


def test_a_session_without_a_graph_says_how_to_load_one(api):
    assert refusal(api.new_session().post("node_centrality")) == (409, "GRAPH_NOT_LOADED")


@pytest.mark.parametrize(
    ("method", "path", "body", "expected"),
    [
        ("POST", "{session}/tools/get_graph_info", b"{", (400, "INVALID_JSON")),
        (
            "POST",
            "{session}/tools/get_node_info",
            b'{"arguments": {"node": "\\ud800"}}',
            (400, "INVALID_JSON"),
        ),
        ("POST", "{session}/tools/get_node_info", b'{"node": "a"}', (400, "INVALID_ARGUMENT")),
        ("POST", "/sessions", b'{"title": "\\u0000"}', (400, "INVALID_ARGUMENT")),
        (
            "POST",
            "/sessions",
            b'{"metadata": {"a": ' + b"[" * 500 + b"]" * 500 + b"}}",
            (400, "INVALID_ARGUMENT"),
        ),
        ("GET", "/sessions?limit=-1", None, (400, "INVALID_ARGUMENT")),
        ("GET", "/sessions/%00", None, (404, "SESSION_NOT_FOUND")),
        ("PUT", "{session}/files/a%5Cb", b"x", (400, "INVALID_ARGUMENT")),
        ("GET", "/nowhere", None, (404, "NOT_FOUND")),
        ("GET", "{session}/tools/get_graph_info", None, (405, "METHOD_NOT_ALLOWED")),
    ],
    ids=range(10),
)
def test_a_malformed_request_gets_a_coded_error(session, method, path, body, expected):
    assert refusal(session.api.request(method, path.format(session=session.path), content=body)) == expected


def test_a_body_past_the_limit_is_refused_before_it_is_sent(server, session):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    headers = {"Authorization": f"Bearer {session.api.key}", "Content-Length": str(256 * 2**20 + 1)}
    connection.request("PUT", f"{session.path}/files/large.csv", headers=headers)
    response = connection.getresponse()
    assert (response.status, b"256 MiB" in response.read()) == (413, True)
    connection.close()


def test_files_are_replaced_listed_fetched_and_deleted(server, session):
    api, path = session.api, f"{session.path}/files/Å b.html"
    for key, content in (("first", b"old"), ("second", b"<script>"), ("first", b"old")):
        assert ok(api.put(path, content=content, headers={"Idempotency-Key": key}))["size"] == len(content)
    assert (
        refusal(api.put(path, content=b"new", headers={"Idempotency-Key": "first"}))[1]
        == "IDEMPOTENCY_CONFLICT"
    )
    assert [(file["filename"], file["size"]) for file in ok(api.get(f"{session.path}/files"))["files"]] == [
        ("Å b.html", 8)
    ]
    fetched = api.get(path)
    assert (fetched.content, fetched.headers["content-type"]) == (b"<script>", "application/octet-stream")
    ok(api.delete(path))
    assert refusal(api.get(path)) == (404, "FILE_NOT_FOUND")
    assert list(server.data_dir.glob(f"store_*/{session.id}/file_*")) == []


def test_an_upload_over_the_quota_leaves_no_file(server, session, tenant):
    ok(server.admin.patch(f"/tenants/{tenant}", json={"quotas": {"max_stored_bytes": 10_000}}))
    pending = session.api.put(
        f"{session.path}/files/f", content=bytes(9_999), headers={"Prefer": "respond-async"}
    )
    assert session.job(pending.json()["job_id"], wait=60)["result"]["code"] == "QUOTA_EXCEEDED"
    eventually(lambda: not list(server.data_dir.glob(f"store_*/{session.id}/file_*")))


def test_sessions_are_made_once_changed_and_deleted(api):
    made = [
        api.post("/sessions", json={"title": "t", "metadata": {"k": 1}}, headers={"Idempotency-Key": "k"})
        for _ in range(2)
    ]
    assert (made[0].status_code, made[0].json()) == (201, made[1].json())
    path = f"/sessions/{made[0].json()['session_id']}"
    assert ok(api.patch(path, json={"title": "u"})).items() >= {"title": "u", "metadata": {"k": 1}}.items()
    assert [listed["title"] for listed in ok(api.get("/sessions"))["sessions"]] == ["u"]
    for _ in range(2):
        ok(api.delete(path, headers={"Idempotency-Key": "d"}))
    assert refusal(api.get(path)) == (404, "SESSION_NOT_FOUND")

"""Jobs, events and cancellation on real Ray tasks, through two replicas."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.api import Session, ok, read_events, refusal
from tests.support.scale import SCALE
from tests.support.server import eventually, is_alive
from tests.support.slow_job import SLOW, ring_session, start_slow_job


@pytest.fixture
def ring(api):
    session = ring_session(api)
    yield session
    api.delete(session.path)


def test_a_cancel_through_the_other_replica_ends_the_process(server, ring):
    job_id = start_slow_job(ring)
    (worker,) = server.computing_workers(1)
    with server.api(ring.api.key, replica=1) as other:
        assert Session(other, ring.id).call("cancel_job", job_id=job_id)["job"]["status"] == "cancelled"
    eventually(lambda: not is_alive(worker))
    assert refusal(ring.post("get_job_result", job_id=job_id)) == (409, "CANCELLED")
    assert ring.call("clear_graph")["graph_version"] == 2


def test_a_slow_call_becomes_a_job_that_outlives_its_connection_until_its_deadline(server, ring):
    with pytest.raises(httpx.ReadTimeout):
        ring.api.post(
            f"{ring.path}/tools/node_centrality", json={"arguments": SLOW, "deadline_seconds": 4}, timeout=0.5
        )
    (job,) = eventually(lambda: ring.call("list_jobs", status="running")["rows"])
    waiting = ring.post("clear_graph", {"Prefer": "wait=0"})
    assert (waiting.status_code, waiting.json()["status"]) == (202, "queued")
    assert refusal(ring.post("get_job_result", job_id=job["job_id"], wait=60)) == (504, "DEADLINE_EXCEEDED")
    assert ring.call("get_job_result", job_id=waiting.json()["job_id"], wait=60)["num_nodes"] == 0


def test_deleting_a_session_ends_its_work_its_streams_and_its_files(server, ring):
    start_slow_job(ring)
    (worker,) = server.computing_workers(1)
    stream = read_events(ring)
    next(stream)
    ok(ring.api.delete(ring.path))
    eventually(lambda: not is_alive(worker))
    assert list(stream)[-1][2]["code"] == "SESSION_NOT_FOUND"
    assert list(server.data_dir.glob(f"*/{ring.id}")) == []
    assert refusal(ring.post("get_graph_info")) == (404, "SESSION_NOT_FOUND")


def test_a_full_heavy_lane_leaves_small_calls_alone_and_queued_jobs_survive_passivation(server, ring, tenant):
    running = [start_slow_job(ring) for _ in range(2)]
    assert {worker.nice() for worker in server.computing_workers(2)} == {10}
    backlog = start_slow_job(ring)
    with server.admin.as_user(f"other-{tenant}") as other:
        waiting = ring_session(other)
        queued = waiting.start("node_centrality", damping=0.999)
        body = {"arguments": {"damping": 0.9991}, "deadline_seconds": 2}
        overdue = ok(
            other.post(f"{waiting.path}/tools/node_centrality", json=body, headers={"Prefer": "wait=0"})
        )
        for number in range(6):
            assert (
                other.new_session(f"a n{number}").call("node_centrality")["rows"][0]["node"] == f"n{number}"
            )
        assert waiting.job(overdue["job_id"], wait=60)["result"]["code"] == "DEADLINE_EXCEEDED"
        assert waiting.job(queued)["status"] == "queued"
        ring.call("cancel_job", job_id=running[0])
        done = waiting.job(queued, wait=60)
        assert (done["status"], done["attempts"]) == ("done", 1)
        # The other tenant's turn came before a job that was queued earlier.
        assert eventually(lambda: ring.job(backlog)["started_at"]) > done["started_at"]


def test_more_sessions_than_actors_each_get_their_own_answers(server, tenant):
    def work(client):
        with server.api(keys[client % 2], replica=client // 2 % 2) as api:
            names = [f"{client}-{number}" for number in range(5 * SCALE)]
            sessions = [api.new_session(f"hub {name}") for name in names]
            for _ in range(2):
                assert [
                    session.call("get_neighbors", node="hub")["rows"][0]["node"] for session in sessions
                ] == names
                assert [session.call("node_centrality")["rows"][0]["node"] for session in sessions] == names

    keys = [
        ok(server.admin.post("/keys", json={"tenant": f"{tenant}-{side}", "user": "u"}))["key"]
        for side in "ab"
    ]
    with ThreadPoolExecutor(8) as clients:
        list(clients.map(work, range(8)))
    assert len(server.processes("ray::SessionActor")) <= 4


def test_writes_at_once_through_both_replicas_are_all_applied(server, session):
    def append(number):
        with server.api(session.api.key, replica=number % 2) as api:
            return Session(api, session.id).call("load_graph", edge_text=f"a x{number} 1", append=True)[
                "graph_version"
            ]

    with ThreadPoolExecutor(6) as clients:
        assert sorted(clients.map(append, range(12))) == list(range(2, 14))
    assert session.call("get_graph_info")["num_edges"] == 18


def test_a_stream_dropped_at_any_event_resumes_on_the_other_replica(server, session):
    live = read_events(session)
    seen = [next(live)]
    session.start("to_undirected")
    seen += itertools.islice(live, 7)
    live.close()
    log = ok(session.api.get(f"{session.path}/events"))["events"]
    assert [(seq, kind) for seq, kind, _ in seen] == [(event["seq"], event["type"]) for event in log]
    assert [seq for seq, _, _ in seen] == list(range(1, 9))
    assert all(data["trace_id"] for _, _, data in seen)
    with server.api(session.api.key, replica=1) as other:
        for cursor in range(8):
            assert (
                list(itertools.islice(read_events(Session(other, session.id), cursor), 8 - cursor))
                == seen[cursor:]
            )


def test_a_batch_blocks_only_what_depends_on_a_failure(session):
    calls = [
        ("load_graph", {"edge_text": "x y"}),
        ("get_node_info", {"node": "x"}),
        ("get_node_info", {"node": "a"}),
        ("clear_graph", {}),
        ("upload_file", {"filename": "f", "content": ""}),
    ]

    def codes(calls):
        body = {"calls": [{"tool": tool, "arguments": arguments} for tool, arguments in calls]}
        return [
            result.get("code")
            for result in ok(session.api.post(f"{session.path}/batch", json=body))["results"]
        ]

    assert codes(calls) == [None, None, "NODE_NOT_FOUND", "TOOL_DEPENDENCY_BLOCKED", None]
    assert codes([("no_such_tool", {}), calls[-1]]) == ["TOOL_NOT_FOUND", "TOOL_DEPENDENCY_BLOCKED"]

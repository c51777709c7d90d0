"""kill -9 of each part of the shared server, which must be whole again afterwards."""

import socket
from contextlib import suppress

import pytest

from tests.support.scale import long_case
from tests.support.server import eventually, is_alive
from tests.support.slow_job import ring_session, start_slow_job

PARTS = {"actor": "ray::SessionActor", "replica": "ray::ServeReplica", "directory": "ray::Directory"}


def crash(server, part):
    assert server.kill(PARTS.get(part, ""))
    if part == "everything":
        server.start()
    server.wait_until_ready()


@pytest.mark.parametrize("part", ["actor", *map(long_case, ["directory", "replica", "everything"])])
def test_each_acknowledged_version_and_job_survives(server, api, part):
    session, ring = api.new_session(), ring_session(api)
    for number in range(4):
        session.call("load_graph", edge_text=f"hub n{number}", append=True)
    session.call("undo_graph")
    ranks = session.call("node_centrality")
    slow = start_slow_job(ring)
    queued = ring.start("to_undirected")
    (worker,) = server.computing_workers(1)

    crash(server, part)

    # Only the store is asked here, so the job resumes without anyone waking its session.
    eventually(
        lambda: (
            ring.job(slow).items() >= {"status": "running", "attempts": 1 if part == "replica" else 2}.items()
        )
    )
    eventually(lambda: is_alive(worker) == (part == "replica"))
    assert session.call("get_graph_info")["graph_version"] == 3
    assert [
        session.call("get_node_info", node="hub", graph_version=number)["degree"] for number in range(1, 5)
    ] == [1, 2, 3, 4]
    assert session.table(ranks) == ranks["rows"]
    assert session.call("clear_graph")["graph_version"] == 5
    ring.call("cancel_job", job_id=slow)
    assert ring.job(queued, wait=60)["result"]["graph_version"] == 2


@pytest.mark.long
def test_a_job_whose_worker_keeps_dying_fails_with_a_reason(server, api):
    ring = ring_session(api)
    job_id = start_slow_job(ring)
    for _ in range(3):
        (worker,) = server.computing_workers(1)
        worker.kill()
    assert ring.job(job_id, wait=60)["result"]["code"] == "WORKER_LOST"
    assert ring.call("graph_connectivity")["value"] == 1


def test_passivated_sessions_answer_before_and_after_their_replicas_glancer_dies(server, api):
    sessions = [api.new_session(f"hub n{number}") for number in range(6)]

    def has_glancer():
        for session in sessions:
            session.call("degree_analysis")
        for number, session in enumerate(sessions):
            assert session.call("get_neighbors", node="hub")["rows"][0]["node"] == f"n{number}"
        return server.processes("ray::Glancer")

    eventually(has_glancer)
    server.kill("ray::Glancer")
    eventually(has_glancer)


@pytest.mark.long
def test_a_replica_comes_back_though_its_port_was_taken_for_a_while(server):
    def take_port():
        with suppress(OSError):
            return socket.create_server(("127.0.0.1", server.port))

    def one_has_given_up():
        started.update(server.processes("ray::ServeReplica"))
        return not all(map(is_alive, started))

    server.kill("ray::ServeReplica")
    started = set()
    with eventually(take_port):
        eventually(one_has_given_up)
    server.wait_until_ready()

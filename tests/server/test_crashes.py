"""kill -9 of each part of the shared server, which must be whole again afterwards."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest

from tests.support.api import ok
from tests.support.scale import SCALE
from tests.support.server import eventually, is_alive
from tests.support.slow_job import ring_session, start_slow_job

PARTS = {"actor": "ray::SessionActor", "replica": "ray::ServeReplica", "directory": "ray::Directory"}


def crash(server, part):
    assert server.kill(PARTS.get(part, ""))
    if part == "everything":
        server.start()
    server.wait_until_ready()


@pytest.mark.parametrize("part", [*PARTS, "everything"])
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


def test_a_job_whose_worker_keeps_dying_fails_with_a_reason(server, api):
    ring = ring_session(api)
    job_id = start_slow_job(ring)
    for _ in range(3):
        (worker,) = server.computing_workers(1)
        worker.kill()
    assert ring.job(job_id, wait=60)["result"]["code"] == "WORKER_LOST"
    assert ring.call("graph_connectivity")["value"] == 1


def wait_for_a_write(session):
    before = ok(session.api.get(session.path))["graph_version"]
    eventually(lambda: ok(session.api.get(session.path))["graph_version"] != before)


def kill_one(server, generator):
    title = generator.choice([*PARTS.values(), "ray::IDLE"])
    victim = generator.choice(eventually(lambda: server.processes(title)))
    with suppress(psutil.NoSuchProcess):
        victim.kill()
    eventually(lambda: not is_alive(victim))


def test_under_random_kills_no_write_is_lost_or_applied_twice(server, api):
    generator, is_over = random.Random(0), False

    def append_until_over(session):
        count = 0
        while not is_over:
            headers = {"Idempotency-Key": f"{count}"}
            with suppress(httpx.TransportError):
                response = session.post("load_graph", headers, edge_text=f"hub n{count}", append=True)
                assert response.status_code in (200, 202, 503), response.text
                if response.status_code == 200:
                    count += 1
                    assert (response.json()["graph_version"], response.json()["num_edges"]) == (count, count)
            time.sleep(0.02)
        return count

    sessions = [api.new_session() for _ in range(5)]
    with ThreadPoolExecutor(len(sessions)) as clients:
        counts = clients.map(append_until_over, sessions)
        try:
            for _ in range(5 * SCALE):
                # Every client gets through between kills, since a job that is interrupted thrice gives up.
                for session in sessions:
                    wait_for_a_write(session)
                kill_one(server, generator)
                server.wait_until_ready()
        finally:
            is_over = True
        for session, count in zip(sessions, counts, strict=True):
            assert (
                session.call("get_node_info", node="hub").items()
                >= {"degree": count, "num_neighbors": count}.items()
            )
            assert session.call("list_jobs")["total"] == count

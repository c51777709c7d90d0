"""Many tenants at once: cancellation, small calls beside heavy jobs, and 10,000 sessions."""

import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.clients import latencies, with_clients
from benchmarks.serving import rmat_npz
from tests.support.api import Session
from tests.support.server import Server, is_alive
from tests.support.slow_job import ring_session, start_slow_job

_CLIENTS = 16


def _row(measure, figure):
    print(f"| {measure} | {figure} |", flush=True)


def _cancellation(server):
    ring = ring_session(server.admin)
    for replica, name in enumerate(("same", "other")):
        worst = 0
        with server.api(server.admin.key, replica) as api:
            for _ in range(5):
                job_id = start_slow_job(ring)
                (worker,) = server.computing_workers(1)
                started = time.perf_counter()
                status = Session(api, ring.id).call("cancel_job", job_id=job_id)["job"]["status"]
                while is_alive(worker):
                    time.sleep(0.001)
                worst = max(worst, time.perf_counter() - started)
                assert status == "cancelled"
        _row(
            f"Cancel through the {name} replica, until `cancelled` and the process gone: worst of 5",
            f"{worst * 1000:.0f} ms",
        )


def _beside_heavy_jobs(server):
    with server.admin.as_user("heavy") as heavy, server.admin.as_user("light") as light:
        large, small = heavy.new_session(), light.new_session()
        large.load_file("graph.npz", rmat_npz(18))
        small.load_file("graph.npz", rmat_npz(13))
        cores = psutil.cpu_count()
        for seed in range(400):
            large.start("community_detection", seed=seed, resolution=1.5)
        for tool, arguments in (
            ("get_node_info", {"node": "0"}),
            ("node_centrality", {}),
            ("community_detection", {}),
        ):

            def request(connection, tool=tool, arguments=arguments):
                return connection.call(small.id, tool, **arguments)

            taken = latencies(server.port, light.key, request, seconds=5)
            assert large.call("list_jobs", status="queued")["total"] > cores
            figure = f"{np.median(taken):.1f} / {np.percentile(taken, 99):.1f} ms"
            _row(
                f"`{tool}` while another tenant's jobs fill every core: median / p99 of {len(taken):,}",
                figure,
            )
        heavy.delete(large.path)


def _many_sessions(server, count):
    session_ids, peaks, is_done = {}, [], threading.Event()

    def watch_memory():
        while not is_done.wait(2):
            with suppress(psutil.NoSuchProcess):
                usages = [process.memory_full_info() for process in server.processes()]
                peaks.append((sum(usage.pss for usage in usages), sum(usage.rss for usage in usages)))

    async def create(connection, first):
        for number in range(first, count, _CLIENTS):
            session_ids[number] = (await connection.post("/sessions"))["session_id"]
            await connection.call(
                session_ids[number], "load_graph", edge_text=f"hub n{number}\nn{number} end"
            )

    async def ask(connection, numbers):
        taken = []
        for number in numbers:
            started = time.perf_counter()
            answer = await connection.call(session_ids[number], "get_neighbors", node="hub")
            taken.append((time.perf_counter() - started) * 1000)
            assert [row["node"] for row in answer["rows"]] == [f"n{number}"]
        return taken

    async def wake(connection, numbers):
        """Only the owner refuses a call."""
        taken = []
        for number in numbers:
            started = time.perf_counter()
            with suppress(RuntimeError):
                await connection.call(session_ids[number], "get_node_info", node="absent")
            taken.append((time.perf_counter() - started) * 1000)
        return taken

    threading.Thread(target=watch_memory, daemon=True).start()
    started = time.perf_counter()
    with_clients(server.port, server.admin.key, _CLIENTS, create)
    _row(
        f"Making {count:,} sessions, each with its graph, {_CLIENTS} clients",
        f"{time.perf_counter() - started:.0f} s",
    )
    busy = with_clients(
        server.port, server.admin.key, _CLIENTS, lambda link, first: ask(link, range(first, count, _CLIENTS))
    )
    (alone,) = with_clients(server.port, server.admin.key, 1, lambda link, _: ask(link, range(0, count, 25)))
    (woken,) = with_clients(server.port, server.admin.key, 1, lambda link, _: wake(link, range(1, count, 25)))
    some = range(count // 10)
    crowded = with_clients(
        server.port, server.admin.key, _CLIENTS, lambda link, first: wake(link, some[first::_CLIENTS])
    )
    is_done.set()
    _row(
        f"A call that binds a passivated session to an actor, median: one client / {_CLIENTS}",
        f"{np.median(woken):.1f} / {np.median(np.concatenate(crowded)):.1f} ms",
    )
    _row(
        f"A passivated session's first look-up, median: one client / {_CLIENTS}",
        f"{np.median(alone):.1f} / {np.median(np.concatenate(busy)):.1f} ms",
    )
    shared_once, summed = np.max(peaks, axis=0) / 2**30
    _row(
        "Peak memory of the whole server: shared pages counted once / in every process",
        f"{shared_once:.2f} / {summed:.2f} GiB",
    )


def run(sessions=10_000):
    print("| Measure | Figure |\n|---|--:|")
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder), replicas=2) as server:
        server.wait_until_idle()
        _cancellation(server)
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        server.wait_until_idle()
        _beside_heavy_jobs(server)
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        _many_sessions(server, sessions)

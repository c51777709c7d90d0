"""Seeded kills of every kind of process, under several tenants' work whose answers are known."""

import itertools
import random
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import psutil
import pytest
import sqlalchemy as sa

from runtime.config import Settings
from runtime.store import schema
from runtime.store.database import Database, database_url
from runtime.store.migrate import prepare_store
from runtime.store.sweep import sweep_blobs
from tests.support.api import Api, ok, read_events, say
from tests.support.scale import SCALE
from tests.support.scripted_model import Call
from tests.support.server import eventually, is_alive
from tests.support.slow_job import ring_session, start_slow_job

PARTS = ["SessionActor", "AgentRunner", "ServeReplica", "Directory", "IDLE"]
KILLS = 10 * SCALE


class Persistent(Api):
    """Sends each request, under one idempotency key, until it is answered."""

    def request(self, *arguments, headers=None, **options):
        headers = {"Idempotency-Key": uuid.uuid4().hex, **(headers or {})}

        def answer():
            response = Api.request(self, *arguments, headers=headers, **options)
            return response.status_code != 503 and response

        return eventually(answer, 120)


def resumed(open_stream, after=None):
    while True:
        with suppress(httpx.TransportError):
            for event in open_stream(after):
                after = event[0]
                yield event
            return
        time.sleep(0.05)


def appending(api, model):
    session = api.new_session()
    for count in itertools.count(1):
        loaded = session.call("load_graph", edge_text=f"hub n{count}", append=True)
        assert (loaded["graph_version"], loaded["num_edges"]) == (count, count)
        assert session.call("get_node_info", node="hub")["num_neighbors"] == count
        yield session


def analysing(api, model):
    session = api.new_session()
    built_in = session.call("list_datasets")["total"]
    for size in itertools.count(3):
        ring = "".join(f"n{node},n{(node + 1) % size}\n" for node in range(size))
        assert session.load_file("ring.csv", ring, header=False)["graph_version"] == size - 2
        ranks = session.table(session.call("node_centrality"))
        assert [row["value"] for row in ranks] == pytest.approx([1 / size] * size, abs=1e-5)
        session.call("save_as_dataset", name=f"ring {size}")
        assert session.call("list_datasets")["total"] == built_in + size - 2
        yield session


def chatting(api, model):
    session = api.new_session()
    for count in itertools.count(1):
        append = Call("load_graph", {"edge_text": f"hub n{count}", "append": True})
        words = ["Added ", 0.2, f"{count}", 0.2, "."]
        prompt = model.script(lambda asked: words if asked["messages"][-1]["role"] == "tool" else [append])  # noqa: B023

        def turn(after, prompt=prompt):
            return say(session, prompt, after and {"Last-Event-ID": str(after)}, message_id=prompt)

        seqs, kinds, data = zip(*resumed(turn), strict=True)
        assert seqs == tuple(range(seqs[0], seqs[-1] + 1))
        assert (kinds[-1], kinds.count("tool_result")) == ("done", 1), data[-1]
        voided = {fields["step_id"] for kind, fields in zip(kinds, data, strict=True) if kind == "step_reset"}
        tokens = [fields for kind, fields in zip(kinds, data, strict=True) if kind == "token"]
        text = "".join(token["content"] for token in tokens if token["step_id"] not in voided)
        assert text == data[-1]["content"] == f"Added {count}."
        assert session.call("get_graph_info")["num_edges"] == count
        yield session


def cancelling(api, model):
    session = ring_session(api)
    while True:
        job_id = start_slow_job(session)
        behind = session.start("load_graph", edge_text="0 1", append=True)
        time.sleep(1.5)
        for cancelled in (behind, job_id):
            session.call("cancel_job", job_id=cancelled)
            assert session.job(cancelled, wait=60)["status"] == "cancelled"
        assert session.call("get_graph_info")["graph_version"] == 1
        yield session


def kill_one(server, part, generator):
    victim = generator.choice(eventually(lambda: server.processes(f"ray::{part}")))
    with suppress(psutil.NoSuchProcess):
        victim.kill()
    eventually(lambda: not is_alive(victim))


def check_nothing_is_left(server, sessions):
    for session in sessions:
        jobs = session.call("list_jobs", limit=1000)["rows"]
        assert {job["status"] for job in jobs} <= {"done", "cancelled"}
        # This needs the graph's lease to itself.
        session.call("clear_graph")
        closing = session.call("list_jobs", limit=1)["rows"][0]["job_id"]
        for expected, (seq, _, data) in enumerate(read_events(session), 1):
            assert seq == expected
            if (data.get("job_id"), data.get("status")) == (closing, "done"):
                break

    settings = Settings(data_dir=server.data_dir)
    database, blobs = Database(database_url(settings)), prepare_store(settings)
    sweep_blobs(database, blobs, time.time())
    with database.transaction(writes=False) as store:
        for session in sessions:
            named = store.scalars(sa.select(schema.blobs.c.name).filter_by(session_id=session.id))
            files = {name for name in named if not name.startswith(("job_", "task_"))}
            assert {path.name for path in (blobs.root / session.id).iterdir()} == files
    database.engine.dispose()


@pytest.mark.timeout(300 + 30 * KILLS)
@pytest.mark.long
def test_no_write_is_lost_or_applied_twice_and_nothing_is_stuck(server, model):
    generator, is_over = random.Random(0), threading.Event()
    kinds = [appending, appending, analysing, chatting, chatting, cancelling]
    rounds = [0] * len(kinds)

    def work(number, api):
        steps = kinds[number](api, model)
        while session := next(steps):
            rounds[number] += 1
            if is_over.wait(0.6):
                break
        return session

    def everyone_gets_through(clients):
        """A job that is interrupted thrice gives up, as it should."""
        before = list(rounds)
        eventually(lambda: any(c.done() for c in clients) or all(map(int.__gt__, rounds, before)), 200)
        for client in clients:
            assert not client.done(), client.result()

    with ExitStack() as stack, ThreadPoolExecutor(len(kinds)) as threads:
        clients = []
        for number in range(len(kinds)):
            key = ok(server.admin.post("/keys", json={"tenant": uuid.uuid4().hex, "user": "user"}))["key"]
            clients.append(
                threads.submit(work, number, stack.enter_context(Persistent(server.urls[number % 2], key)))
            )
        try:
            victims = generator.sample(PARTS * (KILLS // len(PARTS)), KILLS)
            # Two at a time, so that one recovery meets the next failure.
            for pair in zip(victims[::2], victims[1::2], strict=True):
                everyone_gets_through(clients)
                for part in pair:
                    time.sleep(generator.random() / 2)
                    kill_one(server, part, generator)
                server.wait_until_ready()
                print(f"Killed {' and '.join(pair)} after {sum(rounds):,} rounds of work", flush=True)
        finally:
            is_over.set()
        check_nothing_is_left(server, [client.result() for client in clients])

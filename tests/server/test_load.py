"""A thousand open streams beside sixteen busy clients: for ten minutes under `make verify`."""

import asyncio
import itertools
import re
import resource
import socket
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest
import uvloop

from benchmarks.clients import Connection
from tests.support.scale import SCALE
from tests.support.server import Server

STREAMS, CLIENTS, QUIET_SESSIONS = 1000, 16, 84
SECONDS = 30 * SCALE
SAMPLES = 30


def request_for(session, key):
    headers = f"Host: 127.0.0.1\r\nAuthorization: Bearer {key}\r\nAccept: text/event-stream"
    return f"GET {session.path}/events HTTP/1.1\r\n{headers}\r\n\r\n".encode()


def usage(server):
    """Bytes of heap, descriptors and threads, over all the server's processes."""
    total = np.zeros(3)
    for process in server.processes():
        with suppress(psutil.NoSuchProcess):
            memory = process.memory_info()
            total += (memory.rss - memory.shared, process.num_fds(), process.num_threads())
    return total


@pytest.mark.long
@pytest.mark.timeout(SECONDS + 300)
def test_nothing_fails_or_grows_and_a_stalled_reader_holds_up_nobody(tmp_path):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    last_seen, samples, calls = [0] * STREAMS, [], [0] * CLIENTS

    async def read(number, session):
        reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
        try:
            writer.write(request_for(session, key))
            await reader.readuntil(b"\r\n\r\n")
            while size := int(await reader.readline(), 16):
                for seq in re.findall(rb"(?m)^id: (\d+)$", await reader.readexactly(size + 2)):
                    last_seen[number] += 1
                    assert int(seq) == last_seen[number]
            raise AssertionError("a stream ended")
        finally:
            writer.close()

    async def work(number, session):
        async with Connection(server.port, key) as connection:
            for count in itertools.count(1):
                ring = "\n".join(
                    f"n{node} n{(node + 1) % (count % 50 + 3)}" for node in range(count % 50 + 3)
                )
                size = (await connection.call(session.id, "load_graph", edge_text=ring))["num_nodes"]
                ranks = await connection.call(session.id, "node_centrality")
                assert ranks["rows"][0]["value"] == pytest.approx(1 / size)
                assert (await connection.call(session.id, "get_node_info", node="n1"))["degree"] == 2
                calls[number] += 3
                if len(samples) == SAMPLES:
                    return

    async def watch():
        for _ in range(SAMPLES):
            await asyncio.sleep(SECONDS / SAMPLES)
            samples.append(await asyncio.to_thread(usage, server))

    async def run():
        async with asyncio.TaskGroup() as group:
            followed = [sessions[number % len(sessions)] for number in range(STREAMS)]
            readers = list(map(group.create_task, map(read, range(STREAMS), followed)))
            await asyncio.gather(watch(), *map(work, range(CLIENTS), sessions))
            ends = {session.id: session.api.get(session.path).json()["last_seq"] for session in sessions}
            give_up_at = time.monotonic() + 60
            while last_seen != [ends[session.id] for session in followed]:
                assert time.monotonic() < give_up_at, "some events never came"
                await asyncio.sleep(0.1)
            for reader in readers:
                reader.cancel()

    with Server(tmp_path) as server, socket.socket() as stalled:
        key, sessions = (
            server.admin.key,
            [server.admin.new_session("a b") for _ in range(CLIENTS + QUIET_SESSIONS)],
        )
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stalled.connect(("127.0.0.1", server.port))
        stalled.sendall(request_for(sessions[0], key))
        uvloop.run(run())
    # The pool of actors fills during the first third.
    middle, end = np.median(np.reshape(samples, (3, -1, 3)), axis=1)[1:]
    print(f"{sum(calls):,} calls, {sum(last_seen):,} events; heap, descriptors, threads: {middle} then {end}")
    assert (end < 1.05 * middle).all()

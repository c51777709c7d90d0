"""The Python client and the command line, against the best that bare HTTP requests do."""

import http.client
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.graphs import grid, rmat
from benchmarks.timing import time_once
from graphray import Client
from tests.support.server import GRAPHRAY, Server


class Bare:
    """One connection of the standard library's, with no retries and no keys for them."""

    def __init__(self, server, session_id):
        self._connection = http.client.HTTPConnection("127.0.0.1", server.port)
        self._headers = {"Authorization": f"Bearer {server.admin.key}", "Prefer": "wait=600"}
        self._path = f"/sessions/{session_id}"

    def request(self, method, path, body=None):
        self._connection.request(method, self._path + path, body, self._headers)
        return self._connection.getresponse().read()

    def call(self, tool, **arguments):
        return orjson.loads(self.request("POST", f"/tools/{tool}", orjson.dumps({"arguments": arguments})))

    def load(self, content):
        self.request("PUT", "/files/edges", content)
        return self.call("load_graph_from_upload", filename="edges")

    def load_frame(self, frame):
        table, sink = pa.Table.from_pandas(frame), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        return self.load(memoryview(sink.getvalue()))

    def frame(self, result):
        return pa.ipc.open_file(
            self.request("GET", f"/results/{result['result_id']}?format=arrow")
        ).read_pandas()


def _row(name, rounds, ours, bare):
    """They take turns, and each gives the same answer."""
    times = []
    for _ in range(rounds):
        (our_seconds, our_answer), (bare_seconds, bare_answer) = time_once(ours), time_once(bare)
        assert our_answer == bare_answer, name
        times.append((our_seconds, bare_seconds))
    our_ms, bare_ms = np.median(times, axis=0) * 1000
    print(f"| {name} | {our_ms:,.1f} | {bare_ms:,.1f} | {our_ms / bare_ms:.2f} |", flush=True)


def _frame(edges):
    return pd.DataFrame(dict(zip(("source", "target"), edges, strict=True)), dtype=np.int64)


def _client_rows(session, bare, folder):
    def loading(name, frame, rounds):
        _row(name, rounds, lambda: session.load(frame).num_edges, lambda: bare.load_frame(frame)["num_edges"])

    def calling(name, tool, arguments):
        _row(
            name,
            60,
            lambda: session.call(tool, **arguments()).success,
            lambda: bare.call(tool, **arguments())["success"],
        )

    def fetching(rounds):
        result = session.node_centrality("degree")
        name = f"{result.total:,} rows out, as a DataFrame"
        _row(name, rounds, lambda: result.to_pandas().value.sum(), lambda: bare.frame(result).value.sum())

    small, random = _frame(rmat(7)), np.random.default_rng(1)
    loading(f"A DataFrame of {len(small):,} edges in", small, 11)
    calling("A look-up", "get_node_info", lambda: {"node": str(small.source[0])})
    calling("A stored analysis", "node_centrality", dict)
    calling("A new analysis", "node_centrality", lambda: {"damping": random.uniform(0.5, 0.6)})
    fetching(11)
    large = _frame(rmat(18))
    loading(f"A DataFrame of {len(large):,} edges in, with numbers as names", large, 3)
    names = pd.array([f"user_{number}" for number in range(2**18)], "str")
    named = pd.DataFrame({end: names.take(large[end].to_numpy()) for end in large})
    loading("The same with names like `user_123456`", named, 3)
    pa.csv.write_csv(pa.table(named), file := folder / "edges.csv")
    _row(
        "The same as a CSV file",
        3,
        lambda: session.load(file).num_edges,
        lambda: bare.load(file.read_bytes())["num_edges"],
    )
    session.load(_frame(grid(1000)))
    fetching(5)


def _command_rows(server, session):
    environment = os.environ | {"GRAPHRAY_DATA_DIR": str(server.data_dir), "GRAPHRAY_SESSION": session.id}

    def seconds(*command):
        runs = (time_once(lambda: subprocess.check_output(command, env=environment)) for _ in range(5))
        return np.median([run.seconds for run in runs])

    print("\n| Command, median | ms |\n|---|--:|")
    for name, command in {
        "`python -c pass`": [sys.executable, "-c", "pass"],
        "`from graphray import Client`": [sys.executable, "-c", "from graphray import Client"],
        "`graphray --help`": [GRAPHRAY, "--help"],
        "`graphray call get_node_info node=0`": [GRAPHRAY, "call", "get_node_info", "node=0"],
        "`graphray analyze les_miserables`, with a server running": [
            GRAPHRAY,
            "analyze",
            "les_miserables",
            "--json",
        ],
    }.items():
        print(f"| {name} | {seconds(*command) * 1000:,.0f} |", flush=True)


def run():
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        server.wait_until_idle()
        measure(server, Path(folder))


def measure(server, folder):
    with Client(server.urls[0], server.admin.key, progress=False) as client:
        session = client.create_session()
        print("| Median, ms | Client | Bare HTTP | Ratio |\n|---|--:|--:|--:|")
        _client_rows(session, Bare(server, session.id), folder)
        _command_rows(server, session)

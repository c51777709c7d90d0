"""What the server adds: look-ups beside stock Ray Serve, tasks beside their kernels, and starting."""

import io
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import httpx
import numpy as np

from benchmarks.clients import latencies
from benchmarks.graphs import rmat
from benchmarks.timing import time_once
from graph_kernels.algorithms.degree import degrees
from graph_kernels.algorithms.louvain import louvain
from graph_kernels.algorithms.pagerank import pagerank
from graph_kernels.algorithms.shortest_paths import costs_from
from graph_kernels.algorithms.weak_components import weak_components
from graph_kernels.formats.load import read_graph
from graph_kernels.formats.options import ReadOptions
from graph_kernels.graph.projection import Projection
from tests.support.server import Server, eventually, free_ports

_SECONDS = 5
_CALLS = {
    "Degree": ("node_centrality", {"method": "degree"}, lambda graph: degrees(graph, "both", weighted=False)),
    "PageRank": (
        "node_centrality",
        {},
        lambda graph: pagerank(graph, Projection("out", "sum", False), damping=0.85, personalization=None),
    ),
    "Weak components": ("graph_connectivity", {}, weak_components),
    "BFS": (
        "shortest_path",
        {"source": "0"},
        lambda graph: costs_from(graph, Projection("out", "min", False), 0),
    ),
    "Louvain": (
        "community_detection",
        {},
        lambda graph: louvain(graph, Projection("both", "sum", False), resolution=1, seed=42),
    ),
}


def rmat_npz(scale):
    """Numbered so that node 0 is a hub, from which a search reaches most of the graph."""
    edges = np.stack(rmat(scale))
    hub = np.bincount(edges[0]).argmax()
    np.savez(file := io.BytesIO(), edge_index=np.where(edges == hub, 0, np.where(edges == 0, hub, edges)))
    return file.getvalue()


def stock_serve_rate():
    port = free_ports(1)
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "benchmarks.stock_serve", str(port), folder]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                eventually(lambda: httpx.post(f"http://127.0.0.1:{port}", trust_env=False).is_success)
                return _rate(port, "", lambda connection: connection.post("/"))
            finally:
                process.terminate()


def _rate(port, key, request):
    latencies(port, key, request, seconds=2, connections=16)
    return len(latencies(port, key, request, seconds=_SECONDS, connections=16)) / _SECONDS


def _lookups(server):
    session = server.admin.new_session()
    session.load_file("graph.npz", rmat_npz(13))
    return _rate(
        server.port,
        server.admin.key,
        lambda connection: connection.call(session.id, "get_node_info", node="0"),
    )


def _task_overheads(server, scale):
    session, content = server.admin.new_session(), rmat_npz(scale)
    session.load_file("graph.npz", content)
    (path := server.folder / "graph.npz").write_bytes(content)
    graph, _ = read_graph(path, path.name, ReadOptions())
    for name, (tool, arguments, kernel) in _CALLS.items():
        kernel(graph)
        alone = np.median([time_once(partial(kernel, graph)).seconds for _ in range(9)]) * 1000

        def request(connection, tool=tool, arguments=arguments):
            return connection.call(session.id, tool, **arguments)

        session.call(tool, **arguments)
        served = latencies(server.port, server.admin.key, request, seconds=2)
        jobs = session.call("list_jobs", limit=len(served))["rows"]
        as_task = np.median([job["finished_at"] - job["started_at"] for job in jobs]) * 1000
        added = f"{as_task - alone:.1f} | {np.median(served) - alone:.1f}"
        print(f"| {graph.num_edges:,} | {name} | {alone:.1f} | {added} |")


def run():
    stock = stock_serve_rate()
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        server.stop()
        started = time.perf_counter()
        server.start()
        print(f"A second start is ready in {time.perf_counter() - started:.1f} s.\n")
        ours = _lookups(server)
        print("| 16 connections | Requests a second |\n|---|--:|")
        print(f"| `get_node_info`, authenticated | {ours:,.0f} |")
        print(f"| Stock Ray Serve, an empty actor call | {stock:,.0f} |\n| Ratio | {ours / stock:.1f} |\n")
        print(
            "| Edges | Kernel | Alone, ms | Added by its task, ms | Added in all, ms |\n|--:|---|--:|--:|--:|"
        )
        for scale in (13, 18):
            _task_overheads(server, scale)

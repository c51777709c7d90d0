"""Uploads, prepares and analyses a graph with a known answer, through a server with default settings.

`python -m benchmarks.large 10 100` takes the sizes in millions of edges.
"""

import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil
import pyarrow as pa
import pyarrow.parquet

from tests.support.api import Session, ok
from tests.support.planted import Planted
from tests.support.server import Server

ANALYSES = {
    "components": ("graph_connectivity", "component"),
    "PageRank": ("node_centrality", "value"),
    "Louvain": ("community_detection", "community"),
}


@contextmanager
def measured(server: Server, label: str) -> Iterator[None]:
    """Prints the time, and the CPU time and the largest heap of the workers that run heavy jobs."""
    workers = [process for process in server.processes("ray::") if process.nice() > server.process.nice()]
    ended, heaps = threading.Event(), [0]

    def cpu_seconds() -> float:
        return sum(sum(worker.cpu_times()[:2]) for worker in workers)

    def watch() -> None:
        while not ended.wait(0.02):
            with suppress(psutil.NoSuchProcess):
                heaps.extend(
                    memory.rss - memory.shared for memory in map(psutil.Process.memory_info, workers)
                )

    threading.Thread(target=watch, daemon=True).start()
    started, spent = time.perf_counter(), cpu_seconds()
    yield
    ended.set()
    seconds, spent = time.perf_counter() - started, cpu_seconds() - spent
    print(f"| {label} | {seconds:.1f} | {spent:.1f} | {max(heaps) / 2**30:.2f} |", flush=True)


def finished(session: Session, tool: str, /, **arguments: object) -> dict:
    job_id = session.start(tool, **arguments)
    while (job := session.job(job_id, wait=100))["status"] in ("queued", "running"):
        pass
    if job["status"] != "done":
        raise AssertionError(job)
    return job["result"]


def check(planted: Planted, session: Session, reply: dict, column: str) -> None:
    response = session.api.get(f"{session.path}/results/{reply['result_id']}?format=parquet")
    table = pyarrow.parquet.read_table(pa.BufferReader(response.content))
    names, values = table["node"], table[column].to_numpy()
    if column == "value":
        is_right = planted.pagerank_error(names, values) < 1e-5
    else:
        is_right = planted.has_groups(names, values, column)
    if not is_right:
        raise AssertionError(f"wrong {column}: {reply}")


def run(millions: tuple[int, ...] = (1, 10)) -> None:
    print("| Edges | Step | Seconds | CPU seconds | Peak heap, GiB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        server.wait_until_idle()
        for size in millions:
            planted, session, offset = Planted(size * 10**6), server.admin.new_session(), "0"
            for part in planted.csv_parts():
                path, headers = f"{session.path}/files/edges.csv", {"Upload-Offset": offset}
                offset = str(ok(session.api.patch(path, content=part, headers=headers))["size"])
            with measured(server, f"{size} M | prepare {int(offset) / 1e6:,.0f} MB of CSV"):
                version = finished(session, "prepare_large_graph", filename="edges.csv")
            if (version["num_nodes"], version["num_edges"]) != (planted.num_nodes, planted.num_edges):
                raise AssertionError(version)
            for label, (tool, column) in ANALYSES.items():
                with measured(server, f"{size} M | {label}"):
                    reply = finished(session, "run_large_graph_algorithm", graph_version=1, tool=tool)
                check(planted, session, reply, column)
            ok(session.api.delete(session.path))


if __name__ == "__main__":
    run(tuple(map(int, sys.argv[1:])) or (1, 10))

"""Times the kernels on other shapes of graph, through HTTP, beside peers that are called in this process.

Both sides have the graph already built. A call through HTTP passes the cache of answers, and includes the
job, the stored table and the first page. The ratio is the peer's time over that call's where the peer takes
over 100 ms, and otherwise over the kernel's. The served answer must agree with every peer's.
"""

import argparse
import io
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import networkit
import numba
import numpy as np
import pyarrow as pa
from pyarrow import parquet

from benchmarks import peers
from benchmarks.kernels import CONTESTS, LIBRARIES, Contest, milliseconds, time_peers
from benchmarks.timing import best_of, time_once
from benchmarks.workloads import WORKLOADS, Workload
from graph_kernels.algorithms.louvain import louvain
from graph_kernels.algorithms.pagerank import pagerank
from graph_kernels.graph.projection import Projection
from tests.support.server import Server, eventually

_WORTH_A_CALL_SECONDS = 0.1
_STRENGTHS = Projection("both", "sum", weighted=True)


class Call(NamedTuple):
    tool: str
    arguments: dict[str, Any]
    # The answer is this field of the reply, or else this column of its table.
    field: str | None = None
    column: str = "value"
    # Gives the source, and any target.
    ends: Callable[[Workload], Sequence[int]] = lambda _: ()


def _scores(method: str, *, weighted: bool = False) -> Call:
    return Call("node_centrality", {"method": method, "use_weight": weighted})


def _communities(method: str, *, weighted: bool = False) -> Call:
    return Call("community_detection", {"method": method, "use_weight": weighted}, "modularity")


_CONTESTS = CONTESTS | {
    "pagerank-weighted": CONTESTS["pagerank"]._replace(
        title="PageRank, weighted",
        ours=lambda _, graph: pagerank(graph, _STRENGTHS, damping=peers.DAMPING, personalization=None).scores,
        peer=partial(peers.pagerank, weighted=True),
    ),
    "louvain-weighted": CONTESTS["louvain"]._replace(
        title="Louvain, weighted",
        ours=lambda _, graph: louvain(graph, _STRENGTHS, resolution=1.0, seed=42).modularity,
        peer=partial(peers.louvain, weighted=True),
    ),
}
_CALLS = {
    "pagerank": _scores("pagerank"),
    "pagerank-weighted": _scores("pagerank", weighted=True),
    "weak": Call("graph_connectivity", {}, column="component"),
    "bfs": Call("shortest_path", {"use_weight": False}, ends=lambda work: [work.hub]),
    "sssp": Call("shortest_path", {}, ends=lambda work: [work.hub]),
    "spanning": Call("minimum_spanning_tree", {}, "value"),
    "flow-hubs": Call("maximum_flow", {}, "value", ends=lambda work: work.hubs),
    "louvain": _communities("louvain"),
    "louvain-weighted": _communities("louvain", weighted=True),
    "leiden": _communities("leiden"),
    "labels": _communities("label_propagation_asyn")._replace(field=None, column="community"),
    "triangles": _scores("clustering"),
    "cores": _scores("core_number"),
    "betweenness": _scores("betweenness"),
    "betweenness-weighted": _scores("betweenness", weighted=True),
    "closeness": _scores("closeness"),
}
_ALL_PAIRS = ("betweenness", "betweenness-weighted", "closeness")
_NEAR_LINEAR = tuple(kernel for kernel in _CALLS if kernel not in _ALL_PAIRS)
_KERNELS_BY_GRAPH = {
    "planted": _NEAR_LINEAR,
    "geometric": _NEAR_LINEAR,
    "bipartite": _NEAR_LINEAR,
    "wide-weights": ("sssp", "spanning"),
    "small-planted": _ALL_PAIRS,
    "small-geometric": _ALL_PAIRS,
    "planted-10x": ("pagerank", "weak", "bfs", "sssp", "louvain", "cores"),
}
# At ten times the size the other two take minutes.
_LIBRARIES_BY_GRAPH = {"planted-10x": ("scipy", "networkit")}


def run(
    graphs: Sequence[str] = ("planted", "geometric", "bipartite"),
    kernels: Sequence[str] = tuple(_CALLS),
    libraries: Sequence[str] = (),
) -> None:
    networkit.setNumberOfThreads(numba.get_num_threads())
    print("| Graph | Kernel | Alone, ms | HTTP, ms | First call, ms | Fastest peer, ms | Peer | Ratio |")
    print("|---|---|--:|--:|--:|--:|---|--:|")
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        # The spare workers warm up after the start, and would slow both sides.
        eventually(partial(_is_idle, server))
        for name in graphs:
            work = WORKLOADS[name]()
            session = server.admin.new_session()
            session.load_file("graph.npz", _npz(work))
            for kernel in _KERNELS_BY_GRAPH[name]:
                if kernel in kernels:
                    rivals = libraries or _LIBRARIES_BY_GRAPH.get(name, _CONTESTS[kernel].libraries)
                    cells = _measure(session, work, _CONTESTS[kernel], _CALLS[kernel], rivals)
                    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def _is_idle(server: Server) -> bool:
    processes = server.processes()
    before = sum(process.cpu_times().user for process in processes)
    time.sleep(1)
    return bool(sum(process.cpu_times().user for process in processes) - before < 0.2)


def _npz(work: Workload) -> bytes:
    arrays = {"edge_index": np.stack((work.sources, work.targets)), "edge_weight": work.weights}
    np.savez(file := io.BytesIO(), **arrays, num_nodes=work.num_nodes, directed=work.directed)
    return file.getvalue()


def _measure(session: Any, work: Workload, contest: Contest, call: Call, rivals: Sequence[str]) -> list[str]:
    ends = dict(zip(("source", "target"), map(str, call.ends(work)), strict=False))
    request = partial(session.call, call.tool, {"Cache-Control": "no-cache"}, **call.arguments, **ends)
    first = time_once(request)
    served = best_of(request, repeats=5, budget=0.5)
    kernel = partial(contest.ours, work, work.graph())
    kernel()
    alone = best_of(kernel, repeats=5, budget=0.2)
    reply = served.result
    answer = reply[call.field] if call.field else _column(session, work, reply["result_id"], call.column)
    seconds = time_peers(work, contest, rivals, alone.result, answer)
    fastest = min(seconds, key=seconds.__getitem__)
    ours = served if seconds[fastest] > _WORTH_A_CALL_SECONDS else alone
    times = map(milliseconds, (alone.seconds, served.seconds, first.seconds, seconds[fastest]))
    ratio = f"{seconds[fastest] / ours.seconds:.1f}{'' if ours is served else ' alone'}"
    return [contest.title, *times, fastest, ratio]


def _column(session: Any, work: Workload, result_id: str, column: str) -> np.ndarray:
    """By node. Only a table of costs leaves nodes out: those that cannot be reached."""
    response = session.api.get(f"{session.path}/results/{result_id}", params={"format": "parquet"})
    table = parquet.read_table(io.BytesIO(response.content))
    values = np.full(work.num_nodes, np.inf)
    values[table["node"].cast(pa.int64())] = table[column]
    return values


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", nargs="+", choices=_KERNELS_BY_GRAPH, default=argparse.SUPPRESS)
    parser.add_argument("--kernels", nargs="+", choices=_CALLS, default=argparse.SUPPRESS)
    parser.add_argument("--libraries", nargs="+", choices=LIBRARIES, default=argparse.SUPPRESS)
    run(**vars(parser.parse_args()))

"""Times every method of every analysis tool through HTTP, on a small and a large graph.

Each time is the best of a few calls, past the cache of answers. Growth is k in time ~ edges ** k;
below 1, the small graph's time is mostly the call's own. A method takes the first shape that it accepts.
"""

import argparse
import io
import math
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import graphs
from benchmarks.timing import best_of
from runtime.tools.analysis import AnalysisArguments
from runtime.tools.catalog import CATALOG
from tests.support.server import Server

_SHAPES = ("undirected", "directed", "acyclic")
_UNSUITABLE = ("UNSUPPORTED_GRAPH", "UNSUPPORTED_MULTIGRAPH_OPERATION", "NOT_A_DAG")
_WAIT_SECONDS = 100
_PAIR = {"source": "0", "target": "500"}
# What a method cannot do without, by its name or its tool's.
_NEEDS: list[tuple[dict[str, Any], str]] = [
    (_PAIR, "all_shortest_paths has_path lowest_common_ancestor maximum_flow minimum_cut"),
    ({"source": "0"}, "bfs_tree dominance_frontiers immediate_dominators random_walk shortest_path"),
    ({"node": "500"}, "ancestors descendants ego_graph"),
    ({"k": 3}, "k_core k_corona k_truss"),
    ({**_PAIR, "max_length": 6}, "all_simple_paths"),
    ({"create_version": False}, "subgraph_extraction"),
    ({"edge_where": "weight > 50"}, "filter"),
    ({"edges": [["0", "1"]]}, "is_matching"),
    ({"nodes": ["0", "1"]}, "node_subset"),
    ({"num_communities": 5}, "asyn_fluidc"),
    ({"properties": ["group", "score"]}, "knn"),
    ({"property": "group"}, "partition_quality"),
    ({"terminals": ["0", "250", "500"]}, "steiner_tree"),
]


def _npz(shape: str, num_edges: int) -> bytes:
    """Planted communities, and a path through all the nodes, which a directed graph closes into a ring."""
    num_nodes = num_edges // 9
    low, high = np.concatenate((graphs.planted(num_nodes), graphs.path(num_nodes)), axis=1).astype(np.int64)
    low, high = np.divmod(np.unique(low * num_nodes + high), num_nodes)
    random = np.random.default_rng(1)
    edges = np.stack((low, high))
    if shape == "directed":
        is_turned = (high - low > 1) & (random.random(len(low)) < 0.5)
        edges = np.where(is_turned, edges[::-1], edges)
        edges = np.unique(np.append(edges, [[num_nodes - 1], [0]], axis=1), axis=1)
    weights = random.uniform(1, 100, edges.shape[1])
    np.savez(file := io.BytesIO(), edge_index=edges, edge_weight=weights, directed=shape != "undirected")
    return file.getvalue()


def _load(session: Any, shape: str, num_edges: int) -> None:
    """With results as properties, for the methods that read some."""
    session.load_file("graph.npz", _npz(shape, num_edges))
    for name, tool in (("group", "community_detection"), ("score", "node_centrality")):
        session.call(
            "edit_graph", write_result={"result_id": session.call(tool)["result_id"], "property": name}
        )


def _calls(tools: Sequence[str]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    for name, tool in CATALOG.items():
        if issubclass(tool.arguments, AnalysisArguments) and (not tools or name in tools):
            choice = tool.input_schema["properties"].get("method")
            for method in choice.get("enum", [choice.get("const")]) if choice else [""]:
                arguments = {"method": method} if method else {}
                for needed, names in _NEEDS:
                    arguments |= needed if {name, method} & set(names.split()) else {}
                yield name, method, arguments


def _measure(session: Any, tool: str, arguments: dict[str, Any]) -> float | str:
    """Seconds, or why there are none."""
    headers = {"Prefer": f"wait={_WAIT_SECONDS}", "Cache-Control": "no-cache"}
    seconds, response = best_of(partial(session.post, tool, headers, **arguments), repeats=5, budget=2)
    if response.status_code == 202:
        session.call("cancel_job", job_id=response.json()["job_id"])
        return f"over {_WAIT_SECONDS} s"
    return seconds if response.is_success else response.json()["code"]


def _cells(sessions: dict[str, list[Any]], sizes: Sequence[int], tool: str, arguments: Any) -> list[str]:
    for shape in _SHAPES:
        if (small := _measure(sessions[shape][0], tool, arguments)) not in _UNSUITABLE:
            break
    large = _measure(sessions[shape][1], tool, arguments)
    cells = [shape, *(time if isinstance(time, str) else f"{time * 1000:,.0f}" for time in (small, large))]
    if isinstance(small, str) or isinstance(large, str):
        return [*cells, ""]
    return [*cells, f"{math.log(large / small, sizes[1] / sizes[0]):.2f}"]


def run(tools: Sequence[str] = (), sizes: Sequence[int] = (10_000, 1_000_000)) -> None:
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        sessions = {shape: [server.admin.new_session() for _ in sizes] for shape in _SHAPES}
        for shape in _SHAPES:
            for session, size in zip(sessions[shape], sizes, strict=True):
                _load(session, shape, size)
        print(f"| Tool | Method | Graph | {sizes[0]:,} edges, ms | {sizes[1]:,} edges, ms | Growth |")
        print("|---|---|---|--:|--:|--:|")
        for tool, method, arguments in _calls(tools):
            print(
                f"| {tool} | {method} | {' | '.join(_cells(sessions, sizes, tool, arguments))} |", flush=True
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", nargs="+", choices=CATALOG, default=argparse.SUPPRESS, metavar="TOOL")
    parser.add_argument("--sizes", nargs=2, type=int, default=argparse.SUPPRESS, metavar="EDGES")
    run(**vars(parser.parse_args()))

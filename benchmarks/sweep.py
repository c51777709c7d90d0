"""Times every method of every analysis tool through HTTP, on a small and a large graph.

The large graph is the largest on which the method's own estimate is within the patience, and the small one is
a tenth of it. Each time is warm, and past the cache of answers. Growth is k in time ~ edges ** k; below 1,
much of the small graph's time is the call's own. A method takes the first shape that it accepts.
"""

import argparse
import io
import math
import tempfile
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks import graphs
from benchmarks.networkx_methods import OWN_CALLS, networkx_graph
from benchmarks.timing import best_of
from runtime.replies import parse
from runtime.sessions.manifest import Manifest, Version
from runtime.tools.catalog import CATALOG
from runtime.tools.methods import WORK_PER_SECOND
from tests.support.every_method import UNSUITABLE, every_method
from tests.support.server import Server

_SHAPES = ("undirected", "directed", "acyclic")
_SIZES = (1_000_000, 300_000, 100_000, 30_000, 10_000, 3000, 1000, 300, 100)
_PATIENCE_FOR_A_MILLION = 2.5
_HEADERS = {"Prefer": "wait=110", "Cache-Control": "no-cache"}

_best = partial(best_of, repeats=3, budget=0.2)


class _Timing(NamedTuple):
    # None if the method is refused as too expensive.
    seconds: float | None
    shape: str
    exactness: str = ""


@cache
def _edges(shape: str, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Planted communities, and a path through all the nodes, which a directed graph closes into a ring."""
    num_nodes = size // 9
    low, high = np.concatenate((graphs.planted(num_nodes), graphs.path(num_nodes)), axis=1).astype(np.int64)
    low, high = np.divmod(np.unique(low * num_nodes + high), num_nodes)
    random = np.random.default_rng(1)
    edges = np.stack((low, high))
    if shape == "directed":
        is_turned = (high - low > 1) & (random.random(len(low)) < 0.5)
        edges = np.where(is_turned, edges[::-1], edges)
        edges = np.unique(np.append(edges, [[num_nodes - 1], [0]], axis=1), axis=1)
    return edges, random.uniform(1, 100, edges.shape[1])


class _Sweep:
    def __init__(self, server: Server, patience: float) -> None:
        self._sessions = {shape: server.admin.new_session() for shape in _SHAPES}
        self._version = cache(self._load)
        self._patience = patience

    def _load(self, shape: str, size: int) -> int:
        """With results as properties, for the methods that read some."""
        session, (edges, weights) = self._sessions[shape], _edges(shape, size)
        np.savez(file := io.BytesIO(), edge_index=edges, edge_weight=weights, directed=shape != "undirected")
        session.load_file("graph.npz", file.getvalue())
        for name, tool in (("group", "community_detection"), ("score", "node_centrality")):
            column = {"result_id": session.call(tool)["result_id"], "property": name}
            number = session.call("edit_graph", write_result=column)["graph_version"]
        return number

    def _time(self, tool: str, arguments: dict[str, Any], size: int) -> _Timing:
        for shape, session in self._sessions.items():
            call = partial(
                session.post, tool, _HEADERS, graph_version=self._version(shape, size), **arguments
            )
            reply = call().json()
            if reply.get("code") == "TOO_EXPENSIVE":
                return _Timing(None, shape)
            if reply.get("code") not in UNSUITABLE:
                assert "evidence" in reply, (tool, arguments, reply)
                return _Timing(_best(call).seconds, shape, reply["evidence"]["exactness"])
        raise AssertionError(f"{tool} {arguments} took no shape")

    def cells(self, tool: str, method: str) -> list[str]:
        on_a_million = ""
        for size in _SIZES[:-2]:
            expected = _expected_seconds(tool, _arguments(tool, method, size), size)
            patience = self._patience * (_PATIENCE_FOR_A_MILLION if size == _SIZES[0] else 1)
            if expected > patience and size > _SIZES[-3]:
                on_a_million = on_a_million or f"estimated at {expected:.0f} s"
            elif (large := self._time(tool, _arguments(tool, method, size), size)).seconds:
                break
            else:
                on_a_million = on_a_million or "refused"
        small = self._time(tool, _arguments(tool, method, size // 10), size // 10)
        times = (f"{timing.seconds * 1000:,.0f}" for timing in (small, large))
        growth = f"{math.log10(large.seconds / small.seconds):.2f}"
        ratio = (
            f"{large.seconds / _own_seconds(method, large.shape, size):.2f}" if method in OWN_CALLS else ""
        )
        return [large.shape, f"{size:,}", *times, growth, ratio, on_a_million or large.exactness]


def _arguments(tool: str, method: str, size: int) -> dict[str, Any]:
    calls = every_method("0", str(size // 18), str(size // 9 - 1))
    return next(arguments for *names, arguments in calls if names == [tool, method])


def _expected_seconds(tool: str, arguments: dict[str, Any], size: int) -> float:
    """A method that will be refused expects next to none."""
    manifest = Manifest(active=1, versions={1: Version(1, "", None, "", size // 9, size, "directed", 0)})
    return CATALOG[tool].estimate(parse(CATALOG[tool].arguments, arguments), manifest).work / WORK_PER_SECOND


def _own_seconds(method: str, shape: str, size: int) -> float:
    graph = networkx_graph(*_edges(shape, size), directed=shape != "undirected")
    return _best(partial(OWN_CALLS[method], graph)).seconds


def run(only: Sequence[str] = (), patience: float = 2) -> None:
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        sweep = _Sweep(server, patience)
        print(
            "| Tool | Method | Graph | Edges | A tenth, ms | All, ms | Growth | To NetworkX | On a million |"
        )
        print("|---|---|---|--:|--:|--:|--:|--:|---|")
        for tool, method, _ in every_method("", "", ""):
            if not only or {tool, method} & set(only):
                print(f"| {tool} | {method} | {' | '.join(sweep.cells(tool, method))} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("--only", nargs="+", metavar="TOOL_OR_METHOD")
    parser.add_argument("--patience", type=float, metavar="SECONDS")
    run(**vars(parser.parse_args()))

"""Times each kernel beside networkit, igraph, rustworkx and scipy, and checks that the answers agree.

Warm is the best of several calls on a graph whose views are built, as each peer's graph is. Cold is the
first call on a new graph, which builds them. No answer is kept between calls.
"""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import networkit
import numba
import numpy as np

from benchmarks import network_peers, peers, score_peers
from benchmarks.timing import best_of, time_once
from benchmarks.workloads import NUM_PAIRS, WORKLOADS, Workload
from graph_kernels.algorithms.betweenness import betweenness
from graph_kernels.algorithms.closeness import closeness
from graph_kernels.algorithms.core_number import core_numbers
from graph_kernels.algorithms.cuts import cut_of
from graph_kernels.algorithms.degree import degrees
from graph_kernels.algorithms.eigenvectors import eigenvector
from graph_kernels.algorithms.label_propagation import asynchronous_labels
from graph_kernels.algorithms.louvain import leiden, louvain
from graph_kernels.algorithms.maximum_flow import maximum_flow
from graph_kernels.algorithms.pagerank import MAX_ERROR, pagerank
from graph_kernels.algorithms.shortest_paths import costs_from, path_between
from graph_kernels.algorithms.spanning_tree import spanning_forest
from graph_kernels.algorithms.strong_components import strong_components
from graph_kernels.algorithms.triangles import clustering
from graph_kernels.algorithms.weak_components import weak_components
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection

LIBRARIES = ("scipy", "networkit", "igraph", "rustworkx")
_WITH_IGRAPH = LIBRARIES[:3]

_best = partial(best_of, budget=0.5)

_HOPS = Projection("out", "simple", weighted=False)
_COSTS = Projection("out", "min", weighted=True)
_CAPACITIES = Projection("out", "sum", weighted=True)
_WALK = Projection("out", "sum", weighted=False)
_UNDIRECTED = Projection("both", "simple", weighted=False)


class Contest(NamedTuple):
    title: str
    ours: Callable[[Workload, Graph], Any]
    peer: Callable[[Workload, str], peers.Peer | None]
    agree: Callable[[Any, Any], Any]
    # Larger graphs are skipped.
    max_nodes: float = np.inf
    # The others are far behind and would take most of the run's time, so they run only when asked for.
    libraries: Sequence[str] = ("scipy", "networkit")


def _pair_costs(projection: Projection, work: Workload, graph: Graph) -> list[float]:
    paths = (path_between(graph, projection, *pair) for pair in work.pairs)
    return [path.costs[-1] if path else np.inf for path in paths]


def _flow_value(ends: network_peers.Ends, work: Workload, graph: Graph) -> Any:
    flow = maximum_flow(graph, _CAPACITIES, *ends(work))
    return cut_of(graph, _CAPACITIES, flow).capacities.sum()


def _flow_contest(title: str, ends: network_peers.Ends) -> Contest:
    # scipy's capacities are rounded to whole numbers, after scaling.
    agree = partial(np.isclose, rtol=1e-3)
    peer = partial(network_peers.maximum_flow, ends)
    return Contest(title, partial(_flow_value, ends), peer, agree, libraries=_WITH_IGRAPH)


def _same_groups(ours: Any, theirs: Any) -> bool:
    pairings = np.unique(ours.astype(np.int64) << 32 | theirs.astype(np.int64))
    return len(pairings) == len(np.unique(ours)) == len(np.unique(theirs))


def _as_modular(ours: float, theirs: float) -> bool:
    return ours >= theirs - 0.01 * abs(theirs) - 1e-9


def _all_pairs_contest(title: str, score: Any, projection: Projection, peer: Any) -> Contest:
    def ours(work: Workload, graph: Graph) -> Any:
        return score(graph, projection, np.arange(work.num_nodes, dtype=np.uint32))

    return Contest(title, ours, peer, _same_costs, max_nodes=10_000, libraries=LIBRARIES)


_same_costs = partial(np.allclose, rtol=1e-9, atol=0)

CONTESTS = {
    "degree": Contest(
        "Degree", lambda _, graph: degrees(graph, "both", weighted=False), peers.degree, np.array_equal
    ),
    "pagerank": Contest(
        "PageRank",
        lambda _, graph: pagerank(graph, _WALK, damping=peers.DAMPING, personalization=None).scores,
        peers.pagerank,
        # Each side may be MAX_ERROR from the truth.
        lambda ours, theirs: np.abs(ours - theirs).sum() < 2 * MAX_ERROR,
    ),
    "weak": Contest(
        "Weak components", lambda _, graph: weak_components(graph).labels, peers.weak_components, _same_groups
    ),
    "strong": Contest(
        "Strong components",
        lambda _, graph: strong_components(graph).labels,
        peers.strong_components,
        _same_groups,
    ),
    "bfs": Contest("BFS", lambda work, graph: costs_from(graph, _HOPS, work.hub), peers.hops, np.array_equal),
    "sssp": Contest(
        "Weighted single source",
        lambda work, graph: costs_from(graph, _COSTS, work.hub),
        peers.costs,
        np.array_equal,
    ),
    "pair": Contest(
        f"Point to point, weighted, {NUM_PAIRS} pairs",
        partial(_pair_costs, _COSTS),
        peers.pair_costs,
        _same_costs,
    ),
    "pair-hops": Contest(
        f"Point to point, hops, {NUM_PAIRS} pairs", partial(_pair_costs, _HOPS), peers.pair_hops, _same_costs
    ),
    "spanning": Contest(
        "Spanning tree",
        lambda work, graph: work.weights[spanning_forest(graph, weighted=True, maximum=False)].sum(),
        network_peers.spanning_tree,
        _same_costs,
        libraries=("scipy", "networkit", "rustworkx"),
    ),
    "flow": _flow_contest("Maximum flow, random pair", lambda work: work.pairs[0]),
    "flow-hubs": _flow_contest("Maximum flow, between hubs", lambda work: work.hubs),
    "louvain": Contest(
        "Louvain",
        lambda _, graph: louvain(graph, _UNDIRECTED, resolution=1.0, seed=42).modularity,
        peers.louvain,
        _as_modular,
    ),
    "leiden": Contest(
        "Leiden",
        lambda _, graph: leiden(graph, _UNDIRECTED, resolution=1.0, seed=42).modularity,
        score_peers.leiden,
        _as_modular,
        libraries=_WITH_IGRAPH,
    ),
    "labels": Contest(
        "Label propagation",
        lambda _, graph: asynchronous_labels(graph, _UNDIRECTED, 42),
        score_peers.label_propagation,
        # Chance and the rule for ties decide the partition, so any stable one is right.
        lambda ours, is_stable: is_stable(ours),
    ),
    "triangles": Contest(
        "Triangles",
        lambda _, graph: clustering(graph, _UNDIRECTED),
        score_peers.triangles,
        _same_costs,
        libraries=_WITH_IGRAPH,
    ),
    "cores": Contest(
        "k-core",
        lambda _, graph: core_numbers(graph),
        score_peers.core_numbers,
        np.array_equal,
        libraries=_WITH_IGRAPH,
    ),
    "betweenness": _all_pairs_contest("Betweenness", betweenness, _UNDIRECTED, score_peers.betweenness),
    "betweenness-weighted": _all_pairs_contest(
        "Betweenness, weighted", betweenness, _COSTS, score_peers.weighted_betweenness
    ),
    "closeness": _all_pairs_contest("Closeness", closeness, _UNDIRECTED, score_peers.closeness),
    "eigenvector": Contest(
        "Eigenvector",
        lambda _, graph: eigenvector(graph, _UNDIRECTED, 100_000).vector,
        score_peers.eigenvector,
        partial(np.allclose, atol=1e-5),
        max_nodes=1 << 18,
    ),
}


def run(
    graphs: Sequence[str] = ("rmat", "grid", "rmat-13"),
    kernels: Sequence[str] = tuple(CONTESTS),
    libraries: Sequence[str] = (),
) -> None:
    """Prints a Markdown table. Raises AssertionError if an answer differs from a peer's."""
    networkit.setNumberOfThreads(numba.get_num_threads())
    print("| Graph | Kernel | Warm, ms | Cold, ms | Fastest peer, ms | Peer | Ratio |")
    print("|---|---|--:|--:|--:|---|--:|")
    for name in graphs:
        work = WORKLOADS[name]()
        for kernel in kernels:
            if work.num_nodes <= CONTESTS[kernel].max_nodes:
                print(f"| {name} | {' | '.join(_measure(work, CONTESTS[kernel], libraries))} |", flush=True)


def _measure(work: Workload, contest: Contest, libraries: Sequence[str]) -> list[str]:
    ours = partial(contest.ours, work, work.graph())
    cold, warm = time_once(ours), _best(ours)
    seconds = time_peers(work, contest, libraries or contest.libraries, warm.result)
    cells = [contest.title, milliseconds(warm.seconds), milliseconds(cold.seconds)]
    if not seconds:
        return [*cells, "", "", ""]
    fastest = min(seconds, key=seconds.__getitem__)
    return [*cells, milliseconds(seconds[fastest]), fastest, f"{seconds[fastest] / warm.seconds:.1f}"]


def time_peers(work: Workload, contest: Contest, libraries: Sequence[str], *answers: Any) -> dict[str, float]:
    """The seconds that each library takes. Raises AssertionError unless it agrees with all of `answers`."""
    seconds = {}
    for library in libraries:
        if peer := contest.peer(work, library):
            seconds[library], result = _best(peer.compute)
            theirs = peer.read(result)
            for ours in answers:
                if not contest.agree(ours, theirs):
                    raise AssertionError(f"{contest.title}: graphray has {ours} and {library} has {theirs}.")
    return seconds


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.0f}" if seconds >= 0.1 else f"{seconds * 1000:.3g}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", nargs="+", choices=WORKLOADS, default=argparse.SUPPRESS)
    parser.add_argument("--kernels", nargs="+", choices=CONTESTS, default=argparse.SUPPRESS)
    parser.add_argument("--libraries", nargs="+", choices=LIBRARIES, default=argparse.SUPPRESS)
    run(**vars(parser.parse_args()))

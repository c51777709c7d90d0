"""NetworkX over an analysis's view of the graph. Importing this does not load NetworkX.

Nodes are indices into `analysis.graph.names`. Parallel edges are already merged by the analysis's rule, and
every edge has a `weight`: 1 where weights play no part, or the number of edges merged under `sum`.
"""

import gc
import weakref
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

import numpy as np

from graph_kernels.errors import CodedError
from runtime.tools.analysis import Analysis

_CACHE_BYTES = 512 * 2**20
_BYTES_PER_NODE = 700
_BYTES_PER_EDGE = 380
_SECONDS_PER_ELEMENT = 2e-6
# At the usual 700, the garbage collector would scan the graph's dictionaries again and again.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000

# Least recently used first. An entry goes when its graph does, which is when the worker closes the snapshot.
_cache: OrderedDict[tuple[Any, ...], tuple[Any, int]] = OrderedDict()


def networkx_bytes(num_nodes: int, num_edges: int) -> int:
    return num_nodes * _BYTES_PER_NODE + num_edges * _BYTES_PER_EDGE


def networkx_seconds(num_nodes: int, num_edges: int) -> float:
    return (num_nodes + num_edges) * _SECONDS_PER_ELEMENT


def networkx_graph(analysis: Analysis, *, loops: bool = True) -> Any:
    """A frozen `Graph` or `DiGraph`, shared between calls: copy it before changing even an attribute."""
    graph = analysis.graph
    view = (analysis.projection.key(graph), analysis.undirected, loops)
    key = (weakref.ref(graph), *view)
    if key not in _cache:
        size = networkx_bytes(graph.num_nodes, graph.num_edges)
        while _cache and size + sum(held for _, held in list(_cache.values())) > _CACHE_BYTES:
            _cache.popitem(last=False)
        built = _build(analysis, loops)
        if size > _CACHE_BYTES:
            return built
        _cache[key] = (built, size)
        weakref.finalize(graph, _cache.pop, key, None)
    _cache.move_to_end(key)
    return _cache[key][0]


def call_networkx(analysis: Analysis, function: str, *args: Any, loops: bool = True, **kwargs: Any) -> Any:
    """Calls a function, such as `girth` or `community.girvan_newman`, with the graph as first argument."""
    import networkx as nx

    return attrgetter(function)(nx)(networkx_graph(analysis, loops=loops), *args, **kwargs)


@contextmanager
def networkx_run(method: str) -> Iterator[None]:
    """Turns NetworkX's exceptions into coded errors."""
    import networkx as nx

    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    except nx.ExceededMaxIterations:
        raise CodedError("NOT_CONVERGED", f"{method} did not converge on this graph.") from None
    except nx.NetworkXNoPath:
        # Its message would name the nodes by index.
        raise CodedError("UNSUPPORTED_GRAPH", f"{method} needs a path that this graph lacks.") from None
    except nx.NetworkXException as error:
        reason = str(error)[:300].rstrip(".") or type(error).__name__
        raise CodedError("UNSUPPORTED_GRAPH", f"{method} cannot run on this graph: {reason}.") from None
    except RecursionError:
        message = f"{method} searches by recursion, and this graph is too deep for it."
        raise CodedError("LIMIT_EXCEEDED", message) from None
    finally:
        gc.set_threshold(*thresholds)


def _build(analysis: Analysis, loops: bool) -> Any:
    import networkx as nx

    offsets, targets, weights = analysis.rows
    sources = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    kept = sources <= targets if analysis.undirected else np.ones(len(targets), bool)
    if not loops:
        kept &= sources != targets
    # One object for each node, so that dictionaries find their keys by identity.
    nodes = np.arange(len(offsets) - 1).astype(object)
    kept_weights = weights[kept].tolist() if len(weights) else [1] * int(kept.sum())
    built = nx.Graph() if analysis.undirected else nx.DiGraph()
    built.add_nodes_from(nodes)
    built.add_weighted_edges_from(zip(nodes[sources[kept]], nodes[targets[kept]], kept_weights, strict=True))
    return nx.freeze(built)

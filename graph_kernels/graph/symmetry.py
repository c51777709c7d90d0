"""Whether every edge has a mirror: an edge that runs the other way and is otherwise equal.

Edges are compared as multisets, and a self-loop is its own mirror. The sum of the edges' 64-bit hashes is
compared with the same sum over the reversed edges, which takes one pass and no sort (Clarke et al.,
"Incremental multiset hash functions", 2003). Unequal multisets pass by chance about once in 2**64.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.arrays import Indices, Integers, Out
from graph_kernels.graph.container import Graph
from graph_kernels.jit import kernel, subroutine


@subroutine
def _mix(value: np.uint64) -> np.uint64:
    """SplitMix64's finaliser."""
    value += np.uint64(0x9E37_79B9_7F4A_7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58_476D_1CE4_E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D0_49BB_1331_11EB)
    return value ^ (value >> np.uint64(31))


@kernel()
def _absorb(hashes: Out[Integers], values: Integers) -> None:
    for edge in range(len(hashes)):
        hashes[edge] = _mix(np.uint64(hashes[edge] ^ values[edge]))


@kernel()
def _balances(sources: Indices, targets: Indices, hashes: Integers) -> bool:
    """`hashes` stands for the edges' other values, or is empty."""
    balance = np.uint64(0)
    for edge in range(len(sources)):
        source, target = np.uint64(sources[edge]), np.uint64(targets[edge])
        rest = np.uint64(hashes[edge] if len(hashes) else 0)
        balance += _mix((source << np.uint64(32) | target) ^ rest)
        balance -= _mix((target << np.uint64(32) | source) ^ rest)
    return bool(balance == 0)


def is_symmetric(graph: Graph) -> bool:
    """By endpoints, weight and type."""
    return _mirrors(graph, [graph.edge_data["type"]] if "type" in graph.edge_data else [])


def is_wholly_mirrored(graph: Graph) -> bool:
    """By everything but the id, so that dropping one edge of each pair loses nothing."""
    return _mirrors(graph, [*graph.edge_data.values(), *graph.edge_properties.values()])


def _mirrors(graph: Graph, columns: list[pa.Array]) -> bool:
    if not _balances(graph.sources, graph.targets, np.empty(0, np.int64)):
        return False
    if graph.weights is not None:
        # Adding zero turns -0.0 into 0.0.
        columns = [*columns, pa.array((graph.weights + 0.0).view(np.int64))]
    hashes = np.zeros(graph.num_edges, np.int64)
    for values in _as_integers(columns):
        _absorb(hashes, values)
    return _balances(graph.sources, graph.targets, hashes)


def _as_integers(columns: Iterable[pa.Array]) -> Iterator[Integers]:
    """Arrays that are all equal at two positions just where the columns are."""
    for column in columns:
        if pa.types.is_fixed_size_list(column.type):
            places = range(column.type.list_size)
            yield from _as_integers(pc.list_element(column, place) for place in places)
        elif pa.types.is_nested(column.type):
            yield from _as_integers([pa.array(map(repr, column.to_pylist()), pa.large_string())])
        elif column.type == pa.int64() and not column.null_count:
            yield column.to_numpy()
        else:
            yield column.dictionary_encode().indices.cast(pa.int64()).fill_null(-1).to_numpy()

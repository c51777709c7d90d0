"""Part of a graph, with its edge ids, data and properties."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from graph_kernels.arrays import NO_INDEX, Indices, Mask
from graph_kernels.errors import listed
from graph_kernels.graph.container import Columns, Graph
from graph_kernels.graph.symmetry import is_symmetric


def selection(graph: Graph, nodes: Mask | None, edges: Mask | None) -> tuple[Indices, Indices]:
    """The positions of these nodes, and of those of these edges that join two of them. None means all."""
    if edges is None:
        edges = np.ones(graph.num_edges, np.bool_)
    if nodes is None:
        nodes = np.ones(graph.num_nodes, np.bool_)
    else:
        edges = edges & nodes[graph.sources] & nodes[graph.targets]
    return np.flatnonzero(nodes).astype(np.uint32), np.flatnonzero(edges).astype(np.uint32)


def subgraph(graph: Graph, nodes: Indices, edges: Indices) -> Graph:
    """From a `selection`. The caller then has `settled` check the direction."""
    if len(edges) < graph.num_edges:
        graph = replace(
            graph,
            sources=graph.sources[edges],
            targets=graph.targets[edges],
            weights=None if graph.weights is None else graph.weights[edges],
            edge_ids=graph.ids_of_edges(edges),
            edge_ids_issued=graph.next_edge_id,
            edge_data=without_unused_types(_take(graph.edge_data, edges)),
            edge_properties=_take(graph.edge_properties, edges),
        )
    if len(nodes) == graph.num_nodes:
        return graph
    new_index = np.full(graph.num_nodes, NO_INDEX)
    new_index[nodes] = np.arange(len(nodes))
    # The rows of splits of edges match one another by position, so they cannot be thinned.
    node_splits = {name: split for name, split in graph.splits.items() if pa.types.is_integer(split.type)}
    return replace(
        graph,
        names=graph.names.take(nodes),
        sources=new_index[graph.sources],
        targets=new_index[graph.targets],
        node_data=without_unused_types(_take(graph.node_data, nodes)),
        node_properties=_take(graph.node_properties, nodes),
        splits={name: _renumbered(split, new_index) for name, split in node_splits.items()},
    )


def settled(graph: Graph) -> Graph:
    """A new graph whose `storage_type` is true of its changed edges, since kernels rely on it."""
    if not graph.is_directed:
        return replace(graph)
    if is_symmetric(graph):
        return replace(graph, storage_type="symmetric")
    return replace(graph, storage_type="asymmetric", semantic_type="directed")


def without_unused_types(data: Columns) -> Columns:
    if "type" not in data:
        return data
    codes = data["type"].indices.dictionary_encode()
    names = data["type"].dictionary.take(codes.dictionary)
    return {**data, "type": pa.DictionaryArray.from_arrays(codes.indices, names)}


def lost_splits(before: Graph, after: Graph) -> list[str]:
    """A note for the evidence, if any is due."""
    lost = [name for name in before.splits if name not in after.splits]
    return [f"Removing nodes dropped these splits of edges: {listed(lost, 5)}."] if lost else []


def _take(columns: Columns, rows: Indices) -> Columns:
    return {name: column.take(rows) for name, column in columns.items()}


def _renumbered(split: pa.Array, new_index: Indices) -> pa.Array:
    nodes = new_index[split.to_numpy()]
    return pa.array(nodes[nodes != NO_INDEX], split.type)

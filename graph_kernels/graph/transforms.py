"""New graphs made from existing ones. Node indices and edge ids are kept."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from graph_kernels.arrays import Indices
from graph_kernels.errors import CodedError, quoted
from graph_kernels.graph.container import Columns, Graph
from graph_kernels.graph.subgraph import selection, subgraph
from graph_kernels.graph.symmetry import is_wholly_mirrored

MIRRORS_MERGED = "Every edge was listed in both directions, so each pair became one undirected edge."
MIRRORS_KEPT = "Edges listed in both directions differ in their properties, so they stay as parallel edges."
WEIGHTS_FILLED = "Some edges were given no weight, and have weight 1."


def to_undirected(graph: Graph) -> Graph:
    """A wholly mirrored graph keeps one edge of each pair. Any other keeps every edge."""
    if not graph.is_directed:
        return graph
    undirected = replace(graph, semantic_type="undirected", storage_type="single")
    if not is_wholly_mirrored(graph):
        return with_notes(undirected, MIRRORS_KEPT) if graph.storage_type == "symmetric" else undirected
    nodes, kept = selection(graph, None, graph.sources <= graph.targets)
    if len(kept) == graph.num_edges:
        return undirected
    return subgraph(with_notes(undirected, MIRRORS_MERGED), nodes, kept)


def with_notes(graph: Graph, *notes: str) -> Graph:
    return replace(graph, notes=tuple(dict.fromkeys(graph.notes + notes)))


def concatenate(old: Graph, new: Graph) -> Graph:
    """`old` with the nodes and edges of `new`, matched by name. Where both describe a node, `new` wins.

    The caller settles `semantic_type` and `storage_type`.
    """
    if new.splits:
        raise CodedError("INVALID_ARGUMENT", "A file with splits cannot be appended. Load it by itself.")
    encoded = pa.concat_arrays([old.names, new.names]).dictionary_encode()
    places = encoded.indices.to_numpy()[old.num_nodes :].astype(np.uint32)
    num_nodes = len(encoded.dictionary)
    weights = edge_ids = None
    notes = new.notes
    if old.weights is not None or new.weights is not None:
        parts = [np.ones(part.num_edges) if part.weights is None else part.weights for part in (old, new)]
        weights = np.concatenate(parts)
        if any(part.weights is None and part.num_edges for part in (old, new)):
            notes += (WEIGHTS_FILLED,)
    if old.edge_ids is not None:
        edge_ids = np.append(old.edge_ids, old.next_edge_id + np.arange(new.num_edges))

    node_data = _overlay(old.node_data, old.num_nodes, new.node_data, places, num_nodes)
    masks = {name: column.fill_null(False) for name, column in node_data.items() if name.endswith("_mask")}
    return replace(
        with_notes(old, *notes),
        names=encoded.dictionary,
        sources=np.concatenate([old.sources, places[new.sources]]),
        targets=np.concatenate([old.targets, places[new.targets]]),
        weights=weights,
        edge_ids=edge_ids,
        node_data={**node_data, **masks},
        node_properties=_overlay(old.node_properties, old.num_nodes, new.node_properties, places, num_nodes),
        edge_data=stack(old.edge_data, old.num_edges, new.edge_data, new.num_edges),
        edge_properties=stack(old.edge_properties, old.num_edges, new.edge_properties, new.num_edges),
    )


def _overlay(old: Columns, old_count: int, new: Columns, places: Indices, count: int) -> Columns:
    """Columns of `count` nodes: the old values, overwritten at `places` by new ones that are not null."""
    merged = {}
    for name, column in stack(old, old_count, new, len(places)).items():
        given = column[old_count:].is_valid().to_numpy(zero_copy_only=False) | (places >= old_count)
        rows = np.arange(count)
        rows[places[given]] = old_count + np.flatnonzero(given)
        merged[name] = column.take(rows)
    return merged


def stack(upper: Columns, upper_rows: int, lower: Columns, lower_rows: int) -> Columns:
    """One set of columns above the other. A column that one of them lacks is null there."""
    stacked = {}
    for name in dict.fromkeys([*upper, *lower]):
        parts = [upper.get(name, pa.nulls(upper_rows)), lower.get(name, pa.nulls(lower_rows))]
        try:
            table = pa.concat_tables([pa.table({name: part}) for part in parts], promote_options="permissive")
            stacked[name] = table.column(0).combine_chunks()
        except pa.ArrowException:
            message = (
                f"{quoted(name)} is {parts[0].type} in the graph and {parts[1].type} in what is added. "
                "Give both the same type, for a property with `column_types`."
            )
            raise CodedError("INVALID_GRAPH", message) from None
    return stacked

"""The six edits that reshape a property graph. Edges that stay keep their ids, and new ones get new ids."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.arrays import Indices, Integers, Mask
from graph_kernels.construction.columns import Block, type_column
from graph_kernels.construction.matching import TEXT, key_values, node_names, parent_rows, repeated_value
from graph_kernels.construction.options import Operation
from graph_kernels.errors import CodedError, listed, quoted
from graph_kernels.graph.container import Columns, Graph
from graph_kernels.graph.editing import Kind, with_column, with_values, without_property
from graph_kernels.graph.lookup import edge_with_id
from graph_kernels.graph.names import find_nodes
from graph_kernels.graph.properties import find_property
from graph_kernels.graph.subgraph import selection, settled, subgraph, without_unused_types
from graph_kernels.graph.transforms import concatenate

# The new graph, and a sentence on anything that was lost or passed over.
Edited = tuple[Graph, str | None]


def apply(graph: Graph, operation: Operation) -> Edited:
    edited, note = _OPERATIONS[operation.op](graph, operation)
    return settled(edited), note


def of_type(graph: Graph, kind: Kind, name: str | None) -> Mask:
    types = getattr(graph, f"{kind}_data").get("type")
    known = [] if types is None else types.dictionary.to_pylist()
    if name not in known:
        message = f"There is no {kind} type {quoted(name or '')}. There are: {listed(known)}."
        raise CodedError("INVALID_ARGUMENT", message)
    return np.asarray(pc.equal(types.indices, known.index(name)).fill_null(False))


def _collapse_node(graph: Graph, operation: Operation) -> Edited:
    """Each node of the type becomes an edge between two of its neighbours, and keeps its properties."""
    collapsed = of_type(graph, "node", operation.node_type)
    crossing = collapsed[graph.sources] != collapsed[graph.targets]
    ends = [operation.source_edge_type, operation.target_edge_type]
    if None in ends:
        leaving = crossing & collapsed[graph.sources]
        ends = pc.unique(graph.edge_data["type"].filter(leaving)).to_pylist()
        if len(ends) != 2:
            message = f"Give source_edge_type and target_edge_type. These leave the nodes: {listed(ends)}."
            raise CodedError("INVALID_ARGUMENT", message)
    sources, targets = (
        _far_ends(graph, collapsed, crossing & of_type(graph, "edge", end), end) for end in ends
    )
    nodes = np.flatnonzero((sources >= 0) & (targets >= 0))
    properties = {name: column.take(nodes) for name, column in graph.node_properties.items()}
    grown = _with_edges(
        graph, sources[nodes], targets[nodes], operation.new_type or operation.node_type, properties
    )
    edited = _without(grown, collapsed, None)
    lost_nodes = int(collapsed.sum()) - len(nodes)
    lost_edges = graph.num_edges - edited.num_edges - len(nodes)
    lost = f"Dropped: {lost_nodes:,} nodes that lack an end, and {lost_edges:,} other edges of the nodes."
    return edited, lost if lost_nodes or lost_edges else None


def _far_ends(graph: Graph, near: Mask, edges: Mask, edge_type: str | None) -> Integers:
    """For each node of `near`, the node that one of these edges joins it to, or -1."""
    sources, targets = graph.sources[edges], graph.targets[edges]
    own, other = np.where(near[sources], sources, targets), np.where(near[sources], targets, sources)
    if (counts := np.bincount(own, minlength=1)).max() > 1:
        node = quoted(graph.names[int(counts.argmax())].as_py())
        message = f"{node} has several edges of type {quoted(edge_type or '')}, so it cannot become one edge."
        raise CodedError("INVALID_ARGUMENT", message)
    ends = np.full(graph.num_nodes, -1)
    ends[own] = other
    return ends


def _node_property_to_edge(graph: Graph, operation: Operation) -> Edited:
    """Joins each node to the node that its value names or, given edge_type, copies the value to its edges."""
    nodes, values = _values(graph, operation)
    if operation.edge_type:
        return _copy_to_edges(graph, operation, nodes), None
    targets = np.flatnonzero(of_type(graph, "node", operation.target_type))
    if operation.target_property:
        keys = key_values(
            [find_property(graph.node_properties, operation.target_property, "node").take(targets)]
        )
    else:
        keys = pc.replace_substring_regex(graph.names.take(targets), "^[^:]*:", "")
    if (repeat := repeated_value(keys)) is not None:
        raise CodedError("INVALID_KEY", f"{quoted(repeat)} names several nodes of the target type.")
    rows = parent_rows(key_values([values]), keys)
    found = rows >= 0
    edited = _with_edges(graph, nodes[found], targets[rows[found]], _edge_type(operation), {})
    return edited, None if found.all() else f"Values that name no node made no edges: {(~found).sum():,}."


def _copy_to_edges(graph: Graph, operation: Operation, nodes: Integers) -> Graph:
    has_value, name = np.zeros(graph.num_nodes, np.bool_), operation.property or ""
    has_value[nodes] = True
    at_source, at_target = has_value[graph.sources], has_value[graph.targets]
    edges = np.flatnonzero(of_type(graph, "edge", operation.edge_type) & (at_source | at_target))
    if not len(edges) or (at_source & at_target)[edges].any():
        raise CodedError("INVALID_ARGUMENT", "Edges of that type must have such a node at just one end.")
    if name in graph.edge_properties and graph.edge_properties[name].take(edges).null_count < len(edges):
        raise CodedError("INVALID_ARGUMENT", f"Those edges have a property {quoted(name)} already.")
    holders = np.where(at_source, graph.sources, graph.targets)[edges]
    return with_values(
        graph, "edge", name, edges.astype(np.uint32), graph.node_properties[name].take(holders)
    )


def _extract_property_node(graph: Graph, operation: Operation) -> Edited:
    """Each distinct value becomes a node `Type:value`, unless there is one, joined to those that have it."""
    nodes, values = _values(graph, operation)
    node_type, encoded = operation.target_type or operation.property or "", values.dictionary_encode()
    names, nothing = node_names(node_type, key_values([encoded.dictionary])), np.empty(0, np.uint32)
    is_new = pc.invert(pc.is_in(names, graph.names.filter(pc.is_in(graph.names, names))))
    new_nodes = Graph(
        names.filter(is_new),
        nothing,
        nothing,
        "directed",
        "asymmetric",
        node_data={"type": type_column([Block(node_type, is_new.true_count, {})])},
        node_properties={operation.property or "": encoded.dictionary.filter(is_new)},
    )
    grown = concatenate(graph, new_nodes)
    targets = parent_rows(names, grown.names)[encoded.indices.to_numpy()]
    return _with_edges(grown, nodes, targets, _edge_type(operation), {}), None


def _delete(graph: Graph, operation: Operation) -> Edited:
    kind, chosen = _chosen(graph, operation)
    if operation.property is None:
        return _without(graph, *((chosen, None) if kind == "node" else (None, chosen))), None
    column = find_property(getattr(graph, f"{kind}_properties"), operation.property, kind)
    column = column.take(pa.array(np.arange(len(column)), mask=chosen))
    if column.null_count == len(column):
        return without_property(graph, kind, operation.property), None
    return with_column(graph, kind, operation.property, column), None


def _reverse_edges(graph: Graph, operation: Operation) -> Edited:
    _, chosen = _chosen(graph, operation)
    sources, targets = graph.sources, graph.targets
    return replace(
        graph, sources=np.where(chosen, targets, sources), targets=np.where(chosen, sources, targets)
    ), None


def _rename_type(graph: Graph, operation: Operation) -> Edited:
    """Nodes keep their names, by which results and other revisions know them."""
    kind, _ = _chosen(graph, operation)
    data = getattr(graph, f"{kind}_data")
    old, known = operation.node_type or operation.edge_type, data["type"].dictionary.to_pylist()
    renamed = pa.array(
        [operation.new_type if name == old else name for name in known], TEXT
    ).dictionary_encode()
    changes = {f"{kind}_data": without_unused_types({**data, "type": renamed.take(data["type"].indices)})}
    merged = f"It was merged with the type {quoted(operation.new_type or '')}."
    return replace(graph, **changes), merged if len(renamed.dictionary) < len(known) else None  # type: ignore[arg-type]


def _chosen(graph: Graph, operation: Operation) -> tuple[Kind, Mask]:
    if operation.node_type:
        return "node", of_type(graph, "node", operation.node_type)
    if operation.edge_type:
        return "edge", of_type(graph, "edge", operation.edge_type)
    if operation.nodes:
        return "node", np.isin(np.arange(graph.num_nodes), find_nodes(graph, operation.nodes))
    chosen = np.zeros(graph.num_edges, np.bool_)
    for edge_id in operation.edge_ids or ():
        if not len(position := edge_with_id(graph, edge_id)):
            raise CodedError("EDGE_NOT_FOUND", f"There is no edge {edge_id}. See get_constructed_graph.")
        chosen[position] = True
    return "edge", chosen


def _values(graph: Graph, operation: Operation) -> tuple[Integers, pa.Array]:
    """The nodes of the type that have the property, and its values."""
    column = find_property(graph.node_properties, operation.property or "", "node")
    nodes = np.flatnonzero(of_type(graph, "node", operation.node_type) & np.asarray(column.is_valid()))
    if not len(nodes) or pa.types.is_nested(column.type):
        message = f"No node of type {quoted(operation.node_type or '')} has a single value for that property."
        raise CodedError("INVALID_ARGUMENT", message)
    return nodes, column.take(nodes)


def _edge_type(operation: Operation) -> str:
    return operation.new_type or f"{operation.node_type}.{operation.property}"


def _with_edges(
    graph: Graph, sources: Integers, targets: Integers, kind: str | None, properties: Columns
) -> Graph:
    ends: list[Indices] = [end.astype(np.uint32) for end in (sources, targets)]
    added = Graph(
        graph.names,
        ends[0],
        ends[1],
        "directed",
        "asymmetric",
        edge_data={"type": type_column([Block(kind or "", len(sources), {})])},
        edge_properties=_with_any_value(properties),
    )
    return concatenate(graph, added)


def _without(graph: Graph, nodes: Mask | None, edges: Mask | None) -> Graph:
    kept = selection(graph, None if nodes is None else ~nodes, None if edges is None else ~edges)
    part = subgraph(graph, *kept)
    return replace(
        part,
        node_properties=_with_any_value(part.node_properties),
        edge_properties=_with_any_value(part.edge_properties),
    )


def _with_any_value(columns: Columns) -> Columns:
    return {name: column for name, column in columns.items() if column.null_count < len(column)}


_OPERATIONS = {
    "collapse_node": _collapse_node,
    "node_property_to_edge": _node_property_to_edge,
    "extract_property_node": _extract_property_node,
    "delete": _delete,
    "reverse_edges": _reverse_edges,
    "rename_type": _rename_type,
}

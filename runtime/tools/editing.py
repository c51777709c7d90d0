"""Changing a graph by hand, or by a stored result."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from graph_kernels.arrays import Indices
from graph_kernels.errors import CodedError, listed, quoted
from graph_kernels.graph.container import Graph
from graph_kernels.graph.names import find_nodes
from runtime.replies import not_found
from runtime.tools.analysis import graph_estimate
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH, Cost, tool
from runtime.tools.edit_arguments import EditArguments, ResultColumn, Values
from runtime.tools.lookups import EdgeChoice
from runtime.tools.stored import open_result
from runtime.tools.versions import ActiveGraph, active_graph


class Edited(ActiveGraph):
    nodes_added: int
    nodes_removed: int
    edges_added: int
    edges_removed: int
    first_new_edge_id: int | None = Field(description="The added edges have this id and the next, in order.")


@tool(Cost.TASK, writes=(GRAPH,), estimate=graph_estimate)
def edit_graph(context: Context, arguments: EditArguments) -> Edited:
    """Changes the active graph, all or nothing, as a new version. Removals come first, then additions and
    updates, then write_result. Edges keep their ids."""
    from graph_kernels.graph.subgraph import lost_splits, settled

    before = context.graph()
    reduced = _after_removals(before, arguments)
    graph, notes = _after_additions(reduced, arguments), lost_splits(before, reduced)
    if arguments.write_result:
        graph, note = _with_result(context, graph, arguments.write_result)
        notes.append(note)
    graph = settled(graph)
    return Edited(
        **active_graph(context, graph, context.stage_version(graph, "edit_graph"), *notes),
        nodes_added=graph.num_nodes - reduced.num_nodes,
        nodes_removed=before.num_nodes - reduced.num_nodes,
        edges_added=graph.num_edges - reduced.num_edges,
        edges_removed=before.num_edges - reduced.num_edges,
        first_new_edge_id=before.next_edge_id if arguments.add_edges else None,
    )


def _after_removals(graph: Graph, arguments: EditArguments) -> Graph:
    from graph_kernels.graph.editing import without_property
    from graph_kernels.graph.subgraph import selection, subgraph

    if arguments.remove_nodes or arguments.remove_edges:
        nodes, edges = np.ones(graph.num_nodes, np.bool_), np.ones(graph.num_edges, np.bool_)
        nodes[find_nodes(graph, arguments.remove_nodes)] = False
        for choice in arguments.remove_edges:
            edges[_chosen_edges(graph, choice)] = False
        graph = subgraph(graph, *selection(graph, nodes, edges))
    for name in dict.fromkeys(arguments.remove_node_properties):
        graph = without_property(graph, "node", name)
    for name in dict.fromkeys(arguments.remove_edge_properties):
        graph = without_property(graph, "edge", name)
    return graph


def _chosen_edges(graph: Graph, choice: EdgeChoice) -> Indices:
    edges = choice.positions(graph, math.inf)
    if not len(edges):
        name = f"{choice.source} -> {choice.target}" if choice.edge_id is None else str(choice.edge_id)
        raise not_found("edge", name, "Nothing was changed.")
    return edges


def _after_additions(graph: Graph, arguments: EditArguments) -> Graph:
    from graph_kernels.graph.editing import with_additions, with_weights
    from graph_kernels.graph.transforms import WEIGHTS_FILLED, with_notes

    updated = [_chosen_edges(graph, EdgeChoice(edge_id=edge.edge_id))[0] for edge in arguments.update_edges]
    edges = np.array([*updated, *range(graph.num_edges, graph.num_edges + len(arguments.add_edges))], "u4")
    names = [item.node for item in arguments.add_nodes]
    if names or arguments.add_edges:
        graph = with_additions(graph, names, [(edge.source, edge.target) for edge in arguments.add_edges])
    items = [*arguments.update_edges, *arguments.add_edges]
    if weighed := [place for place, item in enumerate(items) if item.weight is not None]:
        graph = with_weights(graph, edges[weighed], np.array([items[place].weight for place in weighed]))
    if graph.weights is not None and any(edge.weight is None for edge in arguments.add_edges):
        graph = with_notes(graph, WEIGHTS_FILLED)
    graph = _described(graph, "edge", edges, items)
    return _described(graph, "node", find_nodes(graph, names), arguments.add_nodes)


def _described(
    graph: Graph, kind: Literal["node", "edge"], positions: Indices, items: Sequence[Values]
) -> Graph:
    from graph_kernels.graph.editing import property_values, with_types, with_values

    if typed := [place for place, item in enumerate(items) if item.type is not None]:
        graph = with_types(graph, kind, positions[typed], [items[place].type for place in typed])
    given: dict[str, dict[int, Any]] = defaultdict(dict)
    for position, item in zip(positions.tolist(), items, strict=True):
        for name, value in item.properties.items():
            given[name][position] = value
    for name, values in given.items():
        column = property_values(name, list(values.values()))
        graph = with_values(graph, kind, name, np.array(list(values), np.uint32), column)
    return graph


def _with_result(context: Context, graph: Graph, wanted: ResultColumn) -> tuple[Graph, str]:
    from graph_kernels.graph.editing import with_column

    kind, rows, note = matched_rows(context, graph, wanted.result_id)
    others = [name for name in rows.column_names if name != ("node" if kind == "node" else "edge_id")]
    name = wanted.column or (others[0] if len(others) == 1 else "value")
    if name not in rows.column_names:
        raise CodedError("INVALID_ARGUMENT", f"No column {quoted(name)}. Set `column`: {listed(others)}.")
    return with_column(graph, kind, wanted.property, rows[name].combine_chunks()), note


def matched_rows(
    context: Context, graph: Graph, result_id: str
) -> tuple[Literal["node", "edge"], pa.Table, str]:
    """A result's row for each node or edge, and a note on them.

    Rows match by name or id, so the result may come from another version.
    """
    table, evidence = open_result(context.blobs, context.session_id, result_id)
    rows = table.take()
    key = next((name for name in ("edge_id", "node") if name in rows.column_names), None)
    kind: Literal["node", "edge"] = "node" if key == "node" else "edge"
    try:
        if key:
            identities = graph.names if kind == "node" else pa.array(graph.ids_of_edges())
            keys = rows[key].combine_chunks().cast(identities.type)
        else:
            rows, identities, keys = _by_ends(rows, graph, evidence["direction"] == "undirected")
    except (pa.ArrowException, KeyError):
        message = "The result needs a column `node` or `edge_id`, or `source` and `target`, to match rows by."
        raise CodedError("INVALID_ARGUMENT", message) from None
    if len(keys.unique()) < len(keys):
        message = f"The result has several rows for one {kind}. Group them with query_graph first."
        raise CodedError("INVALID_ARGUMENT", message)
    version = evidence["graph_version"]
    if key == "edge_id" and (
        version not in context.manifest.versions or context.graph(version).lineage != graph.lineage
    ):
        message = f"The result's edge ids are version {version}'s, which is unrelated or no longer kept."
        raise CodedError("INVALID_ARGUMENT", message)
    matches = pc.index_in(identities, keys)
    note = (
        f"{len(matches) - matches.null_count:,} of {len(matches):,} {kind}s had a row in the result, "
        f"which is {evidence['exactness']} and was computed on version {version}."
    )
    return kind, rows.take(matches), note


def _by_ends(rows: pa.Table, graph: Graph, either_way: bool) -> tuple[pa.Table, pa.Array, pa.Array]:
    """The rows that join two of the graph's nodes, and a number for each edge's pair and each such row's."""

    def pairs(sources: Any, targets: Any) -> pa.Array:
        ends = np.stack([sources, targets], dtype=np.int64)
        first, second = np.sort(ends, axis=0) if either_way else ends
        return pa.array(first * graph.num_nodes + second)

    ends = [pc.index_in(rows[end].cast(graph.names.type), graph.names) for end in ("source", "target")]
    are_known = pc.and_(*(end.is_valid() for end in ends))
    keys = pairs(*(end.filter(are_known).to_numpy() for end in ends))
    return rows.filter(are_known), pairs(graph.sources, graph.targets), keys

"""A graph as the tables `nodes` and `edges`, which share its memory."""

from collections.abc import Iterable

import pyarrow as pa

from graph_kernels.graph.container import Columns, Graph


def node_view(graph: Graph) -> pa.Table:
    return _table({"node": graph.names}, graph.node_data, graph.node_properties)


def edge_view(graph: Graph) -> pa.Table:
    columns = {
        "edge_id": pa.array(graph.ids_of_edges()),
        "source": pa.DictionaryArray.from_arrays(graph.sources, graph.names, safe=False),
        "target": pa.DictionaryArray.from_arrays(graph.targets, graph.names, safe=False),
    }
    if graph.weights is not None:
        columns["weight"] = pa.array(graph.weights)
    return _table(columns, graph.edge_data, graph.edge_properties)


def distinct_names(names: Iterable[str], renaming: str) -> list[str]:
    """A name that is taken, in upper or lower case, is put into `renaming` until it is not."""
    by_lower: dict[str, str] = {}
    for name in names:
        while name.lower() in by_lower:
            name = renaming.format(name)
        by_lower[name.lower()] = name
    return list(by_lower.values())


def _table(*groups: Columns) -> pa.Table:
    names = distinct_names((name for group in groups for name in group), "property_{}")
    return pa.table([column for group in groups for column in group.values()], names)

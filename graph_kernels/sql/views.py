"""A graph as the tables `nodes` and `edges`, which share its memory."""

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


def _table(*groups: Columns) -> pa.Table:
    """SQL ignores the case of names. A property whose name is taken gets the prefix `property_`."""
    columns: dict[str, pa.Array] = {}
    taken: set[str] = set()
    for group in groups:
        for name, column in group.items():
            while name.lower() in taken:
                name = f"property_{name}"
            taken.add(name.lower())
            columns[name] = column
    return pa.table(columns)

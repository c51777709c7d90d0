"""A graph as a table of nodes and a table of edges, laid out so that reading them gives it back."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import pyarrow as pa

from graph_kernels.errors import listed
from graph_kernels.formats import vocabulary
from graph_kernels.formats.columns import as_property
from graph_kernels.graph.container import Columns, Graph

_TEXT = pa.large_string()


class FlatTables(NamedTuple):
    """`nodes` starts with `id`, and `edges` with `source` and `target`, as dictionaries of the names."""

    nodes: pa.Table
    edges: pa.Table
    notes: list[str]


def flat_tables(graph: Graph, *, with_direction: bool) -> FlatTables:
    notes: list[str] = []
    ends = {"source": graph.sources, "target": graph.targets}
    edges = {end: pa.DictionaryArray.from_arrays(indices, graph.names) for end, indices in ends.items()}
    # An empty column holds the place of a role, so that no property is taken for it.
    if graph.weights is not None:
        edges["weight"] = pa.array(graph.weights)
    elif any(map(vocabulary.names_weight, graph.edge_properties)):
        edges["weight"] = pa.nulls(graph.num_edges, pa.float64())
    edges |= _types(graph.edge_data, graph.edge_properties, graph.num_edges, vocabulary.names_type)
    # Otherwise the structure tells it.
    if with_direction and graph.semantic_type != "unknown" and graph.storage_type != "asymmetric":
        edges["direction"] = pa.repeat(pa.scalar(graph.semantic_type, _TEXT), graph.num_edges)
    nodes = {"id": graph.names}
    nodes |= _types(graph.node_data, graph.node_properties, graph.num_nodes, vocabulary.names_node_type)

    _add(nodes, graph.node_properties, graph.node_data, {"id", "type"}, notes)
    _add(edges, graph.edge_properties, graph.edge_data, {*ends, "weight", "type", "direction"}, notes)
    if graph.splits or "features" in graph.node_data or "features" in graph.edge_data:
        notes.append("Features and named splits are left out. The formats npz and json keep them.")
    return FlatTables(pa.table(nodes), pa.table(edges), notes)


def batches(table: pa.Table, rows: int = 2**17) -> Iterator[pa.Table]:
    """With names spelled out. An empty table gives one empty batch, for its columns."""
    for start in range(0, max(1, len(table)), rows):
        columns = (column.chunk(0)[start : start + rows] for column in table.columns)
        spelled = [
            part.dictionary_decode() if pa.types.is_dictionary(part.type) else part for part in columns
        ]
        yield pa.table(spelled, table.column_names)


def _types(data: Columns, properties: Columns, count: int, names_type: Callable[[str], bool]) -> Columns:
    if "type" in data:
        return {"type": data["type"].cast(_TEXT)}
    return {"type": pa.nulls(count, _TEXT)} if any(map(names_type, properties)) else {}


def _add(
    table: dict[str, pa.Array],
    properties: Mapping[str, pa.Array],
    data: Columns,
    reserved: set[str],
    notes: list[str],
) -> None:
    renamed = []
    labels = [(name, column) for name, column in data.items() if name not in ("type", "features")]
    for written, column in (*properties.items(), *labels):
        name = written
        while name.strip().casefold() in reserved or name in table:
            name += "_property"
        renamed += [name] * (name != written)
        table[name] = as_property(column)
    if renamed:
        notes.append(f"Their own names being taken, some columns are called {listed(renamed, 5)}.")

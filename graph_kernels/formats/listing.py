"""What the formats that list nodes and then edges have in common: ids, labels and attributes."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.arrays import Indices, Mask
from graph_kernels.errors import CodedError, listed, quoted
from graph_kernels.formats.columns import as_text
from graph_kernels.formats.directions import declare_directions
from graph_kernels.formats.edge_table import edges_of
from graph_kernels.formats.node_table import describe_nodes
from graph_kernels.formats.options import ColumnType, Reading, ReadOptions
from graph_kernels.formats.table import Table, typed_table
from graph_kernels.graph.assembly import Parts

Attributes = dict[str, pa.Array]


@dataclass
class Listing:
    ids: pa.Array
    nodes: Attributes
    # The ids at the two ends of each edge.
    sources: pa.Array
    targets: pa.Array
    edges: Attributes
    directed: bool | None
    # For each edge, if they differ.
    two_way: Mask | None = None
    # Attributes that name the nodes if they can, because the ids are mere numbering.
    labels: tuple[str, ...] = ()
    # Of attributes that are given as text.
    node_types: dict[str, ColumnType] = field(default_factory=dict)
    edge_types: dict[str, ColumnType] = field(default_factory=dict)


def parts_of(listing: Listing, options: ReadOptions, reading: Reading) -> Parts:
    ids = _checked_ids(listing.ids)
    parts = _edges(listing, _with_types(options, listing.edge_types), reading)
    names, attributes = _names(ids, listing, options, reading)
    places, unlisted = _places(parts.names, ids)
    if len(unlisted):
        if names is not ids:
            message = f"An edge refers to the id {quoted(unlisted[0].as_py())}, which no node has."
            raise CodedError("INVALID_FILE", message)
        if len(ids):
            reading.note(
                f"{len(unlisted):,} nodes, such as {quoted(unlisted[0].as_py())}, appear only in edges."
            )
    parts.names = pa.concat_arrays([names, unlisted])
    parts.sources, parts.targets = places[parts.sources], places[parts.targets]
    if attributes:
        padded = [
            (name, pa.concat_arrays([column, pa.nulls(len(unlisted), column.type)]))
            for name, column in attributes.items()
        ]
        table = _table([("", parts.names), *padded], "Node")
        columns = list(range(1, len(table.names)))
        describe_nodes(parts, table, columns, _with_types(options, listing.node_types), reading)
    if listing.two_way is not None and len(listing.two_way):
        declare_directions(parts, listing.two_way, options)
    elif listing.directed is not None:
        parts.declared_directed = listing.directed
    return parts


def _table(columns: list[tuple[str, pa.Array]], unit: str) -> Table:
    return typed_table(columns, Reading(format=""), unit=unit, spells_dates=True)


def _with_types(options: ReadOptions, stated: dict[str, ColumnType]) -> ReadOptions:
    return options.model_copy(update={"column_types": stated | (options.column_types or {})})


def _checked_ids(given: pa.Array) -> pa.Array:
    ids = as_text(given).fill_null("")
    if (blank := pc.index(ids, "").as_py()) >= 0:
        raise CodedError("INVALID_FILE", f"Node {blank + 1} of the file has no id.")
    if len(counts := ids.value_counts()) < len(ids):
        repeated = counts.field("values").filter(pc.greater(counts.field("counts"), 1))[0].as_py()
        raise CodedError("INVALID_FILE", f"Several nodes have the id {quoted(repeated)}. Ids must differ.")
    return ids


def _edges(listing: Listing, options: ReadOptions, reading: Reading) -> Parts:
    if not len(listing.sources):
        return Parts.without_edges(pa.array([], pa.large_string()))
    table = _table([("source", listing.sources), ("target", listing.targets), *listing.edges.items()], "Edge")
    for end in (0, 1):
        if not (filled := table.rows.is_filled(end)).all():
            raise CodedError(
                "INVALID_FILE", f"Edge {filled.argmin() + 1} of the file has no {table.names[end]}."
            )
    ends = {"source_column": 1, "target_column": 2, "format": None}
    return edges_of(replace(table, lists_edges=True), options.model_copy(update=ends), reading)


def _names(
    ids: pa.Array, listing: Listing, options: ReadOptions, reading: Reading
) -> tuple[pa.Array, Attributes]:
    """The nodes' names, and the attributes that are left."""
    asked, attributes = options.name_column, dict(listing.nodes)
    reading.node_key_column = "id"
    if asked not in (None, "id", *attributes):
        message = f"`name_column` is {quoted(asked or '')}, but the nodes have {listed(['id', *attributes])}."
        raise CodedError("INVALID_ARGUMENT", message)
    for label in [name for name in ([asked] if asked else listing.labels) if name in attributes]:
        names = as_text(attributes[label]).fill_null("")
        if pc.count_distinct(names).as_py() == len(ids) and pc.index(names, "").as_py() < 0:
            reading.node_key_column = label
            del attributes[label]
            if not (names.equals(ids) or _is_numbering(ids)):
                attributes = {"id": ids} | attributes
            return names, attributes
        if asked:
            raise CodedError(
                "INVALID_FILE", f"Some nodes lack {quoted(label)} or share it, so it names none."
            )
        reading.note(f"Nodes are named by their ids, because some lack {quoted(label)} or share it.")
    return ids, attributes


def _is_numbering(ids: pa.Array) -> bool:
    numbers = pc.utf8_ltrim(ids, "n")
    return any(numbers.equals(as_text(pa.array(np.arange(first, first + len(ids))))) for first in (0, 1))


def _places(ends: pa.Array, ids: pa.Array) -> tuple[Indices, pa.Array]:
    """Each end's index among the ids followed by the ends that are not among them, and those."""
    found = pc.index_in(ends, ids)
    places, is_unlisted = found.fill_null(0).to_numpy().astype(np.uint32), np.asarray(found.is_null())
    places[is_unlisted] = len(ids) + np.arange(found.null_count)
    return places, ends.filter(is_unlisted)

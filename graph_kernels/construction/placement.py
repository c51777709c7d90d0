"""Where each row of the source tables is in a graph, and the check that none of its values is missing."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.arrays import Integers
from graph_kernels.construction.build import row_names
from graph_kernels.construction.matching import parent_rows
from graph_kernels.construction.operations import of_type
from graph_kernels.construction.relations import Relation, Relations
from graph_kernels.errors import quoted
from graph_kernels.graph.container import Columns, Graph


@dataclass
class Placement:
    graph: Graph
    # By table: the node of each row, or else the type and the position of each row's edge.
    nodes: dict[str, Integers] = field(default_factory=dict)
    edges: dict[str, tuple[str, Integers]] = field(default_factory=dict)
    # By table, for those that are not wholly there.
    losses: dict[str, str] = field(default_factory=dict)

    @cached_property
    def edges_by_type(self) -> dict[str, Integers]:
        kinds = self.graph.edge_data["type"].dictionary.to_pylist() if self.graph.num_edges else []
        return {kind: np.flatnonzero(of_type(self.graph, "edge", kind)) for kind in kinds}


def place(relations: Relations, graph: Graph) -> Placement:
    """`relations` have their keys settled. Rows that became edges are expected in their table's order."""
    placement = Placement(graph)
    for name, relation in relations.items():
        nodes = (
            np.full(relation.num_rows, -1) if relation.ends else parent_rows(row_names(relation), graph.names)
        )
        if not relation.ends and (nodes >= 0).all():
            placement.nodes[name] = nodes
            if lost := _lost_columns(relation, graph.node_properties, nodes):
                placement.losses[name] = f"values of {quoted(relation.label((lost[0],)))}"
        elif (nodes < 0).all() and (found := _as_edges(relation, placement)):
            placement.edges[name] = found
        else:
            placement.losses[name] = f"rows or values of {quoted(name)}"
    return placement


def _as_edges(relation: Relation, placement: Placement) -> tuple[str, Integers] | None:
    # These values are the keys of the nodes at the edge's ends.
    at_ends = {name for key in relation.ends or () for name in key.columns}
    for kind in sorted(placement.edges_by_type, key=lambda kind: kind != relation.name):
        edges = placement.edges_by_type[kind]
        # With no value to know its rows by, only the name tells that these edges are the table's.
        is_known = kind == relation.name or not {*relation.columns} <= at_ends
        if is_known and len(edges) == relation.num_rows:  # noqa: SIM102
            if {*_lost_columns(relation, placement.graph.edge_properties, edges)} <= at_ends:
                return kind, edges
    return None


def _lost_columns(relation: Relation, properties: Columns, places: Integers) -> list[str]:
    def is_held(name: str, column: pa.Array) -> bool:
        held = (own for own in properties if own == name or own.rstrip("_") == f"{relation.name}_{name}")
        return column.null_count == len(column) or any(
            _equal(properties[own].take(places), column) for own in held
        )

    return [name for name, column in relation.columns.items() if not is_held(name, column)]


def _equal(held: pa.Array, column: pa.Array) -> bool:
    """Whole numbers become reals where they share a property with reals."""
    try:
        return bool(pc.cast(held, column.type).equals(column))
    except pa.ArrowException:
        return False

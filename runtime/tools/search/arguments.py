"""What the search tools are asked: queries, filters and orders."""

from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BeforeValidator, Field

from graph_kernels.arrays import Mask
from graph_kernels.errors import listed
from graph_kernels.graph.container import Graph
from graph_kernels.graph.lookup import incidence
from graph_kernels.search.descriptions import Kind, count_of
from runtime.tools.declaration import Arguments
from runtime.tools.fields import Node, Real, Whole
from runtime.tools.paging import Row, fitting


def _as_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


Query = Annotated[Node, Field(max_length=2000)]
TopK = Annotated[Whole, Field(ge=1, le=1000)]
# One value will do for a list of one.
Choices = Annotated[list[Node], BeforeValidator(_as_list, json_schema_input_type=str | list[str])]


class NodeFilters(Arguments):
    node_type: Choices | None = None
    label: Choices | None = None
    min_degree: Whole | None = None
    max_degree: Whole | None = None
    min_in_degree: Whole | None = None
    max_in_degree: Whole | None = None
    min_out_degree: Whole | None = None
    max_out_degree: Whole | None = None


class EdgeFilters(Arguments):
    edge_type: Choices | None = None
    label: Choices | None = None
    min_weight: Real | None = None
    max_weight: Real | None = None


class NodeSort(Arguments):
    field: Literal["score", "degree", "in_degree", "out_degree", "name"] = "score"
    order: Literal["asc", "desc"] | None = None


class EdgeSort(Arguments):
    field: Literal["score", "weight", "edge_id"] = "score"
    order: Literal["asc", "desc"] | None = None


def values_of(graph: Graph, field: str) -> Any:
    """A value for each node or edge, to filter or to sort by."""
    if field == "name":
        return graph.names
    if field == "edge_id":
        return graph.ids_of_edges()
    if field == "weight":
        return np.ones(graph.num_edges) if graph.weights is None else graph.weights
    index = incidence(graph)
    sides = {"out_degree": index.out_offsets, "in_degree": index.in_offsets}
    if graph.is_directed and field in sides:
        return np.diff(sides[field])
    return np.diff(index.out_offsets) + np.diff(index.in_offsets)


def passing(graph: Graph, kind: Kind, filters: Arguments | None, notes: list[str]) -> Mask | None:
    """None if all pass."""
    given = filters.model_dump(exclude_none=True) if filters else {}
    passes = np.ones(count_of(graph, kind) if given else 0, np.bool_)
    for name, wanted in given.items():
        if name.startswith(("min_", "max_")):
            values = values_of(graph, name[4:])
            passes &= values >= wanted if name.startswith("min_") else values <= wanted
        else:
            passes &= _is_among(graph, kind, name.removeprefix(f"{kind}_"), wanted, notes)
    return passes if given else None


def _is_among(graph: Graph, kind: Kind, name: str, wanted: list[str], notes: list[str]) -> Mask:
    """Case counts only where some value is spelt exactly as wanted."""
    column = {**getattr(graph, f"{kind}_properties"), **getattr(graph, f"{kind}_data")}.get(name)
    if column is None or pa.types.is_nested(column.type):
        notes.append(f"The {kind}s have no single {name} to filter by.")
        return np.zeros(count_of(graph, kind), np.bool_)
    coded = column.dictionary_encode()
    values = coded.dictionary.cast(pa.large_string())
    exact = pc.is_in(values, pa.array(wanted, values.type))
    spelt = set(values.filter(exact).to_pylist())
    others = pc.utf8_lower(pa.array([value for value in wanted if value not in spelt], values.type))
    is_wanted = pc.or_(exact, pc.is_in(pc.utf8_lower(values), others))
    if not is_wanted.true_count:
        notes.append(
            f"No {kind} has that {name}. There are: {listed(values[:9].drop_null().to_pylist(), 8)}."
        )
    return np.asarray(is_wanted.take(coded.indices).fill_null(False))


def within_a_reply(rows: list[Row], arguments: Arguments, max_bytes: int, notes: list[str]) -> list[Row]:
    """A caller who gives `top_k` gets all that they ask for."""
    shown = rows if "top_k" in arguments.model_fields_set else fitting(rows, max_bytes) or rows[:1]
    if len(shown) < len(rows):
        notes.append("Rows were left out to keep the reply short. Pass top_k for more.")
    return shown

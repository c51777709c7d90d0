"""The one place where a reader's arrays become a graph: checked, and with its direction decided."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graph_kernels.errors import CodedError, quoted
from graph_kernels.graph.container import Columns, Graph
from graph_kernels.graph.subgraph import settled
from graph_kernels.graph.symmetry import is_symmetric
from graph_kernels.graph.transforms import concatenate, to_undirected

_UNDIRECTED_DATA_SETS = ("cora", "citeseer", "pubmed")


@dataclass
class Parts:
    """What a reader found, not yet checked. The fields mean what they do in Graph."""

    names: pa.Array
    sources: NDArray[Any]
    targets: NDArray[Any]
    weights: NDArray[Any] | None = None
    declared_directed: bool | None = None
    # Set by a reader that knows its names to differ, which spares a second pass of hashing.
    names_are_distinct: bool = False
    node_data: Columns = field(default_factory=dict)
    edge_data: Columns = field(default_factory=dict)
    node_properties: Columns = field(default_factory=dict)
    edge_properties: Columns = field(default_factory=dict)
    splits: Columns = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @classmethod
    def without_edges(cls, distinct_names: pa.Array) -> "Parts":
        no_edges = np.empty(0, np.uint32)
        return cls(distinct_names, no_edges, no_edges, names_are_distinct=True)


def assemble(
    parts: Parts, directed: bool | None = None, *, data_set: str = "", onto: Graph | None = None
) -> tuple[Graph, str]:
    """The graph, appended to `onto` if that is given, and the reason for its direction."""
    graph = _checked(parts)
    if onto is not None and not onto.num_nodes:
        onto = None
    check_appendable(onto)
    directed, reason = _stated_direction(directed, parts.declared_directed, data_set, onto)
    if directed is False:
        graph = replace(to_undirected(_with_storage_type(graph)), edge_ids=None, edge_ids_issued=0)
    if onto is not None:
        graph = concatenate(onto, graph)
    if directed is False:
        return graph, reason
    graph = _with_storage_type(graph)
    if directed:
        return replace(graph, semantic_type="directed"), reason
    if graph.storage_type == "asymmetric":
        return replace(
            graph, semantic_type="directed"
        ), "some edges have no mirror; `directed` overrides this"
    return graph, "every edge has a mirror, which fits either direction; pass `directed` to say which"


def appended(onto: Graph, graph: Graph) -> Graph:
    check_appendable(onto, graph)
    if onto.is_directed != graph.is_directed:
        message = "A directed and an undirected graph cannot be joined. Call to_undirected on the former."
        raise CodedError("INVALID_ARGUMENT", message)
    return settled(concatenate(onto, graph))


def check_appendable(*graphs: Graph | None) -> None:
    if any(graph and graph.is_constructed for graph in graphs):
        raise CodedError(
            "UNSUPPORTED_PROPERTY_GRAPH_APPEND",
            "A graph made from tables cannot be appended to or from. Use edit_graph, or construct it anew.",
        )


def check_indices(indices: NDArray[Any], num_nodes: int, what: str) -> None:
    """Kernels have no bounds checks, so this is all that keeps them inside their arrays."""
    if not indices.size:
        return
    if indices.dtype.kind not in "iu":
        raise CodedError("INVALID_GRAPH", f"{what} must hold whole numbers, not {indices.dtype}.")
    for index in (int(indices.min()), int(indices.max())):
        if not 0 <= index < num_nodes:
            message = f"{what} refers to node {index}, but the {num_nodes:,} nodes are counted from 0."
            raise CodedError("INVALID_GRAPH", message)


def _stated_direction(
    argument: bool | None, declared: bool | None, data_set: str, onto: Graph | None
) -> tuple[bool | None, str]:
    if onto is not None and argument is not None and argument != onto.is_directed:
        way_out = ", or call to_undirected first" if onto.is_directed else ""
        message = (
            f"`directed` contradicts the graph being appended to, which computes as "
            f"{'directed' if onto.is_directed else 'undirected'}. Leave it out{way_out}."
        )
        raise CodedError("INVALID_ARGUMENT", message)
    if onto is not None and onto.semantic_type != "unknown":
        return onto.is_directed, "that of the graph appended to"
    if argument is not None:
        return argument, "the `directed` argument"
    # Only to_undirected may turn an existing graph undirected, since that merges its edges.
    if declared or (declared is False and onto is None):
        return declared, "the file declares it"
    if data_set in _UNDIRECTED_DATA_SETS and onto is None:
        return False, f"{data_set} is a known undirected data set"
    return None, ""


def _with_storage_type(graph: Graph) -> Graph:
    return replace(graph, storage_type="symmetric" if is_symmetric(graph) else "asymmetric")


def _checked(parts: Parts) -> Graph:
    _check_names(parts.names, parts.names_are_distinct)
    for endpoints in (parts.sources, parts.targets):
        check_indices(endpoints, len(parts.names), "An edge")
    if parts.weights is not None:
        _check_weights(parts.weights)
    return Graph(
        parts.names.cast(pa.large_string()),
        parts.sources,
        parts.targets,
        "unknown",
        "asymmetric",
        weights=parts.weights,
        node_data=parts.node_data,
        edge_data=parts.edge_data,
        node_properties=parts.node_properties,
        edge_properties=parts.edge_properties,
        splits=parts.splits,
        notes=parts.notes,
    )


def _check_names(names: pa.Array, known_distinct: bool) -> None:
    nameless = pc.index(pc.equal(names.fill_null(""), ""), True).as_py()
    if nameless >= 0:
        raise CodedError("INVALID_GRAPH", f"Node {nameless} has an empty name. Give every node a name.")
    if not known_distinct and len(counts := names.value_counts()) < len(names):
        name = counts.field("values").filter(pc.greater(counts.field("counts"), 1))[0].as_py()
        raise CodedError("INVALID_GRAPH", f"Several nodes are named {quoted(name)}. Names must differ.")


def _check_weights(weights: NDArray[Any]) -> None:
    if weights.dtype.kind not in "iuf":
        raise CodedError("INVALID_WEIGHT", f"Weights must be numbers, not {weights.dtype}.")
    with np.errstate(all="ignore"):
        finite = np.isfinite(weights.astype(np.float64, copy=False))
    if not finite.all():
        edge = int(finite.argmin())
        raise CodedError("INVALID_WEIGHT", f"Edge {edge} has weight {weights[edge]}. Weights must be finite.")

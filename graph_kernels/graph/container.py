"""The read-only graph that every reader makes and every algorithm takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Literal

import numpy as np
import pyarrow as pa

from graph_kernels.arrays import Floats, Indices, Integers, read_only
from graph_kernels.errors import CodedError
from graph_kernels.graph.derived import Derived

# What the edges mean. An `unknown` graph computes as directed.
SemanticType = Literal["directed", "undirected", "unknown"]

# How the entries lie. `symmetric`: each has a reverse entry of equal weight and type. `asymmetric`: some has
# none. `single`: each stands for both directions of an undirected edge.
StorageType = Literal["asymmetric", "symmetric", "single"]

# Kernels index with 32 bits, and an undirected adjacency holds each edge twice.
MAX_ELEMENTS = 2**31 - 1

COLUMN_GROUPS = ("node_data", "edge_data", "node_properties", "edge_properties", "splits")

Columns = Mapping[str, pa.Array]


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes and edges as aligned arrays: item i of each node array is node i, and likewise for edges.

    Each logical edge is one entry, so parallel edges keep their own ids and properties.

    `node_data` may hold `type` (dictionary of text), `text`, `label`, `features` (fixed-size lists of
    float32), `train_mask`, `val_mask` and `test_mask`; `edge_data` may hold `type`, `label` and `features`.
    Properties are the user's own columns, and are never features. `splits` holds named lists of node indices
    or of node pairs, of any length.
    """

    names: pa.LargeStringArray
    sources: Indices
    targets: Indices
    semantic_type: SemanticType
    storage_type: StorageType
    weights: Floats | None = None
    # Rising. None means that an edge's id is its position.
    edge_ids: Integers | None = None
    # Ids below this may have belonged to edges that were since removed, and are never given again.
    edge_ids_issued: int = field(default=0, kw_only=True)
    # Set when first stored, and kept by all that is made from it. Only within one do edge ids correspond.
    lineage: str = field(default="", kw_only=True)
    # Made from tables: its nodes are rows, and each has only its own table's properties.
    is_constructed: bool = field(default=False, kw_only=True)
    # The fewest in which an analysis takes the graph, when it cannot take it whole.
    partitions: int = field(default=1, kw_only=True)
    node_data: Columns = field(default_factory=dict)
    edge_data: Columns = field(default_factory=dict)
    node_properties: Columns = field(default_factory=dict)
    edge_properties: Columns = field(default_factory=dict)
    splits: Columns = field(default_factory=dict)
    # What a reader of any result on this graph should know, such as that mirror rows were merged.
    notes: tuple[str, ...] = ()
    # Not an argument, so that `dataclasses.replace` never carries one graph's views to another.
    derived: Derived = field(default_factory=Derived, init=False, repr=False)

    def __post_init__(self) -> None:
        edge_arrays = {
            "sources": np.uint32,
            "targets": np.uint32,
            "weights": np.float64,
            "edge_ids": np.int64,
        }
        for name, dtype in edge_arrays.items():
            if (array := getattr(self, name)) is not None:
                _check_aligned({name: array}, self.num_edges, "edges")
                object.__setattr__(self, name, read_only(np.ascontiguousarray(array, dtype)))
        for group in COLUMN_GROUPS:
            object.__setattr__(self, group, MappingProxyType(dict(getattr(self, group))))
        for columns in (self.node_data, self.node_properties):
            _check_aligned(columns, self.num_nodes, "nodes")
        for columns in (self.edge_data, self.edge_properties):
            _check_aligned(columns, self.num_edges, "edges")
        if max(self.num_nodes, self.num_edges) > MAX_ELEMENTS:
            raise CodedError("LIMIT_EXCEEDED", f"A graph holds at most {MAX_ELEMENTS:,} nodes or edges.")

    @classmethod
    def empty(cls) -> "Graph":
        no_edges = np.empty(0, np.uint32)
        return cls(pa.array([], pa.large_string()), no_edges, no_edges, "unknown", "symmetric")

    @property
    def num_nodes(self) -> int:
        return len(self.names)

    @property
    def num_edges(self) -> int:
        return len(self.sources)

    @property
    def is_directed(self) -> bool:
        return self.semantic_type != "undirected"

    @property
    def next_edge_id(self) -> int:
        last = int(self.ids_of_edges(np.array([self.num_edges - 1]))[0]) if self.num_edges else -1
        return max(self.edge_ids_issued, last + 1)

    def ids_of_edges(self, positions: Indices | Integers | None = None) -> Integers:
        """Of the edges at these positions, or of all."""
        if self.edge_ids is None:
            return np.arange(self.num_edges) if positions is None else positions.astype(np.int64)
        return self.edge_ids if positions is None else self.edge_ids[positions]


def _check_aligned(columns: Columns, count: int, unit: str) -> None:
    for name, column in columns.items():
        if len(column) != count:
            raise CodedError("INVALID_GRAPH", f"{name} has {len(column):,} items for {count:,} {unit}.")

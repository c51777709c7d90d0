"""Many small graphs with a label each, held side by side as one graph."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from graph_kernels.arrays import Integers
from graph_kernels.errors import CodedError
from graph_kernels.graph.bundle import read_bundle, write_bundle
from graph_kernels.graph.container import COLUMN_GROUPS, Graph


@dataclass(frozen=True)
class GraphSet:
    """Graph i has the nodes from `node_offsets[i]` up to the next offset, and no edge leaves it.

    Nodes and edges may have the properties `category` and `attributes`.
    """

    union: Graph
    node_offsets: Integers
    labels: pa.Array

    def __len__(self) -> int:
        return len(self.labels)

    def check_index(self, index: int) -> None:
        if index >= len(self):
            raise CodedError("GRAPH_NOT_FOUND", f"The set's {len(self):,} graphs are counted from 0.")

    def member(self, index: int) -> Graph:
        """Its nodes are counted from 0."""
        from graph_kernels.graph.subgraph import selection, settled, subgraph

        self.check_index(index)
        nodes = np.zeros(self.union.num_nodes, np.bool_)
        nodes[self.node_offsets[index] : self.node_offsets[index + 1]] = True
        graph = subgraph(self.union, *selection(self.union, nodes, None))
        return settled(replace(graph, names=numbered(graph.num_nodes), edge_ids=None, edge_ids_issued=0))


def numbered(count: int) -> pa.LargeStringArray:
    return pa.array(np.arange(count)).cast(pa.large_string())


def write_graph_set(path: Path, graphs: GraphSet) -> None:
    union = graphs.union
    numbers = {"sources": union.sources, "targets": union.targets, "node_offsets": graphs.node_offsets}
    arrays = {name: pa.array(array) for name, array in numbers.items()} | {"labels": graphs.labels}
    for group in COLUMN_GROUPS:
        arrays |= {f"{group}.{name}": column for name, column in getattr(union, group).items()}
    write_bundle(path, arrays, {"types": [union.semantic_type, union.storage_type]})


def open_graph_set(path: Path) -> GraphSet:
    arrays, metadata = read_bundle(path)
    sources, targets, offsets = (arrays[name].to_numpy() for name in ("sources", "targets", "node_offsets"))
    groups = {
        group: {
            key.partition(".")[2]: column for key, column in arrays.items() if key.startswith(f"{group}.")
        }
        for group in COLUMN_GROUPS
    }
    union = Graph(numbered(offsets[-1]), sources, targets, *metadata["types"], **groups)  # type: ignore[arg-type]
    return GraphSet(union, offsets, arrays["labels"])

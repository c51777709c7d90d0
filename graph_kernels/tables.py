"""Tables of results. Rows are kept as computed, with nodes as indices; a page is sorted and named."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.arrays import Integers
from graph_kernels.errors import CodedError, quoted
from graph_kernels.graph.bundle import read_bundle, write_bundle
from graph_kernels.graph.names import unknown_node
from graph_kernels.graph.snapshot import open_names


class Order(NamedTuple):
    column: str
    descending: bool = False


@dataclass(frozen=True)
class NodeTable:
    """A row for each of `nodes`, or for every node. Rows that tie under an order keep their stored order."""

    names: pa.LargeStringArray
    columns: Mapping[str, np.ndarray]
    order: Order | None = None
    nodes: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.names if self.nodes is None else self.nodes)

    def first_rows(self, count: int, order: Order | None = None, among: Integers | None = None) -> Integers:
        """The positions of the first `count` rows, of all or of those given."""
        order = order or self.order
        if order is None:
            return np.arange(min(count, len(self))) if among is None else among[:count]
        if order.column == "node":
            direction = "descending" if order.descending else "ascending"
            ranked: Integers = pc.array_sort_indices(self._names_at(among), direction)[:count].to_numpy()
        elif order.column in self.columns:
            keys = self.columns[order.column] if among is None else self.columns[order.column][among]
            ranked = _smallest(np.negative(keys, dtype=np.float64) if order.descending else keys, count)
        else:
            known = ", ".join(["node", *self.columns])
            raise CodedError("INVALID_ARGUMENT", f"No column {quoted(order.column)} to sort by: use {known}.")
        return ranked if among is None else among[ranked]

    def rows_of(self, wanted: Sequence[str], budget: float) -> Integers:
        """The positions of the rows about these nodes. A node of the graph need not have a row."""
        wanted_names = pa.array(wanted, pa.large_string())
        is_wanted = pc.is_in(self.names, wanted_names)
        missing = wanted_names.filter(pc.invert(pc.is_in(wanted_names, self.names.filter(is_wanted))))
        if len(missing):
            raise unknown_node(self.names, missing[0].as_py(), budget)
        mask = is_wanted.to_numpy(zero_copy_only=False)
        return np.flatnonzero(mask if self.nodes is None else mask[self.nodes])

    def take(self, rows: Integers) -> pa.Table:
        values = {name: column[rows] for name, column in self.columns.items()}
        return pa.table({"node": self._names_at(rows), **values})

    def batches(self, batch_rows: int) -> Iterator[pa.Table]:
        """All the rows in order. An empty table gives one empty batch, for its columns."""
        rows = self.first_rows(len(self))
        for start in range(0, max(1, len(rows)), batch_rows):
            yield self.take(rows[start : start + batch_rows])

    def _names_at(self, rows: Integers | None) -> pa.Array:
        if self.nodes is not None:
            rows = self.nodes if rows is None else self.nodes[rows]
        return self.names if rows is None else self.names.take(rows)


def write_table(path: Path, table: NodeTable, names_filename: str, about: Mapping[str, Any]) -> None:
    """The names stay in the graph's own file, which must lie in the same folder."""
    columns = {**table.columns} if table.nodes is None else {"node": table.nodes, **table.columns}
    metadata = {"names": names_filename, "order": table.order, "about": about}
    write_bundle(path, {name: pa.array(column) for name, column in columns.items()}, metadata)


def open_table(path: Path) -> tuple[NodeTable, dict[str, Any]]:
    arrays, metadata = read_bundle(path)
    columns = {name: array.to_numpy() for name, array in arrays.items()}
    nodes = columns.pop("node", None)
    order = Order(*metadata["order"]) if metadata["order"] else None
    return NodeTable(open_names(path.with_name(metadata["names"])), columns, order, nodes), metadata["about"]


def _smallest(keys: np.ndarray, count: int) -> Integers:
    """As a stable sort would give them, but in linear time when only a page is wanted."""
    if not 0 < count < len(keys):
        return np.argsort(keys, kind="stable")[:count]
    # The page of a sample bounds the page of the whole, and few keys lie below that bound.
    sample = keys[:: math.isqrt(len(keys) // count)]
    bound = np.partition(sample, count - 1)[count - 1]
    chosen = np.flatnonzero(keys < bound)
    if len(chosen) < count:
        chosen = np.concatenate([chosen, np.flatnonzero(keys == bound)[:count]])
    return chosen[np.argsort(keys[chosen], kind="stable")[:count]]

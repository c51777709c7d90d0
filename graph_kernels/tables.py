"""Tables of results. Rows are kept as computed, with nodes as indices; a page is sorted and named."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.arrays import Indices, Integers
from graph_kernels.errors import CodedError, quoted
from graph_kernels.graph.bundle import read_bundle, write_bundle
from graph_kernels.graph.names import unknown_node
from graph_kernels.graph.snapshot import open_names


class Order(NamedTuple):
    column: str
    descending: bool = False


@dataclass(frozen=True)
class Table:
    """Rows that tie under an order keep their stored order.

    Each of `node_columns` holds indices into `names`. One that is missing from `columns` stands for 0, 1,
    2 and so on, which makes a row for every node.
    """

    names: pa.LargeStringArray
    columns: Mapping[str, np.ndarray | pa.Array]
    order: Order | None = None
    node_columns: tuple[str, ...] = ("node",)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), self.names))

    @property
    def column_names(self) -> list[str]:
        return [*(name for name in self.node_columns if name not in self.columns), *self.columns]

    def in_whole(self, names: pa.LargeStringArray, nodes: Indices) -> "Table":
        """The same rows, for a graph of these `names` in which this table's node i is `nodes[i]`."""
        columns = {name: self.columns.get(name, nodes) for name in self.column_names}
        for name in self.columns.keys() & self.node_columns:
            column = columns[name]
            columns[name] = nodes[column] if isinstance(column, np.ndarray) else pc.take(nodes, column)
        return Table(names, columns, self.order, self.node_columns)

    def is_quick_to_sort(self, column: str) -> bool:
        return column not in self.node_columns and isinstance(self.columns.get(column), np.ndarray)

    def first_rows(self, count: int, order: Order | None = None, among: Integers | None = None) -> Integers:
        """The positions of the first `count` rows, of all or of those given."""
        order = order or self.order
        if order is None:
            return np.arange(min(count, len(self))) if among is None else among[:count]
        if order.column not in self.column_names:
            known = ", ".join(self.column_names)
            raise CodedError("INVALID_ARGUMENT", f"No column {quoted(order.column)} to sort by: use {known}.")
        keys = self._values(order.column, among)
        if self.is_quick_to_sort(order.column):
            ranked = _smallest(np.negative(keys, dtype=np.float64) if order.descending else keys, count)
        elif pa.types.is_nested(keys.type):
            raise CodedError("INVALID_ARGUMENT", f"The column {quoted(order.column)} has no order.")
        else:
            ranked = pc.array_sort_indices(keys, "descending" if order.descending else "ascending")
            ranked = np.asarray(ranked[:count])
        return ranked if among is None else among[ranked]

    def rows_of(self, wanted: Sequence[str], budget: float) -> Integers:
        """The positions of the rows that name any of these nodes. A node of the graph need not have a row."""
        if not self.node_columns:
            raise CodedError(
                "INVALID_ARGUMENT", "This table has no column of nodes, so `nodes` cannot apply."
            )
        wanted_names = pa.array(wanted, pa.large_string())
        is_wanted = pc.is_in(self.names, wanted_names)
        missing = wanted_names.filter(pc.invert(pc.is_in(wanted_names, self.names.filter(is_wanted))))
        if len(missing):
            raise unknown_node(self.names, missing[0].as_py(), budget)
        mask = is_wanted.to_numpy(zero_copy_only=False)
        hits = [mask[self.columns[name]] if name in self.columns else mask for name in self.node_columns]
        return np.flatnonzero(np.logical_or.reduce(hits))

    def take(self, rows: Integers | None = None) -> pa.Table:
        """These rows, or all as stored, with nodes by name."""
        return pa.table({name: self._values(name, rows) for name in self.column_names})

    def batches(self, batch_rows: int) -> Iterator[pa.Table]:
        """All the rows in order. An empty table gives one empty batch, for its columns."""
        rows = self.first_rows(len(self))
        for start in range(0, max(1, len(rows)), batch_rows):
            yield self.take(rows[start : start + batch_rows])

    def _values(self, name: str, rows: Integers | None) -> Any:
        values: Any = self.columns.get(name, self.names)
        values = values if rows is None else values.take(rows)
        return self.names.take(values) if name in self.node_columns and name in self.columns else values


def write_table(path: Path, table: Table, names_filename: str | None, about: Mapping[str, Any]) -> None:
    """The names stay in the graph's own file, which must lie in the same folder. Some tables need none."""
    arrays = {
        name: pa.array(column) if isinstance(column, np.ndarray) else column
        for name, column in table.columns.items()
    }
    layout = {"names": names_filename, "order": table.order, "node_columns": table.node_columns}
    write_bundle(path, arrays, {**layout, "about": about})


def open_table(path: Path, beside: Callable[[str], Path] | None = None) -> tuple[Table, dict[str, Any]]:
    """`beside` finds the file of names, where that may not yet be in the same folder."""
    arrays, metadata = read_bundle(path)
    columns = {
        name: array.to_numpy() if _is_plain_numbers(array) else array for name, array in arrays.items()
    }
    order = Order(*metadata["order"]) if metadata["order"] else None
    file = metadata["names"] and (beside or path.with_name)(metadata["names"])
    names = open_names(file) if file else pa.array([], pa.large_string())
    return Table(names, columns, order, tuple(metadata["node_columns"])), metadata["about"]


def _is_plain_numbers(array: pa.Array) -> bool:
    return bool(pa.types.is_integer(array.type) or pa.types.is_floating(array.type)) and not array.null_count


def _smallest(keys: np.ndarray, count: int) -> Integers:
    """As a stable sort would give them, but in linear time when only a page is wanted."""
    if count == 0:
        return np.empty(0, np.int64)
    if count >= len(keys):
        return np.argsort(keys, kind="stable")[:count]
    # The page of a sample bounds the page of the whole, and few keys lie below that bound.
    sample = keys[:: math.isqrt(len(keys) // count)]
    bound = np.partition(sample, count - 1)[count - 1]
    chosen = np.flatnonzero(keys < bound)
    if len(chosen) < count:
        chosen = np.concatenate([chosen, np.flatnonzero(keys == bound)[:count]])
    return chosen[np.argsort(keys[chosen], kind="stable")[:count]]

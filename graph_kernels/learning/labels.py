"""What is predicted: one of some classes, several flags, or real numbers."""

from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from graph_kernels.arrays import Integers
from graph_kernels.errors import CodedError
from graph_kernels.graph.container import Graph
from graph_kernels.graph.properties import find_property, property_numbers, property_type

Kind = Literal["classes", "flags", "real"]

MAX_CLASSES = 10_000
# More whole numbers than this, most of them given once, could be classes or amounts.
_PLAINLY_CLASSES = 50


class Target(BaseModel):
    """What a model's outputs mean."""

    kind: Kind
    width: int
    classes: list[Any] = []
    # Of real labels, which are learned standardised.
    centers: list[float] = []
    spreads: list[float] = []

    def in_own_units(self, outputs: np.ndarray) -> np.ndarray:
        return outputs * np.array(self.spreads) + self.centers if self.spreads else outputs


class Labels(NamedTuple):
    target: Target
    # A class's index, or -1 for none; or a row of float64, with NaN for none.
    values: np.ndarray

    @property
    def known(self) -> Integers:
        is_classes = self.target.kind == "classes"
        return np.flatnonzero(self.values >= 0 if is_classes else ~np.isnan(self.values).all(axis=1))


def node_label_column(graph: Graph, label_property: str | None) -> pa.Array | None:
    if label_property is not None:
        if label_property == "type" and "type" not in graph.node_properties and "type" in graph.node_data:
            return graph.node_data["type"]
        return find_property(graph.node_properties, label_property, "node")
    column = graph.node_data.get("label")
    if column is not None and property_type(column.type) in ("integer", "real"):
        numbers = column.to_numpy(zero_copy_only=False)
        # Beside classes counted from 0, -1 marks a node without one.
        if (numbers == 0).any() and not (numbers < -1).any() and not (numbers % 1 > 0).any():
            return pa.array(numbers, mask=numbers == -1)
    return column


def read_labels(column: pa.Array, wanted: str) -> Labels:
    """`wanted` is `classes`, `real`, or `auto` to go by the values."""
    kind = property_type(column.type)
    if kind in ("text", "boolean", "date", "timestamp") and wanted != "real":
        return _classes(column if kind == "boolean" else column.cast(pa.large_string()))
    if kind == "integer" and wanted != "real":
        return _classes(column, might_be_amounts=wanted == "auto")
    numbers = property_numbers("The label", column)
    numbers[np.isinf(numbers)] = np.nan
    given, width = numbers[~np.isnan(numbers)], numbers.shape[1]
    if wanted != "real" and width == 1 and (wanted == "classes" or not (given % 1).any()):
        whole = pa.array(numbers[:, 0], from_pandas=True)
        is_whole = not (given % 1).any() and not (np.abs(given) > 2**53).any()
        return _classes(whole.cast(pa.int64()) if is_whole else whole, might_be_amounts=wanted == "auto")
    if wanted != "real" and width > 1 and np.isin(given, (0, 1)).all():
        if (numbers.sum(axis=1) == 1).all():
            return _classes(pa.array(numbers.argmax(axis=1)))
        return Labels(Target(kind="flags", width=width), numbers)
    if wanted == "classes":
        raise CodedError("INVALID_ARGUMENT", "Labels of several columns are classes only if each is 0 or 1.")
    return Labels(Target(kind="real", width=width), numbers)


def _classes(column: pa.Array, might_be_amounts: bool = False) -> Labels:
    classes = column.unique().drop_null().sort()
    given = len(column) - column.null_count
    if len(classes) > MAX_CLASSES or (might_be_amounts and len(classes) > max(_PLAINLY_CLASSES, given / 4)):
        message = (
            f"The {given:,} labels have {len(classes):,} different values. Set config.target to `real` to "
            f"predict amounts, or to `classes` for up to {MAX_CLASSES:,} classes."
        )
        raise CodedError("INVALID_ARGUMENT", message)
    values = pc.index_in(column, classes).fill_null(-1).to_numpy().astype(np.int64)
    return Labels(Target(kind="classes", width=len(classes), classes=classes.to_pylist()), values)

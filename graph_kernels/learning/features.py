"""A graph's nodes as rows of numbers. An encoding is fitted once, and kept with the model that uses it."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse
from pydantic import BaseModel

from graph_kernels.errors import CodedError, listed, quoted
from graph_kernels.graph.container import Graph
from graph_kernels.graph.properties import find_property, property_numbers, property_type

# A float32 array, or scipy's CSR array when it is wide and mostly zeros.
Features = Any
Origin = Literal["node_feat", "properties", "degrees", "vectors"]

MAX_CATEGORIES = 10_000
_SPARSE_WIDTH = 64
_SPARSE_DENSITY = 0.2
_BLOCK_CELLS = 2**22


class Encoding(BaseModel):
    origin: Origin
    width: int = 0
    # For each property, the values that get a column each, or None for numbers.
    properties: dict[str, list[str] | None] = {}
    unit_rows: bool = False
    is_sparse: bool = False
    # Of the numeric columns. Empty when they are used as they are.
    centers: list[float] = []
    spreads: list[float] = []

    @property
    def note(self) -> str:
        origin = {
            "node_feat": "the graph's node features",
            "properties": f"the properties {listed(self.properties)}",
            "vectors": "a pretrained model's vectors",
            "degrees": "normalised in-degree, out-degree and total degree, and a constant, since no others "
            "were given; the model reads no property",
        }[self.origin]
        scaling = ", each row scaled to sum to 1" * self.unit_rows + ", standardised" * bool(self.centers)
        return f"The features were {origin}{scaling}."


def fit_encoding(
    graph: Graph, properties: Sequence[str] | None, scaling: str, vectors: np.ndarray | None = None
) -> tuple[Encoding, Features]:
    if properties:
        kinds = {name: _categories(name, graph) for name in properties}
        encoding = Encoding(origin="properties", properties=kinds)
    elif vectors is not None:
        encoding = Encoding(origin="vectors")
    else:
        encoding = Encoding(origin="node_feat" if "features" in graph.node_data else "degrees")
    numbers = _numbers(graph, encoding, vectors)
    num_nodes, width = numbers.shape
    encoding.width = width + sum(len(values or ()) for values in encoding.properties.values())
    if encoding.width >= _SPARSE_WIDTH:
        filled = numbers.size if properties else np.count_nonzero(numbers != 0)
        filled += num_nodes * sum(values is not None for values in encoding.properties.values())
        encoding.is_sparse = bool(filled <= _SPARSE_DENSITY * num_nodes * encoding.width)
    if scaling == "auto" and encoding.origin == "degrees":
        encoding.spreads = numbers.max(axis=0, initial=1).tolist()
    elif scaling == "rows" or (scaling == "auto" and encoding.is_sparse and not properties):
        # The papers treat bags of words this way.
        encoding.unit_rows = True
    elif scaling != "none":
        encoding.centers, encoding.spreads = _moments(numbers)
    return encoding, _encoded(graph, encoding, numbers)


def encode(graph: Graph, encoding: Encoding, vectors: np.ndarray | None = None) -> Features:
    return _encoded(graph, encoding, _numbers(graph, encoding, vectors))


def matrix_of(column: pa.FixedSizeListArray) -> np.ndarray:
    values: np.ndarray = column.flatten().to_numpy(zero_copy_only=False)
    return values.reshape(len(column), column.type.list_size)


def _column(name: str, graph: Graph) -> pa.Array:
    if name == "type" and name in graph.node_data and name not in graph.node_properties:
        return graph.node_data[name]
    return find_property(graph.node_properties, name, "node")


def _categories(name: str, graph: Graph) -> list[str] | None:
    column = _column(name, graph)
    if property_type(column.type) != "text":
        return None
    values = column.cast(pa.large_string()).unique().drop_null()
    if len(values) > MAX_CATEGORIES:
        message = f"{quoted(name)} has {len(values):,} values; text may have {MAX_CATEGORIES:,} as a feature."
        raise CodedError("LIMIT_EXCEEDED", message)
    return sorted(values.to_pylist())


def _numbers(graph: Graph, encoding: Encoding, vectors: np.ndarray | None) -> np.ndarray:
    if encoding.origin == "properties":
        names = [name for name, values in encoding.properties.items() if values is None]
        columns = [property_numbers(name, _as_number(_column(name, graph))) for name in names]
        numbers = np.hstack([np.empty((graph.num_nodes, 0)), *columns])
        # What is missing is left out of the moments, and then counts as the mean.
        return np.where(np.abs(numbers) < np.finfo(np.float32).max, numbers, np.nan)
    if encoding.origin == "degrees":
        ins, outs = (np.bincount(ends, minlength=graph.num_nodes) for ends in (graph.targets, graph.sources))
        total = ins + outs
        degrees = [ins, outs, total] if graph.is_directed else [total] * 3
        return np.stack([*degrees, np.ones_like(total)], axis=1).astype(np.float32)
    if vectors is not None:
        return vectors
    if "features" not in graph.node_data:
        raise CodedError("INVALID_ARGUMENT", "The model reads node features, and this graph has none.")
    return matrix_of(graph.node_data["features"])


def _as_number(column: pa.Array) -> pa.Array:
    return column.cast(pa.timestamp("us")).cast(pa.int64()) if pa.types.is_temporal(column.type) else column


def _blocks(numbers: np.ndarray) -> list[slice]:
    """Ranges of rows, so that no temporary array is as large as the whole."""
    step = max(1, _BLOCK_CELLS // max(1, numbers.shape[1]))
    return [slice(start, start + step) for start in range(0, len(numbers), step)]


def _moments(numbers: np.ndarray) -> tuple[list[float], list[float]]:
    blocks = [numbers[rows] for rows in _blocks(numbers)]
    counts = np.maximum(1, sum((block == block).sum(axis=0) for block in blocks))
    centers = sum(np.nansum(block, axis=0, dtype=np.float64) for block in blocks) / counts
    spreads = np.sqrt(sum(np.nansum((block - centers) ** 2, axis=0) for block in blocks) / counts)
    return centers.tolist(), np.where(spreads > 1e-12 * np.abs(centers), spreads, 1).tolist()


def _encoded(graph: Graph, encoding: Encoding, numbers: np.ndarray) -> Features:
    categories = {name: values for name, values in encoding.properties.items() if values is not None}
    width = numbers.shape[1] + sum(map(len, categories.values()))
    if width != encoding.width or not width:
        message = f"The model reads {encoding.width:,} features, and this graph gives {width:,}."
        raise CodedError("INVALID_ARGUMENT", message if width else "Those properties hold no values.")
    if encoding.spreads or encoding.origin == "properties":
        centers, spreads = np.array(encoding.centers or 0), np.array(encoding.spreads or 1)
        given, numbers = numbers, np.empty(numbers.shape, np.float32)
        for rows in _blocks(given):
            scaled = (given[rows] - centers) / spreads
            numbers[rows] = np.where(scaled == scaled, scaled, 0)
    features: Features = _compressed(numbers) if encoding.is_sparse or categories else numbers
    if categories:
        indicators = [_indicators(_column(name, graph), values) for name, values in categories.items()]
        features = scipy.sparse.hstack([features, *indicators], format="csr")
        features = features if encoding.is_sparse else features.toarray()
    if encoding.unit_rows:
        sums = abs(features).sum(axis=1)
        features = scipy.sparse.diags_array(1 / np.where(sums > 0, sums, 1)) @ features
    return features


def _compressed(numbers: np.ndarray) -> Features:
    """Ten times as fast as scipy's own conversion."""
    cells = np.flatnonzero(numbers != 0)
    offsets = np.searchsorted(cells, np.arange(len(numbers) + 1) * numbers.shape[1])
    return scipy.sparse.csr_array((numbers.ravel()[cells], cells % numbers.shape[1], offsets), numbers.shape)


def _indicators(column: pa.Array, values: list[str]) -> Features:
    """A column for each value. A missing value, or one that training never saw, sets none."""
    codes = pc.index_in(column.cast(pa.large_string()), pa.array(values, pa.large_string()))
    cells = (np.flatnonzero(codes.is_valid()), codes.drop_null().to_numpy())
    return scipy.sparse.csr_array((np.ones(len(cells[0]), np.float32), cells), (len(column), len(values)))

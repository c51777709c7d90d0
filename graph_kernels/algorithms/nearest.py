"""Each vector's nearest others, exactly, by comparing all pairs.

Similarity is the cosine, or 1 / (1 + Euclidean distance). Blocks of matrix products find the nearest, and
their scores are then computed from the vectors' differences, which lose no digits.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from graph_kernels.arrays import Floats, Indices, Integers
from graph_kernels.errors import CodedError
from graph_kernels.graph.container import Graph
from graph_kernels.graph.properties import find_property, property_numbers

_BLOCK_CELLS = 2**21
# Beyond this, squares overflow.
_LARGEST_VALUE = 1e150

Vectors = NDArray[np.float64]


def node_numbers(graph: Graph, properties: Sequence[str] | None) -> Vectors:
    if properties is None and "features" not in graph.node_data:
        raise CodedError("INVALID_ARGUMENT", "The nodes have no features, so name numeric `properties`.")
    columns = {name: find_property(graph.node_properties, name, "node") for name in properties or ()}
    columns = columns or {"features": graph.node_data["features"]}
    return np.hstack([property_numbers(name, column) for name, column in columns.items()])


def usable_vectors(vectors: Vectors, cosine: bool) -> tuple[Indices, Vectors]:
    """The nodes that have a whole, finite vector, and those vectors. For the cosine they have length 1."""
    usable = (np.abs(vectors) < _LARGEST_VALUE).all(axis=1)
    nodes, vectors = np.flatnonzero(usable).astype(np.uint32), vectors[usable]
    if not cosine:
        return nodes, vectors
    lengths = np.linalg.norm(vectors, axis=1)
    return nodes[lengths > 0], vectors[lengths > 0] / lengths[lengths > 0, None]


def similarities(vectors: Vectors, sources: Integers, targets: Integers, cosine: bool) -> Floats:
    squares = np.empty(len(sources))
    step = max(1, _BLOCK_CELLS // max(1, vectors.shape[1]))
    for start in range(0, len(sources), step):
        gaps = vectors[sources[start : start + step]] - vectors[targets[start : start + step]]
        squares[start : start + step] = np.einsum("ij,ij->i", gaps, gaps)
    return np.maximum(-1, 1 - squares / 2) if cosine else 1 / (1 + np.sqrt(squares))


def nearest(vectors: Vectors, sources: Integers, k: int) -> tuple[Integers, Integers]:
    """For each source, k pairs of it and another row, or as many as there are."""
    k = min(k, len(vectors) - 1)
    if k < 1:
        return sources[:0], sources[:0]
    centred = vectors - np.median(vectors, axis=0)
    half_squares = np.einsum("ij,ij->i", centred, centred) / 2
    targets = np.empty((len(sources), k), np.int64)
    step = max(1, _BLOCK_CELLS // len(vectors))
    for start in range(0, len(sources), step):
        block = sources[start : start + step]
        # Half the squared distance, less a term that is the same along each row.
        keys = centred[block] @ centred.T
        np.subtract(half_squares, keys, out=keys)
        keys[np.arange(len(block)), block] = np.inf
        targets[start : start + step] = np.argpartition(keys, k - 1)[:, :k]
    return np.repeat(sources, k), np.sort(targets).ravel()

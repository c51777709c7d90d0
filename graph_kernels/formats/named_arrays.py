"""A graph given as named arrays: `edge_index` and its optional companions."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.columns import as_text, column_of
from graph_kernels.formats.limits import MAX_UNNAMED_NODES, check_limit
from graph_kernels.formats.options import Reading
from graph_kernels.graph.assembly import Parts, check_indices

Array = NDArray[Any]

MISSING = "missing."
_NAME_KEYS = ("node_names", "id2node")
_SPLIT = re.compile(r"split_.+|(train|val|valid|test)_(idx|index|nodes|edges?|edge_index)(_neg)?")


def parts_from_arrays(arrays: dict[str, Array], reading: Reading) -> Parts:
    """Takes the arrays that it knows out of `arrays`, and reports the others."""
    if "edge_index" not in arrays:
        found = ", ".join(quoted(key, 30) for key in list(arrays)[:10])
        raise _invalid("edge_index", f"is missing. It holds sources above targets. The file has {found}")
    edges = arrays.pop("edge_index")
    if edges.ndim != 2 or len(edges) != 2 or (edges.size and edges.dtype.kind not in "iu"):
        raise _invalid(
            "edge_index", f"must be whole numbers, 2 by E, but is {edges.dtype} of shape {edges.shape}"
        )
    edges = edges if edges.size else np.empty((2, 0), np.uint32)
    is_numbered = arrays.keys().isdisjoint(_NAME_KEYS)
    names = _names(arrays, edges)
    parts = Parts(
        names, edges[0], edges[1], declared_directed=_direction(arrays), names_are_distinct=is_numbered
    )
    if (weights := arrays.pop("edge_weight", None)) is not None:
        parts.weights = _aligned("edge_weight", _vector("edge_weight", weights), edges.shape[1], "edges")
        reading.weight_column = "edge_weight"
    parts.node_data, parts.edge_data = (
        {
            field: _aligned(key, take_column(arrays, key, convert), count, unit)
            for key, (field, convert) in keys.items()
            if key in arrays
        }
        for keys, count, unit in ((NODE_KEYS, len(names), "nodes"), (EDGE_KEYS, edges.shape[1], "edges"))
    )
    parts.splits = {
        key.removeprefix("split_"): _split(key, arrays.pop(key), len(names))
        for key in list(arrays)
        if _SPLIT.fullmatch(key)
    }
    if arrays:
        reading.note(f"Arrays with unknown names were not read: {quoted(', '.join(arrays), 200)}.")
    return parts


def is_known(key: str) -> bool:
    plain = ("edge_index", "edge_weight", "num_nodes", "directed", *_NAME_KEYS, *NODE_KEYS, *EDGE_KEYS)
    return key.removeprefix(MISSING) in plain or bool(_SPLIT.fullmatch(key))


def take_column(arrays: dict[str, Array], key: str, convert: Callable[[str, Array], pa.Array]) -> pa.Array:
    """With nulls where a mask called `missing.<key>` says."""
    if not arrays[key].ndim:
        raise _invalid(key, "must hold a value for each node or edge")
    column = convert(key, arrays.pop(key))
    if (missing := arrays.pop(MISSING + key, None)) is None:
        return column
    mask = _aligned(MISSING + key, _mask(MISSING + key, missing), len(column), "values")
    return column.take(pa.array(np.arange(len(column)), mask=np.asarray(mask)))


def plain_column(key: str, array: Array) -> pa.Array:
    if array.dtype.kind not in "biufM":
        return _texts(key, array)
    try:
        return pa.array(array) if array.ndim == 1 else _lists(key, array)
    except pa.ArrowException:
        raise _invalid(key, f"holds {array.dtype}, which no property can") from None


def _invalid(key: str, problem: str) -> CodedError:
    return CodedError("INVALID_GRAPH", f"The array {quoted(key)} {problem}.")


def _names(arrays: dict[str, Array], edges: Array) -> pa.Array:
    stated = arrays.pop("num_nodes", None)
    if stated is not None and (stated.size != 1 or stated.dtype.kind not in "iu" or stated.item() < 0):
        raise _invalid("num_nodes", "must be one whole number, 0 or more")
    for key in _NAME_KEYS:
        if key in arrays:
            names = _vector(key, arrays.pop(key))
            return _texts(key, names if stated is None else _aligned(key, names, stated.item(), "nodes"))
    lengths = [len(arrays[key]) for key in NODE_KEYS if key in arrays and arrays[key].ndim]
    highest = int(edges.max()) if edges.size else -1
    count = stated.item() if stated is not None else lengths[0] if lengths else max(highest + 1, 0)
    check_limit(count, MAX_UNNAMED_NODES, "nodes numbered from 0 (give sparse ids as `node_names`)")
    return pa.array(np.arange(count)).cast(pa.large_string())


def _direction(arrays: dict[str, Array]) -> bool | None:
    if (directed := arrays.pop("directed", None)) is None:
        return None
    if directed.size != 1 or directed.dtype.kind not in "biu" or directed.item() not in (0, 1):
        raise _invalid("directed", "must be one boolean")
    return bool(directed.item())


def _aligned(key: str, array: Any, count: int, unit: str) -> Any:
    if len(array) != count:
        raise _invalid(key, f"has {len(array):,} items, but there are {count:,} {unit}")
    return array


def _vector(key: str, array: Array) -> Array:
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise _invalid(key, f"must have one dimension, but has shape {array.shape}")
    return array.ravel()


def _texts(key: str, array: Array) -> pa.Array:
    if array.dtype.hasobject:
        # Only JSON gives these.
        return as_text(column_of(_vector(key, array).tolist()))
    if array.size and array.dtype.kind not in "USiu":
        raise _invalid(key, f"must hold text or whole numbers, not {array.dtype}")
    try:
        texts = pa.array(_vector(key, array) if array.size else []).cast(pa.large_string())
    except (pa.ArrowException, ValueError):
        raise _invalid(key, "holds text that is not valid Unicode") from None
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def _types(key: str, array: Array) -> pa.Array:
    return _texts(key, array).dictionary_encode()


def _mask(key: str, array: Array) -> pa.Array:
    if array.dtype.kind not in "biu" or not np.isin(array, (0, 1)).all():
        raise _invalid(key, "must hold booleans")
    return pa.array(_vector(key, array).astype(bool))


def _lists(key: str, array: Array) -> pa.Array:
    if array.ndim != 2 or not array.shape[1]:
        raise _invalid(key, f"must be a table with at least one column, but has shape {array.shape}")
    return pa.FixedSizeListArray.from_arrays(array.ravel(), array.shape[1])


def _features(key: str, array: Array) -> pa.Array:
    if array.dtype.kind not in "biuf":
        raise _invalid(key, f"must hold numbers, not {array.dtype}")
    with np.errstate(all="ignore"):
        features = array.astype(np.float32, copy=False)
    if not np.isfinite(features).all():
        raise _invalid(key, "holds NaN, or a number too large for float32. Fill in or scale those values")
    return _lists(key, features[:, None] if features.ndim == 1 else features)


def _labels(key: str, array: Array) -> pa.Array:
    """NaN stays, since that is how OGB marks a missing label."""
    if array.dtype.kind not in "biuf":
        return _texts(key, array)
    with np.errstate(all="ignore"):
        labels = array.astype(np.float64 if array.dtype.kind == "f" else np.int64, copy=False)
    return pa.array(labels.ravel()) if labels.shape[1:] in ((), (1,)) else _lists(key, labels)


def _split(key: str, array: Array, num_nodes: int) -> pa.Array:
    """Node indices; pairs, one to a row; or, as OGB's negatives may be, several nodes to a row."""
    check_indices(array, num_nodes, quoted(key))
    indices = array.astype(np.int64) if array.size else np.empty(array.shape, np.int64)
    if key.removesuffix("_neg").endswith("edge_index"):
        indices = indices.T
    return pa.array(indices) if indices.ndim == 1 else _lists(key, indices)


Fields = dict[str, tuple[str, Callable[[str, Array], pa.Array]]]

NODE_KEYS: Fields = {
    "node_feat": ("features", _features),
    "node_label": ("label", _labels),
    "node_type": ("type", _types),
    "node_text": ("text", _texts),
    **{mask: (mask, _mask) for mask in ("train_mask", "val_mask", "test_mask")},
}
EDGE_KEYS: Fields = {
    "edge_feat": ("features", _features),
    "edge_label": ("label", _labels),
    "edge_type": ("type", _types),
}

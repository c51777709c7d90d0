"""PyG's Data to and from NPZ."""

import io
import re
import warnings
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import orjson
import torch
from torch_geometric.data import Data

from graphray.client.errors import GraphrayError

Arrays = dict[str, np.ndarray]

_MASKS = ("train_mask", "val_mask", "test_mask")
# PyG's names, and ours.
_KEYS = {"x": "node_feat", "y": "node_label", "edge_attr": "edge_feat"} | {
    name: name
    for name in ("edge_weight", "edge_label", "node_type", "edge_type", "node_text", "node_names", *_MASKS)
}
_SPLIT = re.compile(r".+_index(_neg)?|(train|val|valid|test)_(idx|nodes|edges?)(_neg)?")
_TEXTS = ("node_names", "node_text")


def write(data: Any) -> bytes:
    """Every entry of `edge_index` is an edge, unless `directed=False` makes one of each mirror pair."""
    if not isinstance(data, Data):
        message = f"A {type(data).__name__} cannot be loaded. Give a Data, as `to_homogeneous()` returns."
        raise GraphrayError("INVALID_ARGUMENT", message)
    if data.edge_index is None:
        raise GraphrayError("INVALID_ARGUMENT", "This Data has no `edge_index`.")
    given = {key: _array(value) for key, value in data.to_dict().items() if key != "num_nodes"}
    arrays: Arrays = {"edge_index": given.pop("edge_index"), "num_nodes": np.array(data.num_nodes)}
    for name in ("y", "node_type", "edge_type"):
        if name in given and f"{name}_names" in given:
            arrays[f"missing.{_KEYS[name]}"] = given[name] < 0
            given[name] = given.pop(f"{name}_names")[given[name]]
    types: dict[str, dict[str, str]] = {"node": {}, "edge": {}}
    left_out = []
    for key, array in given.items():
        kind = _kind(data, key, array)
        name = _KEYS.get(key, "")
        if name.startswith("edge") != (kind == "edge") or (key in _MASKS and array.ndim > 1):
            name = ""
        name = name or f"{kind}_property.{quote(key, safe='')}"
        if kind and array.dtype.hasobject and array.ndim == 1:
            array, gaps = _without_gaps(array.tolist())
            arrays |= {} if array.dtype.hasobject else {f"missing.{name}": gaps}
        if _SPLIT.fullmatch(key) and array.dtype.kind in "iu":
            is_pairs = array.ndim == 2 and key.removesuffix("_neg").endswith("_index")
            # The server turns only those whose names end in edge_index.
            arrays[f"split_{key}"] = array.T if is_pairs and not _is_turned(key) else array
        elif kind is None or array.dtype.hasobject or array.ndim > 2:
            left_out.append(key)
        else:
            arrays[name] = array
            types[kind] |= {key: "text"} if array.dtype.kind == "U" and "." in name else {}
    if left_out:
        message = f"Left out, as holding no value or row for each node or edge: {', '.join(left_out)}."
        warnings.warn(message, stacklevel=2)
    arrays["property_types"] = np.array(orjson.dumps(types).decode())
    sink = io.BytesIO()
    np.savez(sink, allow_pickle=False, **arrays)
    return sink.getvalue()


def _array(value: Any) -> np.ndarray:
    if isinstance(value, torch.Tensor):
        dense = value if value.layout == torch.strided else value.to_dense()
        return (dense.float() if dense.dtype == torch.bfloat16 else dense).numpy(force=True)
    try:
        return np.asarray(value)
    except (ValueError, TypeError):
        return np.array(None)


def _without_gaps(values: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    filler = next((value for value in values if value is not None), 0)
    gaps = np.array([value is None for value in values])
    return _array([filler if value is None else value for value in values]), gaps


def _kind(data: Data, key: str, array: np.ndarray) -> str | None:
    """Where there are as many nodes as edges, the name decides, as it does in PyG."""
    counts = {"node": data.num_nodes, "edge": data.num_edges}
    fitting = [kind for kind, count in counts.items() if array.shape[:1] == (count,)]
    return fitting[-1 if "edge" in key else 0] if fitting else None


def _is_turned(key: str) -> bool:
    return key.removesuffix("_neg").endswith("edge_index")


def read(content: bytes) -> Data:
    with np.load(io.BytesIO(content)) as archive:
        arrays: Arrays = dict(archive)
    types = orjson.loads(str(arrays["property_types"]))
    edges, num_nodes = arrays["edge_index"], int(arrays["num_nodes"])
    mirrored = np.flatnonzero((edges[0] != edges[1]) & (not arrays.get("directed", True)))
    edge_rows = np.concatenate([np.arange(edges.shape[1]), mirrored])
    data = Data(edge_index=torch.from_numpy(np.hstack([edges, edges[::-1, mirrored]])), num_nodes=num_nodes)
    names = {ours: theirs for theirs, ours in _KEYS.items()}
    for key, array in arrays.items():
        kind, is_property, quoted_name = key.partition("_property.")
        if key.startswith("split_"):
            is_pairs = array.ndim == 2 and key.removesuffix("_neg").endswith("_index") and not _is_turned(key)
            data[key.removeprefix("split_")] = torch.from_numpy(array.T.copy() if is_pairs else array)
        elif key in names or (is_property and kind in types):
            name = unquote(quoted_name) if is_property else names[key]
            is_list = bool(is_property) and types[kind][name] == "list"
            while is_property and (name in data or _KEYS.get(name) in arrays):
                name += "_property"
            gaps = arrays.get(f"missing.{key}", np.zeros(len(array), bool))
            rows = edge_rows if key.startswith("edge") and len(mirrored) else slice(None)
            if array.dtype.kind == "U" and not is_property and key not in _TEXTS:
                data.update(_classes(name, array[rows], gaps[rows]))
            else:
                data[name] = (
                    _lists(array[rows]) if is_list else _values(array[rows], gaps[rows], not is_property)
                )
    if np.array_equal(arrays["node_names"], np.arange(num_nodes).astype(str)):
        del data["node_names"]
    return data


def _classes(name: str, texts: np.ndarray, gaps: np.ndarray) -> dict[str, Any]:
    """Numbered, with -1 for none. Those that are no numbers already are listed in `<name>_names`."""
    classes, codes = np.unique(texts[~gaps], return_inverse=True)
    are_numbers = all(re.fullmatch("0|[1-9][0-9]{0,17}", text) for text in classes)
    numbers = np.full(len(texts), -1)
    numbers[~gaps] = classes.astype(np.int64)[codes] if are_numbers else codes
    return {name: torch.from_numpy(numbers)} | ({} if are_numbers else {f"{name}_names": classes.tolist()})


def _lists(texts: np.ndarray) -> Any:
    lists = orjson.loads(f"[{','.join(text or 'null' for text in texts.tolist())}]")
    array = _array(lists)
    return (
        _values(array, np.zeros(len(array), bool), False)
        if array.ndim and array.dtype.kind in "bif"
        else lists
    )


def _values(array: np.ndarray, gaps: np.ndarray, is_label: bool) -> Any:
    """A gap is NaN among reals, -1 among labels, and else None. Reals are float32 if that is exact."""
    kind = array.dtype.kind
    if kind not in "bif" or (gaps.any() and kind != "f" and not is_label):
        return [None if is_gap else value for value, is_gap in zip(array.tolist(), gaps, strict=True)]
    if gaps.any():
        array[gaps] = {"f": np.nan, "i": -1, "b": False}[kind]
    if array.dtype == np.float64:
        with np.errstate(over="ignore"):
            narrow = array.astype(np.float32)
        array = narrow if np.array_equal(narrow, array, equal_nan=True) else array
    return torch.from_numpy(np.ascontiguousarray(array))

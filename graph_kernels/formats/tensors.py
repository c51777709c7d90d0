"""Files that torch.save wrote. Only tensors, numbers, text, lists and dicts are read: nothing in one runs."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.limits import MAX_UNPACKED_BYTES, check_limit
from graph_kernels.learning import require_torch

# PyG's names for arrays, and ours.
_NAMES = {"x": "node_feat", "y": "node_label", "label": "node_label", "edge_attr": "edge_feat"}
_DEEPEST = 4


def is_torch_archive(file: Path | IO[bytes]) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return any(name.endswith("/data.pkl") for name in archive.namelist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return False


def read_tensors(file: Path | IO[bytes]) -> Any:
    """What was saved, with arrays for tensors."""
    require_torch()
    import torch

    unpacked = 0

    def plain(value: Any, depth: int) -> Any:
        nonlocal unpacked
        # A view, or an object that is saved once and named often, can be far larger than its file.
        unpacked += value.numel() * value.element_size() if isinstance(value, torch.Tensor) else 64
        check_limit(unpacked, MAX_UNPACKED_BYTES, "unpacked bytes")
        check_limit(depth, _DEEPEST, "levels of lists and dicts")
        if isinstance(value, torch.Tensor):
            if value.layout != torch.strided:
                raise ValueError("a tensor is sparse; save its to_dense()")
            return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
        if isinstance(value, Mapping):
            return {str(key): plain(item, depth + 1) for key, item in value.items()}
        return [plain(item, depth + 1) for item in value] if isinstance(value, list | tuple) else value

    try:
        with zipfile.ZipFile(file) as archive:
            check_limit(
                sum(member.file_size for member in archive.infolist()), MAX_UNPACKED_BYTES, "unpacked bytes"
            )
        if not isinstance(file, Path):
            file.seek(0)
        return plain(torch.load(file, map_location="cpu", weights_only=True), 0)
    except (CodedError, MemoryError):
        raise
    # torch's reader and its unpickler each fail in many ways of their own.
    except Exception as error:
        why = "it holds Python objects, which are never loaded" if "eights only" in str(error) else str(error)
        message = f"This .pt file cannot be read ({quoted(why)}). Save plain tensors, such as data.to_dict()."
        raise CodedError("INVALID_FILE", message) from None


def renamed(content: Any) -> dict[str, np.ndarray]:
    """A dict's arrays, numbers and lists of text, under our names for them."""
    if not isinstance(content, Mapping):
        raise CodedError(
            "INVALID_FILE", "This .pt file must hold a dict of tensors, with edge_index among them."
        )
    arrays: dict[str, np.ndarray] = {}
    for key, value in content.items():
        items = value if isinstance(value, list) else [value]
        if isinstance(value, np.ndarray) or all(isinstance(item, int | float) for item in items):
            arrays[_NAMES.get(key) or key] = np.asarray(value)
        elif key in ("node_names", "node_type", "edge_type") and all(isinstance(item, str) for item in items):
            check_limit(len(items) * max(map(len, items)) * 4, MAX_UNPACKED_BYTES, "unpacked bytes")
            arrays[key] = np.asarray(value)
    if odd := [key for key, array in arrays.items() if array.dtype.kind not in "biufU"]:
        raise CodedError("INVALID_FILE", f"{quoted(odd[0])} must hold real or whole numbers.")
    return arrays

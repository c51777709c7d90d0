"""A trained model as one safetensors file, with a card of JSON in its header. This does not load torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ConfigDict
from safetensors import safe_open
from safetensors.numpy import save_file

from graph_kernels.errors import CodedError, quoted
from graph_kernels.learning.features import Encoding
from graph_kernels.learning.labels import Target
from graph_kernels.learning.recipes import Recipe

_CARD_KEY = "graphray"


class Card(BaseModel):
    model_config = ConfigDict(defer_build=True)

    recipe: Recipe
    seed: int
    encoding: Encoding | None = None
    target: Target | None = None
    label_property: str | None = None
    # None where a score is undefined, such as the AUC of one class.
    metrics: dict[str, float | None] = {}
    # The score that picked the epoch, and that picks among trials.
    deciding: str | None = None
    best_epoch: int = 0
    epochs_run: int = 0
    device: str = "cpu"
    seconds: float = 0
    notes: list[str] = []
    # What it was trained on.
    origin: dict[str, Any] = {}


def write_model(path: Path, card: Card, arrays: Mapping[str, np.ndarray]) -> None:
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    save_file(contiguous, path, {_CARD_KEY: card.model_dump_json()})


def vector_arrays(names: pa.LargeStringArray, vectors: np.ndarray) -> dict[str, np.ndarray]:
    """Vectors are kept with their nodes' names, by which another version's nodes find theirs."""
    _, offsets, text = pa.concat_arrays([names]).buffers()
    return {
        "vectors.values": vectors,
        "vectors.name_offsets": np.frombuffer(offsets, np.int64)[: len(names) + 1],
        "vectors.name_bytes": np.frombuffer(text, np.uint8),
    }


@dataclass(frozen=True)
class ModelFile:
    path: Path

    @cached_property
    def card(self) -> Card:
        with safe_open(self.path, "numpy") as file:
            return Card.model_validate_json(file.metadata()[_CARD_KEY])

    def arrays(self, prefix: str = "") -> dict[str, np.ndarray]:
        """Those of a group, such as `weights.`, by the rest of their names."""
        with safe_open(self.path, "numpy") as file:
            names = [name for name in file.offset_keys() if name.startswith(prefix)]
            return {name.removeprefix(prefix): file.get_tensor(name) for name in names}

    def shapes(self, prefix: str) -> dict[str, list[int]]:
        with safe_open(self.path, "numpy") as file:
            names = [name for name in file.offset_keys() if name.startswith(prefix)]
            return {name.removeprefix(prefix): file.get_slice(name).get_shape() for name in names}

    def saved_vectors(self, names: pa.LargeStringArray) -> tuple[np.ndarray, np.ndarray]:
        """The positions among `names` of the nodes that have a vector, and their vectors."""
        saved = self.arrays("vectors.")
        buffers = map(pa.py_buffer, (saved["name_offsets"], saved["name_bytes"]))
        known = pa.LargeStringArray.from_buffers(len(saved["values"]), *buffers)
        if known.equals(names):
            return np.arange(len(names)), saved["values"]
        rows = pc.index_in(names, known)
        return np.flatnonzero(rows.is_valid()), saved["values"][rows.drop_null().to_numpy()]

    def vectors_for_all(self, names: pa.LargeStringArray) -> np.ndarray:
        nodes, vectors = self.saved_vectors(names)
        if len(nodes) < len(names):
            new = names[int(np.setdiff1d(np.arange(len(names)), nodes)[0])].as_py()
            message = f"The pretrained model has no vector for {quoted(new)}. Pretrain on this version."
            raise CodedError("MODEL_VERSION_MISMATCH", message)
        return vectors

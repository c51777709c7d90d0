"""What is to be learned, the trials that try it, and the choice among them. This does not load torch."""

import os
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from graph_kernels.learning.metrics import merit
from graph_kernels.learning.recipes import Recipe
from graph_kernels.learning.splits import Division


@dataclass(frozen=True)
class Problem:
    """Alike for all of a sweep's trials. It travels to other processes, which open the data themselves."""

    # Gives a Graph, or for graph classification a GraphSet.
    open: Callable[[], Any]
    features: Sequence[str] | None = None
    label_property: str | None = None
    # A pretrained model's file.
    upstream: Path | None = None
    division: Division = field(default_factory=Division)
    split_seed: int = 0
    metric: str | None = None
    # What the model's card says that it was trained on.
    origin: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Trial:
    recipe: Recipe
    seed: int = 0
    fold: int = 0
    threads: int = 1
    # The sweep's settings that this trial takes.
    choice: Mapping[str, Any] = field(default_factory=dict)


def chosen_trials(trials: Sequence[Trial], deciding: str, values: Sequence[float | None]) -> list[int]:
    """In each fold, the trials of the settings whose mean over the seeds is best. The very best leads.

    Each fold chooses for itself, since one fold's validation data is another's test data.
    """
    merits = [merit(deciding, value) for value in values]
    folds: dict[int, dict[str, list[int]]] = {}
    for index, trial in enumerate(trials):
        folds.setdefault(trial.fold, {}).setdefault(repr(trial.choice), []).append(index)
    chosen = []
    for settings in folds.values():
        chosen += max(
            settings.values(), key=lambda indices: float(np.mean([merits[index] for index in indices]))
        )
    return sorted(chosen, key=lambda index: -merits[index])


def write_whole(path: Path, write: Callable[[Path], Any]) -> None:
    """The file is whole or absent, whenever the process or the machine stops."""
    partial = path.with_name(f"{path.name}.{secrets.token_hex(4)}")
    write(partial)
    with partial.open("rb") as written:
        os.fsync(written.fileno())
    partial.replace(path)

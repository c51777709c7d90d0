"""What several trials come to."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from graph_kernels.learning.metrics import merit, on_test_data
from graph_kernels.learning.model_file import Card
from graph_kernels.learning.problem import Trial


def mean_metrics(cards: Sequence[Card], deciding: str) -> dict[str, float | None]:
    """Over several cards, also the standard deviation of the deciding score's test."""
    scores = {
        name: [value for card in cards if (value := card.metrics.get(name)) is not None]
        for name in cards[0].metrics
    }
    means = {name: float(np.mean(values)) if values else None for name, values in scores.items()}
    tested = on_test_data(deciding)
    if len(scores.get(tested, ())) > 1:
        means[f"{tested}_std"] = float(np.std(scores[tested], ddof=1))
    return means


def trial_columns(
    trials: Sequence[Trial], cards: Sequence[Card], chosen: Sequence[int], deciding: str
) -> dict[str, Any]:
    """The chosen trials rank first, and then the others by their deciding score."""
    others = sorted(
        set(range(len(trials))) - set(chosen),
        key=lambda index: -merit(deciding, cards[index].metrics.get(deciding)),
    )
    columns: dict[str, Any] = {"rank": np.argsort([*chosen, *others]) + 1, "trial": np.arange(len(trials))}
    for name in trials[0].choice:
        values = [getattr(trial.recipe, name) for trial in trials]
        columns[name] = pa.array(map(str, values) if name == "options" else values)
    columns["seed"] = np.array([trial.seed for trial in trials])
    if trials[-1].fold:
        columns["fold"] = np.array([trial.fold for trial in trials])
    for name in (deciding, on_test_data(deciding)):
        columns[name] = pa.array([card.metrics.get(name) for card in cards], pa.float64())
    columns["best_epoch"] = np.array([card.best_epoch for card in cards])
    columns["seconds"] = np.array([card.seconds for card in cards])
    return columns | {"chosen": pa.array(np.isin(np.arange(len(trials)), chosen))}


def sweep_note(trials: Sequence[Trial], chosen: Sequence[int], deciding: str) -> str:
    note = f"Of {len(trials):,} trials, {deciding} picked trial {chosen[0]}, whose model was kept."
    if len(chosen) > 1:
        over = "folds, each of which picked its own settings" if trials[-1].fold else "seeds of its settings"
        note += f" The metrics are means of {len(chosen):,} trials, over the {over}."
    return note

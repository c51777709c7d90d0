"""Logs a job's trials to MLflow. Its REST interface is used directly, since its client reports usage."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import httpx2

from graph_kernels.learning.model_file import ModelFile
from runtime.config import Settings
from runtime.telemetry import log

# MLflow takes at most 1,000 entries a batch.
_BATCH = 900
_MOST_EPOCHS_LOGGED = 2000
_TIMEOUT_SECONDS = 5


def log_to_mlflow(settings: Settings, files: Sequence[ModelFile], name: str, tags: Mapping[str, str]) -> str:
    """A run for each trial. Returns a note, since a model is worth keeping even if MLflow is down."""
    base_url = f"{str(settings.mlflow_url).rstrip('/')}/api/2.0/mlflow/runs"
    try:
        with httpx2.Client(base_url=base_url, timeout=_TIMEOUT_SECONDS) as client:
            for index, file in enumerate(files):
                run_name = name if len(files) == 1 else f"{name}, trial {index}"
                _log_run(client, settings.mlflow_experiment_id, file, run_name, tags)
    except (httpx2.HTTPError, ValueError, KeyError, TypeError) as error:
        log("logging to MLflow failed", cause=str(error)[:500])
        return "MLflow did not take this training's log. The server's log says why."
    return f"Logged to MLflow's experiment {settings.mlflow_experiment_id}."


def _log_run(
    client: httpx2.Client, experiment_id: str, file: ModelFile, name: str, tags: Mapping[str, str]
) -> None:
    def post(path: str, **body: Any) -> Any:
        return client.post(path, json=body).raise_for_status().json()

    card, now = file.card, int(time.time() * 1000)
    start = {"run_name": name, "start_time": now - int(card.seconds * 1000), "tags": _pairs(tags)}
    run_id = post("create", experiment_id=experiment_id, **start)["run"]["info"]["run_id"]
    recipe = card.recipe
    kind = {"task": recipe.task, "model": recipe.model, "method": recipe.method, "seed": card.seed}
    post("log-batch", run_id=run_id, params=_pairs(kind | recipe.settings))
    history = file.arrays("history.")
    epochs, stride = history.pop("epoch").tolist(), 1 + card.epochs_run // _MOST_EPOCHS_LOGGED
    points = [(key, value, card.best_epoch) for key, value in card.metrics.items() if value is not None]
    for key, values in history.items():
        by_epoch = list(zip(values.tolist(), epochs, strict=True))[::stride]
        points += [(f"epoch_{key}", value, epoch) for value, epoch in by_epoch if value == value]
    metrics = [{"key": key, "value": value, "step": step, "timestamp": now} for key, value, step in points]
    for first in range(0, len(metrics), _BATCH):
        post("log-batch", run_id=run_id, metrics=metrics[first : first + _BATCH])
    post("update", run_id=run_id, status="FINISHED", end_time=now)


def _pairs(values: Mapping[str, Any]) -> list[dict[str, str]]:
    return [{"key": key, "value": str(value)} for key, value in values.items() if value is not None]

"""Trains a model, or a sweep of them, and keeps the one that validation data picks."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import Field

from graph_kernels.errors import listed
from graph_kernels.learning import require_torch
from graph_kernels.learning.problem import Trial, chosen_trials
from graph_kernels.learning.recipes import MODELS, useful_threads, working_bytes
from graph_kernels.tables import Order, Table
from runtime.learning.training import MODEL_FILE, Training
from runtime.sessions.manifest import Manifest
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH, Cost, Estimate, tool
from runtime.tools.evidence import Evidenced
from runtime.tools.learning.subjects import GRAPH_SET, Subject, open_vectors
from runtime.tools.learning.train_arguments import TrainArguments
from runtime.tools.paging import Row, table_page

if TYPE_CHECKING:
    from graph_kernels.learning.model_file import Card, ModelFile

_TRIALS_PAGE_BYTES = 2500


class Trained(Evidenced):
    model_id: str
    name: str
    task: str
    model: str | None
    method: str | None
    metrics: dict[str, float | None] = Field(description="With several seeds or folds, their means.")
    best_epoch: int
    epochs_run: int
    device: str
    num_workers: int
    config: dict[str, Any] = Field(description="Every setting that bore on the kept model.")
    result_id: str = Field(description="A sweep's table of trials, or else the scores of each epoch.")
    rows: list[Row] | None = Field(None, exclude_if=lambda value: value is None)
    total: int | None = Field(None, exclude_if=lambda value: value is None)
    truncated: bool | None = Field(None, exclude_if=lambda value: value is None)


def _trial_bytes(trials: Sequence[Trial], num_nodes: int, num_edges: int) -> int:
    return max(working_bytes(trial.recipe, num_nodes, num_edges) for trial in trials)


def _estimate(arguments: TrainArguments, manifest: Manifest) -> Estimate:
    memory_bytes = 0
    if arguments.task != "graph_classification":
        version = manifest.version(arguments.graph_version)
        size = (version.num_nodes, version.num_edges)
        memory_bytes = _trial_bytes(arguments.trials(*size), *size)
    return Estimate(math.inf, memory_bytes, arguments.num_gpus, arguments.workers)


@tool(
    Cost.TASK,
    reads=(GRAPH, GRAPH_SET, "model:{upstream_model_id}"),
    background=True,
    estimate=_estimate,
    uses_torch=True,
)
def train(context: Context, arguments: TrainArguments) -> Trained:
    """Trains a graph neural network, or with task=pretrain and a `method` nodes' vectors, and keeps it for
    infer. Validation data picks the epoch, and among `grid` or model=auto; `seeds` gives mean scores."""
    require_torch()
    from graph_kernels.learning.model_file import ModelFile

    subject = Subject.of(context, arguments.task, arguments.graph_version)
    training, notes = _planned(context, arguments, subject)
    try:
        _run(context, training)
        paths = (training.path(context.blobs, index) for index in range(len(training.trials)))
        return _concluded(context, arguments, subject, training, [*map(ModelFile, paths)], notes)
    finally:
        shutil.rmtree(training.folder(context.blobs), ignore_errors=True)


def _planned(context: Context, arguments: TrainArguments, subject: Subject) -> tuple[Training, list[str]]:
    from graph_kernels.learning.plugins import plugin_entry

    size = (subject.graph.num_nodes, subject.graph.num_edges)
    trials, workers, notes, upstream_folder = arguments.trials(*size), arguments.workers, [], None
    for name in {trial.recipe.model for trial in trials} - {*MODELS, None}:
        plugin_entry(str(name))
    if idle := arguments.named_settings.difference(["model"], *(trial.recipe.settings for trial in trials)):
        notes.append(f"These settings do not apply here, and had no effect: {listed(sorted(idle))}.")
    if arguments.upstream_model_id:
        asset, upstream = open_vectors(context, arguments.upstream_model_id)
        admitted = subject.admit(upstream, arguments.allow_other_version)
        notes.append(admitted.replace("The model", "The upstream model"))
        upstream_folder = asset.folder
    # Sums round differently on another number of threads, so the load on the machine has no say in it.
    cores = max(1, context.settings.cores // (workers * len(trials)))
    num_graphs = len(subject.graphs or [1])
    trials = [
        replace(trial, threads=min(cores, useful_threads(trial.recipe, size[0], num_graphs)))
        for trial in trials
    ]
    by_cores = context.allowance.threads // (workers * max(trial.threads for trial in trials))
    by_memory = context.settings.job_memory_bytes // (2 * workers * _trial_bytes(trials, *size))
    side_by_side = arguments.num_gpus // workers if arguments.num_gpus else min(by_cores, by_memory)
    problem = {
        "features": arguments.feature_properties,
        "label_property": arguments.label_property,
        "division": arguments.split,
        "split_seed": arguments.seed,
        "metric": arguments.metric,
        "origin": subject.origin,
    }
    job = (context.session_id, context.allowance.job_id, subject.key, upstream_folder)
    spread = (workers, min(1, arguments.num_gpus / workers), max(1, min(side_by_side, len(trials))))
    return Training(*job, problem, trials, *spread), notes


def _run(context: Context, training: Training) -> None:
    count = len(training.trials)
    left = [index for index in range(count) if not training.path(context.blobs, index).exists()]
    needs_others = training.side_by_side > 1 or training.workers > 1 or training.gpus_per_worker
    if needs_others and (trainers := context.allowance.trainers):
        context.delegated_cpu_seconds += trainers(training, left)
        return
    from graph_kernels.learning.team import Team

    for num_finished, index in enumerate(left, count - len(left)):
        training.run(index, num_finished, context.graphs, context.report, Team())


def _concluded(
    context: Context,
    arguments: TrainArguments,
    subject: Subject,
    training: Training,
    files: Sequence["ModelFile"],
    notes: list[str],
) -> Trained:
    from graph_kernels.learning.summaries import mean_metrics, sweep_note, trial_columns

    cards, trials = [file.card for file in files], training.trials
    deciding = cards[0].deciding or "loss"
    chosen = chosen_trials(trials, deciding, [card.metrics.get(deciding) for card in cards])
    file, card = files[chosen[0]], cards[chosen[0]]
    notes = [*card.notes, *notes, *_device_notes(training, card)]
    metrics, recipe = mean_metrics([cards[index] for index in chosen], deciding), card.recipe
    name = arguments.name or f"{recipe.method or recipe.model} {recipe.task.replace('_', ' ')}"
    kind = {"task": recipe.task, "model": recipe.model, "method": recipe.method}
    shutil.copyfile(file.path, context.assets.path_to_stage(MODEL_FILE))
    asset = context.assets.stage(
        "model", name, {**kind, "graph_version": subject.version, "deciding": deciding, "metrics": metrics}
    )
    if len(trials) > 1:
        notes.append(sweep_note(trials, chosen, deciding))
        columns = trial_columns(trials, cards, chosen, deciding)
        table = Table(subject.graph.names, columns, Order("rank"), node_columns=())
        page = table_page(context, table, arguments, max_bytes=_TRIALS_PAGE_BYTES)
    else:
        table, page = Table(subject.graph.names, file.arrays("history."), node_columns=()), {}
    if context.settings.mlflow_url:
        from runtime.learning.tracking import log_to_mlflow

        tags = {"model_id": asset.id, "job_id": training.job_id, **asset.owner._asdict()}
        notes.append(log_to_mlflow(context.settings, files, name, tags))
    evidence = subject.evidence(recipe, *notes)
    return Trained(
        **kind,
        **page,
        **card.model_dump(include={"best_epoch", "epochs_run", "device"}),
        model_id=asset.id,
        name=name,
        metrics=metrics,
        num_workers=training.workers,
        config=recipe.settings,
        result_id=context.stage_table(table, evidence),
        evidence=evidence,
    )


def _device_notes(training: Training, card: "Card") -> list[str]:
    if not training.gpus_per_worker or card.device != "cpu":
        return []
    why = "node2vec has no use for one" if card.recipe.method == "node2vec" else "PyTorch found none to use"
    return [f"A GPU was reserved, but {why}, so the training ran on the CPU."]

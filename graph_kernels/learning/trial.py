"""One training run, from a graph to a model's file."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from graph_kernels.errors import CodedError
from graph_kernels.graph.container import Graph
from graph_kernels.learning.features import fit_encoding
from graph_kernels.learning.labels import node_label_column, read_labels
from graph_kernels.learning.links import split_links
from graph_kernels.learning.loop import Learner, Scores, fit, seed_torch
from graph_kernels.learning.model_file import Card, ModelFile, vector_arrays, write_model
from graph_kernels.learning.networks import make_network
from graph_kernels.learning.problem import Problem, Trial, write_whole
from graph_kernels.learning.recipes import WITHOUT_NETWORK
from graph_kernels.learning.runner import Runner
from graph_kernels.learning.splits import Split, split_labelled, split_nodes, split_note
from graph_kernels.learning.supervision import Supervision
from graph_kernels.learning.tasks.dgi import Dgi
from graph_kernels.learning.tasks.fastrp import FastRp
from graph_kernels.learning.tasks.graph_classification import GraphClassification
from graph_kernels.learning.tasks.graphmae import GraphMae, with_token_column
from graph_kernels.learning.tasks.link_prediction import LinkPrediction
from graph_kernels.learning.tasks.node_classification import NodeClassification
from graph_kernels.learning.tasks.pretraining import Pretraining, probe
from graph_kernels.learning.team import CPU, Team


@contextmanager
def torch_on(threads: int) -> Iterator[None]:
    """Also turns torch's ways of running out of memory into errors that a caller is told about."""
    torch.set_num_threads(threads)
    try:
        yield
    except torch.OutOfMemoryError:
        message = "The GPU ran out of memory. Set config.sampling=true, or lower batch_size or hidden."
        raise CodedError("OUT_OF_MEMORY", message) from None
    except RuntimeError as error:
        if "can't allocate memory" in str(error):
            raise MemoryError from None
        raise


def run_trial(
    problem: Problem, trial: Trial, path: Path, team: Team, on_epoch: Callable[[Scores], None]
) -> None:
    """The team's leader writes the model to `path`. Checkpoints lie beside it, and a later call resumes."""
    started = time.perf_counter()
    with torch_on(trial.threads):
        run = _Run(problem, trial, path, team, on_epoch)
        getattr(run, trial.recipe.task)()
    if team.leads:
        run.card.metrics = {
            name: None if value != value else value for name, value in run.card.metrics.items()
        }
        run.card.seconds = round(time.perf_counter() - started, 3)
        write_whole(path, lambda partial: write_model(partial, run.card, run.arrays))


class _Run:
    """Each task is a method, which fills in the card and the arrays of the model's file."""

    def __init__(
        self, problem: Problem, trial: Trial, path: Path, team: Team, on_epoch: Callable[[Scores], None]
    ) -> None:
        self._problem, self._trial, self._path, self._team, self._on_epoch = (
            problem,
            trial,
            path,
            team,
            on_epoch,
        )
        self._recipe = trial.recipe
        self.card = Card(
            recipe=trial.recipe,
            seed=trial.seed,
            label_property=problem.label_property,
            origin=dict(problem.origin),
        )
        self.card.device = torch.cuda.get_device_name(team.device) if team.device.type == "cuda" else "cpu"
        self.arrays: dict[str, np.ndarray] = {}

    def node_classification(self) -> None:
        graph = self._problem.open()
        supervision = self._node_supervision(graph, self._team.device)
        if supervision is None:
            message = "The nodes have no labels. Name a `label_property`, or load a file with node_label."
            raise CodedError("INVALID_ARGUMENT", message)
        upstream = self._problem.upstream
        vectors = ModelFile(upstream).vectors_for_all(graph.names) if upstream else None
        runner = self._runner(graph, supervision.target.width, vectors)
        self._fit(NodeClassification(runner, supervision, self._team))

    def link_prediction(self) -> None:
        problem = self._problem
        split = split_links(problem.open(), problem.division, problem.split_seed)
        sizes = (len(split.train), len(split.val.positives), len(split.test.positives))
        self.card.notes += [split_note(sizes, "links", split.origin), "Held-out links carried no messages."]
        for part, held in (("val", split.val), ("test", split.test)):
            self.arrays |= {f"split.{part}": held.positives, f"split.{part}_neg": held.negatives}
        vectors = (
            self._pretrained_again(ModelFile(problem.upstream), split.graph) if problem.upstream else None
        )
        self._fit(LinkPrediction(self._runner(split.graph, None, vectors), split, problem.metric, self._team))

    def graph_classification(self) -> None:
        problem, graphs = self._problem, self._problem.open()
        labels = read_labels(graphs.labels, self._recipe.target)
        split = split_labelled(
            labels, problem.division, (0.8, 0.1, 0.1), problem.split_seed, self._trial.fold
        )
        supervision = self._noted(Supervision(labels, split, problem.metric, self._team.device), "graphs")
        self._problem = replace(problem, features=problem.features or tuple(graphs.union.node_properties))
        self._fit(
            GraphClassification(self._runner(graphs.union), graphs.node_offsets, supervision, self._team)
        )

    def pretrain(self) -> None:
        graph = self._problem.open()
        supervision = self._node_supervision(graph, CPU)
        vectors = self._pretrained(graph)
        self.arrays |= vector_arrays(graph.names, vectors)
        if supervision and self._team.leads:
            self.card.metrics |= probe(vectors, supervision)
            self.card.deciding = supervision.deciding
            self.card.notes.append(
                "The scores are a linear model's, on the vectors. Pretraining saw no label."
            )

    def _pretrained(self, graph: Graph) -> np.ndarray:
        recipe, learner = self._recipe, None
        seed_torch(self._team.device, self._trial.seed)
        if recipe.method == "node2vec":
            from graph_kernels.learning.tasks.node2vec import Node2vec

            self.card.device = "cpu"
            learner = Node2vec(graph, recipe, Team(CPU))
        pretraining: Pretraining = learner or (
            FastRp(graph, recipe, self._team)
            if recipe.method == "fastrp"
            else (Dgi if recipe.method == "dgi" else GraphMae)(self._runner(graph), self._team)
        )
        self._fit(pretraining)
        return pretraining.vectors()

    def _pretrained_again(self, upstream: ModelFile, graph: Graph) -> np.ndarray:
        """The saved vectors have seen the held-out links."""
        card = upstream.card
        problem = replace(self._problem, features=tuple(card.encoding.properties) if card.encoding else None)
        trial = replace(self._trial, recipe=card.recipe, seed=card.seed)
        again = _Run(problem, trial, self._path.with_suffix(".upstream"), self._team, lambda scores: None)
        self.card.notes.append("The upstream model was pretrained again, without the held-out links.")
        return again._pretrained(graph)

    def _node_supervision(self, graph: Graph, device: torch.device) -> Supervision | None:
        problem = self._problem
        if (column := node_label_column(graph, problem.label_property)) is None:
            return None
        labels = read_labels(column, self._recipe.target)
        split, origin = split_nodes(graph, labels, problem.division, problem.split_seed, self._trial.fold)
        return self._noted(Supervision(labels, split, problem.metric, device), "nodes", origin)

    def _noted(self, supervision: Supervision, unit: str, origin: str = "drawn by the seed") -> Supervision:
        split: Split = supervision.split
        self.card.target = supervision.target
        self.card.notes.append(split_note(tuple(map(len, split)), unit, origin))
        self.arrays |= {f"split.{part}": items for part, items in split._asdict().items()}
        return supervision

    def _runner(self, graph: Graph, outputs: int | None = None, vectors: np.ndarray | None = None) -> Runner:
        encoding, features = fit_encoding(graph, self._problem.features, self._recipe.scaling, vectors)
        self.card.encoding = encoding
        self.card.notes.append(encoding.note)
        if vectors is not None:
            self.arrays |= vector_arrays(graph.names, vectors)
        if self._recipe.method == "graphmae":
            features = with_token_column(features)
        seed_torch(self._team.device, self._trial.seed)
        return Runner(
            make_network(self._recipe, features.shape[1], outputs), graph, features, self._team.device
        )

    def _fit(self, learner: Learner) -> None:
        if self._trial.choice and not (learner.deciding or self._recipe.method):
            message = "Choosing among models or settings needs validation data, and this split has none."
            raise CodedError("INVALID_ARGUMENT", message)
        checkpoint = self._path.with_name(f"{self._path.name}.checkpoint")
        progress = fit(learner, self._trial.seed, checkpoint, self._on_epoch)
        card = self.card
        card.best_epoch, card.epochs_run = progress.best_epoch, len(progress.history)
        card.deciding = learner.deciding
        if progress.resumed_at:
            card.notes.append(f"Training was interrupted, and resumed after epoch {progress.resumed_at}.")
        if not self._team.leads:
            return
        best: dict[str, Any] = progress.history[progress.best_epoch - 1]
        card.metrics = learner.scores() | {name: best[name] for name in best if name.endswith("loss")}
        self.arrays |= {
            f"history.{name}": np.array([each[name] for each in progress.history]) for name in best
        }
        if self._recipe.method not in WITHOUT_NETWORK:
            state = learner.model.state_dict()
            self.arrays |= {f"weights.{name}": value.cpu().numpy() for name, value in state.items()}

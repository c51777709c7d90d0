"""The training loop: steps, validation, the best epoch, early stopping and checkpoints.

All of an epoch's chance comes from the seed and the epoch's number, so a resumed run goes on exactly as an
unbroken one would have.
"""

import io
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from graph_kernels.errors import CodedError
from graph_kernels.learning.metrics import merit
from graph_kernels.learning.optimizer import Adam
from graph_kernels.learning.problem import write_whole
from graph_kernels.learning.recipes import Recipe
from graph_kernels.learning.team import Team

Scores = dict[str, float]

CHECKPOINT_SECONDS = 2.0
# Checkpoints take at most this share of the time.
_CHECKPOINT_SHARE = 0.05


class Learner:
    """One task's side of the loop."""

    # The score that picks the epoch. None keeps the last.
    deciding: str | None = None

    def __init__(self, model: nn.Module, recipe: Recipe, team: Team) -> None:
        self.model = model.to(team.device)
        self.recipe = recipe
        self.team = team
        self.optimizer = Adam(self.model, recipe)

    def losses(self, epoch: int, random: np.random.Generator) -> Iterator[Tensor]:
        """One for each step. `random` is alike in all the team's members."""
        raise NotImplementedError

    def train_epoch(self, epoch: int, random: np.random.Generator) -> float:
        losses = []
        for loss in self.losses(epoch, random):
            loss.backward()
            self.team.average_gradients(self.model.parameters())
            self.optimizer.step()
            losses.append(loss.detach())
        return float(sum(losses)) / len(losses)

    def anneal(self, epoch: int) -> None:
        """Lowers the learning rate along half a cosine."""
        share = (1 + math.cos(math.pi * (epoch - 1) / self.recipe.epochs)) / 2
        self.optimizer.learning_rate = self.recipe.learning_rate * share

    def validate(self) -> Scores:
        return {}

    def scores(self) -> Scores:
        """Of the finished model, on every part of the split."""
        return {}


@dataclass
class Progress:
    """All that a checkpoint holds beside the model and the optimiser."""

    history: list[Scores] = field(default_factory=list)
    best_epoch: int = 0
    best_merit: tuple[float, float] = (-math.inf, -math.inf)
    best_state: dict[str, Tensor] = field(default_factory=dict)
    least_loss: float = math.inf
    improved_at: int = 0
    resumed_at: int = 0

    def record(self, scores: Scores, learner: Learner) -> None:
        """Of epochs that score alike the lower loss wins, and either kind of gain renews the patience."""
        self.history.append(scores)
        epoch, loss = len(self.history), scores.get("val_loss", scores["loss"])
        if learner.deciding is None:
            self.best_epoch = self.improved_at = epoch
            return
        if (earned := (merit(learner.deciding, scores[learner.deciding]), -loss)) > self.best_merit:
            self.best_epoch, self.best_merit, self.improved_at = epoch, earned, epoch
            self.best_state = {name: value.clone() for name, value in learner.model.state_dict().items()}
        if loss < self.least_loss:
            self.least_loss, self.improved_at = loss, epoch

    def has_ended(self, recipe: Recipe) -> bool:
        done = len(self.history)
        return done >= recipe.epochs or done - self.improved_at >= (recipe.patience or math.inf)


def seed_torch(device: torch.device, *key: int) -> None:
    seed = int(np.random.SeedSequence(key).generate_state(1)[0])
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed(seed)


def fit(learner: Learner, seed: int, checkpoint: Path, on_epoch: Callable[[Scores], None]) -> Progress:
    """Leaves the model as it was at its best epoch."""
    team = learner.team
    saved = team.from_leader(lambda: checkpoint.read_bytes() if checkpoint.exists() else None)
    progress = _restore(learner, saved) if saved else Progress()
    save_at = time.monotonic() + CHECKPOINT_SECONDS
    while not progress.has_ended(learner.recipe):
        epoch = len(progress.history) + 1
        seed_torch(team.device, seed, epoch, team.rank + 1)
        learner.model.train()
        loss = team.mean(learner.train_epoch(epoch, np.random.default_rng([seed, epoch])))
        learner.model.eval()
        with torch.no_grad():
            scores = team.from_leader(lambda: {"epoch": epoch, "loss": loss, **learner.validate()})  # noqa: B023
        if not math.isfinite(scores["loss"] + scores.get("val_loss", 0)):
            message = (
                f"The loss overflowed in epoch {epoch}. Lower config.learning_rate, or scale the inputs."
            )
            raise CodedError("TRAINING_DIVERGED", message)
        progress.record(scores, learner)
        if team.leads and (started := time.monotonic()) >= save_at:
            _save(learner, progress, checkpoint)
            save_at = time.monotonic() + max(
                CHECKPOINT_SECONDS, (time.monotonic() - started) / _CHECKPOINT_SHARE
            )
        if team.leads:
            on_epoch(scores)
    if progress.best_state:
        learner.model.load_state_dict(progress.best_state)
    return progress


def _save(learner: Learner, progress: Progress, path: Path) -> None:
    state = {
        "model": learner.model.state_dict(),
        "moments": learner.optimizer.moments,
        "progress": vars(progress),
    }
    write_whole(path, lambda partial: torch.save(state, partial))


def _restore(learner: Learner, saved: bytes) -> Progress:
    state = torch.load(io.BytesIO(saved), map_location=learner.team.device, weights_only=True)
    learner.model.load_state_dict(state["model"])
    learner.optimizer.moments = state["moments"]
    return Progress(**state["progress"] | {"resumed_at": len(state["progress"]["history"])})

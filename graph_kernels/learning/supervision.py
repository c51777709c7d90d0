"""Losses and scores against labels, for nodes and graphs alike."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from graph_kernels.arrays import Integers
from graph_kernels.errors import CodedError
from graph_kernels.learning.labels import Labels
from graph_kernels.learning.loop import Scores
from graph_kernels.learning.metrics import metrics_for
from graph_kernels.learning.splits import Split


class Supervision:
    """Real labels are learned in units of their spread over the training items."""

    def __init__(self, labels: Labels, split: Split, metric: str | None, device: torch.device) -> None:
        self.split = split
        self._values = values = labels.values
        self.target = target = labels.target
        if target.kind == "classes" and target.width < 2:
            raise CodedError(
                "INVALID_ARGUMENT", "The labels have only one class, so there is nothing to learn."
            )
        if target.kind == "real":
            given = np.ma.masked_invalid(values[split.train])
            centers, spreads = given.mean(axis=0).filled(0), given.std(axis=0).filled(0)
            spreads[spreads == 0] = 1
            self.target = target.model_copy(update={"centers": centers.tolist(), "spreads": spreads.tolist()})
            values = (values - centers) / spreads
        self._wanted = np.asarray(values, None if target.kind == "classes" else np.float32)
        is_binary = target.kind == "classes" and target.width == 2
        self._metrics = metrics_for("two classes" if is_binary else target.kind, metric)
        self.metric = next(iter(self._metrics))
        self.deciding = f"val_{self.metric}" if len(split.val) else None

    def loss(self, outputs: Tensor, items: Integers) -> Tensor:
        wanted = torch.from_numpy(self._wanted[items]).to(outputs.device)
        if self.target.kind == "classes":
            return cross_entropy(outputs, wanted)
        known = ~wanted.isnan()
        if self.target.kind == "flags":
            return binary_cross_entropy_with_logits(outputs[known], wanted[known])
        return (outputs[known] - wanted[known]).square().mean()

    def validation(self, outputs: Tensor) -> Scores:
        """From the outputs of the validation items."""
        items = self.split.val
        score = self._metrics[self.metric](
            self.target.in_own_units(outputs.cpu().numpy()), self._values[items]
        )
        return {"val_loss": float(self.loss(outputs, items)), f"val_{self.metric}": score}

    def scores(self, outputs: np.ndarray) -> Scores:
        """From the outputs of all items."""
        return {
            f"{part}_{name}": metric(self.target.in_own_units(outputs[items]), self._values[items])
            for name, metric in self._metrics.items()
            for part, items in self.split._asdict().items()
            if len(items)
        }

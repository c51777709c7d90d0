"""Predicts nodes' labels. Only the nodes that can reach a labelled one are computed."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from graph_kernels.learning.loop import Learner, Scores
from graph_kernels.learning.runner import Runner
from graph_kernels.learning.supervision import Supervision
from graph_kernels.learning.team import Team


class NodeClassification(Learner):
    def __init__(self, runner: Runner, supervision: Supervision, team: Team) -> None:
        super().__init__(runner.network, runner.network.recipe, team)
        self._runner = runner
        self._supervision = supervision
        self.deciding = supervision.deciding
        train, val, _ = supervision.split
        if not self.recipe.sampling:
            self._own = team.share(train)
            self._train_outputs = runner.outputs_of(self._own)
            self._val_outputs = runner.outputs_of(val, is_training=False) if len(val) and team.leads else None

    def losses(self, epoch: int, random: np.random.Generator) -> Iterator[Tensor]:
        if not self.recipe.sampling:
            yield self._supervision.loss(self._train_outputs(), self._own)
            return
        for batch in self._runner.in_batches(random.permutation(self._supervision.split.train)):
            seeds = self.team.share(batch)
            yield self._supervision.loss(self._runner.outputs_of(seeds, random)(), seeds)

    def validate(self) -> Scores:
        val = self._supervision.split.val
        if not len(val):
            return {}
        if not self.recipe.sampling and self._val_outputs:
            return self._supervision.validation(self._val_outputs())
        return self._supervision.validation(torch.cat(list(self._runner.sampled_outputs(val))))

    def scores(self) -> Scores:
        return self._supervision.scores(self._runner.all_outputs().numpy())

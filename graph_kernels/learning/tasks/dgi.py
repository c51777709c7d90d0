"""Deep Graph Infomax (Velickovic et al., 2019).

A node's vector should fit the graph's summary, and one computed from shuffled features should not.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from graph_kernels.learning.dense import glorot
from graph_kernels.learning.runner import Runner
from graph_kernels.learning.tasks.pretraining import EncoderPretraining
from graph_kernels.learning.team import Team


class Dgi(EncoderPretraining):
    deciding = "loss"

    def __init__(self, runner: Runner, team: Team) -> None:
        hidden = runner.network.recipe.hidden
        self._discriminator = glorot(hidden, hidden)
        super().__init__(runner, nn.ParameterList([self._discriminator]), team)

    def losses(self, epoch: int, random: np.random.Generator) -> Iterator[Tensor]:
        runner = self.runner
        shuffled = torch.randperm(len(runner.nodes)).numpy()
        for nodes, blocks in self.batches(random):
            true, false = (
                self.activation(runner.network(runner.input_of(rows), blocks))
                for rows in (nodes, shuffled[nodes])
            )
            summary = self._discriminator @ true.mean(dim=0).sigmoid()
            yield (softplus(-(true @ summary)).mean() + softplus(false @ summary).mean()) / 2

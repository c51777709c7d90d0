"""Predicts whole graphs' labels, from the sum or the mean of their nodes' vectors."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from graph_kernels.arrays import Integers
from graph_kernels.learning.blocks import Batch
from graph_kernels.learning.dense import Input, Linear, relu_dropout
from graph_kernels.learning.layers import BatchNorm
from graph_kernels.learning.loop import Learner, Scores
from graph_kernels.learning.networks import Network
from graph_kernels.learning.runner import Runner
from graph_kernels.learning.sparse import Pattern, Sparse, tensor_of
from graph_kernels.learning.supervision import Supervision
from graph_kernels.learning.team import Team

_HEAD_DROPOUT = 0.5
_GRAPHS_TO_EVALUATE_AT_ONCE = 256


class GraphModel(nn.Module):
    def __init__(self, network: Network, outputs: int) -> None:
        super().__init__()
        recipe = network.recipe
        self.network = network
        self.norm = BatchNorm(recipe.hidden) if recipe.batch_norm else nn.Identity()
        self.first, self.last = Linear(recipe.hidden, recipe.hidden), Linear(recipe.hidden, outputs)

    def forward(self, x: Input, batch: Batch, pooling: Sparse) -> Tensor:
        pooled = pooling @ self.norm(self.network(x, batch.blocks)).relu()
        output: Tensor = self.last(relu_dropout(self.first(pooled), _HEAD_DROPOUT * self.training))
        return output

    def outputs(self, runner: Runner, node_offsets: Integers, graphs: Integers) -> Tensor:
        """The runner's graph is all the graphs side by side, and `node_offsets` says where each starts."""
        sizes = node_offsets[graphs + 1] - node_offsets[graphs]
        offsets = np.concatenate([[0], sizes.cumsum()])
        places = np.arange(offsets[-1])
        batch = runner.batch(places + np.repeat(node_offsets[graphs] - offsets[:-1], sizes))
        shares = np.repeat(1 / np.maximum(sizes, 1), sizes).astype(np.float32)
        weights = tensor_of(shares, runner.device) if self.network.recipe.pooling == "mean" else None
        pooling = Sparse(Pattern(offsets, places, len(places), runner.device), weights)
        output: Tensor = self(runner.input_of(batch.nodes), batch, pooling)
        return output

    @torch.no_grad()
    def evaluated(self, runner: Runner, node_offsets: Integers, graphs: Integers) -> Tensor:
        self.eval()
        parts = np.split(graphs, range(_GRAPHS_TO_EVALUATE_AT_ONCE, len(graphs), _GRAPHS_TO_EVALUATE_AT_ONCE))
        return torch.cat([self.outputs(runner, node_offsets, part) for part in parts]).cpu()


class GraphClassification(Learner):
    model: GraphModel

    def __init__(self, runner: Runner, node_offsets: Integers, supervision: Supervision, team: Team) -> None:
        super().__init__(GraphModel(runner.network, supervision.target.width), runner.network.recipe, team)
        self._graphs = (runner, node_offsets)
        self._supervision = supervision
        self.deciding = supervision.deciding

    def losses(self, epoch: int, random: np.random.Generator) -> Iterator[Tensor]:
        self.anneal(epoch)
        for batch in self._graphs[0].in_batches(random.permutation(self._supervision.split.train)):
            graphs = self.team.share(batch)
            yield self._supervision.loss(self.model.outputs(*self._graphs, graphs), graphs)

    def validate(self) -> Scores:
        val = self._supervision.split.val
        return self._supervision.validation(self.model.evaluated(*self._graphs, val)) if len(val) else {}

    def scores(self) -> Scores:
        graphs = np.arange(len(self._graphs[1]) - 1)
        return self._supervision.scores(self.model.evaluated(*self._graphs, graphs).numpy())

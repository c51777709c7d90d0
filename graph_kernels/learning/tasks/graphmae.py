"""GraphMAE (Hou et al., 2022): hides some nodes' features, and restores them from their neighbours.

The mask token is one more input column, set only for hidden nodes, so sparse features stay sparse. The
hidden nodes' vectors are masked again before an attention layer decodes them, and the loss is the scaled
cosine error.
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse
import torch
from torch import Tensor, nn

from graph_kernels.learning.attention import Attention
from graph_kernels.learning.blocks import as_input
from graph_kernels.learning.dense import Linear, dropout
from graph_kernels.learning.features import Features
from graph_kernels.learning.runner import Runner
from graph_kernels.learning.sparse import Sparse, tensor_of
from graph_kernels.learning.tasks.pretraining import EncoderPretraining
from graph_kernels.learning.team import Team

# Of the hidden nodes, these get another node's features instead of the token.
_REPLACED = 0.05
_ERROR_POWER = 3


def with_token_column(features: Features) -> Features:
    if isinstance(features, np.ndarray):
        return np.pad(features, ((0, 0), (0, 1)))
    return scipy.sparse.csr_array(
        (features.data, features.indices, features.indptr), np.add(features.shape, (0, 1))
    )


def _cosines(first: Tensor, second: Tensor) -> Tensor:
    """Row by row. torch's own first divides every value by its row's length, which is a fifth of a step."""
    lengths: Tensor = first.norm(dim=1) * second.norm(dim=1)
    return (first * second).sum(dim=1) / lengths.clamp(min=1e-12)


class GraphMae(EncoderPretraining):
    """The runner's features end with the token's column."""

    def __init__(self, runner: Runner, team: Team) -> None:
        recipe, features = runner.network.recipe, runner.features
        self._attention = Attention(recipe.hidden, recipe.hidden, 1, recipe.edge_dropout)
        self._restore = Linear(recipe.hidden, features.shape[1] - 1)
        super().__init__(runner, nn.ModuleList([self._attention, self._restore]), team)
        # As in the paper, the token starts at zero. A random one would drown a bag of words.
        for weight in runner.network.parameters():
            if weight.ndim == 2 and features.shape[1] in weight.shape:
                weight.data.select(weight.shape.index(features.shape[1]), -1).zero_()
        token = np.eye(1, features.shape[1], features.shape[1] - 1, np.float32)
        # One past the last node stands the token's own row.
        is_dense = isinstance(features, np.ndarray)
        self._rows = (
            np.vstack([features, token]) if is_dense else scipy.sparse.vstack([features, token], "csr")
        )

    def losses(self, epoch: int, random: np.random.Generator) -> Iterator[Tensor]:
        self.anneal(epoch)
        runner, device, token = self.runner, self.team.device, len(self.runner.nodes)
        for nodes, (*blocks, last) in self.batches(random, extra_hops=1):
            draws = torch.rand(len(nodes)).numpy() / self.recipe.mask_rate
            draws[int(torch.randint(last.num_targets, ()))] = 0.5
            stand_ins = np.where(draws < _REPLACED, torch.randint(token, (len(nodes),)).numpy(), token)
            is_hidden = draws < 1
            x = as_input(self._rows[np.where(is_hidden, stand_ins, nodes)], device)
            vectors = self.activation(runner.network(x, blocks))
            remasked = vectors * tensor_of(~is_hidden[: len(vectors), None], device)
            decoded = self._attention(dropout(remasked, self.recipe.dropout), last)
            hidden = np.flatnonzero(is_hidden[: last.num_targets])
            restored = self._restore(decoded.index_select(0, tensor_of(hidden, device)))
            wanted = runner.input_of(nodes[hidden])
            wanted = wanted.dense if isinstance(wanted, Sparse) else wanted
            yield (1 - _cosines(restored, wanted[:, :-1])).pow(_ERROR_POWER).mean()

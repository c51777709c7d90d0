"""What the methods that learn nodes' vectors without labels share, and the test of such vectors."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from graph_kernels.learning.blocks import Batch
from graph_kernels.learning.loop import Learner, Scores
from graph_kernels.learning.metrics import merit
from graph_kernels.learning.runner import Runner
from graph_kernels.learning.supervision import Supervision
from graph_kernels.learning.team import Team

# From the strongest to the weakest, so that each fit starts near its answer.
_PROBE_PENALTIES = (30, 10, 3, 1, 0.3, 0.1, 0.03, 1e-2, 1e-3, 1e-4)
_PROBE_ITERATIONS = 50
_MOST_PROBED = 50_000


class Pretraining(Learner):
    def vectors(self) -> np.ndarray:
        """A row for each node."""
        raise NotImplementedError


class EncoderPretraining(Pretraining):
    """Trains a network, followed by a PReLU, together with a `head` that is of no use afterwards."""

    def __init__(self, runner: Runner, head: nn.Module, team: Team) -> None:
        self.activation = nn.PReLU()
        parts = {"network": runner.network, "activation": self.activation, "head": head}
        super().__init__(nn.ModuleDict(parts), runner.network.recipe, team)
        self.runner = runner
        self._whole: Batch | None = None

    def batches(self, random: np.random.Generator, extra_hops: int = 0) -> Iterator[Batch]:
        """In a full batch each of a team's members takes every node, under a corruption of its own."""
        runner = self.runner
        if self.recipe.sampling:
            for seeds in runner.in_batches(random.permutation(runner.nodes)):
                yield runner.batch(self.team.share(seeds), random, extra_hops)
        else:
            self._whole = self._whole or runner.batch(runner.nodes, extra_hops=extra_hops)
            yield self._whole

    @torch.no_grad()
    def vectors(self) -> np.ndarray:
        return torch.prelu(self.runner.all_outputs(), self.activation.weight.cpu()).numpy()


def probe(vectors: np.ndarray, supervision: Supervision) -> Scores:
    """The scores of a linear model on the frozen vectors. Validation data picks its L2 penalty."""
    train, val, _ = supervision.split
    train = train[:: -(-len(train) // _MOST_PROBED)]
    centred = torch.from_numpy(vectors - vectors.mean(axis=0))
    rows = centred.div_(centred.std().nan_to_num().clamp(min=1e-12))
    examples = rows[train]
    weight = torch.zeros(rows.shape[1], supervision.target.width, requires_grad=True)
    bias = torch.zeros(supervision.target.width, requires_grad=True)

    def fitted(penalty: float) -> tuple[Tensor, Tensor]:
        optimizer = torch.optim.LBFGS(
            [weight, bias], max_iter=_PROBE_ITERATIONS, history_size=10, line_search_fn="strong_wolfe"
        )

        def evaluate() -> Tensor:
            optimizer.zero_grad()
            loss = supervision.loss(examples @ weight + bias, train) + penalty / 2 * weight.square().sum()
            loss.backward()
            return loss.detach()

        optimizer.step(evaluate)
        return weight.detach().clone(), bias.detach().clone()

    def worth(fit: tuple[Tensor, Tensor]) -> float:
        name = str(supervision.deciding)
        return merit(name, supervision.validation(rows[val] @ fit[0] + fit[1])[name])

    best = max(map(fitted, _PROBE_PENALTIES), key=worth) if len(val) else fitted(1e-2)
    return supervision.scores((rows @ best[0] + best[1]).numpy())

"""Tells links from other pairs by their ends' vectors: a graph auto-encoder (Kipf and Welling, 2016).

Vectors are compared by their cosine, since a plain dot product pushes the vectors of nodes with few links
to zero (Ahn and Kim, 2021).
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from graph_kernels.arrays import Integers
from graph_kernels.learning.links import HeldOut, LinkSplit, among, keys_of
from graph_kernels.learning.loop import Learner, Scores
from graph_kernels.learning.metrics import metrics_for
from graph_kernels.learning.networks import Network
from graph_kernels.learning.runner import Runner
from graph_kernels.learning.team import Team

# A full-batch step scores at most this many links, and inference this many pairs at a time.
_PAIRS_AT_ONCE = 2**16


class LinkModel(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        self.scale = nn.Parameter(torch.tensor(4.0))
        self.shift = nn.Parameter(torch.tensor(-2.0))

    def forward(self, directions: Tensor, pairs: Integers) -> Tensor:
        """The logit of each pair of rows, which have length 1."""
        ends = torch.from_numpy(np.ascontiguousarray(pairs.T)).to(directions.device)
        cosines = (directions.index_select(0, ends[0]) * directions.index_select(0, ends[1])).sum(dim=1)
        return cosines * self.scale.abs().to(cosines.device) + self.shift.to(cosines.device)

    @torch.no_grad()
    def logits(self, vectors: Tensor, pairs: Integers) -> np.ndarray:
        directions, flat = normalize(vectors), pairs.reshape(-1, 2)
        parts = np.split(flat, range(_PAIRS_AT_ONCE, len(flat), _PAIRS_AT_ONCE))
        return torch.cat([self(directions, part) for part in parts]).cpu().numpy().reshape(pairs.shape[:-1])


class LinkPrediction(Learner):
    model: LinkModel

    def __init__(self, runner: Runner, split: LinkSplit, metric: str | None, team: Team) -> None:
        super().__init__(LinkModel(runner.network), runner.network.recipe, team)
        self._runner = runner
        self._split = split
        self._metrics = metrics_for("links", metric)
        self._metric = next(iter(self._metrics))
        self.deciding = f"val_{self._metric}" if len(split.val.positives) else None
        if not self.recipe.sampling:
            self._vectors = runner.outputs_of(runner.nodes)

    def losses(self, epoch: int, random: np.random.Generator) -> Iterator[Tensor]:
        """A sampled epoch takes about one link for each node."""
        links, count = self._split.train, len(self._runner.nodes)
        chosen = random.choice(
            links, min(len(links), count if self.recipe.sampling else _PAIRS_AT_ONCE), False
        )
        for batch in self._runner.in_batches(chosen) if self.recipe.sampling else [chosen]:
            others = self.team.share(keys_of(random.integers(count, size=(2, len(batch))), count))
            # Only the training links are consulted, so the held-out ones leave no trace.
            true, false = self.team.share(batch), others[~among(others, links) & (others % (count + 1) != 0)]
            pairs = np.stack(np.divmod(np.concatenate([true, false]), count), axis=1)
            if self.recipe.sampling:
                ends, pairs = np.unique(pairs, return_inverse=True)
                vectors = self._runner.outputs_of(ends, random)()
            else:
                vectors = self._vectors()
            yield _loss(self.model(normalize(vectors), pairs), len(true))

    def validate(self) -> Scores:
        val = self._split.val
        if not len(val.positives):
            return {}
        vectors = self._runner.all_outputs() if self.recipe.sampling else self._vectors()
        true, false = self._logits(vectors, val)
        loss = _loss(torch.from_numpy(np.concatenate([true, false.ravel()])), len(true))
        return {"val_loss": float(loss), f"val_{self._metric}": self._metrics[self._metric](true, false)}

    def scores(self) -> Scores:
        vectors = self._runner.all_outputs()
        parts = {"val": self._split.val, "test": self._split.test}
        logits = {part: self._logits(vectors, held) for part, held in parts.items() if len(held.positives)}
        return {
            f"{part}_{name}": metric(*logits[part])
            for name, metric in self._metrics.items()
            for part in logits
        }

    def _logits(self, vectors: Tensor, held: HeldOut) -> tuple[np.ndarray, np.ndarray]:
        return self.model.logits(vectors, held.positives), self.model.logits(vectors, held.negatives)


def _loss(logits: Tensor, num_true: int) -> Tensor:
    wanted = torch.arange(len(logits), device=logits.device) < num_true
    return binary_cross_entropy_with_logits(logits, wanted.float())

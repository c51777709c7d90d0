"""FastRP (Chen et al., 2019): a sparse random projection of the powers of the transition matrix.

Each power's rows are scaled to length 1 before the powers are weighted and added. Nothing is trained.
"""

import math

import numpy as np
import torch
from torch import nn
from torch.nn.functional import normalize

from graph_kernels.graph.container import Graph
from graph_kernels.learning.blocks import Surroundings
from graph_kernels.learning.recipes import Recipe
from graph_kernels.learning.tasks.pretraining import Pretraining
from graph_kernels.learning.team import Team

# One entry in this many is not zero (Achlioptas, 2003).
_SPARSITY = 3


class FastRp(Pretraining):
    def __init__(self, graph: Graph, recipe: Recipe, team: Team) -> None:
        super().__init__(nn.Module(), recipe, team)
        surroundings = Surroundings(graph, directed=recipe.directed, loops=False, device=team.device)
        (block,) = surroundings.around(np.arange(graph.num_nodes), [-1]).blocks
        signs = torch.randint(2 * _SPARSITY, (graph.num_nodes, recipe.hidden), dtype=torch.int8)
        projection = ((signs == 0).float() - (signs == 1).float()).to(team.device) * math.sqrt(_SPARSITY)
        power = (
            projection * block.pattern.offsets.diff().clamp(min=1).float()[:, None] ** recipe.degree_exponent
        )
        self._vectors = torch.zeros_like(power)
        for weight in recipe.hop_weights:
            power = block.mean @ power
            self._vectors.add_(normalize(power), alpha=weight)

    def train_epoch(self, epoch: int, random: np.random.Generator) -> float:
        return 0

    def vectors(self) -> np.ndarray:
        return self._vectors.cpu().numpy()

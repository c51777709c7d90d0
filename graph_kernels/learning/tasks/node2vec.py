"""node2vec (Grover and Leskovec, 2016): skip-gram with negative sampling, on biased second-order walks.

A step is drawn by rejection, so no table is kept for each edge. Walks are learned from as they are made, on
one thread, so that a seed repeats its result.
"""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from graph_kernels.arrays import Indices, Integers, Out
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import NEIGHBORS, SUCCESSORS
from graph_kernels.intrinsics import signed, unsigned
from graph_kernels.jit import kernel, subroutine
from graph_kernels.learning.draws import below, new_state, uniform
from graph_kernels.learning.recipes import Recipe
from graph_kernels.learning.tasks.pretraining import Pretraining
from graph_kernels.learning.team import Team

Vectors = NDArray[np.float32]

_WALKS_AT_ONCE = 256
_NOISE_POWER = 0.75
_NOISE_SLOTS_PER_NODE = 16
_LARGEST_LOGIT = 12


@subroutine
def _row(rows: Adjacency, node: int) -> Indices:
    return rows.neighbors[rows.offsets[node] : rows.offsets[node + 1]]


@kernel()
def walks_from(rows: Adjacency, starts: Integers, length: int, p: float, q: float, seed: int) -> Integers:
    """`length` nodes for each start, padded with -1 after a dead end.

    A step back weighs 1 / p, a step to a neighbour of the previous node 1, and any other 1 / q.
    """
    state = new_state(seed)
    walks = np.full(len(starts) * length, -1)
    heaviest = max(1 / p, 1.0, 1 / q)
    for index in range(len(starts)):
        walk = walks[index * length : (index + 1) * length]
        walk[0] = starts[index]
        for step in range(1, length):
            choices = _row(rows, walk[step - 1])
            while len(choices) and walk[step] < 0:
                node = signed(choices[below(state, len(choices))])
                weight = heaviest
                if step > 1 and len(choices) > 1 and (p != 1 or q != 1):
                    behind = _row(rows, walk[step - 2])
                    place = np.searchsorted(behind, node)
                    is_near = place < len(behind) and behind[place] == node
                    weight = 1 / p if node == walk[step - 2] else 1.0 if is_near else 1 / q
                if uniform(state) * heaviest < weight:
                    walk[step] = node
            if walk[step] < 0:
                break
    return walks


@kernel(fastmath=True)
def _learn(
    walks: Integers,
    length: int,
    vectors: Out[Vectors],
    contexts: Out[Vectors],
    width: int,
    noise: Indices,
    window: int,
    negatives: int,
    rate: float,
    seed: int,
) -> tuple[float, int]:
    """One pass of word2vec's descent. Returns the sum of the pairs' losses, and their number."""
    state = new_state(seed)
    change = np.zeros(width, np.float32)
    loss, pairs = 0.0, 0
    for center in range(len(walks)):
        if walks[center] < 0:
            continue
        start = center - center % length
        own = unsigned(walks[center] * width)
        # A window of random size weighs near nodes more.
        reach = 1 + below(state, window)
        for other in range(max(start, center - reach), min(start + length, center + reach + 1)):
            if other == center or walks[other] < 0:
                continue
            likelihood = 1.0
            for draw in range(negatives + 1):
                node = signed(noise[below(state, len(noise))]) if draw else walks[other]
                if draw and node == walks[other]:
                    continue
                theirs = unsigned(node * width)
                logit = np.float32(0)
                for channel in range(unsigned(width)):
                    logit += vectors[own + channel] * contexts[theirs + channel]
                chance = 1 / (1 + math.exp(-min(max(float(logit), -_LARGEST_LOGIT), _LARGEST_LOGIT)))
                likelihood *= 1 - chance if draw else chance
                pull = np.float32(rate * ((draw == 0) - chance))
                for channel in range(unsigned(width)):
                    change[channel] += pull * contexts[theirs + channel]
                    contexts[theirs + channel] += pull * vectors[own + channel]
            for channel in range(unsigned(width)):
                vectors[own + channel] += change[channel]
                change[channel] = 0
            loss -= math.log(max(likelihood, 1e-300))
            pairs += 1
    return loss, pairs


class Node2vec(Pretraining):
    def __init__(self, graph: Graph, recipe: Recipe, team: Team) -> None:
        tables, shape = nn.Module(), (graph.num_nodes, recipe.hidden)
        tables.register_buffer("vectors", (torch.rand(shape) - 0.5) / recipe.hidden)
        tables.register_buffer("contexts", torch.zeros(shape))
        super().__init__(tables, recipe, team)
        self._rows = adjacency(graph, SUCCESSORS if recipe.directed else NEIGHBORS)
        # A walk visits a node about as often as edges lead to it.
        weights = (np.bincount(self._rows.neighbors, minlength=graph.num_nodes) + 1e-9) ** _NOISE_POWER
        slots = np.ceil(weights / weights.mean() * _NOISE_SLOTS_PER_NODE).astype(np.int64)
        self._noise = np.repeat(np.arange(graph.num_nodes, dtype=np.uint32), slots)

    def train_epoch(self, epoch: int, random: np.random.Generator) -> float:
        recipe, starts = self.recipe, random.permutation(len(self.vectors()))
        tables = [table.numpy().ravel() for table in self.model.buffers()]
        totals = np.zeros(2)
        for first in range(0, len(starts), _WALKS_AT_ONCE):
            seeds = random.integers(2**62, size=2).tolist()
            some = starts[first : first + _WALKS_AT_ONCE]
            walks = walks_from(self._rows, some, recipe.walk_length, recipe.p, recipe.q, seeds[0])
            rate = recipe.learning_rate * (1 - (epoch - 1 + first / len(starts)) / recipe.epochs)
            skip_gram = (recipe.hidden, self._noise, recipe.window, recipe.negatives, rate, seeds[1])
            totals += _learn(walks, recipe.walk_length, tables[0], tables[1], *skip_gram)
        return float(totals[0] / max(1, totals[1])) if np.isfinite(tables[0]).all() else math.inf

    def vectors(self) -> np.ndarray:
        return self.model.get_buffer("vectors").numpy()

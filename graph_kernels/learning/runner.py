"""Runs a network on a graph: on all that some nodes depend on, on a sample of that, or a layer at a time."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from graph_kernels.arrays import Integers
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import NEIGHBORS
from graph_kernels.learning.blocks import Batch, Surroundings, as_input
from graph_kernels.learning.dense import Input, first_rows
from graph_kernels.learning.features import Features
from graph_kernels.learning.networks import Network
from graph_kernels.learning.sparse import tensor_of

# Edges times channels, in one step of layer-wise inference.
_CELLS_AT_ONCE = 2**24
# Nodes times channels. Fewer fit in the cache in any order.
_WORTH_ORDERING = 2**23


class Runner:
    def __init__(self, network: Network, graph: Graph, features: Features, device: torch.device) -> None:
        self.network = network
        self._graph = graph
        self.features = features
        self.device = device
        self._recipe = recipe = network.recipe
        self.surroundings = Surroundings(graph, directed=recipe.directed, loops=network.loops, device=device)
        self.nodes = np.arange(graph.num_nodes)

    def batch(self, seeds: Integers, random: np.random.Generator | None = None, extra_hops: int = 0) -> Batch:
        """Sampled if the recipe says so and `random` is given."""
        hops = self._recipe.layers + extra_hops
        if random is None or not self._recipe.sampling:
            return self.surroundings.around(seeds, [-1] * hops)
        fanouts = (self._recipe.fanouts + self._recipe.fanouts[-1:] * hops)[:hops]
        return self.surroundings.around(seeds, fanouts, int(random.integers(2**62)))

    def input_of(self, nodes: np.ndarray) -> Input:
        is_whole = len(nodes) == len(self.nodes) and np.array_equal(nodes, self.nodes)
        return self._whole_input if is_whole else as_input(self._rows(nodes), self.device)

    def _rows(self, nodes: np.ndarray) -> Features:
        return (
            self.features.take(nodes, axis=0)
            if isinstance(self.features, np.ndarray)
            else self.features[nodes]
        )

    @cached_property
    def _whole_input(self) -> Input:
        return as_input(self.features, self.device)

    def outputs_of(
        self, seeds: Integers, random: np.random.Generator | None = None, *, is_training: bool = True
    ) -> Callable[[], Tensor]:
        """Prepares the seeds' batch once. Each call of the result runs the network on it."""
        if self._recipe.sampling or len(self.nodes) * self._recipe.hidden < _WORTH_ORDERING:
            return self._outputs_in_order(seeds, self.nodes, random, is_training)
        # Neighbours that lie together are read from the cache.
        nodes = self._by_community[np.isin(self._by_community, seeds)]
        sorter = np.argsort(nodes)
        places = tensor_of(sorter[np.searchsorted(nodes, seeds, sorter=sorter)], self.device)
        outputs = self._outputs_in_order(nodes, self._by_community, random, is_training)
        return lambda: outputs().index_select(0, places)

    @cached_property
    def _by_community(self) -> Integers:
        from graph_kernels.algorithms.louvain import louvain

        communities = louvain(self._graph, NEIGHBORS, resolution=1.0, seed=0).partition.labels
        return np.argsort(communities, kind="stable")

    def _outputs_in_order(
        self, seeds: Integers, nodes: Integers, random: np.random.Generator | None, is_training: bool
    ) -> Callable[[], Tensor]:
        # Batch normalisation, or a model of unknown reach, makes every node count.
        takes_all = (self._recipe.batch_norm and is_training) or not self.network.is_layered
        if takes_all and not self._recipe.sampling:
            others = np.setdiff1d(nodes, seeds, assume_unique=True)
            batch = self.batch(np.concatenate([seeds, others]))
            # The last hop still needs only the seeds, but for GIN's, which normalises within itself.
            if self.network.is_layered and self._recipe.model != "gin":
                batch.blocks[-1] = batch.blocks[-1].first(len(seeds))
        else:
            batch = self.batch(seeds, random)
        x = self.input_of(batch.nodes)
        return lambda: first_rows(self.network(x, batch.blocks), len(seeds))

    def sampled_outputs(self, nodes: Integers) -> Iterator[Tensor]:
        """Always from the same sample, so that one epoch's can be compared with another's."""
        random = np.random.default_rng(0)
        return (self.outputs_of(seeds, random)() for seeds in self.in_batches(nodes))

    def in_batches(self, items: np.ndarray) -> Iterator[np.ndarray]:
        """Of nearly equal sizes, since a last batch of a few items would take a noisy step."""
        return iter(np.array_split(items, max(1, -(-len(items) // self._recipe.batch_size))))

    @torch.no_grad()
    def all_outputs(self) -> Tensor:
        """Exact, however the network was trained. They are on the CPU."""
        self.network.eval()
        if self._recipe.sampling and self.network.is_layered:
            return self._layer_by_layer()
        return self._outputs_in_order(self.nodes, self.nodes, None, is_training=True)().cpu()

    def _layer_by_layer(self) -> Tensor:
        """Memory holds two layers' outputs and one run of nodes' edges, never all the messages."""
        network, device = self.network, self.device
        width = max(
            self._recipe.hidden, self.features.shape[1] if isinstance(self.features, np.ndarray) else 0
        )
        runs = list(self.surroundings.ranges(max(1, _CELLS_AT_ONCE // width)))

        def by_runs(compute: Callable[[Integers], Any]) -> np.ndarray:
            whole = None
            for run in runs:
                part = compute(run).cpu().numpy()
                whole = np.empty((len(self.nodes), part.shape[1]), np.float32) if whole is None else whole
                whole[run[0] : run[-1] + 1] = part
            return np.asarray(whole)

        def rows(values: Features, nodes: np.ndarray) -> Input:
            return as_input(values[nodes], device)

        def hop(index: int, values: Features, first: Features) -> Callable[[Integers], Tensor]:
            def compute(run: Integers) -> Any:
                nodes, (block,) = self.surroundings.around(run, [-1])
                return network.hop(index, rows(values, nodes), rows(first, run), block)

            return compute

        first = self.features
        if type(network).begin is not Network.begin:
            first = by_runs(lambda run: network.begin(rows(self.features, run)))
        hidden = first
        for index in range(self._recipe.layers):
            hidden = by_runs(hop(index, hidden, first))
        return torch.from_numpy(by_runs(lambda run: network.end(torch.from_numpy(hidden[run]).to(device))))

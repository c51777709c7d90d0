"""The part of a graph that some nodes' outputs depend on, in the form that layers take."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graph_kernels.arrays import NO_INDEX, Indices, Integers
from graph_kernels.errors import CodedError
from graph_kernels.graph.adjacency import adjacency
from graph_kernels.graph.container import MAX_ELEMENTS, Graph
from graph_kernels.graph.projection import NEIGHBORS, PREDECESSORS
from graph_kernels.learning.dense import Input
from graph_kernels.learning.features import Features
from graph_kernels.learning.sampler import degrees_without_loops, neighborhood
from graph_kernels.learning.sparse import Pattern, Sparse, tensor_of


class Block:
    """One hop: a row for each target, and a column for each source. The targets are the first sources.

    Where a row holds only a sample of its node's neighbours, the sample is weighted to stand for them all.
    """

    def __init__(self, pattern: Pattern, degrees: Tensor, loops: bool) -> None:
        self.pattern = pattern
        self.num_targets = pattern.num_rows
        # Of the sources, in the whole graph.
        self._degrees = degrees
        self._loops = loops

    def first(self, num_targets: int) -> "Block":
        return Block(self.pattern.first(num_targets), self._degrees, self._loops)

    @cached_property
    def _drawn(self) -> Tensor:
        return (self.pattern.offsets.diff() - int(self._loops)).clamp_(min=1)

    def _by_row(self, values: Tensor) -> Tensor:
        return values.repeat_interleave(self.pattern.offsets.diff(), output_size=len(self.pattern.columns))

    @cached_property
    def mean(self) -> Sparse:
        return Sparse(self.pattern, self._by_row(1 / self._drawn))

    def _neighbors_stood_for(self) -> Tensor:
        weights = self._by_row(self._degrees[: self.num_targets] / self._drawn)
        if self._loops:
            weights[self.pattern.offsets[:-1]] = 1
        return weights

    @cached_property
    def sum(self) -> Sparse:
        return Sparse(self.pattern, self._neighbors_stood_for())

    @cached_property
    def normalized(self) -> Sparse:
        """Kipf and Welling's: the sum with self-loops, over the root of both ends' degrees."""
        scales = (self._degrees + 1).rsqrt()
        weights = self._by_row(scales[: self.num_targets]).mul_(scales.index_select(0, self.pattern.columns))
        return Sparse(self.pattern, weights.mul_(self._neighbors_stood_for()))

    @cached_property
    def edge_index(self) -> Tensor:
        return torch.stack([self.pattern.columns, self.pattern.rows]).long()


class Batch(NamedTuple):
    # The seeds come first.
    nodes: Indices
    # From the input's layer to the output's.
    blocks: list[Block]


class Surroundings:
    """Makes batches from a graph. Edges count once, unweighted, and both ways unless `directed`."""

    def __init__(self, graph: Graph, *, directed: bool, loops: bool, device: torch.device) -> None:
        self._rows = adjacency(graph, PREDECESSORS if directed else NEIGHBORS)
        if len(self._rows.neighbors) + graph.num_nodes > MAX_ELEMENTS:
            raise CodedError("LIMIT_EXCEEDED", f"Learning takes at most {MAX_ELEMENTS // 2:,} edges.")
        self._degrees = degrees_without_loops(self._rows)
        self._places = np.full(graph.num_nodes, NO_INDEX)
        self._loops = loops
        self.num_nodes = graph.num_nodes
        self.device = device

    def around(self, seeds: Integers, fanouts: Sequence[int], seed: int = 0) -> Batch:
        """A hop for each fanout. The seeds are distinct."""
        nodes, offsets, columns, sizes = neighborhood(
            self._rows, self._degrees, seeds, np.array(fanouts, np.int64), self._loops, seed, self._places
        )
        degrees = tensor_of(self._degrees[nodes].astype(np.float32), self.device)
        offsets, columns = offsets.view(np.int32), columns.view(np.int32)
        shapes = list(zip(sizes[:-1].tolist(), sizes[1:].tolist(), strict=True))
        blocks = {
            (targets, sources): Block(
                Pattern(offsets[: targets + 1], columns[: offsets[targets]], sources, self.device),
                degrees[:sources],
                self._loops,
            )
            for targets, sources in set(shapes)
        }
        return Batch(nodes, [blocks[shape] for shape in reversed(shapes)])

    def ranges(self, entries: int) -> Iterator[Integers]:
        """All the nodes, in runs that each have about this many edges."""
        ends = np.cumsum(self._degrees, dtype=np.int64) + np.arange(self.num_nodes)
        cuts = np.searchsorted(ends, np.arange(entries, ends[-1], entries))
        return filter(len, np.split(np.arange(self.num_nodes), cuts))


def as_input(features: Features, device: torch.device) -> Input:
    if isinstance(features, np.ndarray):
        return tensor_of(features.astype(np.float32, copy=False), device)
    return Sparse.of(features, device)

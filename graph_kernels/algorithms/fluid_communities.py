"""A given number of communities in a connected graph (Parés and others, "Fluid Communities", 2017).

Each fluid starts at a random node, and its density is one over its size. In a random order, each node joins
the fluid that is densest over itself and its neighbours, and stays if its own ties. A round visits only the
nodes at a border. Weights and self-loops play no part.
"""

from typing import NamedTuple

import numpy as np

from graph_kernels.arrays import Indices, Integers, Out
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.intrinsics import item_ahead, prefetch, signed
from graph_kernels.jit import kernel, subroutine


class Fluids(NamedTuple):
    labels: Indices
    rounds: int
    is_settled: bool


@subroutine
def _densest(own: int, met: Indices, num_met: int, counts: Out[Integers], sizes: Integers, dry: int) -> int:
    """Ties go to a random one, unless `own` is among them. Clears the counts."""
    best = own
    ties = 0
    for place in range(num_met):
        fluid = signed(met[place])
        if fluid in (dry, own):
            continue
        # Cross-multiplied, densities compare exactly however large the fluids are.
        lead = 1 if best == dry else counts[fluid] * sizes[best] - counts[best] * sizes[fluid]
        if lead > 0:
            best = fluid
            ties = 1
        elif lead == 0 and best != own:
            ties += 1
            if np.random.random() * ties < 1:
                best = fluid
    for place in range(num_met):
        counts[met[place]] = 0
    return best


@kernel()
def fluid_communities(rows: Adjacency, num_fluids: int, seed: int, max_work: int) -> Fluids:
    """Once `max_work` entries have been read the borders stand still, and the fluids only fill the rest."""
    offsets, neighbors, _ = rows
    num_nodes = len(offsets) - 1
    np.random.seed(seed)
    dry = num_fluids
    labels = np.full(num_nodes, dry, np.uint32)
    sizes = np.ones(num_fluids + 1, np.int64)
    counts = np.zeros(num_fluids + 1, np.int64)
    met = np.empty(num_fluids + 2, np.uint32)
    visits = np.random.permutation(num_nodes).astype(np.uint32)
    labels[visits[:num_fluids]] = np.arange(num_fluids)
    following = np.empty(num_nodes + 1, np.uint32)
    is_due = np.ones(num_nodes, np.uint8)
    num_visits = num_nodes
    rounds = 0
    has_moved = True
    while has_moved:
        has_moved = False
        rounds += 1
        num_following = 0
        np.random.shuffle(visits[:num_visits])
        for position in range(num_visits):
            prefetch(neighbors, offsets[item_ahead(visits, position)])
            node = visits[position]
            is_due[node] = 0
            own = signed(labels[node])
            if max_work < 0 and own != dry:
                continue
            max_work -= signed(offsets[node + 1] - offsets[node]) + 1
            met[0] = own
            num_met = counts[own] = 1
            for entry in range(offsets[node], offsets[node + 1]):
                fluid = labels[neighbors[entry]]
                met[num_met] = fluid
                num_met += counts[fluid] == 0
                counts[fluid] += neighbors[entry] != node
            best = _densest(own, met, num_met, counts, sizes, dry)
            if num_met > 1 or best != own:
                following[num_following] = node
                num_following += 1
                is_due[node] = 1
            if best == own:
                continue
            has_moved = True
            labels[node] = best
            sizes[best] += 1
            sizes[own] -= 1
            for entry in range(offsets[node], offsets[node + 1]):
                following[num_following] = neighbors[entry]
                num_following += 1 - signed(is_due[neighbors[entry]])
                is_due[neighbors[entry]] = 1
        num_visits = num_following
        visits[:num_visits] = following[:num_visits]
    return Fluids(labels, rounds, max_work >= 0)

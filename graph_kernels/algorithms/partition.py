"""Nodes divided into groups, numbered in the one way that components and communities share."""

from typing import NamedTuple

import numpy as np

from graph_kernels.arrays import Indices, Integers, Out
from graph_kernels.intrinsics import unsigned
from graph_kernels.jit import kernel


class Partition(NamedTuple):
    """Node i is in group `labels[i]`. Groups count from 0: largest first, ties by lowest node index."""

    labels: Indices
    sizes: Integers


@kernel()
def partition_from(labels: Out[Indices]) -> Partition:
    """Renumbers, in place, any labels that are below the number of nodes."""
    counts = np.zeros(len(labels), np.uint32)
    # One spare slot, because each label is written before it is known to be new.
    groups = np.empty(len(labels) + 1, np.uint32)
    num_groups = 0
    for label in labels:
        groups[unsigned(num_groups)] = label
        num_groups += counts[label] == 0
        counts[label] += 1

    # A counting sort by falling size. Being stable, it keeps ties in order of first appearance.
    largest = 0
    for group in groups[:num_groups]:
        largest = max(largest, counts[group])
    next_rank = np.zeros(largest + 1, np.uint32)
    for group in groups[:num_groups]:
        next_rank[counts[group]] += 1
    ranked = 0
    for size in range(largest, 0, -1):
        of_this_size = next_rank[size]
        next_rank[size] = ranked
        ranked += of_this_size

    sizes = np.empty(num_groups, np.int64)
    ranks = counts
    for group in groups[:num_groups]:
        size = counts[group]
        sizes[next_rank[size]] = size
        ranks[group] = next_rank[size]
        next_rank[size] += 1
    for node in range(len(labels)):
        labels[node] = ranks[labels[node]]
    return Partition(labels, sizes)

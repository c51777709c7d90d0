"""Seeded generators. Each returns a simple graph's edges as `(sources, targets)`, in random order."""

import numpy as np
from scipy.spatial import KDTree

from graph_kernels.arrays import Indices

Edges = tuple[Indices, Indices]


def rmat(scale: int, edge_factor: int = 16, seed: int = 1) -> Edges:
    """Graph500's directed power-law graph on 2 ** scale nodes, numbered at random. Many are isolated."""
    random = np.random.default_rng(seed)
    sources, targets = np.zeros((2, edge_factor << scale), np.uint32)
    for _ in range(scale):
        # The quadrants have probabilities 0.57, 0.19, 0.19 and 0.05.
        draw = random.random(len(sources), np.float32)
        lower = draw >= 0.76
        sources = 2 * sources + lower
        targets = 2 * targets + ((draw >= 0.95) | ((draw >= 0.57) & ~lower))
    numbers = random.permutation(1 << scale)
    return _simple(numbers[sources], numbers[targets], random)


def grid(side: int, seed: int = 1) -> Edges:
    """A road-like square of side ** 2 crossings, each street listed once. One street in ten is missing."""
    random = np.random.default_rng(seed)
    nodes = np.arange(side * side).reshape(side, side)
    sources = np.append(nodes[:, :-1], nodes[:-1])
    targets = np.append(nodes[:, 1:], nodes[1:])
    kept = random.random(len(sources)) < 0.9
    return _simple(sources[kept], targets[kept], random)


def planted(num_nodes: int, group_size: int = 200, seed: int = 1) -> Edges:
    """Undirected, with a mean degree near 16. Three edges in four lie within a group."""
    random = np.random.default_rng(seed)
    sources, anywhere = random.integers(0, num_nodes, (2, 8 * num_nodes))
    nearby = np.minimum(sources - sources % group_size + anywhere % group_size, num_nodes - 1)
    numbers = random.permutation(num_nodes)
    ends = numbers[[sources, np.where(random.random(len(sources)) < 0.75, nearby, anywhere)]]
    return _simple(ends.min(axis=0), ends.max(axis=0), random)


def geometric(num_nodes: int, seed: int = 1) -> Edges:
    """Undirected: random points in a square, each joined to the ten or so within a fixed distance."""
    random = np.random.default_rng(seed)
    pairs = KDTree(random.random((num_nodes, 2))).query_pairs(
        (10 / np.pi / num_nodes) ** 0.5, output_type="ndarray"
    )
    return _simple(pairs[:, 0], pairs[:, 1], random)


def bipartite(num_users: int, num_items: int, seed: int = 1) -> Edges:
    """Undirected: each user chooses about ten items, of which a few are very popular."""
    random = np.random.default_rng(seed)
    users = random.integers(0, num_users, 10 * num_users)
    items = random.permutation(num_items)[(num_items * random.random(len(users)) ** 3).astype(int)]
    return _simple(users, num_users + items, random)


def path(num_nodes: int, seed: int = 1) -> Edges:
    return _simple(np.arange(num_nodes - 1), np.arange(1, num_nodes), np.random.default_rng(seed))


def star(num_nodes: int, seed: int = 1) -> Edges:
    return _simple(np.zeros(num_nodes - 1, int), np.arange(1, num_nodes), np.random.default_rng(seed))


def _simple(sources: np.ndarray, targets: np.ndarray, random: np.random.Generator) -> Edges:
    pairs = np.sort((sources.astype(np.int64) << 32 | targets)[sources != targets])
    pairs = random.permutation(pairs[np.diff(pairs, prepend=-1) != 0])
    return (pairs >> 32).astype(np.uint32), pairs.astype(np.uint32)

"""Holds links out of a graph, and draws pairs that are not links.

A link is an unordered pair, known by its key. So holding one out removes its reverse and its parallel edges.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from graph_kernels.arrays import Integers
from graph_kernels.errors import CodedError
from graph_kernels.graph.container import Graph
from graph_kernels.learning.features import matrix_of
from graph_kernels.learning.splits import PARTS, Division, drawn, stored_parts

_USUAL_SHARES = (0.85, 0.05, 0.1)
# Where this share of all pairs is linked, the others are listed instead of drawn.
_DENSE = 0.25


class HeldOut(NamedTuple):
    # Rows of two nodes.
    positives: Integers
    # Likewise, or several such rows for each positive.
    negatives: Integers


class LinkSplit(NamedTuple):
    # Only the edges that may carry messages.
    graph: Graph
    train: Integers
    val: HeldOut
    test: HeldOut
    origin: str


def keys_of(both_ends: np.ndarray | Sequence[np.ndarray], num_nodes: int) -> Integers:
    ends, others = both_ends
    keys: Integers = np.minimum(ends, others).astype(np.int64) * num_nodes + np.maximum(ends, others)
    return keys


def pairs_of(keys: Integers, num_nodes: int) -> Integers:
    return np.stack(np.divmod(keys, num_nodes), axis=1)


def among(keys: Integers, sorted_keys: Integers) -> np.ndarray:
    if not len(sorted_keys):
        return np.zeros(len(keys), bool)
    return np.asarray(sorted_keys.take(np.searchsorted(sorted_keys, keys), mode="clip") == keys)


def without_links(graph: Graph, pairs: Integers) -> Graph:
    held = np.sort(keys_of(pairs.T, graph.num_nodes))
    kept = ~among(keys_of((graph.sources, graph.targets), graph.num_nodes), held)
    bare: dict[str, Any] = {"weights": None, "edge_ids": None, "edge_data": {}, "edge_properties": {}}
    return replace(graph, sources=graph.sources[kept], targets=graph.targets[kept], **bare)


def split_links(graph: Graph, division: Division, seed: int) -> LinkSplit:
    if division.folds:
        raise CodedError("INVALID_ARGUMENT", "Links are not split into folds. Give fractions, or `seeds`.")
    count = graph.num_nodes
    links = _distinct(keys_of((graph.sources, graph.targets), count), count)
    stored = {} if division.is_drawn else stored_parts(graph, division.name, of_edges=True)
    if stored:
        parts: dict[str, Integers] = {part: _pairs(stored[part]) for part in PARTS if part in stored}
    else:
        split = drawn(links, division.shares(_USUAL_SHARES), seed)
        parts = {part: pairs_of(keys, count) for part, keys in split._asdict().items()}
    val, test = (parts.get(part, np.empty((0, 2), np.int64)) for part in ("val", "test"))
    held = np.concatenate([val, test])
    held_keys = _distinct(keys_of(held.T, count), count)
    train = _distinct(keys_of(parts["train"].T, count), count) if "train" in parts else links
    train = train[~among(train, held_keys)]
    if not len(train):
        raise CodedError("INVALID_ARGUMENT", "The split leaves no link to train on.")

    lacking = sum(len(part) for name, part in (("val", val), ("test", test)) if f"{name}_neg" not in stored)
    known = _distinct(np.concatenate([links, train, held_keys]), count) if stored else links
    fresh = pairs_of(_unlinked(known, count, lacking, np.random.default_rng([seed, 1])), count)
    held_out = []
    for name, positives in (("val", val), ("test", test)):
        if f"{name}_neg" in stored:
            negatives = _given_negatives(stored[f"{name}_neg"], positives)
        else:
            negatives, fresh = np.split(fresh, [len(positives)])
        held_out.append(HeldOut(positives, negatives))
    origin = "the graph's own" if stored else "drawn by the seed"
    return LinkSplit(without_links(graph, held), train, held_out[0], held_out[1], origin)


def _distinct(keys: Integers, num_nodes: int) -> Integers:
    """Sorted, and without self-loops, whose keys are the multiples of num_nodes + 1."""
    keys = np.sort(keys[keys % (num_nodes + 1) != 0])
    return keys[np.flatnonzero(np.diff(keys, prepend=-1))]


def _unlinked(links: Integers, num_nodes: int, count: int, random: np.random.Generator) -> Integers:
    all_pairs = num_nodes * (num_nodes - 1) // 2
    if count > all_pairs - len(links):
        message = (
            f"Testing needs {count:,} pairs that are not linked, and there are {all_pairs - len(links):,}."
        )
        raise CodedError("INVALID_ARGUMENT", message)
    if len(links) + count > _DENSE * all_pairs:
        found = np.setdiff1d(keys_of(np.triu_indices(num_nodes, 1), num_nodes), links)
    else:
        found = np.empty(0, np.int64)
        while len(found) < count:
            keys = keys_of(random.integers(num_nodes, size=(2, 2 * count)), num_nodes)
            found = _distinct(np.concatenate([found, keys[~among(keys, links)]]), num_nodes)
    return random.permutation(found)[:count]


def _pairs(column: pa.Array) -> Integers:
    if not pa.types.is_fixed_size_list(column.type) or column.type.list_size != 2:
        raise CodedError("INVALID_ARGUMENT", "A split of edges must have a row of two nodes for each edge.")
    return matrix_of(column)


def _given_negatives(column: pa.Array, positives: Integers) -> Integers:
    """Pairs or, as in OGB, a row of false targets for the source of each positive."""
    if (
        pa.types.is_fixed_size_list(column.type)
        and column.type.list_size != 2
        and len(column) == len(positives)
    ):
        return np.stack(np.broadcast_arrays(positives[:, :1], matrix_of(column)), axis=2)
    return _pairs(column)

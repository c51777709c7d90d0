"""Sorts edges into rows, by node and then by neighbour, in linear time. Parallel edges keep their order.

Writing each edge straight to its row would miss the cache every time. So one pass deals the edges into
buckets of consecutive rows, and each bucket is then radix-sorted within the cache.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graph_kernels.arrays import Floats, Indices, Integers, Out
from graph_kernels.intrinsics import prefetch, signed, unsigned
from graph_kernels.jit import kernel, subroutine
from graph_kernels.threads import in_threads, thread_count

# A row's number within its bucket.
Lows = NDArray[np.uint16]

_BUCKET_ENTRIES = 1 << 14
# With more, the places that are being written would not stay in the cache.
_MOST_BUCKETS = 1 << 11
_DIGIT_BITS = 12
_PASSES = 4
_SHARES_A_THREAD = 4


class _Edges(NamedTuple):
    rows: Indices
    columns: Indices
    weights: Floats


def sorted_rows(
    num_nodes: int, rows: Indices, columns: Indices, weights: Floats, *, mirrored: bool
) -> tuple[Indices, Indices, Floats]:
    """Offsets, neighbours and any weights. If `mirrored`, each edge but a self-loop goes both ways."""
    entries = len(rows) << mirrored
    work, wanted_buckets = _PASSES * entries, min(entries // _BUCKET_ENTRIES + 1, _MOST_BUCKETS)
    shift = min((num_nodes // wanted_buckets).bit_length(), 16)
    num_buckets, threads = (num_nodes >> shift) + 1, thread_count(work)
    cuts = np.linspace(0, len(rows), threads + 1, dtype=int)
    parts = [_Edges(rows[a:b], columns[a:b], weights[a:b]) for a, b in pairwise(cuts)]

    counts = np.array(list(in_threads(lambda part: _count(part, mirrored, shift, num_buckets), parts, work)))
    starts = np.append(0, counts.sum(axis=0).cumsum())
    cursors = starts[:-1] + counts.cumsum(axis=0) - counts
    # NumPy, unlike numba, asks for huge pages, in which scattered writes and later reads are quicker.
    lows, neighbors = np.empty(starts[-1], np.uint16), np.empty(starts[-1], np.uint32)
    row_weights, offsets = np.empty(starts[-1] if len(weights) else 0), np.zeros(num_nodes + 1, np.uint32)

    def deal(part: int) -> None:
        _deal(parts[part], mirrored, shift, cursors[part], lows, neighbors, row_weights)

    def sort(buckets: tuple[int, int]) -> None:
        _sort(starts, *buckets, shift, num_nodes.bit_length(), lows, neighbors, row_weights, offsets[1:])

    list(in_threads(deal, range(threads), work))
    shares = np.searchsorted(starts, np.linspace(0, starts[-1], threads * _SHARES_A_THREAD + 1))
    list(in_threads(sort, list(pairwise(np.unique(shares).tolist())), work))
    return np.cumsum(offsets, out=offsets), neighbors, row_weights


@kernel()
def _count(edges: _Edges, mirrored: bool, shift: int, num_buckets: int) -> Integers:
    rows, columns, _ = edges
    counts = np.zeros(num_buckets, np.int64)
    for edge in range(len(rows)):
        counts[unsigned(rows[edge] >> shift)] += 1
        if mirrored:
            counts[unsigned(columns[edge] >> shift)] += rows[edge] != columns[edge]
    return counts


@kernel()
def _deal(
    edges: _Edges,
    mirrored: bool,
    shift: int,
    cursors: Out[Integers],
    lows: Out[Lows],
    neighbors: Out[Indices],
    row_weights: Out[Floats],
) -> None:
    rows, columns, weights = edges
    for edge in range(len(rows)):
        row, column = rows[edge], columns[edge]
        for _ in range(2 if mirrored and row != column else 1):
            slot = cursors[unsigned(row >> shift)]
            cursors[unsigned(row >> shift)] = slot + 1
            lows[unsigned(slot)] = row & ((1 << shift) - 1)
            neighbors[unsigned(slot)] = column
            # The processor cannot follow so many streams by itself.
            prefetch(lows, slot + 32)
            prefetch(neighbors, slot + 16)
            if len(weights):
                row_weights[unsigned(slot)] = weights[edge]
                prefetch(row_weights, slot + 8)
            row, column = column, row


@subroutine
def _sort_by_digit(
    keys: Integers, weights: Floats, shift: int, places: Out[Indices], new_keys: Integers, new_weights: Floats
) -> None:
    """`places` has an item for each value of the digit, which starts at bit `shift`."""
    mask = len(places) - 1
    places.fill(0)
    for key in keys:
        places[unsigned(key >> shift & mask)] += 1
    total = 0
    for digit in range(len(places)):
        count = places[digit]
        places[digit] = total
        total += count
    for entry in range(len(keys)):
        digit = unsigned(keys[entry] >> shift & mask)
        place = places[digit]
        places[digit] = place + 1
        new_keys[place] = keys[entry]
        if len(weights):
            new_weights[place] = weights[entry]


@kernel()
def _sort(
    starts: Integers,
    first: int,
    last: int,
    shift: int,
    node_bits: int,
    lows: Lows,
    neighbors: Out[Indices],
    weights: Out[Floats],
    degrees: Out[Indices],
) -> None:
    """Sorts a range of buckets in place, and counts their rows' entries."""
    largest = 0
    for bucket in range(first, last):
        largest = max(largest, starts[bucket + 1] - starts[bucket])
    key_room, spare_key_room = np.empty(largest, np.int64), np.empty(largest, np.int64)
    spare_weight_room = np.empty(min(largest, len(weights)), np.float64)
    passes = (shift + node_bits + _DIGIT_BITS - 1) // _DIGIT_BITS
    digit_bits = (shift + node_bits + passes - 1) // passes
    places = np.empty(1 << digit_bits, np.uint32)
    for bucket in range(first, last):
        start, end = starts[bucket], starts[bucket + 1]
        keys, spare_keys = key_room[: end - start], spare_key_room[: end - start]
        carried, spare_weights = weights[start:end], spare_weight_room[: end - start]
        for entry in range(len(keys)):
            keys[entry] = signed(lows[unsigned(start + entry)]) << node_bits
            keys[entry] |= neighbors[unsigned(start + entry)]
            degrees[unsigned((bucket << shift) + lows[unsigned(start + entry)])] += 1
        for digit in range(passes):
            _sort_by_digit(keys, carried, digit * digit_bits, places, spare_keys, spare_weights)
            keys, spare_keys = spare_keys, keys
            carried, spare_weights = spare_weights, carried
        for entry in range(len(keys)):
            neighbors[unsigned(start + entry)] = keys[entry] & ((1 << node_bits) - 1)
        for entry in range(len(carried)):
            weights[unsigned(start + entry)] = carried[entry]

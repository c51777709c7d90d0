"""Kernels that compare a query with every item. Each reads its input once."""

import numpy as np
from numpy.typing import NDArray

from graph_kernels.arrays import Bytes, Integers
from graph_kernels.jit import kernel


@kernel()
def shared_pairs(offsets: Integers, text: Bytes, weights: Bytes, length: int) -> NDArray[np.float32]:
    """Dice's coefficient of each text's pairs of bytes with those of a query of this length.

    `weights` has, for each pair, 2 if the query has it and 1 if it nearly does. Zero stands for either end.
    """
    scores = np.empty(len(offsets) - 1, np.float32)
    for item in range(len(scores)):
        start, stop = np.uint64(offsets[item]), np.uint64(offsets[item + 1])
        shared, previous = 0, np.uint64(0)
        for position in range(start, stop):
            byte = np.uint64(text[position])
            shared += weights[previous | byte]
            previous = byte << np.uint64(8)
        shared += weights[previous]
        scores[item] = np.float32(min(shared, 2 * length + 2)) / np.float32(int(stop - start) + length + 2)
    return scores


@kernel(fastmath=True)
def dot_rows(rows: NDArray[np.int8], query: NDArray[np.float32]) -> NDArray[np.float32]:
    """`rows` lie end to end, each as long as the query."""
    products = np.empty(len(rows) // len(query), np.float32)
    for item in range(len(products)):
        row = rows[item * len(query) : (item + 1) * len(query)]
        total = np.float32(0)
        for place in range(len(query)):
            total += np.float32(row[place]) * query[place]
        products[item] = total
    return products

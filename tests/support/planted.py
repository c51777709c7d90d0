"""A graph of any size whose components, PageRank and communities are known.

It is 100 copies of one directed graph, with shuffled names and rows. That has four random blocks, joined in a
ring by single edges, which is too little for Louvain to merge them once a block has hundreds of nodes.
"""

import numpy as np
import pyarrow as pa
import pyarrow.csv
import scipy.sparse

COPIES, BLOCKS, EDGES_A_NODE = 100, 4, 10
# A prime, so stepping by it visits every row once.
_STRIDE = 2_147_483_647


class Planted:
    def __init__(self, num_edges):
        random = np.random.default_rng(0)
        self.num_edges, self.num_nodes = num_edges, num_edges // EDGES_A_NODE
        self._size = self.num_nodes // COPIES
        self._block = block = self._size // BLOCKS
        self._sources = np.repeat(np.arange(self._size), EDGES_A_NODE)
        # Low numbers are hubs.
        inside = (block * random.random(len(self._sources)) ** 2).astype(int)
        self._targets = self._sources // block * block + inside
        self._targets[:: block * EDGES_A_NODE] = np.roll(np.arange(BLOCKS), 1) * block
        self._names = random.permutation(self.num_nodes)

    def tables(self, rows=1 << 22):
        for first in range(0, self.num_edges, rows):
            order = np.arange(first, min(first + rows, self.num_edges)) * _STRIDE % self.num_edges
            copy, edge = np.divmod(order, len(self._sources))
            ends = (self._names[copy * self._size + end[edge]] for end in (self._sources, self._targets))
            yield pa.table(list(ends), names=["source", "target"])

    def csv_parts(self):
        for number, table in enumerate(self.tables()):
            sink = pa.BufferOutputStream()
            pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(include_header=not number))
            yield sink.getvalue().to_pybytes()

    def has_groups(self, names, labels, kind):
        """Whether the labels are the `component`s or the `community`s, under any numbers."""
        expected = self._places(names) // (self._size if kind == "component" else self._block)
        label_of = np.zeros(expected.max() + 1, int)
        label_of[expected] = labels
        return bool((label_of[expected] == labels).all()) and len(set(label_of)) == len(label_of)

    def pagerank_error(self, names, scores):
        shares = np.full(len(self._sources), 1 / EDGES_A_NODE)
        walk = scipy.sparse.csr_array((shares, (self._targets, self._sources)), (self._size, self._size))
        expected = np.full(self._size, 1 / self._size)
        for _ in range(150):
            expected = 0.85 * (walk @ expected) + 0.15 / self._size
        return float(np.abs(expected[self._places(names) % self._size] / COPIES - scores).sum())

    def _places(self, names):
        numbers = names.cast(pa.int64()).to_numpy()
        assert len(numbers) == self.num_nodes
        places = np.empty_like(self._names)
        places[self._names] = np.arange(self.num_nodes)
        return places[numbers]

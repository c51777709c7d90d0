"""Reading the answers of tools with many methods."""

import networkx as nx
import numpy as np
import pytest

from graph_kernels.errors import CodedError
from graph_kernels.graph.projection import Projection
from tests.support.graphs import graph_of, projected, random_graphs
from tests.support.tools import Bench


class Asker:
    """Asks one tool about one graph. Replies hold the whole table, with nodes as numbers."""

    def __init__(self, folder, tool, graph):
        self.bench, self.tool, self.graph = Bench(folder, graph), tool, graph

    def __call__(self, method, **arguments):
        reply = self.bench.call(self.tool, method=method, **arguments)
        reply["rows"] = [
            {
                name: int(cell) if isinstance(cell, str) and name != "value" else cell
                for name, cell in row.items()
            }
            for row in self.bench.table(reply)
        ]
        return reply

    def value(self, method, **arguments):
        return self(method, **arguments)["value"]

    def tuples(self, method, *columns, **arguments):
        return [tuple(row[name] for name in columns) for row in self(method, **arguments)["rows"]]

    def nodes(self, method, **arguments):
        return [row["node"] for row in self(method, **arguments)["rows"]]

    def edges(self, method, **arguments):
        return self.tuples(method, "source", "target", **arguments)

    def scores(self, method, column="value", **arguments):
        return dict(self.tuples(method, "node", column, **arguments))

    def groups(self, method, heading, **arguments):
        groups = {}
        for number, node in self.tuples(method, heading, "node", **arguments):
            groups.setdefault(number, []).append(node)
        return list(groups.values())

    def refusal(self, method, **arguments):
        with pytest.raises(CodedError) as caught:
            self(method, **arguments)
        return caught.value

    def oracle(self, direction="out", rule="simple", loops=True):
        """The graph as NetworkX should see it."""
        graph = projected(self.graph, Projection(direction, rule, weighted=rule != "simple"))
        if not loops:
            graph.remove_edges_from(list(nx.selfloop_edges(graph)))
        return graph


def unordered(groups):
    return sorted(map(sorted, groups))


def in_order(graph):
    """With each node's edges in the order of their other ends, on which NetworkX's ties depend."""
    ordered = type(graph)()
    ordered.add_nodes_from(graph)
    ordered.add_edges_from(sorted(graph.edges()))
    return ordered


def from_networkx(graph, weights=None):
    edges = np.array(nx.convert_node_labels_to_integers(graph).edges, int).reshape(-1, 2)
    return graph_of(len(graph), *edges.T, weights, "directed" if graph.is_directed() else "undirected")


def askers(folder, tool, kind, weights="none"):
    """One for each generated graph: empty, disconnected, with self-loops, with parallel edges, connected."""
    graphs = [graph_of(0, [], [], kind=kind), *random_graphs(kind, weights)]
    return [Asker(folder, tool, graph) for graph in graphs]

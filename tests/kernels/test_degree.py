import itertools

import numpy as np

from graph_kernels.algorithms.degree import degrees, projected_degrees
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection
from tests.support.graphs import every_kind, multigraph, projected, random_graphs

DIRECTIONS = ("out", "in", "both")


def values(view):
    return [degree for _, degree in view(weight="weight")]


@every_kind
def test_every_edge_counts(kind, weights):
    for graph, direction, weighted in itertools.product(
        random_graphs(kind, weights), DIRECTIONS, (True, False)
    ):
        oracle = multigraph(graph, weighted)
        view = getattr(oracle, f"{direction}_degree", oracle.degree)
        np.testing.assert_allclose(degrees(graph, direction, weighted=weighted), values(view), rtol=1e-13)


@every_kind
def test_projected_degrees_count_merged_edges(kind, weights):
    for graph, direction, rule in itertools.product(
        random_graphs(kind, weights), DIRECTIONS, ("max", "sum", "simple")
    ):
        projection = Projection(direction, rule, True)
        oracle = projected(graph, projection)
        view = getattr(oracle, "out_degree", oracle.degree)
        np.testing.assert_allclose(projected_degrees(graph, projection), values(view), rtol=1e-13)


def test_empty_graph():
    assert len(degrees(Graph.empty(), "both", weighted=True)) == 0
    assert len(projected_degrees(Graph.empty(), Projection("both", "sum", True))) == 0

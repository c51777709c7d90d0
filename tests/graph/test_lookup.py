import math

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph_kernels.errors import CodedError, NeedsWorker
from graph_kernels.graph import lookup
from graph_kernels.graph.container import Graph
from graph_kernels.graph.names import find_node

NODES = 7
edge_lists = st.lists(st.tuples(st.integers(0, NODES - 1), st.integers(0, NODES - 1)), max_size=16)


def build(edges, directed=True, names=tuple("abcdefg")):
    sources, targets = np.array(edges, np.uint32).reshape(-1, 2).T
    kinds = ("directed", "asymmetric") if directed else ("undirected", "single")
    return Graph(pa.array(names, pa.large_string()), sources, targets, *kinds)


@given(edge_lists, st.booleans(), st.sampled_from(["out", "in", "both"]), st.integers(1, 4))
def test_lookups_agree_with_networkx(edges, directed, direction, hops):
    graph, oracle = build(edges, directed), nx.MultiDiGraph() if directed else nx.MultiGraph()
    oracle.add_nodes_from(range(NODES))
    oracle.add_edges_from((*edge, position, {}) for position, edge in enumerate(edges))
    followed = oracle
    if directed and direction != "out":
        followed = oracle.reverse() if direction == "in" else oracle.to_undirected()
    for node in oracle:
        degrees = lookup.degrees_of(graph, node)
        assert degrees.leaving + degrees.arriving == oracle.degree(node)
        assert not directed or degrees.leaving == oracle.out_degree(node)
        assert degrees.num_neighbors == len(set(nx.all_neighbors(oracle, node)))
        for other in oracle:
            assert lookup.edges_between(graph, node, other, math.inf).tolist() == sorted(
                oracle[node].get(other, ())
            )
        expected = nx.single_source_shortest_path_length(followed, node, hops) | {node: 1}
        if not oracle.has_edge(node, node):
            del expected[node]
        nodes, distances = lookup.neighbors(graph, node, direction, hops, math.inf)
        assert sorted(zip(nodes.tolist(), distances.tolist(), strict=True)) == sorted(expected.items())


@given(st.lists(st.text(), unique=True, min_size=2))
def test_every_name_is_found_and_no_other(names):
    graph = build([], names=pa.array(names, pa.large_string())[1:])
    assert [find_node(graph, name) for name in names[1:]] == list(range(len(names) - 1))
    with pytest.raises(CodedError, match="There is no node"):
        find_node(graph, names[0])


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(CodedError, match="Nearest names: 'Valjean'"):
        find_node(build([], names=["Javert", "Valjean", "Cosette"]), "valjaen")


def test_work_over_the_budget_is_left_to_a_worker():
    graph = build([(0, 1)] * 2000)
    with pytest.raises(NeedsWorker):
        lookup.edges_between(graph, 0, 1, budget=1999)
    with pytest.raises(NeedsWorker):
        lookup.neighbors(graph, 0, "out", 1, budget=1999)

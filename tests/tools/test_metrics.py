import json
from functools import partial

import networkx as nx
import numpy as np
import pytest

from graph_kernels.graph.container import Graph
from runtime.tools.algorithms import extremes
from tests.support.graphs import STORAGE, every_kind, graph_of, multigraph, random_graph, random_graphs
from tests.support.methods import Asker
from tests.support.tools import Bench


@pytest.fixture
def ask_about(tmp_path):
    return partial(Asker, tmp_path, "global_metrics")


@pytest.mark.parametrize("kind", STORAGE)
def test_density_and_triangles(ask_about, kind):
    for ask in map(ask_about, random_graphs(kind, "real")):
        assert ask.value("density") == pytest.approx(nx.density(multigraph(ask.graph)))
        merged = ask.value("density", treat_as_undirected=True, parallel_edges="simple")
        assert merged == pytest.approx(nx.density(ask.oracle("both")))
        assert ask.value("transitivity", parallel_edges="sum") == pytest.approx(nx.transitivity(ask.oracle()))
        either_way = ask.value("transitivity", treat_as_undirected=True)
        assert either_way == pytest.approx(nx.transitivity(ask.oracle("both")))
        assert ask.value("average_clustering") == pytest.approx(nx.average_clustering(ask.oracle()))


@every_kind
def test_assortativity(ask_about, kind, weights):
    for ask in map(ask_about, random_graphs(kind, weights)[::2]):
        for weight in (None, "weight"):
            pairs = np.array(list(nx.node_degree_xy(multigraph(ask.graph), weight=weight)))
            varies = len(pairs) and np.ptp(pairs, axis=0).all()
            expected = pytest.approx(np.corrcoef(pairs.T)[0, 1]) if varies else None
            assert ask.value("degree_assortativity", use_weight=bool(weight)) == expected


@every_kind
def test_diameter_and_radius(ask_about, kind, weights):
    for ask in map(ask_about, [*random_graphs(kind, weights), random_graph(40, 400, kind, weights)]):
        costs = ask.oracle(rule="min")
        if not nx.is_strongly_connected(costs.to_directed()):
            assert "connected" in ask.refusal("diameter").message
            continue
        for weight in (None, "weight"):
            farthest = nx.eccentricity(costs, weight=weight).values()
            assert ask.value("diameter", use_weight=bool(weight)) == pytest.approx(max(farthest), rel=1e-12)
            assert ask.value("radius", use_weight=bool(weight)) == pytest.approx(min(farthest), rel=1e-12)


def test_a_diameter_that_bounds_cannot_settle(ask_about, monkeypatch):
    ask = ask_about(graph_of(300, np.arange(300), np.roll(np.arange(300), 1), kind="undirected"))
    assert (ask.value("diameter"), ask.value("radius")) == (150, 150)
    monkeypatch.setattr(extremes, "_SEARCH_SECONDS", 0)
    evidence = ask("diameter")["evidence"]
    assert evidence["exactness"] == "bounded"
    assert "from 150 to" in evidence["notes"][-1]
    assert ask.value("diameter", strict=True) == 150


def test_the_empty_graph(ask_about):
    ask = ask_about(Graph.empty())
    assert [ask.value(method) for method in ("density", "transitivity", "average_clustering")] == [0, 0, 0]
    assert ask.value("degree_assortativity") is None
    assert ask.refusal("radius").code == "UNSUPPORTED_GRAPH"
    assert ask.bench.call("degree_analysis")["mean"] is None


@every_kind
def test_degree_analysis(tmp_path, kind, weights):
    for graph in random_graphs(kind, weights)[::2]:
        bench, oracle = Bench(tmp_path, graph), multigraph(graph)
        for weight in (None, "weight"):
            reply = bench.call("degree_analysis", use_weight=bool(weight))
            views = {"value": oracle.degree}
            if graph.is_directed:
                views |= {"in_degree": oracle.in_degree, "out_degree": oracle.out_degree}
            rows = bench.table(reply)
            for column, view in views.items():
                assert {int(row["node"]): row[column] for row in rows} == pytest.approx(
                    dict(view(weight=weight))
                )
            values = np.array([row["value"] for row in rows])
            summary = [reply[name] for name in ("min", "max", "mean", "median", "standard_deviation")]
            assert summary == pytest.approx([f(values) for f in (min, max, np.mean, np.median, np.std)])
            assert sum(part["count"] for part in reply["distribution"]) == graph.num_nodes
            for part in reply["distribution"]:
                assert part["count"] == ((part["min"] <= values) & (values <= part["max"])).sum()
            assert len(json.dumps(reply)) < 8000

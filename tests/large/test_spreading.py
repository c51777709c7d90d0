"""By partition and on several machines, answers are those of one machine that holds the whole graph."""

import pickle
from contextlib import contextmanager

import numpy as np
import pytest

from graph_kernels.spread import CREW
from runtime.config import Settings
from runtime.jobs.crew import ClusterCrew
from runtime.jobs.ports import WorkerLost
from runtime.replies import parse
from runtime.scheduling.admission import Lane, Ticket
from runtime.scheduling.placement import Placement
from runtime.sessions.graphs import OpenGraphs
from runtime.store.blobs import Blobs
from runtime.tools.catalog import CATALOG
from tests.support.graphs import STORAGE, random_graph
from tests.support.tools import Bench

BY_PARTITION = [
    ("graph_connectivity", {}),
    ("degree_analysis", {"parallel_edges": "max", "use_weight": True}),
    ("degree_analysis", {"treat_as_undirected": True}),
    ("node_centrality", {}),
    ("node_centrality", {"personalization": {"3": 1}, "parallel_edges": "min", "treat_as_undirected": True}),
]


class PicklingHelpers:
    """Two machines with caches of their own. One is slow to get ready, and the other dies."""

    def __init__(self, blobs, dies_after):
        self.graphs = {
            n: OpenGraphs(Blobs(blobs.root, blobs.root / n), may_build=True) for n in ("slow", "frail")
        }
        self.running, self.done, self.asked = {}, {"slow": [], "frail": []}, 0
        self._dies_after = dies_after

    def borrow(self):
        return {"slow": 2, "frail": 1}

    def start(self, node, plan, share):
        assert node not in self.running
        self.running[node] = pickle.dumps((plan, share))

    def is_done(self, node):
        self.asked += 1
        return node == "frail" or self.asked > 4

    def collect(self, node):
        plan, share = pickle.loads(self.running.pop(node))
        if node == "frail" and len(self.done[node]) == self._dies_after:
            raise WorkerLost
        self.done[node] += list(share.items)
        return share.compute(plan, self.graphs[node])


@contextmanager
def on_cluster(bench, worth_seconds=0, dies_after=1):
    helpers = PicklingHelpers(bench.graphs.blobs, dies_after)
    token = CREW.set(ClusterCrew(helpers, bench.graphs, 1, worth_seconds))
    try:
        yield helpers
    finally:
        CREW.reset(token)


def by_node(bench, tool, arguments):
    rows = bench.table(bench.call(tool, **arguments))
    return np.array([list(row.values())[1:] for row in sorted(rows, key=lambda row: row["node"])])


@pytest.mark.parametrize("kind", STORAGE)
@pytest.mark.parametrize("weights", ["none", "zeros"])
def test_a_graph_that_exceeds_memory_is_taken_by_partition(tmp_path, kind, weights):
    bench = Bench(tmp_path, random_graph(300, 330, kind, weights))
    memory_bytes = 300 * 128 + 20_000
    for tool, arguments in BY_PARTITION:
        estimate = CATALOG[tool].estimate(parse(CATALOG[tool].arguments, arguments), bench.manifest)
        assert estimate.memory_within(memory_bytes) == memory_bytes < estimate.memory_bytes
        bench.settings = None
        whole = by_node(bench, tool, arguments)
        bench.settings = Settings(job_memory_bytes=memory_bytes)
        alone = by_node(bench, tool, arguments)
        assert np.abs(alone - whole).sum() <= (1e-5 if tool == "node_centrality" else 0)
        with on_cluster(bench) as helpers:
            assert (by_node(bench, tool, arguments) == alone).all()
        assert helpers.done["slow"] or (kind, arguments) == ("undirected", {"treat_as_undirected": True})


@pytest.mark.parametrize("arguments", [{"method": "strong"}, {"edge_types": ["a"]}])
def test_what_cannot_be_partitioned_asks_for_all_its_memory(tmp_path, arguments):
    tool, manifest = CATALOG["graph_connectivity"], Bench(tmp_path, random_graph(300, 330)).manifest
    assert tool.estimate(parse(tool.arguments, arguments), manifest).memory_within(58_400) > 58_400


@pytest.mark.parametrize("worth_seconds", [0, 1e-12])
@pytest.mark.parametrize(
    ("size", "arguments"),
    [
        ((200, 900), {"method": "betweenness"}),
        ((200, 900), {"method": "load", "samples": 150, "treat_as_undirected": True}),
        ((500, 1500), {"method": "closeness", "use_weight": True}),
        ((1500, 150_000), {"method": "triangles"}),
    ],
)
def test_shares_add_up_to_the_same_bits(tmp_path, size, arguments, worth_seconds, monkeypatch):
    monkeypatch.setattr("runtime.jobs.crew._ROUND_SECONDS", 0)
    bench = Bench(tmp_path, random_graph(*size, weights="real"))
    alone = by_node(bench, "node_centrality", arguments)
    with on_cluster(bench, worth_seconds) as helpers:
        assert (by_node(bench, "node_centrality", arguments) == alone).all()
    assert len(helpers.done["slow"]) > len(helpers.done["frail"]) == 1


@pytest.mark.parametrize(("worth_seconds", "arguments"), [(60, {}), (0, {"edge_where": "weight > 1"})])
def test_quick_work_and_filtered_graphs_stay_at_home(tmp_path, worth_seconds, arguments):
    bench = Bench(tmp_path, random_graph(200, 900, weights="real"))
    with on_cluster(bench, worth_seconds) as helpers:
        bench.call("node_centrality", method="betweenness", **arguments)
    assert helpers.done == {"slow": [], "frail": []}


def test_an_idle_node_is_lent_to_one_job_until_that_ends():
    placement = Placement({"a": 2, "b": 2, "c": 4, "head": 0}, 100)
    for job, home in (("first", "a"), ("second", "b")):
        placement.place(Ticket(job, None, Lane.HEAVY, None, None, home=home))
    assert (placement.lend("first"), placement.lend("second")) == ({"c": 4}, {})
    placement.release(["first"])
    assert (placement.lend("first"), placement.lend("second")) == ({}, {"a": 2, "c": 4})

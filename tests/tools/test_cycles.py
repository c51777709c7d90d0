import json
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import groupby

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

from graph_kernels.errors import CodedError
from graph_kernels.graph.projection import Projection
from runtime.tools.algorithms import cycles
from tests.support.graphs import STORAGE, graph_of, path_graph, projected, random_graph
from tests.support.tools import Bench

SIZES = [(0, 0), (3, 0), (1, 2), (40, 36), (6, 30), (11, 20), (14, 22)]


def small_graphs(kind):
    return [random_graph(*size, kind, seed=seed) for size in SIZES for seed in range(3)]


def rings_of(bench, graph, reply):
    """Each cycle's edge ids, once its rows are seen to form a ring of those edges."""
    rings = []
    for _, group in groupby(bench.table(reply), lambda row: row["cycle"]):
        rows = list(group)
        assert [row["position"] for row in rows] == list(range(len(rows)))
        assert len({row["source"] for row in rows}) == len(rows)
        for row, following in zip(rows, rows[1:] + rows[:1], strict=True):
            assert row["target"] == following["source"]
            stored = [int(ends[row["edge_id"]]) for ends in (graph.sources, graph.targets)]
            walked = [int(row["source"]), int(row["target"])]
            assert walked == stored or (reply["evidence"]["direction"], walked) == (
                "undirected",
                stored[::-1],
            )
        rings.append(tuple(row["edge_id"] for row in rows))
    return rings


@pytest.mark.parametrize("kind", STORAGE)
@pytest.mark.parametrize("undirected", [False, True])
def test_cycles_are_networkxs(tmp_path, kind, undirected):
    for graph in small_graphs(kind):
        bench = Bench(tmp_path, graph)
        oracle = projected(graph, Projection("both" if undirected else "out", "simple", weighted=False))
        every = list(nx.simple_cycles(oracle))
        for low, high in [(1, None), (3, 4), (5, None)]:
            reply = bench.call("find_cycles", min_length=low, max_length=high, treat_as_undirected=undirected)
            rings = rings_of(bench, graph, reply)
            assert reply["evidence"]["exactness"] == "exact"
            assert len({frozenset(ring) for ring in rings}) == len(rings) == reply["value"]
            assert sorted(map(len, rings)) == sorted(n for n in map(len, every) if low <= n <= (high or n))
        reply = bench.call("maximum_cycle", treat_as_undirected=undirected, strict=True)
        assert reply["value"] == max(map(len, every), default=0)
        assert [len(ring) for ring in rings_of(bench, graph, reply)] == [reply["value"]] * reply["found"]


def rings_in_time(graph, days, span):
    """By trying every way on from every edge."""
    steps = [
        (edge, *ends)
        for edge, pair in enumerate(zip(graph.sources.tolist(), graph.targets.tolist(), strict=True))
        for ends in ({pair} if graph.is_directed else {pair, pair[::-1]})
        if days[edge] is not None
    ]

    def extend(ring, nodes):
        if nodes[-1] == nodes[0]:
            yield ring
            return
        for edge, tail, head in steps:
            in_time = days[ring[-1]] < days[edge] <= days[ring[0]] + span
            if tail == nodes[-1] and head not in nodes[1:] and in_time:
                yield from extend((*ring, edge), [*nodes, head])

    return sorted(ring for edge, *ends in steps for ring in extend((edge,), ends))


TIMES = {
    "integer": lambda day: day - 5,
    "real": lambda day: day + 0.5,
    "decimal": lambda day: Decimal(day) + Decimal("0.25"),
    "date": lambda day: date(1969, 12, 25) + timedelta(day),
    "timestamp": lambda day: datetime(2024, 1, 1, 9, tzinfo=UTC) + timedelta(day),
}


@pytest.mark.parametrize("kind", ["directed", "undirected"])
@pytest.mark.parametrize("time", TIMES)
def test_rings_in_time(tmp_path, kind, time):
    for seed, size in enumerate([(6, 40), (12, 60), (30, 90)]):
        days = [day or None for day in np.random.default_rng(seed).integers(0, 20, size[1]).tolist()]
        column = pa.array([day and TIMES[time](day) for day in days])
        graph = replace(random_graph(*size, kind, seed=seed), edge_properties={"at": column})
        bench = Bench(tmp_path, graph)
        for span in (None, 0, 6, 6.5, 1e300):
            reply = bench.call("find_cycles", time_property="at", max_span=span, strict=True)
            expected = rings_in_time(graph, days, 99 if span is None else span)
            assert sorted(rings_of(bench, graph, reply)) == expected


def test_a_search_that_stops_early_says_so(tmp_path, monkeypatch):
    graph = random_graph(300, 3000)
    bench = Bench(tmp_path, graph)
    reply = bench.call("find_cycles", max_results=500)
    assert (reply["value"], reply["evidence"]["exactness"]) == (500, "bounded")
    assert max(map(len, rings_of(bench, graph, reply))) == 3
    with pytest.raises(CodedError, match="strict"):
        bench.call("find_cycles", max_results=500, strict=True)
    monkeypatch.setattr(cycles, "effort", lambda *_: 50)
    reply = bench.call("find_cycles", min_length=40)
    assert (reply["value"], reply["evidence"]["exactness"]) == (0, "bounded")
    assert "proves nothing" in reply["evidence"]["notes"][-1]
    reply = bench.call("maximum_cycle")
    assert reply["evidence"]["exactness"] == "bounded"
    assert len(rings_of(bench, graph, reply)[0]) == reply["value"] > 100


@pytest.mark.parametrize("kind", ["directed", "undirected"])
def test_a_long_ring_is_found_and_its_reply_is_small(tmp_path, kind):
    size = 50_000
    bench = Bench(tmp_path, graph_of(size, np.arange(size), np.roll(np.arange(size), 1), kind=kind))
    for tool in ("find_cycles", "maximum_cycle"):
        reply = bench.call(tool)
        assert (reply["total"], reply["evidence"]["exactness"]) == (size, "exact")
        assert len(json.dumps(reply)) < 8000


@pytest.mark.parametrize(
    "arguments",
    [
        {"min_length": 3, "max_length": 2},
        {"max_span": 1},
        {"time_property": "absent"},
        {"time_property": "note"},
    ],
)
def test_bad_arguments(tmp_path, arguments):
    graph = replace(path_graph(2), edge_properties={"note": pa.array(["noon"])})
    with pytest.raises(CodedError) as caught:
        Bench(tmp_path, graph).call("find_cycles", **arguments)
    assert caught.value.code == "INVALID_ARGUMENT"

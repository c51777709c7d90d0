from dataclasses import replace

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet
import pytest

from graph_kernels.errors import CodedError
from runtime.replies import parse
from runtime.tools import methods
from runtime.tools.catalog import CATALOG
from tests.support.every_method import UNSUITABLE, every_method
from tests.support.graphs import random_graph
from tests.support.planted import Planted
from tests.support.tools import Bench

RUN = "run_large_graph_algorithm"


def test_the_known_answers_come_from_the_version_named(bench):
    planted = Planted(1_000_000)
    bench.call("prepare_large_graph", filename=bench.upload("e.csv", b"".join(planted.csv_parts())))
    bench.call("load_graph", edge_text="a b")

    def answer(tool, column):
        reply = bench.call(RUN, graph_version=1, tool=tool, arguments={"limit": 3})
        artifact = bench.call("get_large_graph_artifact", result_id=reply["result_id"])
        assert (artifact["rows"][:3], artifact["evidence"]["graph_version"]) == (reply["rows"], 1)
        table = pyarrow.parquet.read_table(bench.artifact_path(artifact["artifact_id"]))
        return table["node"], table[column].to_numpy()

    assert planted.pagerank_error(*answer("node_centrality", "value")) < 1e-5
    assert planted.has_groups(*answer("community_detection", "community"), "community")
    components = answer("graph_connectivity", "component")
    assert planted.has_groups(*components, "component")
    assert not planted.has_groups(*components, "community")
    assert bench.call(RUN, graph_version=1, tool="get_graph_info")["num_edges"] == planted.num_edges


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"tool": "pagerank"}, "`method` of node_centrality"),
        ({"tool": "discard_graph_version"}, "No analysis"),
        ({"tool": RUN}, "No analysis"),
        ({"tool": "node_centrality", "arguments": {"damping": 2}}, "damping"),
        ({"tool": "node_centrality", "arguments": {"graph_version": 2}}, "another graph_version"),
    ],
)
def test_a_wrong_call_is_refused_before_it_becomes_a_job(given, message):
    with pytest.raises(CodedError, match=message):
        parse(CATALOG[RUN].arguments, {"graph_version": 1, **given})


def test_it_writes_only_if_its_tool_does():
    def writes(**inner):
        given = {
            "graph_version": 1,
            "tool": "subgraph_extraction",
            "arguments": {"method": "k_core", "k": 2, **inner},
        }
        return CATALOG[RUN].access(parse(CATALOG[RUN].arguments, given)).writes

    assert (writes(), writes(create_version=False)) == ({"graph"}, set())


def test_it_waits_longer_than_the_tool_itself(tmp_path, monkeypatch):
    bench, arguments = Bench(tmp_path, random_graph(30, 60)), {"method": "greedy_modularity"}
    monkeypatch.setattr(methods, "networkx_seconds", lambda *size: 100)
    with pytest.raises(CodedError, match=RUN):
        bench.call("community_detection", **arguments)
    assert bench.call(RUN, graph_version=1, tool="community_detection", arguments=arguments)["modularity"] > 0
    monkeypatch.setattr(methods, "networkx_seconds", lambda *size: 2000)
    with pytest.raises(CodedError, match=r"would take .* are quick\.$"):
        bench.call(RUN, graph_version=1, tool="community_detection", arguments=arguments)


def test_the_capabilities_name_every_exactness_that_evidence_gives(bench, tmp_path):
    reply = bench.call("get_large_graph_capabilities")
    assert len(orjson.dumps(reply)) < 8000
    properties = {"group": pa.array(np.arange(12) % 3), "score": pa.array(np.arange(12.0))}
    asked, seen = (
        Bench(tmp_path, replace(random_graph(12, 60, weights="real"), node_properties=properties)),
        set(),
    )
    for tool, method, arguments in every_method("0", "1", "2"):
        promised = reply["exactness"][tool][method or tool].split(" or ")
        for limit in ({}, {"max_results": 1}, {"samples": 1}):
            try:
                found = asked.call(tool, **arguments, **limit)["evidence"]["exactness"]
            except CodedError as error:
                if error.code not in (*UNSUITABLE, "INVALID_ARGUMENT"):
                    raise
                continue
            assert found in promised, (tool, method)
            seen.add(found)
    assert seen == {"exact", "approximate", "bounded"}


def test_each_method_has_a_size_limit(bench):
    tools = bench.call("get_large_graph_capabilities")["exactness"]
    limits = {tool: bench.call("get_large_graph_capabilities", tool=tool)["max_edges"] for tool in tools}
    assert all(limits[tool].keys() == tools[tool].keys() and min(limits[tool].values()) for tool in tools)
    communities = limits["community_detection"]
    assert (
        communities["girvan_newman"]
        < 10_000
        < 10**8
        <= communities["louvain"]
        < limits["graph_connectivity"]["weak"]
    )

"""Loading real graphs and analysing them as users do, against NetworkX."""

import json
import random
import subprocess
from pathlib import Path

import jsonschema
import networkx as nx
import pytest

from tests.support.api import ok, refusal
from tests.support.mcp_client import mcp_client
from tests.support.public_data import public_graph
from tests.support.scale import SCALE

CASES = Path(__file__).parents[1] / "cases"


def converged_pagerank(graph, **options):
    return nx.pagerank(graph, tol=1e-15, max_iter=10_000, **options)


def column(rows, name="value"):
    return {row["node"]: row[name] for row in rows}


def groups(rows, name):
    found = {}
    for row in rows:
        found.setdefault(row[name], set()).add(row["node"])
    return list(found.values())


def total_error(rows, expected):
    assert column(rows).keys() == expected.keys()
    return sum(abs(row["value"] - expected[row["node"]]) for row in rows)


@pytest.fixture(scope="module")
def wiki_vote():
    path = public_graph("wiki-Vote.txt")
    return path, nx.read_edgelist(path, create_using=nx.DiGraph)


def test_wiki_vote_with_curl(server, api, wiki_vote):
    def curl(path, *options):
        command = [
            "curl",
            "-sS",
            "--noproxy",
            "*",
            "--fail-with-body",
            "-H",
            f"Authorization: Bearer {api.key}",
        ]
        return json.loads(
            subprocess.run(
                [*command, *options, server.urls[0] + path], check=True, capture_output=True
            ).stdout
        )

    def call(tool, **arguments):
        reply = curl(f"{session}/tools/{tool}", "-d", json.dumps({"arguments": arguments}))
        return reply, "result_id" in reply and curl(f"{session}/results/{reply['result_id']}")["rows"]

    path, oracle = wiki_vote
    session = "/sessions/" + curl("/sessions", "-X", "POST")["session_id"]
    curl(f"{session}/files/wiki-Vote.txt", "-T", str(path))
    loaded, _ = call("load_graph_from_upload", filename="wiki-Vote.txt")
    assert (loaded["num_nodes"], loaded["num_edges"], loaded["semantic_type"]) == (7115, 103_689, "directed")
    assert total_error(call("node_centrality", method="pagerank")[1], converged_pagerank(oracle)) < 1e-5
    assert call("graph_connectivity")[0]["value"] == nx.number_weakly_connected_components(oracle)
    assert call("graph_connectivity", method="strong")[0]["value"] == nx.number_strongly_connected_components(
        oracle
    )
    assert column(call("shortest_path", source="30")[1]) == nx.single_source_shortest_path_length(
        oracle, "30"
    )
    communities, rows = call("community_detection")
    assert communities["modularity"] == pytest.approx(
        nx.community.modularity(nx.MultiGraph(list(oracle.edges)), groups(rows, "community"))
    )
    assert communities["modularity"] > 0.42


@pytest.fixture(params=["auto", "legacy"])
async def mcp(request, server, api):
    async with mcp_client(f"{server.urls[1]}/mcp", api.key, request.param) as client:
        yield client


@pytest.mark.anyio
async def test_wiki_vote_with_the_official_mcp_client(mcp, wiki_vote):
    async def call(tool, **arguments):
        result = await mcp.call_tool(tool, arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    path, oracle = wiki_vote
    session_id = (await call("upload_file", filename="votes.txt", content=path.read_bytes().decode()))[
        "session_id"
    ]
    loaded = await call("load_graph_from_upload", session_id=session_id, filename="votes.txt")
    assert (loaded["num_nodes"], loaded["num_edges"]) == (7115, 103_689)
    ranks = await call("node_centrality", session_id=session_id, method="pagerank")
    rest = await call(
        "get_result", session_id=session_id, result_id=ranks["result_id"], offset=20, limit=10_000
    )
    assert total_error(ranks["rows"] + rest["rows"], converged_pagerank(oracle)) < 1e-5


@pytest.mark.anyio
async def test_mcp_makes_a_session_only_for_a_load_that_succeeds(mcp, api):
    assert {tool.name for tool in (await mcp.list_tools()).tools} == {
        tool["name"] for tool in ok(api.get("/tools"))["tools"]
    }
    for tool, arguments, code in [
        ("get_graph_info", {}, "INVALID_ARGUMENT"),
        ("load_graph", {"edge_text": "a b nan\nb c 1"}, "INVALID_WEIGHT"),
        ("pagerank", {}, "TOOL_NOT_FOUND"),
    ]:
        result = await mcp.call_tool(tool, arguments)
        assert (result.is_error, result.structured_content["code"]) == (True, code)
    assert ok(api.get("/sessions"))["total"] == 0
    loaded = (await mcp.call_tool("load_graph", {"edge_text": "a b"})).structured_content
    assert ok(api.get(f"/sessions/{loaded['session_id']}"))["graph_version"] == 1


@pytest.mark.parametrize("seed", range(8 * SCALE))
def test_every_analysis_agrees_with_networkx_on_multigraphs(api, seed):
    generator, directed, weighted = random.Random(seed), seed % 2 == 0, seed // 2 % 2 == 0
    edges = [
        (f"n{generator.randrange(14)}", f"n{generator.randrange(14)}", generator.randrange(1, 40) / 4)
        for _ in range(30)
    ]
    oracle = nx.MultiDiGraph() if directed else nx.MultiGraph()
    oracle.add_weighted_edges_from((u, v, weight if weighted else 1) for u, v, weight in edges)
    session = api.new_session(
        "\n".join(" ".join(map(str, edge[: 2 + weighted])) for edge in edges), directed=directed
    )
    undirected = nx.MultiGraph(list(oracle.edges(data=True)))
    source, others = edges[0][0], len(oracle) - 1

    def table(tool, **arguments):
        return session.table(session.call(tool, **arguments))

    def check(expected, tool="node_centrality", **arguments):
        assert column(table(tool, **arguments)) == pytest.approx(expected, abs=1e-6)

    check(converged_pagerank(oracle))
    check(converged_pagerank(oracle, weight=None), use_weight=False)
    check(converged_pagerank(undirected), treat_as_undirected=True)
    check(
        converged_pagerank(oracle, alpha=0.6, personalization={source: 2}),
        damping=0.6,
        personalization={source: 2},
    )
    check(nx.degree_centrality(oracle), method="degree")
    check(nx.degree_centrality(undirected), method="degree", treat_as_undirected=True)
    check(
        nx.degree_centrality((nx.DiGraph if directed else nx.Graph)(oracle)),
        method="degree",
        parallel_edges="simple",
    )
    check(
        {node: total / others for node, total in oracle.degree(weight="weight")},
        method="degree",
        use_weight=True,
    )
    check(nx.single_source_dijkstra_path_length(oracle, source), "shortest_path", source=source)
    check(
        nx.single_source_dijkstra_path_length(undirected, source),
        "shortest_path",
        source=source,
        direction="both",
    )
    if directed:
        check(nx.in_degree_centrality(oracle), method="degree", direction="in")
        check(
            nx.single_source_dijkstra_path_length(oracle.reverse(), source),
            "shortest_path",
            source=source,
            direction="in",
        )
    strong = nx.strongly_connected_components(oracle.to_directed())
    for method, expected in (("weak", nx.connected_components(undirected)), ("strong", strong)):
        assert sorted(map(sorted, groups(table("graph_connectivity", method=method), "component"))) == sorted(
            map(sorted, expected)
        )
    found = session.call("community_detection")
    assert found["modularity"] == pytest.approx(
        nx.community.modularity(undirected, groups(session.table(found), "community"))
    )
    for target in list(oracle)[:5]:
        route = session.call("shortest_path", source=source, target=target)
        assert route["found"] == nx.has_path(oracle, source, target)
        if route["found"]:
            assert (
                route["value"]
                == nx.path_weight(oracle, route["path"], "weight")
                == nx.dijkstra_path_length(oracle, source, target)
            )


@pytest.mark.parametrize(
    "case", sorted(path.parent for path in CASES.glob("*/expect.json")), ids=lambda case: case.name
)
def test_files_that_are_often_misread_give_the_right_answers(api, case):
    expected, session = json.loads((case / "expect.json").read_text()), api.new_session()
    loaded = session.load_file(
        expected["file"], (case / expected["file"]).read_bytes(), **expected.get("load", {})
    )
    assert (loaded["num_nodes"], loaded["num_edges"]) == (expected["nodes"], expected["edges"])
    for check in expected["checks"]:
        if check["kind"] == "shortest_path":
            assert (
                session.call("shortest_path", source=check["source"], target=check["target"])["value"]
                == check["distance"]
            )
        elif check["kind"] == "degree":
            assert session.call("get_node_info", node=check["node"])["degree"] == check["degree"]
        elif check.get("method") == "pagerank":
            assert column(session.call("node_centrality")["rows"]) == pytest.approx(check["scores"], abs=1e-6)


def test_evidence_says_what_the_answer_supports(session):
    first = session.call("shortest_path", source="a", target="d")
    assert (first["path"], first["value"], first["hop_count"]) == (["a", "b", "c", "d"], 4, 3)
    facts = {
        "graph_version": 1,
        "direction": "directed",
        "weights": "cost",
        "parallel_edges": "min",
        "exactness": "exact",
        "cached": False,
    }
    assert first["evidence"].items() >= facts.items()
    again = session.call("shortest_path", source="a", target="d")
    assert (again["evidence"]["cached"], again["result_id"]) == (True, first["result_id"])
    assert not session.call("shortest_path", {"Cache-Control": "no-cache"}, source="a", target="d")[
        "evidence"
    ]["cached"]
    session.call("load_graph", edge_text="a d 9")
    assert session.call("shortest_path", source="a", target="d")["value"] == 9
    assert session.call("shortest_path", source="a", target="d", graph_version=1)["value"] == 4
    assert "undirected projection" in session.call("community_detection")["evidence"]["notes"][0]


def test_lookups_list_parallel_edges_and_write_nothing(session):
    before = ok(session.api.get(session.path))["last_seq"]
    edges = session.call("get_edge_info", source="a", target="b")["rows"]
    assert [(edge["edge_id"], edge["weight"]) for edge in edges] == [(0, 2), (1, 5)]
    assert session.call("get_edge_info", edge_id=1)["rows"] == edges[1:]
    assert not session.call("check_edge_exists", source="b", target="a")["exists"]
    assert (
        session.call("get_node_info", node="a").items()
        >= {"degree": 3, "in_degree": 1, "num_neighbors": 2}.items()
    )
    assert column(session.call("get_neighbors", node="a", direction="out", hops=2)["rows"], "hops") == {
        "b": 1,
        "c": 2,
    }
    assert ok(session.api.get(session.path))["last_seq"] == before


def test_types_and_properties_survive_a_conversion(api):
    session = api.new_session()
    session.call("upload_file", filename="nodes.csv", content="id,type,age\nann,person,31\nacme,company,\n")
    session.load_file(
        "e.csv", "source,target,relation,since\nann,acme,works_at,2020-01-31\n", nodes_filename="nodes.csv"
    )
    session.call("to_undirected")
    info = session.call("get_graph_info")
    assert (info["node_types"], info["edge_properties"]) == ({"person": 1, "company": 1}, {"since": "date"})
    assert (
        session.call("get_node_info", node="ann").items()
        >= {"type": "person", "properties": {"age": 31}}.items()
    )
    (edge,) = session.call("get_edge_info", source="acme", target="ann")["rows"]
    assert (edge["type"], edge["properties"]) == ("works_at", {"since": "2020-01-31"})


def test_a_result_is_paged_sorted_and_filtered(session):
    ranks = session.call("node_centrality", limit=2)
    whole = session.table(ranks)
    assert (ranks["rows"], ranks["total"], ranks["truncated"]) == (whole[:2], 5, True)

    def page(**arguments):
        return session.call("get_result", result_id=ranks["result_id"], **arguments)

    assert (page(offset=2)["rows"], page(offset=2)["truncated"]) == (whole[2:], False)
    assert list(column(page(sort="node desc")["rows"])) == list("edcba")
    assert page(sort={"field": "value", "order": "asc"}, limit=1)["rows"][0]["value"] == whole[-1]["value"]
    assert page(nodes=["d", "a"])["rows"] == [row for row in whole if row["node"] in "ad"]
    assert refusal(session.post("get_result", result_id=ranks["result_id"], nodes=["z"])) == (
        404,
        "NODE_NOT_FOUND",
    )


def test_default_replies_are_small_and_match_their_schemas_on_a_hub_with_long_names(api):
    session, hub = api.new_session(), "hub" * 100
    chain = [f"{'x' * 300}{node},{'x' * 300}{node + 1},n" for node in range(100)]
    spokes = [f"{hub},{node},n" for node in range(250_000)]
    session.load_file(
        "e.csv", "\n".join(["source,target,note", *[f"{hub},y,{'z' * 9000}"] * 30, *chain, *spokes])
    )
    calls = {
        "get_graph_info": {},
        "get_node_info": {"node": hub},
        "get_neighbors": {"node": hub},
        "get_edge_info": {"source": hub, "target": "y"},
        "shortest_path": {"source": "x" * 300 + "0", "target": "x" * 300 + "100"},
        **{
            tool: {}
            for tool in (
                "node_centrality",
                "graph_connectivity",
                "community_detection",
                "list_jobs",
                "list_graph_versions",
            )
        },
    }
    schemas = {tool["name"]: tool["output_schema"] for tool in ok(api.get("/tools"))["tools"]}
    for tool, arguments in calls.items():
        response = session.post(tool, **arguments)
        jsonschema.validate(ok(response), schemas[tool])
        assert len(response.content) < 8000, tool
    assert session.call("get_neighbors", node=hub)["total"] == 250_001
    assert len(session.call("shortest_path", limit=1, **calls["shortest_path"])["path"]) == 101
    assert session.call("get_edge_info", edge_id=0, full=True)["rows"][0]["properties"] == {
        "note": "z" * 9000
    }


def test_sql_filters_and_networkx_methods_run_in_a_worker(session):
    ranks = session.call("node_centrality")
    best = session.call(
        "query_graph", sql=f"SELECT node FROM {ranks['result_id']} ORDER BY value DESC LIMIT 1"
    )
    assert best["rows"] == [{"node": ranks["rows"][0]["node"]}]
    assert session.call("shortest_path", source="a", target="b", edge_where="weight > 2")["value"] == 5
    assert session.call("maximum_flow", source="a", target="b")["value"] == 7
    assert session.call("graph_structure_analysis", method="check_planarity")["value"] is True

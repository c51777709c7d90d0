"""The NebulaGraph backend against the local tools: on a stand-in, and on a real server if one is named."""

import itertools
import json
import os
import socket

import pytest
from nebula3.common.ttypes import ErrorCode

from graph_kernels.errors import CodedError
from runtime.config import Settings, load_settings
from runtime.nebula import connection, spaces, statements
from runtime.nebula.copies import Copy, snapshots_copied
from runtime.nebula.sweep import sweep_copies
from runtime.store import sessions, tenants
from runtime.tenancy.scope import Scope
from runtime.tools.catalog import catalog_for, listed
from tests.support.graphs import graph_of, random_graph
from tests.support.local import SCOPE, LocalSession
from tests.support.nebula_stand_in import Refused, StandIn
from tests.support.server import eventually
from tests.support.tools import Bench

NAMES = [
    'a"b',
    "c\\",
    '"); DROP SPACE x; --',
    "\\u0041\\101",
    "line\nbreak\t\x00\x1f",
    "`名` 'é' 😀",
    "$$ # /*",
]


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setattr(connection, "PAUSE_SECONDS", 0)
    with StandIn() as server:
        yield server


@pytest.fixture(params=["stand-in", "real"])
def settings(request, tmp_path):
    if request.param == "stand-in":
        return Settings(data_dir=tmp_path, nebula_addresses=request.getfixturevalue("stand_in").address)
    if not (address := os.environ.get("GRAPHRAY_TEST_NEBULA")):
        pytest.skip("set GRAPHRAY_TEST_NEBULA to the host:port of a NebulaGraph 3.8")
    return Settings(data_dir=tmp_path, nebula_addresses=address)


on_the_stand_in = pytest.mark.parametrize("settings", ["stand-in"], indirect=True)


@pytest.fixture
def space_of(store):
    """A tenant's space. Those that were asked for are dropped afterwards."""
    made = set()

    def name(tenant):
        made.add(space := spaces.space_of(store.run(spaces.store_id), tenant))
        return space

    name(SCOPE.tenant)
    yield name
    with connection.connected(store.settings) as nebula:
        for space in made:
            spaces.drop(nebula, space)


@pytest.fixture
def bench_of(store, space_of, tmp_path):
    def make(graph=None, scope=SCOPE, **changed):
        bench = Bench(tmp_path, graph)
        bench.store, bench.settings = (store.database, scope), store.settings.model_copy(update=changed)
        return bench

    return make


@pytest.fixture
def synced(bench_of):
    def make(graph, **changed):
        bench = bench_of(graph, **changed)
        assert not bench.call("nebula_sync_graph")["already_synced"]
        return bench

    return make


def without_evidence(reply):
    return {name: value for name, value in reply.items() if name != "evidence"}


def test_the_tools_are_listed_only_with_the_backend():
    added = {tool.name for tool in listed(catalog_for("nebula"))} - {
        t.name for t in listed(catalog_for("local"))
    }
    verbs = ("status", "sync_graph", "get_node_info", "get_neighbors", "shortest_path")
    assert added == {f"nebula_{verb}" for verb in verbs}
    with pytest.raises(CodedError, match="nebula_addresses"):
        load_settings(nebula_addresses="graphd")


@pytest.mark.parametrize("kind", ["directed", "undirected"])
def test_answers_are_those_of_the_local_tools(synced, kind):
    graph = graph_of(
        8, [0, 0, 0, 1, 2, 3, 3, 4, 6], [1, 1, 0, 2, 0, 2, 4, 5, 5], [5, 2, 1, 1e-7, 9, 3, 0, 1e20, 1], kind
    )
    bench = synced(graph)
    names = graph.names.to_pylist()
    for node in names:
        local = bench.call("get_node_info", node=node)
        assert without_evidence(bench.call("nebula_get_node_info", node=node)) == without_evidence(local)
    for node, direction in itertools.product(names[::3], ("out", "in", "both")):
        near = {"node": node, "direction": direction, "hops": 2}
        remote = bench.call("nebula_get_neighbors", **near)
        assert (remote["rows"], remote["complete_for_query"]) == (
            bench.call("get_neighbors", **near)["rows"],
            True,
        )
        for target, use_weight in itertools.product(names[::2], (True, False)):
            route = {"source": node, "target": target, "direction": direction, "use_weight": use_weight}
            remote, local = (bench.call(tool, **route) for tool in ("nebula_shortest_path", "shortest_path"))
            assert (remote["found"], remote["value"]) == (local["found"], local["value"])
            assert remote["path"][:1] + remote["path"][-1:] == [node, target] * local["found"]
            # The database cannot tell no path from a long one.
            assert remote["complete_for_query"] == (use_weight or local["found"])


@pytest.mark.parametrize("limit", ["nodes", "edges"])
def test_a_bounded_answer_keeps_to_its_limit_and_is_right_whenever_it_claims_to_be(synced, limit):
    graph = random_graph(30, 90, weights="real")
    bench = synced(graph, **{f"nebula_max_materialize_{limit}": 20})
    source, *others = graph.names.to_pylist()
    costs = {row["node"]: row["value"] for row in bench.table(bench.call("shortest_path", source=source))}
    claims = set()
    for target in others:
        reply = bench.call("nebula_shortest_path", source=source, target=target)
        claims.add((reply["target_in_scope"], reply["complete_for_query"]))
        assert reply["materialized_scope"][f"num_{limit}"] <= 20
        assert reply["evidence"]["exactness"] == ("exact" if reply["complete_for_query"] else "bounded")
        if reply["complete_for_query"]:
            assert reply["value"] == pytest.approx(costs[target])
    assert claims == {(True, True), (True, False), (False, False)}
    cut = bench.call("nebula_get_neighbors", node=source, hops=5)
    assert (cut["complete_for_query"], cut["materialized_scope"]["limited_by"]) == (False, f"max_{limit}")
    assert f"GRAPHRAY_NEBULA_MAX_MATERIALIZE_{limit.upper()}" in cut["evidence"]["notes"][-1]
    whole = bench.call("get_neighbors", node=source, hops=5, limit=99)["rows"]
    assert all(row in whole for row in bench.table(cut))


@pytest.mark.parametrize("detour", [[1, 1, 1], [9, 9, -15]])
def test_a_cheaper_path_beyond_the_hops_searched_is_never_ruled_out(synced, detour):
    bench = synced(graph_of(4, [0, 0, 2, 3], [1, 2, 3, 1], [5, *detour]))
    route = {"source": "0", "target": "1"}
    near, far = (bench.call("nebula_shortest_path", **route, max_hops=hops) for hops in (1, 9))
    assert [(r["value"], r["complete_for_query"]) for r in (near, far)] == [(5, False), (3, True)]


def test_names_and_properties_stay_text(bench_of, space_of, store, monkeypatch):
    monkeypatch.setattr(statements, "MAX_STATEMENT_BYTES", 300)
    bench = bench_of()
    nodes = [{"id": name, "type": name, NAMES[0]: name, "big": 2**60 + 1} for name in NAMES]
    links = [{"source": NAMES[0], "target": name, "type": name, NAMES[2]: name} for name in NAMES]
    file = bench.upload("g.json", json.dumps({"directed": True, "nodes": nodes, "links": links}))
    bench.call("load_graph_from_upload", filename=file)
    prefix = bench.call("nebula_sync_graph")["vertex_id_prefix"]
    with connection.connected(store.settings) as nebula:
        spaces.enter(nebula, space_of(SCOPE.tenant))
        for index, name in enumerate(NAMES):
            assert nebula.run(f'FETCH PROP ON node "{prefix}{index}" YIELD node.name') == [[name]]
            remote, local = (
                bench.call(tool, node=name) for tool in ("nebula_get_node_info", "get_node_info")
            )
            assert without_evidence(remote) == without_evidence(local)
            assert remote["properties"][NAMES[0]] == name


def test_tenants_sessions_and_versions_are_kept_apart(bench_of, space_of):
    benches = [bench_of(scope=scope) for scope in (SCOPE, SCOPE, Scope("other", SCOPE.user))]
    for number, bench in enumerate(benches):
        bench.call("load_graph", edge_text=f"a n{number}")
        with pytest.raises(CodedError, match="Call nebula_sync_graph"):
            bench.call("nebula_get_neighbors", node="a")
        assert bench.call("nebula_sync_graph")["space"] == space_of(bench.store[1].tenant)
        bench.call("load_graph", edge_text="a later", append=True)
    assert space_of("other") != space_of(SCOPE.tenant)
    for number, bench in enumerate(benches):
        assert bench.call("nebula_status")["synced_versions"] == [1]
        assert bench.call("nebula_sync_graph", graph_version=1)["already_synced"]
        assert bench.call("nebula_get_neighbors", node="a", graph_version=1)["rows"] == [
            {"node": f"n{number}", "hops": 1}
        ]


@pytest.mark.anyio
async def test_the_sweep_removes_only_what_the_store_no_longer_has(store, space_of):
    kept, deleted, of_deleted_tenant = (LocalSession(store, s) for s in (SCOPE, SCOPE, Scope("gone", "user")))
    prefixes = []
    for session in (kept, deleted, of_deleted_tenant):
        await session.ask("load_graph", edge_text="a b")
        prefixes.append((await session.ask("nebula_sync_graph"))["vertex_id_prefix"][:-1])
        await session.live.close()
    store.run(sessions.delete, deleted.key)
    store.run(tenants.update, "gone", "deleted", {})
    with connection.connected(store.settings) as nebula:
        spaces.prepare(nebula, space_of("of another store"), store.settings)
        sweep_copies(store.database, store.settings)
        assert space_of("gone") not in spaces.existing(nebula)
        assert space_of("of another store") in spaces.existing(nebula)
        spaces.enter(nebula, space_of(SCOPE.tenant))
        assert snapshots_copied(nebula) == prefixes[:1]
        left = [Copy(nebula, snapshot) for snapshot in prefixes[:2]]
        assert [(copy.node(0) is not None, copy.degree(0, "out")) for copy in left] == [(True, 1), (False, 0)]


@on_the_stand_in
def test_an_interrupted_sync_is_not_read_and_can_be_repeated(bench_of, stand_in):
    def refuse_edges(statement):
        if statement.startswith("INSERT EDGE link"):
            raise Refused(ErrorCode.E_EXECUTION_ERROR, "Storage Error: no space left")

    bench = bench_of()
    bench.call("load_graph", edge_text="a b")
    stand_in.before = refuse_edges
    with pytest.raises(CodedError, match="no space left"):
        bench.call("nebula_sync_graph")
    with pytest.raises(CodedError, match="Call nebula_sync_graph"):
        bench.call("nebula_get_node_info", node="a")
    assert bench.call("nebula_status")["synced_versions"] == []
    stand_in.before = lambda statement: None
    bench.call("nebula_sync_graph")
    assert bench.call("nebula_get_node_info", node="a")["degree"] == 1
    eventually(lambda: not stand_in.signed_in)


@on_the_stand_in
def test_a_server_that_is_down_or_refuses_is_named_by_its_setting(bench_of, stand_in, store):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        down = f"127.0.0.1:{unheard.getsockname()[1]}"
        assert (
            "GRAPHRAY_NEBULA_ADDRESSES" in bench_of(nebula_addresses=[down]).call("nebula_status")["problem"]
        )
        assert bench_of(nebula_addresses=[down, stand_in.address]).call("nebula_status")["connected"]
    assert "GRAPHRAY_NEBULA_USER" in bench_of(nebula_user="nobody").call("nebula_status")["problem"]
    stand_in.before = lambda statement: stand_in.sockets[-1].shutdown(socket.SHUT_RDWR)
    assert "stopped answering" in bench_of().call("nebula_status")["problem"]
    stand_in.before = lambda statement: None

import asyncio
import io
import json
import os
import signal
import sys
import threading
from contextlib import closing
from itertools import islice
from types import SimpleNamespace

import networkx as nx
import pandas as pd
import pytest

from graphray import AsyncClient, Client, GraphrayError
from graphray.client import transfers
from tests.support.relay import relay
from tests.support.scripted_model import CUT, Call
from tests.support.server import eventually
from tests.support.slow_job import SLOW, ring_session


@pytest.fixture
def client(server, api):
    with Client(server.urls[0], api.key) as client:
        yield client


def test_the_main_job(client, tmp_path):
    cast, session = nx.les_miserables_graph(), client.create_session()
    cast.add_node("Nobody", note="alone")
    assert session.load(cast).num_edges == 254
    ranks = session.node_centrality(method="pagerank")
    frame = ranks.to_pandas()
    assert dict(frame.values) == pytest.approx(nx.pagerank(cast, tol=1e-12, max_iter=1000), abs=1e-5)
    assert (len(ranks.rows), frame.attrs["evidence"]["exactness"]) == (20, "exact")
    assert session.node_centrality(method="pagerank").evidence.cached
    assert not session.using(use_cache=False).node_centrality("pagerank").evidence.cached
    assert list(session.node_centrality(nodes={"Javert"}).to_pandas().node) == ["Javert"]
    assert sorted(session.get_neighbors("Valjean").to_pandas().node) == sorted(cast["Valjean"])
    assert list(pd.read_csv(ranks.save(tmp_path / "ranks.csv")).node) == list(frame.node)
    assert nx.utils.graphs_equal(session.to_networkx(), cast)
    tables = session.to_pandas(results={"rank": ranks})
    assert session.load(tables).num_nodes == 78
    assert session.get_node_info("Valjean").properties == {"note": None, "rank": frame.value[0]}
    assert (session.files(), session.artifacts()) == ([], [])
    with pytest.raises(GraphrayError, match="Valjean") as refused:
        session.get_node_info("Valjaen")
    assert (refused.value.code, refused.value.status) == ("NODE_NOT_FOUND", 404)


def test_files_of_any_name_and_kind(client, tmp_path):
    session, name = client.create_session(), "a b?#%2F é.csv"
    for folder, content in (("edges", "source,target\na,b"), ("nodes", "id,age\na,1\nz,2")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / name).write_text(content)
    assert session.load(tmp_path / "edges" / name, nodes=str(tmp_path / "nodes" / name)).num_nodes == 3
    assert session.load(io.StringIO("x,y\ny,z"), append=True, header=False).num_edges == 3
    assert session.load_graph_from_upload(tmp_path / "edges" / name).num_nodes == 2
    assert session.upload(b"", "empty")["size"] == 0
    for attempt in (
        lambda: session.upload(b"x", ".."),
        lambda: session.load(tmp_path),
        client.session("").info,
    ):
        with pytest.raises(GraphrayError):
            attempt()


def test_every_first_reply_is_lost_and_nothing_happens_twice(server, api, monkeypatch, tmp_path):
    monkeypatch.setattr(transfers, "PART_BYTES", 25_000)
    seen, ranges = set(), []

    def lose_first(request, chunk):
        if b"Range" in request:
            ranges.append(request)
        elif request not in seen and not (b"GET" in request and chunk.startswith(b"HTTP")):
            seen.add(request)
            return chunk[: len(chunk) // 2]
        return None

    (tmp_path / "path.csv").write_text("".join(f"{node},{node + 1}\n" for node in range(6000)))
    with relay(server.port, lose_first) as url, Client(url, api.key) as client:
        session = client.create_session()
        session.load(tmp_path / "path.csv")
        assert session.load_graph("x y", append=True).num_edges == 6001
        assert len(session.using(use_cache=False).node_centrality("degree").to_arrow()) == 6003
        assert session.to_networkx().number_of_edges() == 6001
        assert len(client.sessions()) == 1
        tools = sorted(job["tool"] for job in session.list_jobs().rows)
    assert tools == [
        "export_graph",
        "load_graph",
        "load_graph_from_upload",
        "node_centrality",
        *["store_file"] * 3,
    ]
    assert ranges


def test_a_stream_that_breaks_at_every_event_loses_and_repeats_nothing(server, api, client, session, model):
    def break_after_an_event(request, chunk):
        head, end, rest = chunk.partition(b"}\n\n")
        return head + end + rest[:10] if end else None

    prompt = model.script(["Lo", 0.05, CUT], ["Looking. ", Call("node_centrality")], ["It ", 0.05, "is c."])
    with relay(server.port, break_after_an_event) as url, Client(url, api.key) as unlucky:
        turn = unlucky.session(session.id).chat(prompt)
        assert len(turn.results[0].to_arrow()) == 5
    with closing(client.session(session.id).events(turn.events[0].seq - 1)) as events:
        assert turn.events == list(islice(events, len(turn.events)))
    assert (turn.status, turn.content) == ("done", "It is c.")
    assert len(model.requests[prompt]) == 3


def test_approvals(client, session, model):
    session = client.session(session.id)
    turn = session.chat(model.script(["May I?", Call("clear_graph")], ["Kept."]))
    assert (turn.status, turn.content, turn.pending) == ("input_required", "May I?", session.pending())
    assert (turn.reject("No.").content, session.get_graph_info().num_nodes) == ("Kept.", 5)
    with pytest.raises(TypeError):
        session.chat(model.script([Call("clear_graph")], ["Gone."]), decide=lambda call: "no")
    assert session.resume([session.pending()[0].approve()]).content == "Gone."
    turn = session.chat(
        model.script([Call("ask_user", {"question": "Which?"})], ["Ok."]),
        decide=lambda call: call.approve("This"),
    )
    assert (turn.content, "This" in json.dumps(turn.results)) == ("Ok.", True)


def statuses(session):
    return [job["status"] for job in session.call("list_jobs")["rows"] if job["tool"] == "node_centrality"]


@pytest.mark.parametrize("has_bar", [False, True])
def test_ctrl_c_cancels_the_job(server, api, has_bar):
    ring, reports = ring_session(api), []

    def interrupt():
        eventually(lambda: reports if has_bar else statuses(ring))
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt).start()
    progress = has_bar and (lambda *report: reports.append(report))
    with Client(server.urls[1], api.key, progress=progress) as client, pytest.raises(KeyboardInterrupt):
        client.session(ring.id).node_centrality(**SLOW)
    eventually(lambda: statuses(ring) == ["cancelled"])


@pytest.mark.anyio
async def test_the_asynchronous_client(server, api, client, model):
    ring = ring_session(api)
    async with AsyncClient(server.urls[0], api.key) as other:
        session = await other.create_session()
        await session.load([("a", "b", 2), ("b", "c", 3)])
        path, degrees = await asyncio.gather(
            session.shortest_path("a", "c"), session.node_centrality("degree")
        )
        assert (path.value, len(await degrees.to_pandas())) == (5, 3)
        assert (await (await session.start("get_graph_info")).result()).num_edges == 2
        assert [event.type async for event in session.stream(model.script(["Hi."]))][-1] == "done"

        slow = asyncio.ensure_future(other.session(ring.id).node_centrality(**SLOW))
        await asyncio.to_thread(eventually, lambda: statuses(ring))
        slow.cancel()
        await asyncio.wait([slow])
        eventually(lambda: statuses(ring) == ["cancelled"])
    # The blocking client works inside a running loop, as it must in a notebook.
    assert client.session(session.id).chat(model.script(["Hi."])).content == "Hi."


def test_a_notebook_shows_bars_and_pictures(server, api, session, monkeypatch):
    shown = []
    handle = SimpleNamespace(update=lambda bundle, raw: shown.append(bundle["text/html"]))
    monkeypatch.setitem(
        sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=1))
    )
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=lambda *_, **__: handle))
    with Client(server.urls[0], api.key) as client:
        with pytest.raises(GraphrayError, match="deadline"):
            client.session(ring_session(api).id).using(deadline_seconds=1.5).node_centrality(**SLOW)
        assert ("<progress" in shown[0], shown[-1]) == (True, "")
        assert "data:image/png;base64,iVBOR" in client.session(session.id).visualize_subgraph()._repr_html_()

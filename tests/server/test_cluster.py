"""Two nodes that share nothing but PostgreSQL and a bucket."""

import subprocess
import threading
from itertools import chain

import pytest

from tests.support.api import ok, read_events, say
from tests.support.cluster import Cluster
from tests.support.scripted_model import Call
from tests.support.server import Server, eventually
from tests.support.slow_job import ring_session

APPEND = Call("load_graph", {"edge_text": "x y", "append": True})
# Takes some seconds.
LONG_WALK = {"damping": 0.9999, "personalization": {"0": 1}}


def on(cluster, folder, **settings):
    folder.mkdir()
    server = Server(folder, replicas=2, address=cluster.address, **settings)
    server.environment |= cluster.environment
    return server


def refusal_of(server):
    ended = subprocess.run(
        server.command, env=server.environment, capture_output=True, text=True, timeout=120
    )
    assert ended.returncode == 1
    return ended.stderr


def titled(node, title):
    return [child for child in node.children(recursive=True) if title in " ".join(child.cmdline()[:1])]


@pytest.mark.timeout(600)
@pytest.mark.long
def test_nothing_is_lost_with_a_node(tmp_path, postgres_url, storage_url, model):
    shared = {"database_url": postgres_url, "storage_url": storage_url, "admin_key": "key"}
    shared |= {"model": "openai:scripted", "model_base_url": model.url, "agent_runners": 2}
    shared |= {"embedding_provider": "lexical"}
    with Cluster(tmp_path) as cluster:
        head, doomed = cluster.add_node(cores=1), cluster.add_node(cores=1)
        assert "GRAPHRAY_STORAGE_URL" in refusal_of(
            on(cluster, tmp_path / "a", **shared | {"storage_url": ""})
        )

        with on(cluster, tmp_path / "b", **shared, max_session_actors=4) as server:
            api = server.admin
            sessions = [api.new_session(f"a b{number}") for number in range(8)]
            for session in sessions:
                ok(api.put(f"{session.path}/files/kept.csv", content="p,q"))
                session.call("upload_document", filename="kept.csv")
            ranked = [session.call("node_centrality") for session in sessions]
            eventually(
                lambda: all(titled(doomed, name) for name in ("SessionActor", "AgentRunner", "ServeReplica"))
            )

            gate = threading.Event()

            def respond(request):
                return ["Added", gate, "."] if request["messages"][-1]["role"] == "tool" else [APPEND]

            prompt, seen = model.script(respond), {}
            for session in sessions:
                stream = say(session, prompt, message_id="m")
                seen[session] = [
                    *iter(lambda stream=stream: e if (e := next(stream))[1] != "token" else None, None)
                ]
            rings = [ring_session(api) for _ in range(2)]
            jobs = [ring.start("node_centrality", **LONG_WALK) for ring in rings]
            eventually(
                lambda: all(
                    ring.job(job)["status"] == "running" for ring, job in zip(rings, jobs, strict=True)
                )
            )
            eventually(lambda: titled(doomed, "run_attempt"))

            cluster.kill(doomed)
            gate.set()
            eventually(lambda: all(api.get("/ready").is_success for _ in range(10)))

            for ring, job in zip(rings, jobs, strict=True):
                assert ring.job(job, wait=100)["status"] == "done"
            for number, session in enumerate(sessions):
                cursor = {"Last-Event-ID": str(seen[session][-1][0])}
                found = list(chain(seen[session], say(session, prompt, cursor, message_id="m")))
                assert [seq for seq, _, _ in found] == list(range(found[0][0], found[-1][0] + 1))
                assert (found[-1][1], found[-1][2]["content"]) == ("done", "Added.")
                assert next(read_events(session, found[-1][0] - 1)) == found[-1]
                assert session.call("get_graph_info")["num_edges"] == 2
                assert session.table(ranked[number]) == ranked[number]["rows"]
                assert (
                    session.call("get_neighbors", node="a", graph_version=1)["rows"][0]["node"]
                    == f"b{number}"
                )
                assert api.get(f"{session.path}/files/kept.csv").text == "p,q"
                assert session.call("retrieve_context", query="q")["rows"][0]["text"] == "p,q"
                assert session.call("search_node", query="X")["best"]["node"] == "x"

            assert server.stop() == 0
            eventually(
                lambda: not any(titled(head, name) for name in ("Directory", "Actor", "Runner", "Serve"))
            )

"""The large-graph tools through a server, and their tasks on two nodes."""

import io

import numpy as np
import pytest

from tests.support.api import ok
from tests.support.cluster import Cluster
from tests.support.server import Server, eventually
from tests.support.tools import Bench


def test_an_upload_in_parts_is_prepared_and_analysed_in_the_background(api):
    session = api.new_session()
    for offset, part in ((0, "source,target\na,b\nb"), (19, ",c\nd,d\n")):
        ok(api.patch(f"{session.path}/files/e.csv", content=part, headers={"Upload-Offset": str(offset)}))
    assert session.call("prepare_large_graph", filename="e.csv")["quality"]["self_loops"] == 1
    job_id = session.call("run_large_graph_algorithm", graph_version=1, tool="graph_connectivity")["job_id"]
    result = session.call("get_job_result", job_id=job_id, wait=60)
    assert (result["value"], result["rows"]) == (2, session.call("graph_connectivity")["rows"])
    assert session.call("get_large_graph_capabilities")["exactness"]["graph_connectivity"]["weak"] == "exact"


def random_npz(num_nodes, num_edges):
    ends = np.random.default_rng(0).integers(num_nodes, size=(2, num_edges), dtype=np.uint32)
    np.savez(file := io.BytesIO(), edge_index=ends)
    return file.getvalue()


def random_session(api, *size):
    session = api.new_session()
    session.load_file("e.npz", random_npz(*size))
    return session


def scores_on_one_node(folder, size, **arguments):
    bench = Bench(folder)
    bench.call("load_graph_from_upload", filename=bench.upload("e.npz", random_npz(*size)))
    return bench.table(bench.call("node_centrality", **arguments))


def run_spread(session, tool, **arguments):
    job_id = session.start(tool, **arguments)
    job = session.job(job_id, wait=100)
    assert job["status"] == "done", job
    updates = session.call("get_job_status", job_id=job_id)["progress_updates"]
    assert "Spread over 2 nodes" in str(updates)
    return session.table(job["result"])


@pytest.mark.long
@pytest.mark.timeout(900)
def test_two_nodes_agree_with_one_and_stop_together(tmp_path, postgres_url, storage_url):
    settings = {"database_url": postgres_url, "storage_url": storage_url, "admin_key": "key"}
    settings |= {"spread_after_seconds": 0, "job_memory_bytes": 540 * 2**20, "max_session_actors": 3}
    with Cluster(tmp_path) as cluster:
        nodes = [cluster.add_node(cores=1), cluster.add_node(cores=1)]

        def helping():
            children = (child for node in nodes for child in node.children(recursive=True))
            return [child for child in children if "run_share" in " ".join(child.cmdline()[:1])]

        server = Server(tmp_path, address=cluster.address, **settings)
        server.environment |= cluster.environment
        with server:
            small = random_session(server.admin, 2000, 450_000)
            for method in ("betweenness", "closeness", "triangles"):
                alone = scores_on_one_node(tmp_path, (2000, 450_000), method=method)
                assert run_spread(small, "node_centrality", method=method) == alone

            # By the estimate it exceeds a job's memory.
            large = random_session(server.admin, 50_000, 6_000_000)
            assert len({row["component"] for row in run_spread(large, "graph_connectivity")}) == 1
            scores = {row["node"]: row["value"] for row in run_spread(large, "node_centrality")}
            expected = scores_on_one_node(tmp_path, (50_000, 6_000_000))
            assert sum(abs(scores[row["node"]] - row["value"]) for row in expected) < 1e-5

            slow = random_session(server.admin, 300_000, 1_000_000)
            job_id = slow.start("node_centrality", method="betweenness", strict=True)
            eventually(helping)
            slow.call("cancel_job", job_id=job_id)
            assert slow.job(job_id, wait=30)["status"] == "cancelled"
            eventually(lambda: not helping(), 10)

            job_id = slow.start("node_centrality", method="betweenness", samples=256)
            eventually(helping)[0].kill()
            survived = slow.job(job_id, wait=100)["result"]
            assert slow.table(survived) == run_spread(
                slow, "node_centrality", method="betweenness", samples=256
            )

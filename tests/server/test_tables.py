"""From tables to answers through the server, across sessions and users."""

import json
import threading

import pytest

from tests.support.api import ok, refusal
from tests.support.server import eventually

FILES = {
    "accounts.csv": "id,holder\n1,Ann\n2,Bo\n3,Cy",
    "transfers.csv": "id,from_account,to_account,day\n7,1,2,2025-06-01\n8,2,1,2025-06-02\n9,2,3,2025-06-03",
}


def test_a_constructed_graph_outlives_its_session_and_goes_with_its_tenant(server, api, tenant):
    first, later = api.new_session(), api.new_session()
    for filename, content in FILES.items():
        ok(api.put(f"{first.path}/files/{filename}", content=content))
    started = first.post(
        "construct_graph", filenames=list(FILES), edge_tables=["transfers"], visibility="tenant"
    )
    assert started.status_code == 202
    dataset = {"dataset_id": first.job(started.json()["job_id"], wait=110)["result"]["dataset_id"]}
    assert refusal(first.post("get_graph_info")) == (409, "GRAPH_NOT_LOADED")
    ok(api.delete(first.path))

    edit = {"base_revision": 1, "operations": [{"op": "delete", "nodes": ["accounts:3"]}], **dataset}
    assert later.call("commit_graph_optimization", **edit)["revision"] == 2
    assert refusal(later.post("commit_graph_optimization", {"Prefer": "wait=110"}, **edit)) == (
        409,
        "REVISION_CONFLICT",
    )
    with server.admin.as_user(tenant, "colleague") as other:
        colleague = other.new_session()
        assert colleague.call("load_constructed_graph", **dataset)["num_edges"] == 2
        assert colleague.call("find_cycles", time_property="day")["cycles"] == [["accounts:1", "accounts:2"]]
        assert refusal(colleague.post("delete_dataset", {"Prefer": "wait=110"}, **dataset)) == (
            403,
            "FORBIDDEN",
        )

    assert len(list(server.data_dir.glob(f"*/rev-{later.id}-*"))) == 1
    ok(server.admin.delete(f"/tenants/{tenant}"))
    assert not list(server.data_dir.glob(f"*/rev-{later.id}-*"))
    assert ok(server.admin.get(f"/tenants/{tenant}"))["usage"]["stored_bytes"] == 0


@pytest.mark.long
def test_a_model_reads_a_text_in_a_worker_and_a_cancel_hangs_up_on_it(server, api, tenant, model):
    def reply(request):
        text = request["messages"][-1]["content"]
        return [json.dumps([{"source": "prompt", "relation": "is", "target": text[7:], "quotation": text}])]

    session = api.new_session()
    job = session.job(session.start("load_graph_from_text", text=model.script(reply)), wait=110)
    assert job["result"]["num_edges"] == 1

    job_id = session.start("load_graph_from_text", text=(stuck := model.script([threading.Event()])))
    eventually(lambda: stuck in model.requests and session.job(job_id)["progress"])
    session.call("cancel_job", job_id=job_id)
    assert session.job(job_id, wait=60)["status"] == "cancelled"
    eventually(lambda: stuck in model.hung_up)
    assert session.call("get_graph_info")["graph_version"] == 1
    assert ok(server.admin.get(f"/tenants/{tenant}"))["usage"]["model_tokens"] == 110

"""A store with some of everything in it, and the questions that show it to be whole.

`python -m tests.support.stored_data` saves one that this release wrote, under tests/stored.
"""

import hashlib
import json
import tempfile
import zipfile
from importlib.metadata import version
from pathlib import Path

from tests.support.api import ok, say
from tests.support.learning_data import npz_of, planted
from tests.support.scripted_model import Call, ScriptedModel
from tests.support.server import Server

FOLDER = Path(__file__).parents[1] / "stored"
SETTINGS = {"embedding_provider": "lexical", "retention_days": 36_500}
PROVIDER_KEY = "a stored secret"
_TABLES = {
    "teams.csv": "id,name,founded\n1,Zoë's,2001-02-03\n2,北京,1999-12-31\n",
    "players.csv": "id,team_id,fee\n10,1,2.50\n11,2,\n12,1,7.25\n",
}
_MADE_AFRESH = ("elapsed_ms", "cached", "result_id", "last_seq")


def _fill(api, model):
    """Returns the session, and each question as a method, a path and a body."""
    session = api.new_session("a b 2\na b 5\nb c 1\nc a 4\nc d 1", directed=True)
    ranks = session.call("node_centrality")["result_id"]
    report = session.call("create_analysis_report", analysis_goal="Who?", result_ids=[ranks], format="html")
    export = session.call("export_graph", format="graphml")
    for filename, content in _TABLES.items():
        session.call("upload_file", filename=filename, content=content)
    dataset_id = session.finish("construct_graph", filenames=list(_TABLES))["dataset_id"]
    session.call("load_constructed_graph", dataset_id=dataset_id)
    session.call("upload_document", filename="notes.md", content="Bridges join islands. Rivers part them.")
    session.load_file("planted.npz", npz_of(planted(nodes=30, edges=90)))
    model_id = session.finish("train", task="node_classification", epochs=3)["model_id"]
    ok(api.put("/config/providers/own", json={"base_url": model.url, "api_key": PROVIDER_KEY}))
    list(say(session, model.script([Call("get_graph_info")], ["Thirty nodes."], prompt="How large?")))
    list(say(session, model.script([Call("discard_graph_version", {"graph_version": 1})], prompt="Tidy up.")))

    own = ("", "/events", "/messages", "/tasks", "/files", "/files/teams.csv", f"/results/{ranks}")
    own += tuple(f"/artifacts/{made['artifact_id']}" for made in (report, export))
    paths = [*(session.path + path for path in own), "/config/providers/own", "/callbacks/signing-key"]
    calls = [
        ("get_job_result", {"job_id": session.call("list_jobs")["rows"][0]["job_id"]}),
        ("list_graph_versions", {}),
        *(
            ("query_graph", {"sql": f"FROM {table}", "graph_version": number, "limit": 100})
            for number in (1, 2, 3)
            for table in ("nodes", "edges")
        ),
        ("get_constructed_graph", {"dataset_id": dataset_id}),
        ("retrieve_context", {"query": "rivers"}),
        ("list_models", {}),
        ("infer", {"model_id": model_id, "limit": 30}),
    ]
    asked = [("POST", f"{session.path}/tools/{tool}", {"arguments": arguments}) for tool, arguments in calls]
    return session, [*(("GET", path, None) for path in paths), *asked]


def answer_in(response):
    if response.headers["content-type"] == "application/json":
        return ok(response)
    return hashlib.sha256(response.raise_for_status().content).hexdigest()


def assert_holds(found, recorded, where):
    """A later release may add fields, and items at the end of a list."""
    if isinstance(recorded, dict):
        for name in recorded.keys() - _MADE_AFRESH:
            assert_holds(found[name], recorded[name], f"{where}.{name}")
    elif isinstance(recorded, list):
        assert len(found) >= len(recorded), where
        for position, item in enumerate(recorded):
            assert_holds(found[position], item, f"{where}[{position}]")
    elif isinstance(recorded, float):
        assert abs(found - recorded) < 1e-5, where
    else:
        assert found == recorded, where


def write_backup(path):
    """Only the files that the manual calls for, with the record of what they hold."""
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        scripted = {"model": "openai:scripted", "model_base_url": model.url}
        with Server(folder, **SETTINGS, **scripted, allowed_outbound_hosts="127.0.0.1") as server:
            with server.admin.as_user("tenant") as api:
                session, questions = _fill(api, model)
                answers = [answer_in(api.request(method, url, json=body)) for method, url, body in questions]
            assert server.stop() == 0
        record = {"key": api.key, "session_id": session.id, "questions": questions, "answers": answers}
        files = [server.data_dir / "graphray.db", server.data_dir / "secret.key"]
        with zipfile.ZipFile(path, "w", zipfile.ZIP_LZMA) as archive:
            for file in (*files, *server.data_dir.glob("store_*/*/*")):
                archive.write(file, "data" / file.relative_to(server.data_dir))
            archive.writestr("record.json", json.dumps(record, indent=1))


def restore(path, folder):
    """Into `folder`/data. Returns the record."""
    with zipfile.ZipFile(path) as archive:
        archive.extractall(folder)
    return json.loads((folder / "record.json").read_text())


if __name__ == "__main__":
    write_backup(FOLDER / f"{version('graphray')}.zip")

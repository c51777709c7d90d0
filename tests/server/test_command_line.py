import json
import os
import pty
import re
import signal
import subprocess

import pytest
from typer.testing import CliRunner

from graphray.cli import app
from tests.support.scripted_model import Call
from tests.support.server import GRAPHRAY, eventually, free_ports
from tests.support.slow_job import SLOW, ring_session

EDGES = "from,to,amount\n007,<script>,2\n<script>,\x1b[2J,1\n\x1b[2J,007,4\nx,y,1\n"


@pytest.fixture
def run(server, api, tmp_path, monkeypatch):
    """In this process, which is quicker."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GRAPHRAY_URL", server.urls[0])
    monkeypatch.setenv("GRAPHRAY_API_KEY", api.key)
    (tmp_path / "edges.csv").write_text(EDGES)

    def run(*words, code=0, stdin=None, **settings):
        settings = {f"GRAPHRAY_{name.upper()}": value for name, value in settings.items()}
        done = CliRunner().invoke(app, words, stdin, settings, catch_exceptions=False, color=True)
        assert done.exit_code == code, done.output
        assert "\x1b" not in done.output
        return (
            json.loads(done.stdout.splitlines()[-1])
            if "--json" in words
            else done.stdout
            if not code
            else done.stderr
        )

    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)


def test_analyze(run, tmp_path):
    found = run("analyze", "-", "weight_column=amount", "--undirected", "--json", stdin=EDGES)
    assert (found["overview"]["weighted"], found["components"]["value"]) == (True, 2)
    assert [row["most_central"] for row in found["communities"]["rows"]] == [
        ["007", "\x1b[2J", "<script>"],
        ["y", "x"],
    ]
    text = run("analyze", "edges.csv", "--html", "out.html", "--picture", "out.png")
    assert all(part in text for part in ("2 communities", "<script>", "\\x1b[2J", "weight_column"))
    assert "&lt;script&gt;" in (tmp_path / "out.html").read_text()
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_a_failure_has_its_exit_code_and_leaves_nothing(run, tmp_path):
    (tmp_path / "bad.csv").write_text("source,target,weight\na,b,heavy\n")
    assert "Line 2" in run("analyze", "bad.csv", code=1)
    assert run("analyze", "missing.csv", "--json", code=1)["code"] == "FILE_NOT_FOUND"
    assert "is the input" in run("analyze", "edges.csv", "--html", "./edges.csv", code=2)
    assert "node_centrality" in run("call", "node_centralty", code=2)
    assert "--session" in run("call", "node_centrality", code=1)
    assert "No server answers" in run("sessions", code=3, url=f"http://127.0.0.1:{free_ports(1)}")
    run("sessions", code=4, api_key="wrong")
    run("keys", code=4)
    assert run("sessions", "--json")["sessions"] == []


def test_call_and_the_lists(run, tmp_path):
    session = run("call", "load_graph_from_upload", "filename=edges.csv", "--json")["session_id"]
    assert run("call", "get_node_info", "node=007", "--session", session, "--json")["degree"] == 2
    assert "2 of 5 rows" in run("call", "node_centrality", "limit=2", "-o", "all.csv", session=session)
    assert len((tmp_path / "all.csv").read_text().splitlines()) == 6
    job = run("call", "graph_connectivity", "-s", session, "--no-wait", "--json")["job_id"]
    assert run("jobs", "wait", job, "--json")["value"] == 2
    assert re.search(f"{job} +graph_connectivity +done", run("jobs"))
    assert "edges.csv" in run("sessions", "show", session)
    assert "personalization" in run("tools", "node_centrality")
    run("sessions", "delete", session, "ses_unknown", code=1)
    assert session in run("sessions", "list")
    run("sessions", "delete", session)
    assert run("sessions") == ""


def test_keys(run, server, tenant):
    admin = {"api_key": server.admin.key}
    key = run(
        "keys", "create", "--tenant", tenant, "--user", "ann", "--expires-at", "2999-01-01", "--json", **admin
    )
    assert re.search(f"{key['key_id']} +{tenant} +ann +member .* 2999-01-01", run("keys", **admin))
    run("sessions", api_key=key["key"])
    run("keys", "revoke", key["key_id"], **admin)
    run("sessions", code=4, api_key=key["key"])


def test_chat_in_a_script(run, session, model):
    prompt = model.script([Call("clear_graph")], ["Gone.\x1b[2J"])
    assert "--yes" in run("chat", "-s", session.id, stdin=prompt, code=5)
    assert session.call("get_graph_info")["num_nodes"] == 5
    assert run("chat", "-s", session.id, "--yes") == "Gone.\\x1b[2J\n"
    assert session.call("get_graph_info")["num_nodes"] == 0
    calls = json.dumps(
        {"calls": [{"tool": "load_graph_from_upload", "arguments": {"filename": "edges.csv"}}]}
    )
    assert run("chat", calls, "--agent", "direct", "-f", "edges.csv", "--json")["type"] == "done"
    assert "failed" in run("chat", calls, "--agent", "direct", code=1)


class Terminal:
    def __init__(self, *words):
        self.end, other = pty.openpty()
        self.process = subprocess.Popen(
            [GRAPHRAY, *words], stdin=other, stdout=other, stderr=other, env=os.environ | {"TERM": "xterm"}
        )
        os.close(other)
        self.unread = b""

    def expect(self, text):
        while text.encode() not in self.unread:
            self.unread += os.read(self.end, 4096)
        self.unread = self.unread.partition(text.encode())[2]

    def type(self, text):
        os.write(self.end, text.encode())

    def exit_code(self):
        code = self.process.wait(30)
        os.close(self.end)
        return code


def test_chat_at_a_terminal(run, session, model):
    terminal = Terminal("chat", "-s", session.id)
    for awaited, typed in (
        ("> ", model.script([Call("clear_graph")], ["Kept it."]) + "\n"),
        ("reject > ", "I need it\n"),
        ("Kept it.", ""),
        ("> ", "\x04"),
    ):
        terminal.expect(awaited)
        terminal.type(typed)
    assert terminal.exit_code() == 0
    assert session.call("get_graph_info")["num_nodes"] == 5


def test_a_long_call_shows_progress_and_ctrl_c_cancels_it(run, api):
    ring = ring_session(api)
    words = [f"{name}={json.dumps(value)}" for name, value in SLOW.items()]
    terminal = Terminal("call", "node_centrality", "-s", ring.id, *words)
    terminal.expect("node_centrality: ")
    terminal.process.send_signal(signal.SIGINT)
    terminal.expect("Interrupted")
    assert terminal.exit_code() == 130
    eventually(lambda: ring.call("list_jobs")["rows"][0]["status"] == "cancelled")

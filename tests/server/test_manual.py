"""The manual's code and the examples, run as they are written."""

import os
import re
import runpy
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import graphray
from tests.support.public_data import public_file
from tests.support.scripted_model import Call
from tests.support.server import GRAPHRAY

CHECKOUT = Path(__file__).parents[2]
# tests/test_installs.py and .ci/run do these.
SET_UP = ("pip install", "make ")


@pytest.fixture(autouse=True)
def as_a_member(server, api, tmp_path, monkeypatch):
    clients = []

    class Client(graphray.Client):
        """Closed at the end, as leaving Python would."""

        def __init__(self, **options):
            super().__init__(**options)
            clients.append(self)

    monkeypatch.setitem(vars(graphray), "Client", Client)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(GRAPHRAY).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("GRAPHRAY_URL", server.urls[0])
    monkeypatch.setenv("GRAPHRAY_API_KEY", api.key)
    yield
    for client in clients:
        client.close()


@pytest.fixture
def on_the_servers_machine(server, monkeypatch):
    monkeypatch.delenv("GRAPHRAY_URL")
    monkeypatch.delenv("GRAPHRAY_API_KEY")
    monkeypatch.setenv("GRAPHRAY_DATA_DIR", str(server.data_dir))


@pytest.fixture
def follow(server, capsys):
    def follow(page):
        """Runs the page's commands and then its Python, and returns what they print."""
        text = (CHECKOUT / page).read_text()
        text = text.replace("~/.local/share/graphray", str(server.data_dir)).replace("8765", str(server.port))
        shell, python = ("".join(re.findall(f"```{kind}\n(.*?)```", text, re.S)) for kind in ("sh", "python"))
        commands = "\n".join(line for line in shell.splitlines() if not line.startswith(SET_UP))
        printed = subprocess.check_output(["bash", "-e", "-c", commands], text=True)
        exec(compile(python, page, "exec"), {})
        return printed + capsys.readouterr().out

    return follow


@pytest.fixture
def example(monkeypatch, capsys):
    def example(name, *words):
        monkeypatch.setattr(sys, "argv", [name, *map(str, words)])
        runpy.run_path(str(CHECKOUT / "examples" / name))
        return capsys.readouterr().out

    return example


@pytest.mark.usefixtures("on_the_servers_machine")
def test_the_readme(follow, tmp_path):
    printed = follow("README.md")
    assert re.search(r"Valjean +0\.0995", printed)
    assert "['ann', 'bo', 'cy', 'di']" in printed
    assert (tmp_path / "communities.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.usefixtures("on_the_servers_machine")
def test_the_operators_guide(follow, server):
    with server.api(follow("docs/guides/operator.md").strip()) as ann:
        assert ann.get("/sessions").is_success
    assert server.admin.get("/tenants/acme").json()["quotas"]["max_running_jobs"] == 2


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("api.md", '"ann","bo","cy","di"'),
        ("cli.md", '"ann","bo","cy","di"'),
        ("client.md", "NODE_NOT_FOUND 404.*input_required"),
        ("guides/researcher.md", "'exactness': 'exact'"),
        ("guides/agent-builder.md", "It does, through bo and cy."),
        ("guides/a2a-subscriber.md", '"Myriel".*TASK_STATE_COMPLETED'),
    ],
)
def test_a_page(follow, model, page, expected):
    model.script([Call("find_cycles")], ["It does, through bo and cy."], prompt="Does any money come back?")
    assert re.search(expected, follow(f"docs/{page}"), re.S)


def test_the_example_of_communities(example, tmp_path):
    assert re.search(r"Valjean +0\.569989", example("communities.py"))
    assert "Valjean" in (tmp_path / "report.html").read_text()


def test_the_example_of_an_agent(example, model, monkeypatch):
    question = model.script([Call("node_centrality"), Call("clear_graph")], ["Nodes 0 and 33."])
    monkeypatch.setattr("builtins.input", lambda prompt: print(prompt) or "n")
    printed = example("ask_agent.py", question)
    assert re.search("(?s)Run clear_graph.*Nodes 0 and 33.*is exact, over the whole graph", printed)


def test_the_example_of_a_database(example, tmp_path):
    with closing(sqlite3.connect("shop.db")) as database:
        database.executescript(
            "CREATE TABLE customers (id INTEGER PRIMARY KEY); INSERT INTO customers VALUES (1), (2);"
            "CREATE TABLE orders (id INTEGER PRIMARY KEY, buyer INTEGER REFERENCES customers);"
            "INSERT INTO orders VALUES (1, 2), (2, 2), (3, 1);"
        )
    assert re.search("customers +2 +customers:2", example("database.py", "shop.db"))
    assert (tmp_path / "database.png").read_bytes().startswith(b"\x89PNG")


def test_the_example_of_a_database_on_chinook(example):
    assert re.search("Artist +275 +Artist:90", example("database.py", public_file("chinook/chinook.sqlite")))

"""The client and the command line, without a server."""

import copy
import inspect
import json
import subprocess
import sys
from html.parser import HTMLParser

import pytest

import graphray
from graph_kernels.errors import CodedError
from graphray import AsyncClient, Client, GraphrayError, Session, signatures
from graphray.client.results import Reply
from graphray.commands.arguments import parse
from graphray.target import Home, Target
from runtime.config import load_settings
from runtime.data_folder import claimed
from runtime.tools.catalog import CATALOG, listed
from tests.support.server import free_ports


@pytest.fixture(autouse=True)
def no_settings(monkeypatch, tmp_path):
    for name in ("URL", "API_KEY", "ADMIN_KEY", "CONFIG", "HOST"):
        monkeypatch.delenv(f"GRAPHRAY_{name}", raising=False)
    monkeypatch.setenv("GRAPHRAY_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("GRAPHRAY_PORT", str(free_ports(1)))


def test_the_signatures_are_current():
    assert signatures.PATH.read_text() == signatures.source(), "run: python -m graphray.signatures"


def test_every_tool_is_a_method_that_sends_only_what_it_is_given():
    class Recording(Session):
        def call(self, tool, /, **arguments):
            return tool, arguments

    session = object.__new__(Recording)
    for tool in listed(CATALOG):
        assert getattr(session, tool.name)() == (tool.name, {})
    assert session.shortest_path("a", "b", k=2) == ("shortest_path", {"source": "a", "target": "b", "k": 2})
    assert "pagerank" in str(inspect.signature(session.node_centrality))
    with pytest.raises(TypeError, match="method by position"):
        session.node_centrality("degree", 5)


def test_the_two_clients_offer_the_same():
    def offered(kind):
        return {name for name in dir(kind) if not name.startswith("_")}

    for name in ("Client", "Session", "Result", "Job", "Turn"):
        assert offered(getattr(graphray, f"Async{name}")) == offered(getattr(graphray, name))
    assert inspect.signature(Client) == inspect.signature(AsyncClient)
    assert all(getattr(graphray, name).__name__ == name for name in graphray.__all__)


def test_importing_loads_nothing_heavy():
    heavy = {"ray", "torch", "numba", "numpy", "pandas", "pyarrow", "networkx", "pydantic", "sqlalchemy"}
    script = (
        "import sys, graphray.cli; assert 'httpx2' not in sys.modules; "
        f"graphray.Client().session('s'); assert not {heavy} & {{*sys.modules}}"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_client_finds_the_server_where_the_settings_put_it(monkeypatch, tmp_path):
    monkeypatch.setenv("GRAPHRAY_HOST", "::")
    assert Home.configured() == Home.of(load_settings())
    (tmp_path / "settings.toml").write_text("admin_key = 'from-file'")
    monkeypatch.setenv("GRAPHRAY_CONFIG", str(tmp_path / "settings.toml"))
    assert Target(Home.configured()).key() == "from-file"


def test_the_local_key_goes_only_to_this_machine_while_its_server_runs(tmp_path):
    def is_refused(url=None, key=None):
        with pytest.raises(GraphrayError) as refused:
            Target(Home.configured(), url, key).key()
        return refused.value.code == "UNAUTHENTICATED"

    (tmp_path / "admin.key").write_text("secret\n")
    with claimed(tmp_path):
        assert Target(Home.configured(), "http://localhost:1").key() == "secret"
        assert is_refused("https://graphs.example")
        assert is_refused(key="")
    assert is_refused()


def test_without_a_server_the_way_out_is_named():
    with Client() as client, pytest.raises(GraphrayError, match="graphray serve"):
        client.create_session()
    with pytest.raises(GraphrayError, match="http://HOST"):
        Client("localhost:8765")


def test_users_text_stays_text():
    name = "<script>alert(1)</script>\x1b[2J[bold]$x$"
    fields = {
        name: {name: name},
        "rows": [{name: name}],
        "other": [{"a": [name]}],
        "evidence": {"notes": [name]},
    }
    reply, tags = Reply(fields), set()

    class Tags(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.add(tag)

    Tags().feed(reply._repr_html_())
    assert tags == {"div", "table", "tr", "th", "td", "caption", "small"}
    assert repr(reply).count(name.replace("\x1b", "\\x1b")) == 7
    assert json.loads(json.dumps(reply)) == copy.deepcopy(reply) == fields


class Schemas:
    def tool(self, name):
        return {"input_schema": CATALOG[name].full_input_schema}


@pytest.mark.parametrize(
    ("tool", "word", "value"),
    [
        ("shortest_path", "source=007", "007"),
        ("shortest_path", "source=[1e5]", "[1e5]"),
        ("shortest_path", "edge-where=weight=2", "weight=2"),
        ("shortest_path", "k=3", 3),
        ("shortest_path", "strict=true", True),
        ("shortest_path", 'nodes=007, "a,b",null', ["007", "a,b", "null"]),
        ("shortest_path", 'nodes=["a"]', ["a"]),
        ("node_centrality", 'personalization={"a": 1}', {"a": 1}),
        ("load_graph_from_upload", "delimiter=\\t", "\t"),
        ("load_graph_from_upload", "source_column=last, first", "last, first"),
    ],
)
def test_a_word_becomes_what_the_schema_asks_for(tool, word, value):
    assert list(parse(Schemas(), tool, [word]).values()) == [value]


@pytest.mark.parametrize("words", [["pagerank"], ["=1"], ["limit=1", "limit=2"], ["nodes=[a"]])
def test_a_word_that_is_no_argument_is_refused(words):
    with pytest.raises(CodedError):
        parse(Schemas(), "node_centrality", words)

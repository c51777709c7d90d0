"""create_analysis_report: its figures, its limitations and its files."""

from html.parser import HTMLParser

import networkx as nx
import numpy as np
import orjson
import pytest
from markdown_it import MarkdownIt

from graph_kernels.errors import CodedError
from tests.support.every_method import UNSUITABLE, every_method
from tests.support.tools import Bench

AWKWARD = [
    "<script>alert(1)</script>",
    "[a](http://example.com)",
    "![b](x.png) | `c` *d* _e_ ~~f~~",
    "</title></svg><img src=x>",
    "&lt; \\",
    "1. 北京",
]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= dict(attributes).keys()

    def handle_data(self, data):
        self.texts.add(data)


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    bench.call("load_dataset", name="les_miserables")
    return bench


def report_on(bench, *replies, **arguments):
    ids = [reply["result_id"] for reply in replies]
    return bench.call("create_analysis_report", **{"analysis_goal": "Why?", "result_ids": ids, **arguments})


def metrics(section):
    return {metric["label"]: metric["value"] for metric in section["metrics"]}


def test_its_figures_are_those_of_the_results(bench):
    graph = nx.les_miserables_graph()
    replies = [
        bench.call("node_centrality", method="pagerank"),
        bench.call("community_detection"),
        bench.call("shortest_path", source="Napoleon", target="Brujon"),
        bench.call("global_metrics", method="density"),
    ]
    reply = report_on(bench, *replies)
    assert len(orjson.dumps(reply)) < 8000
    assert (reply["report"]["version"], reply["artifact_id"]) == ("analysis_report.v2", None)
    scores, groups, path, density = reply["report"]["sections"]

    expected = nx.pagerank(graph, tol=1e-12, max_iter=1000)
    assert metrics(scores)["Median"] == pytest.approx(np.median(list(expected.values())), abs=1e-5)
    bars, histogram = scores["charts"]
    assert bars["labels"] == sorted(expected, key=expected.get, reverse=True)[:10]
    assert bars["values"] == pytest.approx([expected[name] for name in bars["labels"]], abs=1e-5)
    assert sum(histogram["values"]) == 77

    members = {}
    for row in bench.table(replies[1]):
        members.setdefault(row["community"], []).append(row["node"])
    assert metrics(groups)["Modularity"] == pytest.approx(nx.community.modularity(graph, members.values()))
    for label, size, best in groups["tables"][0]["rows"]:
        assert size == len(members[label])
        assert expected[best.split(",")[0]] == pytest.approx(max(map(expected.get, members[label])))
    assert metrics(path)["Cost"] == nx.shortest_path_length(graph, "Napoleon", "Brujon", "weight")
    assert " → ".join(replies[2]["path"]) in reply["report"]["summary"]
    assert metrics(density) == {"Density": pytest.approx(nx.density(graph))}
    assert reply["report"]["data_sources"][2]["arguments"] == {"source": "Napoleon", "target": "Brujon"}


def test_its_limitations_come_from_the_evidence(bench):
    exact = bench.call("node_centrality", method="degree")
    assert report_on(bench, exact)["report"]["limitations"] == exact["evidence"]["notes"]
    bounded = bench.call("clique_analysis", method="find_cliques", max_results=3)
    bench.call("edit_graph", remove_nodes=["Valjean"])
    sampled = bench.call("node_centrality", method="betweenness", samples=5)
    bench.call("discard_graph_version", graph_version=1)
    report = report_on(bench, exact, bounded, sampled, format="html")["report"]
    old, stopped, estimated = (" ".join(section["limitations"]) for section in report["sections"])
    assert "version 1, which is no longer kept" in old
    assert "is bounded" in stopped
    assert bounded["evidence"]["notes"][-1] in stopped
    assert "is approximate" in estimated
    assert "different graph versions (1, 2)" in report["limitations"][0]


def test_every_method_can_be_reported_on(tmp_path):
    names = [*"abcd", *map(str, range(60))]
    edges = "a b 1\na c 2\nb c 3\nb d 1\nc d 5\n" + "".join(f"d {leaf} 1\n" for leaf in names[4:])
    benches = [Bench(tmp_path) for _ in range(2)]
    for bench, directed in zip(benches, (False, True), strict=True):
        bench.call("load_graph", edge_text=edges, directed=directed)
        scored = [{"node": node, "properties": {"score": n, "group": n % 2}} for n, node in enumerate(names)]
        bench.call("edit_graph", add_nodes=scored)
    reported = 0
    for tool, _, arguments in every_method("a", "b", "d"):
        for bench in benches:
            try:
                result = bench.call(tool, **arguments)
            except CodedError as error:
                if error.code not in UNSUITABLE:
                    raise
                continue
            reply = report_on(bench, result, format="html")
            assert reply["report"]["sections"][0]["insights"], (tool, arguments)
            assert reply["report"]["data_sources"][0]["tool"] == tool
            reported += 1
            break
    assert reported > 100


@pytest.mark.parametrize("kind", ["html", "markdown"])
def test_users_text_stays_text(tmp_path, kind):
    bench = Bench(tmp_path)
    triples = [{"source": AWKWARD[0], "relation": "r", "target": name} for name in AWKWARD[1:]]
    bench.call("load_graph_from_triples", triples=triples)
    replies = [
        bench.call("node_centrality"),
        bench.call("community_detection"),
        bench.call("query_graph", sql="""SELECT node AS "<b>", 1 / 0 AS "[x](y)", [1] AS list FROM nodes"""),
    ]
    reply = report_on(bench, *replies, format=kind, title=AWKWARD[3], analysis_goal="1. <u>goal</u>\n# more")
    content = bench.artifact_path(reply["artifact_id"]).read_text()
    if kind == "markdown":
        picture = bench.artifacts[reply["picture_artifact_id"]]
        content = content.replace(f"![The graph]({picture.name})", "")
        content = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(content)
    page = Page(content)
    assert {*AWKWARD, "1. <u>goal</u> # more", "<b>"} <= page.texts
    assert not page.tags & {"script", "img", "a", "b", "u", "code", "em", "s", "ol", "link"}
    assert not page.attributes & {"src", "href", "style"}
    assert ("circle" in page.tags) == (kind == "html")


def test_an_unknown_result_is_refused(bench):
    with pytest.raises(CodedError) as refusal:
        report_on(bench, {"result_id": "res_" + "0" * 24})
    assert refusal.value.code == "RESULT_NOT_FOUND"

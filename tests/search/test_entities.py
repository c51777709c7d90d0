import random
from collections import Counter
from dataclasses import replace

import numpy as np
import orjson
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph_kernels.errors import CodedError
from graph_kernels.search.spelling import best_items
from graph_kernels.search.word_index import index_words
from graph_kernels.search.words import stems, words_of
from runtime.sessions.graphs import OpenGraphs
from runtime.tools.catalog import CATALOG
from runtime.tools.context import Context
from runtime.tools.search import entities
from tests.support.graphs import graph_of
from tests.support.hub_models import need_model
from tests.support.names import person_names, with_typo
from tests.tools.test_reply_sizes import NAMED, NAMES, fan

NODES = """name,type,city,tags,born
Ada Lovelace,Person,London,"[""mathematics"", ""poetry""]",1815
Charles Babbage,Person,London,,1791
Émile Zola,Person,Paris,,1840
AnalyticalEngine,Machine,,,
北京大学,School,北京,,1898
Apple,Company,Cupertino,,1976
apple,Fruit,,,
Apple Records,Company,London,,1968
car,Machine,,,
black cat,Animal,,,
"""
EDGES = """source,target,type,weight,note
Ada Lovelace,Charles Babbage,wrote_to,2,about Bernoulli numbers
Ada Lovelace,Charles Babbage,wrote_to,5,about a loan
Ada Lovelace,Charles Babbage,visited,1,
Charles Babbage,Ada Lovelace,visited,3,
Charles Babbage,AnalyticalEngine,designed,9,
Émile Zola,apple,ate,1,
Apple,Apple Records,sued,4,
"""


def load(bench, directed=True):
    files = {"filename": bench.upload("e.csv", EDGES), "nodes_filename": bench.upload("n.csv", NODES)}
    bench.call("load_graph_from_upload", **files, directed=directed, column_types={"tags": "list"})
    return bench


def load_names(bench, names):
    chain = np.arange(len(names) - 1)
    graph = replace(graph_of(len(names), chain, chain + 1), names=pa.array(names, pa.large_string()))
    bench._change(lambda context: context.stage_version(graph, "test"))


def column(reply, name="node"):
    return [row[name] for row in reply["rows"]]


@pytest.mark.parametrize(
    ("query", "best", "match", "ambiguous"),
    [
        ("Apple", "Apple", "exact", False),
        ("APPLE", "apple", "name", True),
        (" emile  ZOLA ", "Émile Zola", "name", False),
        ("Ada Lovelcae", "Ada Lovelace", "spelling", False),
        ("lovelace, ada", "Ada Lovelace", "words", False),
        ("Babage", "Charles Babbage", "words", False),
        ("Lovel", "Ada Lovelace", "words", False),
        ("engines", "AnalyticalEngine", "words", False),
        ("the company in London", "Apple Records", "words", False),
        ("poetry", "Ada Lovelace", "words", False),
        ("1791", "Charles Babbage", "words", False),
        ("cat", "black cat", "words", False),
        ("北京大", "北京大学", "spelling", False),
        ("大学", "北京大学", "words", True),
        ("person", "Charles Babbage", "words", True),
    ],
)
def test_a_description_finds_its_node(bench, query, best, match, ambiguous):
    reply = load(bench).call("search_node", query=query)
    assert (reply["best"]["node"], reply["best"]["match"], reply["ambiguous"]) == (best, match, ambiguous)
    assert column(reply, "score") == sorted(column(reply, "score"), reverse=True)
    assert not reply["semantic_enabled"]


@pytest.mark.parametrize("query", ["qqqzzz", "?!", "\x00"])
def test_nonsense_finds_nothing(bench, query):
    for tool in ("search_node", "search_edge"):
        reply = load(bench).call(tool, query=query)
        assert (reply["rows"], reply["best"], reply["total"]) == ([], None, 0)


def test_filters_and_sorting(bench):
    def found(**arguments):
        return column(bench.call("search_node", **arguments))

    load(bench)
    by_degree = {"field": "degree", "order": "desc"}
    people = {"node_type": "person", "min_degree": 2}
    assert found(filters=people, sort=by_degree) == ["Charles Babbage", "Ada Lovelace"]
    assert found(filters={"min_out_degree": 1, "max_in_degree": 0}) == ["Émile Zola", "Apple"]
    assert found(query="London", sort=by_degree) == ["Charles Babbage", "Ada Lovelace", "Apple Records"]
    assert found(query="Apple", filters={"node_type": ["Fruit", "Animal"]}) == ["apple"]
    assert found(sort={"field": "name"}, top_k=2, offset=1) == ["AnalyticalEngine", "Apple"]
    none = bench.call("search_node", filters={"node_type": "Robot"}, sort=by_degree)
    assert none["rows"] == []
    assert "'Machine'" in none["evidence"]["notes"][-1]
    with pytest.raises(CodedError, match="colour"):
        found(filters={"colour": "red"})


@pytest.mark.parametrize("directed", [True, False])
def test_every_parallel_edge_is_listed(bench, directed):
    load(bench, directed)
    for source, target in (("Ada Lovelace", "Charles Babbage"), ("ada lovelase", "babbage")):
        reply = bench.call("search_edge", source_query=source, target_query=target)
        assert column(reply, "edge_id") == ([0, 1, 2] if directed else [0, 1, 2, 3])
        assert reply["ambiguous"]
        assert reply["best"]["num_parallel"] == reply["total"]
    bench.call("load_graph", edge_text="a b\n" * 25 + "a c", directed=directed)
    assert column(bench.call("search_edge", source_query="a", target_query="b"), "edge_id") == [*range(25)]


def test_edges_are_found_by_their_own_words_and_their_ends(bench):
    def found(**arguments):
        return column(bench.call("search_edge", **arguments), "edge_id")

    load(bench).call("edit_graph", remove_nodes=["Émile Zola"])
    assert found(query="loans") == [1]
    assert found(query="who designed the engine?") == [4]
    assert found(query="sued") == [6]
    assert found(query="visit", source_query="Charles Babbage") == [3]
    assert found(filters={"edge_type": "wrote_to", "min_weight": 3}) == [1]
    assert found(sort={"field": "weight"}, top_k=2) == [4, 1]
    assert found(source_query="nobody") == []


def test_one_typo_names_come_first(bench):
    names, draw = person_names(3000) + [f"SKU-{number * 7919:07}" for number in range(1000)], random.Random(0)
    load_names(bench, names)
    asked = draw.sample(names, 150)
    found = [bench.call("search_node", query=with_typo(name, draw))["best"]["node"] for name in asked]
    assert sum(map(str.__eq__, asked, found)) >= 0.99 * len(asked)


def test_among_names_one_typo_away_case_and_accents_decide(bench):
    load_names(bench, ["Minha Historia", "Minha História", "Gone", "One"])
    for query, best in (("Minha Hisotória", "Minha História"), ("vOne", "One")):
        reply = bench.call("search_node", query=query)
        assert (reply["best"]["node"], reply["ambiguous"]) == (best, True)


def test_on_a_large_graph_an_exact_name_needs_no_worker(bench):
    load_names(bench, ["Ada Byron King", *map(str, range(30_000)), "Ada King"])
    first = bench.call("search_node", query="Ada King")
    tool, graphs = CATALOG["search_node"], OpenGraphs(bench.graphs.blobs, may_build=False)
    context = Context(graphs, "session", bench.manifest, settings=bench.settings)
    assert tool.function(context, tool.arguments(query="Ada King")).rows == first["rows"]
    assert (column(first), first["ambiguous"]) == (["Ada King", "Ada Byron King"], False)


def test_on_a_large_graph_a_name_with_one_typo_reads_no_vectors(bench, endpoint, monkeypatch):
    monkeypatch.setattr(entities, "_MOST_NODES_ALWAYS_SCORED", 0)
    load(bench)
    for query, best, last_method in (
        ("Ada Lovelcae", "Ada Lovelace", "meaning"),
        ("Ada Lovelcae", "Ada Lovelace", "words"),
        ("automobile", "car", "meaning"),
    ):
        reply = bench.call("search_node", query=query)
        assert (reply["best"]["node"], reply["methods"][-1]) == (best, last_method)
        assert reply["semantic_enabled"]


def test_meaning_finds_what_shares_no_word(bench, local_model):
    load(bench)
    for query, best in (("automobile", "car"), ("kitten", "black cat"), ("French novelist", "Émile Zola")):
        reply = bench.call("search_node", query=query)
        assert (reply["best"]["node"], reply["best"]["match"]) == (best, "meaning")
        assert reply["semantic_enabled"]
    assert bench.call("search_edge", query="lawsuit")["best"]["type"] == "sued"
    chinese = bench.call("search_node", query="北京的大学")
    assert (column(chinese), chinese["semantic_enabled"]) == (["北京大学"], False)


def test_the_cross_encoder_reorders_but_an_exact_name_stays_first(bench):
    need_model(reranker=True)
    reply = load(bench).call("search_node", query="which person from London liked poems", rerank=True)
    assert column(reply, "rerank_score") == sorted(column(reply, "rerank_score"), reverse=True)
    assert (reply["best"]["node"], reply["methods"][-1]) == ("Ada Lovelace", "rerank")
    assert bench.call("search_node", query="apple", rerank=True)["best"]["node"] == "apple"
    assert bench.call("search_edge", query="Ada wrote on borrowing", rerank=True)["best"]["edge_id"] == 1


def test_vectors_are_bound_to_a_version_and_reused(bench, endpoint):
    load(bench).call("search_node", query="automobile")
    endpoint.texts.clear()
    bench.call("edit_graph", add_nodes=[{"node": "doctor"}])
    assert bench.call("search_node", query="physician")["best"]["node"] == "doctor"
    assert "doctor" not in column(bench.call("search_node", query="physician", graph_version=1))
    assert (endpoint.texts, endpoint.keys) == (["physician", "doctor", "physician"], {"Bearer secret"})
    bench.call("discard_graph_version", graph_version=1)
    assert [index.subject for index in bench.manifest.indexes] == [bench.manifest.version().snapshot_id]


@pytest.mark.parametrize("spelling", NAMES)
def test_default_replies_are_small(bench, spelling):
    bench._change(lambda context: context.stage_version(fan(NAMED, NAMES[spelling], "directed"), "test"))
    for tool, kind in (("search_node", "node_type"), ("search_edge", "edge_type")):
        for arguments in ({}, {"query": NAMES[spelling].format(7)[-200:]}, {"filters": {kind: "none"}}):
            assert len(orjson.dumps(bench.call(tool, **arguments))) < 8000


@given(st.lists(st.none() | st.text("abSs yY19_-.'éÉß图书か\u0301\u00a0", max_size=20), max_size=8))
def test_the_index_has_the_terms_that_a_query_would(texts):
    index = index_words([pa.array(texts, pa.string())], len(texts))
    wanted = [Counter(stems(list(words_of(text or "")))) for text in texts]
    assert index.lengths.tolist() == [own.total() for own in wanted]
    for term in set().union(*wanted):
        postings = dict(zip(*index.postings(term), strict=True))
        assert postings == {item: own[term] for item, own in enumerate(wanted) if term in own}


@pytest.mark.parametrize("size", [0, 5, 5000])
def test_the_best_items_are_those_of_a_full_sort(size):
    scores = np.random.default_rng(size).integers(0, 300, size).astype("f4")
    order = np.argsort(-scores, kind="stable")
    for count, floor in ((3, 0), (40, 0), (40, 298.5)):
        assert best_items(scores, count, floor).tolist() == order[scores[order] >= floor][:count].tolist()

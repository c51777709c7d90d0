"""Data sets across sessions and users, the built-in ones, and triples."""

import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import networkx as nx
import pytest

from runtime.assets.citations import CITATIONS, Citations, git_id
from runtime.config import Settings
from tests.support.tables import edges, refusal, select


def test_a_data_set_keeps_every_revision_with_its_edge_ids_and_properties(bench):
    bench.call("load_graph", edge_text="a b 2\nb c 3\nc a 4", directed=True)
    bench.call(
        "edit_graph", remove_edges=[{"edge_id": 0}], update_edges=[{"edge_id": 2, "properties": {"p": 7}}]
    )
    dataset_id = bench.call("save_as_dataset", name="ring")["dataset_id"]
    bench.call("load_graph", edge_text="x y 1")
    assert bench.call("save_as_dataset", dataset_id=dataset_id)["revision"] == 2
    later = bench.another_session()
    later.call("load_dataset", dataset_id=dataset_id, revision=1)
    assert edges(later, "edge_id, source, weight, p") == [(1, "b", 3, None), (2, "c", 4, 7)]
    assert later.call("load_dataset", name="ring", append=True)["num_edges"] == 3
    assert refusal(later.call, "load_dataset", name="karate", append=True).code == "INVALID_ARGUMENT"
    later.call("delete_dataset", dataset_id=dataset_id)
    assert refusal(bench.call, "load_dataset", dataset_id=dataset_id).code == "DATASET_NOT_FOUND"
    assert edges(later, "source, target") == [("b", "c"), ("c", "a"), ("x", "y")]


def test_sharing_can_be_undone_and_never_takes_over_a_name(bench):
    bench.call("load_graph", edge_text="a b")
    ids = [bench.call("save_as_dataset", name="karate", visibility="tenant")["dataset_id"] for _ in range(2)]
    colleague = bench.another_session("colleague")
    pages = [colleague.call("list_datasets", offset=offset, limit=3) for offset in (0, 3, 6)]
    listed = [row["dataset_id"] for page in pages for row in page["rows"]]
    assert listed == ["karate", "les_miserables", "cora", "citeseer", "pubmed", *reversed(ids)]
    assert colleague.call("load_dataset", name="karate")["num_nodes"] == 34
    assert ids[0] in refusal(bench.call, "load_dataset", name="karate").message
    for name in ("save_as_dataset", "update_dataset", "delete_dataset"):
        assert refusal(colleague.call, name, dataset_id=ids[0]).code == "FORBIDDEN"
    bench.call("update_dataset", dataset_id=ids[0], visibility="private")
    assert refusal(colleague.call, "load_dataset", dataset_id=ids[0]).code == "DATASET_NOT_FOUND"


@pytest.mark.parametrize(
    ("name", "make"), [("karate", nx.karate_club_graph), ("les_miserables", nx.les_miserables_graph)]
)
def test_the_small_built_in_sets_are_those_of_networkx(bench, name, make):
    loaded = bench.call("load_dataset", dataset_id=name)
    listed = next(row for row in bench.call("list_datasets")["rows"] if row["name"] == name)
    assert (loaded["num_nodes"], loaded["num_edges"]) == (listed["num_nodes"], listed["num_edges"])
    assert loaded["semantic_type"] == "undirected"
    expected = [(str(one), str(other), weight) for one, other, weight in make().edges(data="weight")]
    assert edges(bench, f"source, target, {'contexts' if name == 'karate' else 'weight'}") == expected


PAPERS = {
    "net.txt": "0\t1\t1\n1\t0\t1\n1\t2\t1\n2\t1\t1\n2\t2\t1\n",
    "feature.txt": "0\t0:1.0 2:0.5\n2\t1:1.0\n",
    "label.txt": "0\t1\n1\t0\n3\t1\n",
    "train.txt": "0\n",
    "dev.txt": "1\n",
    "test.txt": "3\n",
}


@pytest.fixture
def mirror(tmp_path, bench, monkeypatch):
    """A made-up Cora, served on loopback."""
    folder = tmp_path / "mirror" / "cora"
    folder.mkdir(parents=True)
    for filename, text in PAPERS.items():
        (folder / filename).write_text(text)
    pins = {filename: git_id(text.encode()) for filename, text in PAPERS.items()}
    monkeypatch.setitem(CITATIONS, "cora", Citations(4, 2, 3, pins))
    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder.parent)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        bench.settings = Settings(data_dir=tmp_path, datasets_url=f"http://127.0.0.1:{server.server_port}")
        yield folder
        server.shutdown()


def test_a_citation_network_is_downloaded_once_with_features_labels_and_split(bench, mirror):
    bench.call("load_dataset", name="cora")
    (mirror / "net.txt").unlink()
    assert bench.call("load_dataset", name="Cora")["semantic_type"] == "undirected"
    assert edges(bench, "source, target") == [("0", "1"), ("1", "2")]
    sql = "SELECT features, label, train_mask, val_mask, test_mask FROM nodes"
    assert select(bench, sql) == [
        ([1, 0, 0.5], 1, True, False, False),
        ([0, 0, 0], 0, False, True, False),
        ([0, 1, 0], None, False, False, False),
        ([0, 0, 0], 1, False, False, True),
    ]


def test_a_file_that_is_missing_or_altered_is_refused_and_can_be_put_in_place_by_hand(
    bench, mirror, tmp_path
):
    assert git_id(b"") == "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
    (mirror / "label.txt").write_text("0\t0\n")
    assert "wrong hash" in refusal(bench.call, "load_dataset", name="cora").message
    (mirror / "label.txt").unlink()
    assert "datasets/cora in the data folder" in refusal(bench.call, "load_dataset", name="cora").message
    (tmp_path / "datasets" / "cora" / "label.txt").write_text(PAPERS["label.txt"])
    assert bench.call("load_dataset", name="cora")["num_nodes"] == 4


def test_triples_are_typed_edges_whose_confidence_is_no_weight(bench):
    first = [
        {"source": "a", "relation": "knows", "target": 7},
        {"source": 7, "relation": "knows", "target": "a"},
    ]
    assert bench.call("load_graph_from_triples", triples=first)["semantic_type"] == "directed"
    more = {"source": "a", "relation": "pays", "target": "7", "confidence": 0.5, "evidence": "page 3"}
    assert bench.call("load_graph_from_triples", triples=[more], append=True)["num_nodes"] == 2
    assert edges(bench, "*") == [
        (0, "a", "7", "knows", None, None),
        (1, "7", "a", "knows", None, None),
        (2, "a", "7", "pays", 0.5, "page 3"),
    ]
    for bad in ({"relation": ""}, {"confidence": True}):
        assert refusal(bench.call, "load_graph_from_triples", triples=[more | bad]).code == "INVALID_ARGUMENT"

import networkx as nx
import numpy as np
import pytest

from graph_kernels.errors import CodedError
from graph_kernels.formats.graph_sets import read_graph_set
from graph_kernels.graph.adjacency import adjacency
from graph_kernels.graph.projection import NEIGHBORS
from graph_kernels.learning import loop, prediction
from graph_kernels.learning.links import split_links
from graph_kernels.learning.metrics import metrics_for
from graph_kernels.learning.recipes import MODELS
from graph_kernels.learning.splits import Division
from graph_kernels.learning.tasks.node2vec import walks_from
from tests.support.learning_data import graph_of, planted, rings_and_stars
from tests.support.training import CPU, DEVICE, trained

SMALL = {"hidden": 16, "heads": 2, "layers": 2, "learning_rate": 0.02, "dropout": 0.1, "edge_dropout": 0.1}
PRETRAINING = {
    "dgi": {"hidden": 32, "epochs": 10},
    "graphmae": {"hidden": 32, "epochs": 15, "learning_rate": 0.01},
    "node2vec": {"hidden": 16, "epochs": 4, "walk_length": 20},
    "fastrp": {"hidden": 64},
}


@pytest.fixture(scope="module")
def graph():
    return graph_of(planted())


@pytest.fixture(scope="module")
def graph_set(tmp_path_factory):
    path = tmp_path_factory.mktemp("set") / "set.zip"
    path.write_bytes(rings_and_stars())
    return read_graph_set(path)


def same_arrays(one, other, prefix=""):
    one, other = one.arrays(prefix), other.arrays(prefix)
    assert one.keys() == other.keys() != set()
    return all(np.array_equal(one[name], other[name]) for name in one)


@pytest.mark.parametrize("sampling", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_every_model_learns_from_the_edges(tmp_path, graph, model, sampling):
    batches = {"batch_size": 64, "fanouts": [8, 8], "epochs": 12} if sampling else {"epochs": 25}
    file = trained(tmp_path, graph, model=model, **SMALL, **batches)
    # A node's own features allow about 0.63.
    assert file.card.metrics["test_accuracy"] > 0.75
    test = file.arrays("split.")["test"]
    predicted = prediction.node_outputs(file, graph).argmax(axis=1)
    assert (predicted[test] == test % 3).mean() == pytest.approx(file.card.metrics["test_accuracy"], abs=0.02)


@pytest.mark.parametrize("model", MODELS)
def test_every_model_classifies_graphs_and_predicts_links(tmp_path, graph, graph_set, model):
    of_graphs = trained(
        tmp_path, graph_set, task="graph_classification", model=model, epochs=12, batch_size=16, **SMALL
    )
    assert of_graphs.card.metrics["test_auc"] > 0.9
    of_links = trained(tmp_path, graph, task="link_prediction", model=model, epochs=15, **SMALL)
    assert of_links.card.metrics["test_auc"] > 0.6


@pytest.mark.parametrize(
    ("method", "more"),
    [*((method, {}) for method in PRETRAINING), *((m, {"batch_size": 150}) for m in ("dgi", "graphmae"))],
)
def test_pretrained_vectors_tell_the_classes(tmp_path, graph, method, more):
    file = trained(tmp_path, graph, method=method, **PRETRAINING[method], **more)
    assert file.card.metrics["test_accuracy"] > 0.8
    losses = file.arrays("history.")["loss"]
    assert method == "fastrp" or losses[-1] < losses[0]


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "gat", "epochs": 8, "batch_norm": True},
        {"model": "sage", "epochs": 8, "batch_size": 100},
        {"task": "link_prediction", "epochs": 8, "batch_size": 200},
        {"method": "graphmae", "epochs": 8, "hidden": 8},
        {"method": "node2vec", "epochs": 8, "hidden": 8, "walk_length": 5},
    ],
)
def test_an_interrupted_run_resumes_to_the_same_model(tmp_path, graph, monkeypatch, settings):
    whole = trained(tmp_path, graph, **settings)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "_CHECKPOINT_SHARE", np.inf)

    def interrupt(scores):
        if scores["epoch"] == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path, graph, path=tmp_path / "model", on_epoch=interrupt, **settings)
    seen = []
    resumed = trained(tmp_path, graph, path=tmp_path / "model", on_epoch=seen.append, **settings)
    assert [scores["epoch"] for scores in seen] == [4, 5, 6, 7, 8]
    np.testing.assert_allclose(
        resumed.arrays("history.")["loss"], whole.arrays("history.")["loss"], rtol=1e-3
    )
    assert DEVICE != CPU or same_arrays(whole, resumed)
    assert not same_arrays(whole, trained(tmp_path, graph, seed=1, **settings))


@pytest.mark.parametrize("settings", [{"epochs": 20}, {"epochs": 4, "batch_size": 50}, {"method": "fastrp"}])
def test_test_labels_never_reach_the_model(tmp_path, settings):
    arrays = planted()
    part = np.arange(300) // 100
    arrays |= {"train_mask": part == 0, "val_mask": part == 1, "test_mask": part == 2}
    spoiled = arrays | {"node_label": (arrays["node_label"] + (part == 2)) % 3}
    one, other = (trained(tmp_path, graph_of(each), device=CPU, **settings) for each in (arrays, spoiled))
    assert same_arrays(one, other)
    assert one.arrays("split.")["test"].tolist() == list(range(200, 300))
    assert one.card.metrics["val_accuracy"] == other.card.metrics["val_accuracy"]
    assert one.card.metrics["test_accuracy"] > 0.7 > 0.3 > other.card.metrics["test_accuracy"]


@pytest.mark.parametrize("upstream", [False, True])
def test_held_out_links_leave_no_trace(tmp_path, upstream):
    """The same model results whether or not the graph holds them, either way round and twice."""
    edges = np.array(nx.gnm_random_graph(80, 400, seed=0).edges)
    train, val, test = np.split(edges, [320, 360])
    false = np.array(list(nx.non_edges(nx.Graph(edges.tolist())))[:80])
    splits = {"valid_edge": val, "test_edge": test, "valid_edge_neg": false[:40], "test_edge_neg": false[40:]}
    files = []
    for stored in (train, np.vstack([edges, test[:, ::-1], val])):
        graph = graph_of({"edge_index": stored.T, "num_nodes": 80, "directed": True, **splits})
        problem = {"upstream": trained(tmp_path, graph, method="fastrp", hidden=8).path} if upstream else {}
        files.append(trained(tmp_path, graph, problem, task="link_prediction", epochs=5, device=CPU))
    assert same_arrays(*files, "weights.")
    assert files[0].card.metrics == files[1].card.metrics


@pytest.mark.parametrize("edges", [150, 2000])
def test_a_drawn_split_of_links_is_disjoint_and_its_negatives_are_not_links(edges):
    graph = graph_of(planted(nodes=90, edges=edges))
    split = split_links(graph, Division(), 1)

    def pairs(rows):
        return {frozenset(pair) for pair in np.asarray(rows).tolist() if pair[0] != pair[1]}

    links, carried = (pairs(np.stack([each.sources, each.targets], axis=1)) for each in (graph, split.graph))
    val, test = pairs(split.val.positives), pairs(split.test.positives)
    assert carried | val | test == links
    assert len(carried) + len(val) + len(test) == len(links)
    assert len(pairs(split.val.negatives) | pairs(split.test.negatives) | links) == len(links) + len(
        val
    ) + len(test)


def test_walks_take_node2vecs_chances():
    graph = graph_of({"edge_index": [[0, 1, 1, 0, 1], [1, 2, 3, 2, 4]], "directed": False})
    walks = walks_from(adjacency(graph, NEIGHBORS), np.zeros(40_000, np.int64), 3, 4, 0.5, 0).reshape(-1, 3)
    shares = np.bincount(walks[walks[:, 1] == 1, 2]) / (walks[:, 1] == 1).sum()
    np.testing.assert_allclose(shares, np.array([1 / 4, 0, 1, 2, 2]) / 5.25, atol=0.015)


def test_metrics_follow_their_definitions_with_ties():
    true, false = np.array([3.0, 2, 2, 0]), np.array([2.0, 1, 1, -1, 4])
    links = metrics_for("links", "hits@3")
    assert links["auc"](true, false) == np.mean((true[:, None] > false) + (true[:, None] == false) / 2)
    assert links["ap"](true, false) == pytest.approx((1 / 2 + 3 / 5 + 3 / 5 + 4 / 8) / 4)
    assert links["hits@3"](true, false) == 3 / 4
    assert links["mrr"](true, false) == pytest.approx(np.mean([1 / 2, 1 / 2.5, 1 / 2.5, 1 / 5]))
    assert links["mrr"](true[:2], np.array([[4.0, 5], [1, 0]])) == pytest.approx((1 / 3 + 1) / 2)
    macro_f1 = metrics_for("classes", None)["macro_f1"]
    assert macro_f1(np.eye(4)[[0, 0, 1, 1]], np.array([0, 1, 1, 2])) == pytest.approx((2 / 3 + 1 / 2 + 0) / 3)


def test_real_labels_and_several_flags_are_learned(tmp_path):
    arrays = planted()
    classes = arrays["node_label"]
    amounts = np.where(np.arange(300) < 10, np.nan, 5000.5 + 1000 * classes)
    flags = np.stack([classes > 0, classes < 2, np.where(np.arange(300) % 2, np.nan, classes == 1)], axis=1)
    real, flagged = (
        trained(tmp_path, graph_of(arrays | {"node_label": labels}), epochs=40, **SMALL)
        for labels in (amounts, flags)
    )
    assert real.card.metrics["test_rmse"] < 0.6 * np.nanstd(amounts)
    assert flagged.card.metrics["test_auc"] > 0.9


def test_an_overflow_is_an_error_and_not_a_model(tmp_path):
    arrays = planted()
    with pytest.raises(CodedError, match="overflowed"):
        trained(
            tmp_path, graph_of(arrays | {"node_feat": np.sign(arrays["node_feat"]) * 3e38}), scaling="none"
        )

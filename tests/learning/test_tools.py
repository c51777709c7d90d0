import io
import json
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
import safetensors
import torch

from graph_kernels.errors import CodedError
from runtime.config import Settings
from tests.support.learning_data import graph_of, npz_of, planted, rings_and_stars
from tests.support.loopback import Recorder
from tests.support.tools import Bench

NODES = {"task": "node_classification", "epochs": 20}


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path, graph_of(planted()))
    bench.settings = Settings(cores=1)
    return bench


def refusal(bench, tool, **arguments):
    with pytest.raises(CodedError) as caught:
        bench.call(tool, **arguments)
    return f"{caught.value.code}: {caught.value}"


def test_predictions_give_the_reported_scores_and_can_be_queried(bench):
    trained = bench.call("train", **NODES)
    assert "features were the graph's node features" in " ".join(trained["evidence"]["notes"])
    history = bench.table(trained)
    assert [row["epoch"] for row in history] == list(range(1, 21))
    assert history[trained["best_epoch"] - 1]["val_accuracy"] == trained["metrics"]["val_accuracy"]
    inferred = bench.call("infer", model_id=trained["model_id"])
    sql = f"SELECT avg((prediction = label)::int) AS a FROM {inferred['result_id']} WHERE split = 'test'"
    assert bench.call("query_graph", sql=sql)["rows"][0]["a"] == trained["metrics"]["test_accuracy"] > 0.75
    whole = {row["node"]: row for row in bench.table(inferred)}
    named = bench.call("infer", model_id=trained["model_id"], nodes=[7, "3"])["rows"]
    assert named == [whole["7"], whole["3"]]
    assert bench.call("infer", model_id=trained["model_id"], split="val")["total"] == 60
    assert bench.call("train", **NODES)["metrics"] == trained["metrics"]


def test_features_and_labels_come_from_named_properties_or_else_from_degrees(bench):
    bench.upload("e.csv", "source,target\n" + "".join(f"n{i},n{(i + 2) % 60}\n" for i in range(60)))
    rows = "".join(f"n{i},{'ab'[i % 2]},{1e6 + i % 2},{'xyz'[i % 3]}\n" for i in range(60))
    bench.upload("n.csv", f"id,kind,income,city\n{rows}")
    bench.call("load_graph_from_upload", filename="e.csv", nodes_filename="n.csv")
    trained = bench.call("train", **NODES, label_property="kind", feature_properties=["income", "city"])
    assert trained["metrics"]["test_accuracy"] == 1
    assert bench.call("infer", model_id=trained["model_id"], nodes=["n1"])["rows"][0]["prediction"] == "b"
    assert "in-degree" in " ".join(bench.call("train", **NODES, label_property="kind")["evidence"]["notes"])
    assert "label_property" in refusal(bench, "train", **NODES)


def test_a_model_is_used_on_another_version_only_knowingly(bench):
    model = {"model_id": bench.call("train", **NODES)["model_id"]}
    before = bench.table(bench.call("infer", **model))
    bench.call("edit_graph", remove_nodes=["0"])
    assert "MODEL_VERSION_MISMATCH: The model was trained on version 1" in refusal(bench, "infer", **model)
    assert bench.table(bench.call("infer", **model, graph_version=1)) == before
    later = bench.call("infer", **model, allow_other_version=True)
    assert (later["total"], later["evidence"]["graph_version"]) == (299, 2)
    assert "differs" in later["evidence"]["notes"][-1]
    assert "MISMATCH" in refusal(bench, "infer", **model, allow_other_version=True, split="test")
    again = bench.another_session()
    again.call("load_graph_from_upload", filename=again.upload("same.npz", npz_of(planted())))
    assert again.table(again.call("infer", **model)) == before


def test_a_link_models_scores_give_its_auc_and_its_best_pairs_are_new(bench):
    trained = bench.call("train", task="link_prediction", epochs=15)
    model = {"model_id": trained["model_id"]}
    rows = bench.table(bench.call("infer", **model))
    true, false = (
        np.array([row["value"] for row in rows if row["label"] is is_link]) for is_link in (True, False)
    )
    assert (true[:, None] > false).mean() == pytest.approx(trained["metrics"]["test_auc"], abs=1e-3)
    (one,) = bench.call("infer", **model, edges=[[rows[0]["target"], rows[0]["source"]]])["rows"]
    assert one["value"] == pytest.approx(rows[0]["value"])
    best = bench.call("infer", **model, nodes=["5"], top_k=3)["rows"]
    linked = [bench.call("check_edge_exists", source="5", target=row["target"])["exists"] for row in best]
    assert linked == [False] * 3


def test_pretrained_vectors_are_searched_and_feed_another_model(bench):
    model = {
        "model_id": bench.call("train", task="pretrain", method="fastrp", config={"hidden": 64})["model_id"]
    }
    vectors = np.array([row["vector"] for row in bench.table(bench.call("infer", **model))])
    cosines = vectors @ vectors[4] / np.linalg.norm(vectors, axis=1)
    near = bench.call("node_similarity", method="knn", **model, source="4", k=5)["rows"]
    assert [int(row["target"]) for row in near] == np.argsort(-cosines)[1:6].tolist()
    downstream = bench.call("train", **NODES, upstream_model_id=model["model_id"])
    assert downstream["metrics"]["test_accuracy"] > 0.8
    bench.call("delete_model", **model)
    assert bench.call("infer", model_id=downstream["model_id"])["total"] == 300
    assert "task=pretrain" in refusal(bench, "node_similarity", method="knn", model_id=downstream["model_id"])


def test_a_sweep_keeps_the_settings_whose_mean_validation_score_is_best(bench):
    swept = bench.call("train", **NODES, grid={"model": ["gcn", "sage"], "lr": [1e-6, 0.02]}, seeds=[1, 2])
    rows = sorted(swept["rows"], key=lambda row: row["trial"])
    assert swept["total"] == len({(row["model"], row["learning_rate"], row["seed"]) for row in rows}) == 8
    best = max(
        (rows[at : at + 2] for at in range(0, 8, 2)), key=lambda two: sum(r["val_accuracy"] for r in two)
    )
    assert [row for row in rows if row["chosen"]] == best
    assert (swept["model"], swept["config"]["learning_rate"]) == (best[0]["model"], 0.02)
    assert swept["metrics"]["test_accuracy"] == pytest.approx(np.mean([row["test_accuracy"] for row in best]))
    auto = bench.call("train", task="node_classification", model="auto", epochs=3, config={"layers": 2})
    assert auto["metrics"]["val_accuracy"] == max(row["val_accuracy"] for row in auto["rows"])
    assert bench.call("list_models")["total"] == 2
    assert not list(bench.graphs.blobs.cache.glob("*/checkpoints/*"))


def saved_by_torch(content):
    torch.save(content, file := io.BytesIO())
    return file.getvalue()


def test_a_set_of_graphs_is_bound_apart_from_the_active_graph(bench):
    bench = bench.another_session()
    asked = {"task": "graph_classification", "epochs": 10, "config": {"batch_size": 16, "layers": 2}}
    assert "load_graph_classification_dataset" in refusal(bench, "train", **asked)
    loaded = bench.call(
        "load_graph_classification_dataset", filename=bench.upload("s.zip", rings_and_stars())
    )
    assert (loaded["num_graphs"], loaded["class_counts"]) == (80, {"-1": 40, "1": 40})
    star = bench.call("load_graph_classification_graph", graph_index=1)
    assert (star["label"], star["num_nodes"], {row["source"] for row in star["rows"]}) == (1, 8, {"0"})
    trained = bench.call("train", **asked, split={"folds": 2})
    assert ([row["chosen"] for row in trained["rows"]], trained["metrics"]["test_auc"]) == ([True, True], 1)
    rows = bench.table(bench.call("infer", model_id=trained["model_id"], graph_indices=[1, 0]))
    assert [(row["graph_index"], row["prediction"]) for row in rows] == [(1, 1), (0, -1)]
    assert bench.manifest.active is None
    bench.call("load_graph_classification_graph", graph_index=1, activate=True)
    assert bench.call("get_node_info", node="0")["degree"] == 7


def test_a_torch_file_holds_plain_tensors_or_is_refused(bench):
    edges = torch.tensor([[0, 1], [1, 2]])
    graphs = [{"edge_index": edges, "x": torch.ones(3, 2), "y": torch.tensor([y])} for y in (0, 1)]
    bench.upload("s.pt", saved_by_torch(graphs))
    assert bench.call("load_graph_classification_dataset", filename="s.pt")["num_nodes"] == 6
    bench.upload("g.pt", saved_by_torch({"edge_index": edges, "x": torch.ones(4, 2)}))
    assert bench.call("load_graph_from_upload", filename="g.pt")["num_nodes"] == 4
    bench.upload("objects.pt", saved_by_torch([io.StringIO()]))
    for tool in ("load_graph_classification_dataset", "load_graph_from_upload"):
        assert "never loaded" in refusal(bench, tool, filename="objects.pt")


@pytest.mark.parametrize(
    "asked",
    [
        *({"model": model} for model in ("gat", "appnp", "gcnii", "gen")),
        {"task": "link_prediction", "config": {"batch_norm": True}},
        {"task": "pretrain", "method": "dgi", "config": {"hidden": 8}},
    ],
)
def test_the_picture_and_the_download_hold_the_same_parameters(bench, asked):
    model = {"model_id": bench.call("train", **NODES | {"epochs": 1} | asked, name="<b>&")["model_id"]}
    shown = bench.call("visualize_model_architecture", **model)
    assert "<b>&" in ElementTree.parse(bench.artifact_path(shown["artifact_id"])).getroot().itertext()
    path = bench.artifact_path(bench.call("export_model", **model)["artifact_id"])
    with safetensors.safe_open(path, "numpy") as file:
        names = [name for name in file.offset_keys() if name.startswith("weights.")]
        learned = [name for name in names if "running" not in name and "tracked" not in name]
        assert shown["num_parameters"] == sum(file.get_tensor(name).size for name in learned) > 0
        card = json.loads(file.metadata()["graphray"])
    assert (card["origin"]["graph_version"], card["metrics"]) == (1, shown["metrics"])


def test_a_model_is_private_until_shared_and_only_its_owner_deletes_it(bench):
    model = {"model_id": bench.call("train", **NODES)["model_id"]}
    colleague = bench.another_session("colleague")
    assert "MODEL_NOT_FOUND" in refusal(colleague, "export_model", **model)
    bench.call("update_model", **model, visibility="tenant")
    assert [row["model_id"] for row in colleague.call("list_models")["rows"]] == [model["model_id"]]
    assert "FORBIDDEN" in refusal(colleague, "delete_model", **model)
    bench.call("delete_model", **model)
    assert "MODEL_NOT_FOUND" in refusal(bench, "infer", **model)


def test_an_installed_model_plugs_in(bench, tmp_path, monkeypatch):
    (tmp_path / "own_model.py").write_text(
        "from torch_geometric.nn import SGConv\n"
        "def make(inputs, outputs, recipe):\n    return SGConv(inputs, outputs, K=recipe.options['hops'])\n"
    )
    (installed := tmp_path / "own-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: own\nVersion: 1\n")
    (installed / "entry_points.txt").write_text("[graphray.models]\nsgc = own_model:make\n")
    monkeypatch.syspath_prepend(tmp_path)
    trained = bench.call("train", **NODES, model="sgc", config={"options": {"hops": 2}, "lr": 0.2})
    assert trained["metrics"]["test_accuracy"] > 0.8
    assert bench.call("infer", model_id=trained["model_id"])["total"] == 300
    assert "auto, sgc" in refusal(bench, "train", **NODES, model="own_model:make")


def test_mlflow_is_sent_each_trial_and_its_failure_costs_no_model(bench):
    with Recorder(lambda sent: (200, {}, {"run": {"info": {"run_id": "r"}}})) as mlflow:
        bench.settings = Settings(cores=1, mlflow_url=mlflow.url, mlflow_experiment_id="7")
        swept = bench.call("train", **NODES, seeds=[1, 2])
    assert [sent.path.rpartition("runs/")[2] for sent in mlflow.received] == 2 * [
        "create",
        "log-batch",
        "log-batch",
        "update",
    ]
    created, settings, scores, _ = (json.loads(sent.body) for sent in mlflow.received[:4])
    assert (created["experiment_id"], {"key": "seed", "value": "1"} in settings["params"]) == ("7", True)
    logged = {(point["key"], point["step"]): point["value"] for point in scores["metrics"]}
    first = next(row for row in swept["rows"] if row["trial"] == 0)
    assert logged["test_accuracy", first["best_epoch"]] == first["test_accuracy"]
    assert ("epoch_loss", 20) in logged
    assert "MLflow did not" in bench.call("train", **NODES)["evidence"]["notes"][-1]


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"config": {"hiden": 4}}, "no setting is called 'hiden'"),
        ({"config": {"dropout": 2}}, "'dropout'"),
        ({"model": "gat", "grid": {"hidden": [8, 9]}}, "multiple of heads"),
        ({"grid": {"model": [["gcn"]]}}, "'model'"),
        ({"grid": {"hidden": [8] * 100}, "seeds": list(range(11))}, "1,000 trials"),
        ({"task": "pretrain"}, "takes a method"),
        ({"label_property": "y", "feature_properties": ["y"]}, "told its answers"),
        ({"split": [0.8, 0.2, 0.2]}, "at most 1"),
        ({"split": "time"}, "no split 'time'"),
        ({"split": {"train": 0.8, "val": 0}, "model": "auto"}, "validation data"),
        ({"metric": "mrr"}, "does not apply"),
        ({"num_gpus": 2, "num_workers": 3}, "evenly"),
    ],
)
def test_a_bad_request_is_told_its_cause_and_keeps_no_model(bench, asked, cause):
    assert cause in refusal(bench, "train", **NODES | asked)
    assert bench.call("list_models")["total"] == 0


def test_without_torch_the_tools_say_how_to_install_it(bench, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "graphray[learn]" in refusal(bench, "train", **NODES)

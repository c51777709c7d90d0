"""`train` through HTTP: GCN on Cora beside PyG at its best, and on two workers beside one.

Our time runs from the request to the stored model's scores. PyG's is its loop alone, with the data ready.
"""

import tempfile
import warnings
from functools import partial

from benchmarks.learning import Case, PygRun
from benchmarks.timing import best_of, time_once
from tests.support.learning_data import graph_of, npz_of, planetoid
from tests.support.server import Server

_GCN = {"task": "node_classification", "model": "gcn", "epochs": 200}
_ROUNDS = 3


def _show(name, seconds, accuracy=None, ours=None):
    score, ratio = f"{accuracy:.1%}" if accuracy else "", f"{seconds / ours:.1f}" if ours else ""
    print(f"| {name} | {seconds:.2f} | {ratio} | {score} |", flush=True)


def _steps(peer):
    for _ in range(_GCN["epochs"]):
        peer.step()


def run():
    warnings.simplefilter("ignore")
    arrays = planetoid()
    case = Case(graph_of(arrays), **_GCN)
    form = min(case.pyg_forms, key=lambda form: best_of(PygRun(case, *form).step, repeats=5).seconds)
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        session = server.admin.as_user("bench").new_session()
        session.load_file("cora.npz", npz_of(arrays))

        def train(**more):
            return session.finish("train", **_GCN, **more)["metrics"]["test_accuracy"]

        server.wait_until_idle()
        first = time_once(train)
        rounds = [
            (
                best_of(train, repeats=3),
                time_once(partial(PygRun(case, *form).fit, case.recipe)),
                time_once(partial(_steps, PygRun(case, *form))),
            )
            for _ in range(_ROUNDS)
        ]
        ours, fitted, stepped = (min(each, key=lambda run: run.seconds) for each in zip(*rounds, strict=True))
        print("| 200 epochs of GCN on Cora | Seconds | Over ours | Test accuracy |\n" + "|---" * 4 + "|")
        _show("graphray, warm", *ours)
        _show("PyG, validating each epoch as we do", *fitted, ours.seconds)
        _show("PyG, never validating", *stepped, ours.seconds)
        _show("graphray, first call, which loads torch", *first)
        together = time_once(partial(train, num_workers=2))
        _show("graphray, two workers of Ray Train", *together)
    for accuracy in (fitted.result, together.result):
        assert abs(accuracy - ours.result) < 0.025, "the accuracies differ"

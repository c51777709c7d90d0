"""Sampled training and layer-wise inference on 10 million edges through HTTP, and their worker's memory."""

import tempfile
from functools import partial

from benchmarks.learning import memory_of
from benchmarks.timing import time_once
from tests.support.learning_data import npz_of, planted
from tests.support.server import Server

_GRAPH = {"nodes": 1_000_000, "edges": 10_000_000, "classes": 10, "width": 32}
_SPLIT = {"train": 0.05, "val": 0.01, "test": 0.1}


def run():
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        session = server.admin.as_user("bench").new_session()
        session.load_file("planted.npz", npz_of(planted(**_GRAPH)))
        job_id = session.start("train", task="node_classification", model="sage", epochs=2, split=_SPLIT)
        (worker,) = server.computing_workers(1)
        trained = session.job(job_id, wait=110)
        while not trained.get("result"):
            trained = session.job(job_id, wait=110)
        result, seconds = trained["result"], trained["finished_at"] - trained["created_at"]
        assert result["config"]["sampling"]
        assert result["metrics"]["test_accuracy"] > 0.9
        print("| Call | Seconds | Worker's peak so far, GiB | Test accuracy |\n" + "|---" * 4 + "|")
        accuracy = f"{result['metrics']['test_accuracy']:.1%}"
        print(f"| train | {seconds:.0f} | {memory_of('VmHWM', worker.pid) / 2**30:.2f} | {accuracy} |")
        inferred = time_once(partial(session.call, "infer", model_id=result["model_id"]))
        assert inferred.result["total"] == _GRAPH["nodes"]
        print(f"| infer | {inferred.seconds:.0f} | {memory_of('VmHWM', worker.pid) / 2**30:.2f} | |")

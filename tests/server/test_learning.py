"""Training on real workers: GPUs, progress, resuming, and Ray Train."""

import psutil
import pytest

from tests.support.api import ok
from tests.support.learning_data import npz_of, planted
from tests.support.server import eventually, is_alive

NODES = {"task": "node_classification", "epochs": 20}
ENDLESS = {"task": "node_classification", "epochs": 1_000_000}


@pytest.fixture
def session(api):
    session = api.new_session()
    session.load_file("planted.npz", npz_of(planted()))
    yield session
    # A test that fails would leave its endless training to starve the others.
    api.delete(session.path)


def updates(session, job_id):
    events = ok(session.api.get(f"{session.path}/events"))["events"]
    return [event["data"] for event in events if event["data"].get("job_id") == job_id]


def epochs(session, job_id):
    return [update["metrics"]["epoch"] for update in updates(session, job_id) if "metrics" in update]


@pytest.mark.long
def test_a_killed_training_goes_on_from_its_checkpoint(server, session):
    job_id = session.start("train", **ENDLESS)
    eventually(lambda: list(server.data_dir.glob(f"*/{session.id}/checkpoints/*/*.checkpoint")))
    server.computing_workers(1)[0].kill()

    def since_restart():
        told = updates(session, job_id)
        starts = [at for at, update in enumerate(told) if update["status"] == "queued"]
        return len(starts) > 1 and [update for update in told[starts[1] :] if "metrics" in update]

    assert epochs(session, job_id)[0] == 1 < eventually(since_restart)[0]["metrics"]["epoch"]
    assert session.call("cancel_job", job_id=job_id)["job"]["status"] == "cancelled"
    assert session.call("list_models")["total"] == 0


def test_epochs_stream_and_a_sweep_on_gpus_equals_trials_in_place(server, session, tenant):
    job_id = session.start("train", **NODES, seeds=[42])
    alone = session.job(job_id, wait=110)["result"]
    told = epochs(session, job_id)
    assert told == list(range(1, len(told) + 1)) != []
    assert session.call("infer", model_id=alone["model_id"], split="test")["total"] == 60

    swept = session.finish("train", **NODES, seeds=[42, 43], num_gpus=2)
    scores = {row["seed"]: row["test_accuracy"] for row in swept["rows"]}
    assert scores[42] == pytest.approx(
        alone["metrics"]["test_accuracy"], abs=0.1 * (swept["device"] != "cpu")
    )
    assert swept["device"] != "cpu" or "A GPU was reserved" in " ".join(swept["evidence"]["notes"])
    assert ok(server.admin.get(f"/tenants/{tenant}/audit"))["entries"][-1]["gpu_seconds"] > 0


@pytest.mark.parametrize(
    ("asked", "code"), [("num_gpus", "INSUFFICIENT_GPUS"), ("num_workers", "INSUFFICIENT_CORES")]
)
def test_what_the_cluster_can_never_meet_is_refused(session, asked, code):
    assert session.job(session.start("train", **NODES, **{asked: 3}), wait=10)["result"]["code"] == code


@pytest.mark.long
def test_two_workers_stop_on_cancel_free_their_gpus_and_match_one(server, session):
    job_id = session.start("train", **ENDLESS, num_gpus=2)
    eventually(lambda: epochs(session, job_id), 200)
    workers = server.processes("RayTrainWorker")
    assert len(workers) == 2
    sockets = [socket for worker in workers for socket in worker.net_connections()]
    listening = {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN}
    assert listening <= {"127.0.0.1", "::ffff:127.0.0.1"}
    # It needs the same GPUs, so it waits.
    plain = {**NODES, "config": {"dropout": 0}}
    second = session.start("train", **plain, num_gpus=2, num_workers=2)
    assert session.job(second, wait=0.3)["status"] == "queued"
    assert session.call("cancel_job", job_id=job_id)["job"]["status"] == "cancelled"
    eventually(lambda: not any(map(is_alive, workers)), 10)
    together, alone = session.job(second, wait=110)["result"], session.finish("train", **plain)
    assert together["num_workers"] == 2
    assert together["metrics"] == pytest.approx(alone["metrics"], abs=1e-4)

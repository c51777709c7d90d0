"""One trial on several workers of Ray Train."""

import os
import socket
from functools import partial
from typing import TYPE_CHECKING

import psutil
import ray
from ray.train import TrainingFailedError, get_context
from ray.train.collective import broadcast_from_rank_zero
from ray.train.v2.api.config import FailureConfig, RunConfig, ScalingConfig

from actors.installation import ON_HEAD
from actors.nodes import free_reservations, reservation_name
from actors.ray_private import lean_trainer
from actors.tasks import lane_options
from actors.trainers import RETRIES, Errand, Finished, worker_lost
from graph_kernels.errors import CodedError
from runtime.faults import explain
from runtime.scheduling.admission import Lane
from runtime.store.blobs import Blobs

if TYPE_CHECKING:
    from graph_kernels.learning.team import Team


def train_together(errand: Errand, blobs: Blobs) -> Finished | CodedError:
    training = errand.training
    name = reservation_name(training.job_id, errand.index)
    # An earlier attempt may have died holding it.
    free_reservations(lambda held: held == name)
    resources = {"GPU": training.gpus_per_worker} if training.gpus_per_worker else {"CPU": 1.0}
    if not errand.installation.is_spread:
        resources |= ON_HEAD["resources"]
    run = RunConfig(
        name=name,
        storage_path=str(training.folder(blobs)),
        failure_config=FailureConfig(max_failures=RETRIES),
        worker_runtime_env=lane_options(Lane.HEAVY, with_torch=True)["runtime_env"],
    )
    scaling = ScalingConfig(
        num_workers=training.workers, use_gpu="GPU" in resources, resources_per_worker=resources
    )
    try:
        result = lean_trainer(
            name, _member, train_loop_config={"errand": errand}, scaling_config=scaling, run_config=run
        ).fit()
    except TrainingFailedError as failure:
        explain(failure)
        return worker_lost()
    outcome: Finished | CodedError = result.return_value
    return outcome


def _member(config: dict[str, Errand]) -> Finished | CodedError:
    """A refusal is alike in all members, and is the result. Any other failure restarts them all."""
    import torch.distributed

    errand = config["errand"]
    try:
        return errand.run(partial(_join, errand.training.gpus_per_worker))
    except (CodedError, MemoryError) as refusal:
        return explain(refusal)
    finally:
        # Otherwise the others would wait for a member that has given up.
        if torch.distributed.is_initialized():
            torch.distributed.destroy_process_group()


def _join(gpus: float) -> "Team":
    """Ray Train's own backend would listen on every interface. This listens only on Ray's address."""
    import torch.distributed

    from graph_kernels.learning.team import Team, device_for

    context, host = get_context(), ray.util.get_node_ip_address()
    team = Team(device_for(gpus), context.get_world_rank(), context.get_world_size())
    for interface, addresses in psutil.net_if_addrs().items():
        if any(address.address == host for address in addresses):
            os.environ["GLOO_SOCKET_IFNAME"] = interface
            os.environ.setdefault("NCCL_SOCKET_IFNAME", interface)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, 0), family=family) if team.leads else None
    leader, port = broadcast_from_rank_zero(listener.getsockname()[:2] if listener else None)
    store = torch.distributed.TCPStore(  # type: ignore[attr-defined]
        leader, port, team.size, team.leads, master_listen_fd=listener.detach() if listener else None
    )
    # NCCL needs a whole GPU for each member.
    backend = "nccl" if team.device.type == "cuda" and gpus == 1 else "gloo"
    torch.distributed.init_process_group(backend, store=store, rank=team.rank, world_size=team.size)
    return team

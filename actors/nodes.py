"""The machines of a cluster. An embedded server has one, and never names it."""

from collections.abc import Callable
from contextlib import suppress

import ray

from actors.installation import HEAD_RESOURCE, Installation
from runtime.config import Settings
from runtime.scheduling.placement import Node
from runtime.store.database import Database, database_url
from runtime.store.sweep import tidy_machine

_RESERVATION = "graphray-"


def this_node(settings: Settings) -> Node:
    return ray.get_runtime_context().get_node_id() if settings.address else None


def cores_and_gpus(installation: Installation) -> tuple[dict[Node, int], int]:
    settings, is_spread = installation.settings, installation.is_spread
    alive = [
        node for node in ray.nodes() if node["Alive"] and (is_spread or HEAD_RESOURCE in node["Resources"])
    ]
    gpus = sum(int(node["Resources"].get("GPU", 0)) for node in alive)
    if not settings.address:
        return {None: settings.cores}, gpus
    cores: dict[Node, int] = {node["NodeID"]: int(node["Resources"].get("CPU", 0)) for node in alive}
    return cores, max(gpus, settings.autoscaled_gpus)


def nodes_share_a_machine() -> bool:
    addresses = [node["NodeManagerAddress"] for node in ray.nodes() if node["Alive"]]
    return len(set(addresses)) < len(addresses)


def ask_for_cores(count: int) -> None:
    """Tasks reserve no cores and wait in our own queue, so an autoscaler would see no demand."""
    from ray.autoscaler.sdk import request_resources

    request_resources(num_cpus=count)


def tidy_node(installation: Installation, written_before: float) -> None:
    installation = installation.on_this_machine()
    database = Database(database_url(installation.settings))
    try:
        tidy_machine(database, installation.blobs, written_before, installation.settings.cache_bytes)
    finally:
        database.engine.dispose()


def reservation_name(job_id: str, trial: int) -> str:
    return f"{_RESERVATION}{job_id}-{trial}"


def free_reservations(is_stale: Callable[[str], bool]) -> None:
    """Ray keeps the placement group of a Ray Train run that was killed, with its cores and GPUs."""
    for group in ray.util.placement_group_table().values():
        name = group["name"]
        if group["state"] != "REMOVED" and name.startswith(_RESERVATION) and is_stale(name):
            # Its run may have just removed it.
            with suppress(ValueError):
                ray.util.remove_placement_group(ray.util.get_placement_group(name))

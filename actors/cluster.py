"""A server on a Ray cluster that somebody else runs. Its actors belong to no process, so any may die."""

import itertools
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import ray

from actors.agent_runners import runner_name, start_runners
from actors.directory import start_directory
from actors.installation import DIRECTORY_NAME, NAMESPACE, Installation
from actors.launcher import interrupt_on_signals
from graph_kernels.errors import CodedError
from runtime.config import Settings
from runtime.store.database import Database, database_url


@contextmanager
def joined_ray(settings: Settings) -> Iterator[None]:
    # Ray puts the working folder on each worker's import path.
    os.chdir(settings.data_dir)
    try:
        ray.init(
            address=settings.address, namespace=NAMESPACE, log_to_driver=False, logging_level=logging.ERROR
        )
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise CodedError("RAY_UNREACHABLE", f"Cannot join Ray at {settings.address}: {error}") from None
    interrupt_on_signals()
    yield


def check_shared_store(settings: Settings) -> None:
    nodes = sum(node["Alive"] for node in ray.nodes())
    if nodes > 1 and (reason := settings.why_not_shared()):
        raise CodedError("STORE_NOT_SHARED", f"The cluster has {nodes} nodes, but {reason}.")


def start_actors(installation: Installation) -> None:
    """Takes over from any earlier server on this cluster."""
    stop_actors()
    if installation.is_spread:
        # The directory will hold it. Asking first gives the refusal to somebody who can read it.
        Database(database_url(installation.settings)).hold_for_serving().invalidate()
    start_directory(installation).begin_serving.remote()
    start_runners(installation)


def stop_actors() -> None:
    # Session actors and their tasks die with the directory.
    with suppress(ValueError):
        ray.kill(ray.get_actor(DIRECTORY_NAME, NAMESPACE))
    with suppress(ValueError):
        for index in itertools.count():
            ray.kill(ray.get_actor(runner_name(index), NAMESPACE))


def wait_until_replaced() -> None:
    directory = ray.get_actor(DIRECTORY_NAME, NAMESPACE)
    with suppress(ValueError):
        while ray.get_actor(DIRECTORY_NAME, NAMESPACE) == directory:
            time.sleep(1)

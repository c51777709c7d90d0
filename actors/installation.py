"""What every process of one server is told."""

from dataclasses import dataclass

from runtime.config import Settings
from runtime.store.blobs import Blobs

DIRECTORY_NAME = "directory"
# Actors only wait and look up, so they take no core. Each waiting caller counts towards the concurrency.
ACTOR_OPTIONS = {"num_cpus": 0, "max_concurrency": 100_000}
# A thread in the store lets go of the interpreter at each statement. Beside a busy event loop it would wait
# 5 ms to get it back, every time, with the store's lock in hand.
SWITCH_SECONDS = 0.0002


@dataclass(frozen=True)
class Installation:
    settings: Settings
    blobs: Blobs

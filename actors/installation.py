"""What every process of one server is told."""

from dataclasses import dataclass

from runtime.config import Settings
from runtime.store.blobs import Blobs

DIRECTORY_NAME = "directory"
# Actors only wait and look up, so they take no core. Each waiting caller counts towards the concurrency.
ACTOR_OPTIONS = {"num_cpus": 0, "max_concurrency": 100_000}


@dataclass(frozen=True)
class Installation:
    settings: Settings
    blobs: Blobs

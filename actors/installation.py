"""What every process of one server is told."""

import sys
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


def keep_pandas_unloaded() -> None:
    """Where pandas is installed, pyarrow imports it with its first array: half a second, and 50 MB.

    It looks only once, unless it is asked for a data frame.
    """
    import pyarrow as pa

    class Hidden:
        def find_spec(self, name: str, *_: object, **__: object) -> None:
            if name == "pandas":
                raise ModuleNotFoundError(name)

    sys.meta_path.insert(0, hidden := Hidden())
    pa.array([0])
    sys.meta_path.remove(hidden)

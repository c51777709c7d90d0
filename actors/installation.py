"""What every process of one server is told."""

import os
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from runtime.config import Settings
from runtime.data_folder import drop_doubtful_cache
from runtime.scheduling.placement import Node
from runtime.store.blobs import Blobs

NAMESPACE = "graphray"
DIRECTORY_NAME = "directory"
# Actors only wait and look up, so they take no core. Each waiting caller counts towards the concurrency.
_ACTOR_OPTIONS = {"num_cpus": 0, "max_concurrency": 100_000, "namespace": NAMESPACE}
# Ray gives this resource to the head node alone.
HEAD_RESOURCE = "node:__internal_head__"
ON_HEAD = {"resources": {HEAD_RESOURCE: 0.0001}}
# A thread in the store lets go of the interpreter at each statement. Beside a busy event loop it would wait
# 5 ms to get it back, every time, with the store's lock in hand.
SWITCH_SECONDS = 0.0002


@dataclass(frozen=True)
class Installation:
    settings: Settings
    blobs: Blobs

    @property
    def is_spread(self) -> bool:
        """If the store cannot be shared, everything stays on the head, whatever nodes join later."""
        return bool(self.settings.address) and not self.settings.why_not_shared()

    def actor_options(self, name: str, node: Node = None, *, lasting: bool = False) -> dict[str, Any]:
        """Without a node it runs on the head.

        A `lasting` actor is restarted and, on a cluster, outlives the process that made it.
        """
        options: dict[str, Any] = {"name": name, "max_restarts": -1 if lasting else 0, **_ACTOR_OPTIONS}
        if self.settings.address:
            options |= on_node(node) if self.is_spread and node else ON_HEAD
            options["lifetime"] = "detached" if lasting else None
        return options

    def on_this_machine(self) -> Self:
        """A node keeps its copies and its log in the folder that its own environment names, if any."""
        if not self.is_spread:
            return self
        folder = Path(os.environ.get("GRAPHRAY_DATA_DIR") or self.settings.data_dir)
        blobs = replace(self.blobs, root=folder / self.blobs.root.name, cache=folder / self.blobs.cache.name)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        blobs.root.mkdir(exist_ok=True)
        with FileLock(folder / "cache.lock"):
            drop_doubtful_cache(blobs.cache)
        return replace(self, settings=self.settings.model_copy(update={"data_dir": folder}), blobs=blobs)


def on_node(node: Node) -> dict[str, Any]:
    """Options for a task or an actor. If the node has gone, it runs elsewhere."""
    # This module is imported before the launcher has made Ray quiet.
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    return {"scheduling_strategy": NodeAffinitySchedulingStrategy(node, soft=True)} if node else {}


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

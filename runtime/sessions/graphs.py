"""The snapshots that one process keeps mapped."""

from functools import lru_cache

from graph_kernels.graph.container import Graph
from graph_kernels.graph.derived import Derived
from graph_kernels.graph.snapshot import open_snapshot
from runtime.store.blobs import Blobs, graph_blob, names_blob


class OpenGraphs:
    """Few are kept, because a mapping holds a deleted file's space on disk."""

    def __init__(self, blobs: Blobs, *, may_build: bool) -> None:
        self.blobs = blobs
        # Only a worker builds derived data: it can be stopped, and an actor cannot.
        self.may_build = may_build
        self.open = lru_cache(maxsize=4)(self._open)

    def _open(self, session_id: str, snapshot_id: str) -> Graph:
        name = graph_blob(snapshot_id)
        derived = Derived(self.blobs.derived_from(session_id, name), may_build=self.may_build)
        return open_snapshot(
            self.blobs.path(session_id, name), self.blobs.path(session_id, names_blob(snapshot_id)), derived
        )

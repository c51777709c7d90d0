"""The snapshots that one process keeps mapped."""

from pathlib import Path

from graph_kernels.graph.container import Graph
from graph_kernels.graph.derived import Derived
from graph_kernels.graph.snapshot import open_snapshot
from runtime.store.blobs import Blobs, graph_blob, names_blob

# Few, because a mapping holds a deleted file's space on disk.
_MOST_OPEN = 4


class OpenGraphs:
    def __init__(self, blobs: Blobs, *, may_build: bool) -> None:
        self.blobs = blobs
        # Only a worker builds derived data: it can be stopped, and an actor cannot.
        self.may_build = may_build
        self._open: dict[tuple[str, str], Graph] = {}

    def open(self, session_id: str, snapshot_id: str) -> Graph:
        graph = self._open.pop((session_id, snapshot_id), None) or self._map(session_id, snapshot_id)
        self._open[session_id, snapshot_id] = graph
        for least_recent in list(self._open)[:-_MOST_OPEN]:
            self._open.pop(least_recent, None)
        return graph

    def key_of(self, graph: Graph) -> tuple[str, str] | None:
        return next((key for key, opened in self._open.items() if opened is graph), None)

    def close_deleted(self) -> None:
        self._open = {key: graph for key, graph in list(self._open.items()) if self._path(*key).exists()}

    def _path(self, session_id: str, snapshot_id: str) -> Path:
        return self.blobs.local_path(session_id, graph_blob(snapshot_id))

    def _map(self, session_id: str, snapshot_id: str) -> Graph:
        path = self.blobs.path(session_id, graph_blob(snapshot_id))
        derived = Derived(self.blobs.derived_from(session_id, path.name), may_build=self.may_build)
        return open_snapshot(path, self.blobs.path(session_id, names_blob(snapshot_id)), derived)

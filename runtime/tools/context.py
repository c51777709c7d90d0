"""What a tool's function may read, and how it stages its changes."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel

from graph_kernels.errors import NeedsWorker
from graph_kernels.graph.container import Graph
from graph_kernels.graph.lookup import build_indexes
from graph_kernels.graph.snapshot import write_snapshot
from graph_kernels.tables import Table, write_table
from runtime.assets.shelf import Shelf
from runtime.config import Settings
from runtime.ids import digest
from runtime.jobs.progress import Report, ignore_progress
from runtime.learning.training import Trainers
from runtime.sessions.graphs import OpenGraphs
from runtime.sessions.indexes import INDEX_PREFIX, Index
from runtime.sessions.manifest import Artifact, Changes, Manifest, StoredFile, Version
from runtime.store.blobs import graph_blob, names_blob
from runtime.store.database import Database
from runtime.tenancy.scope import Scope, SessionKey
from runtime.tools.evidence import Evidence
from runtime.tools.stored import origin

# In edges scanned. About 2 ms, since a session's actor answers nothing else meanwhile.
_LOOKUP_BUDGET = 200_000

Written = TypeVar("Written")


class Allowance(NamedTuple):
    """What the job may compute with."""

    job_id: str
    threads: int = 1
    trainers: Trainers | None = None


class Context:
    def __init__(
        self,
        graphs: OpenGraphs,
        session_id: str,
        manifest: Manifest,
        token: str = "",
        report: Report = ignore_progress,
        store: tuple[Database, Scope] | None = None,
        settings: Settings | None = None,
    ) -> None:
        self.session_id = session_id
        self.manifest = manifest
        self.blobs = graphs.blobs
        self.report = report
        self.changes = Changes()
        self.budget = math.inf if graphs.may_build else _LOOKUP_BUDGET
        self.allowance = Allowance(token)
        # Spent for the job by other processes.
        self.delegated_cpu_seconds = 0.0
        self.graphs = graphs
        self._token = token
        self._store = store
        self._settings = settings
        self._table: tuple[Table, Evidence] | None = None
        self._started = time.perf_counter()

    @property
    def store(self) -> tuple[Database, Scope]:
        """To read. No actor may wait for that."""
        if self._store is None:
            raise NeedsWorker
        return self._store

    @property
    def assets(self) -> Shelf:
        """The caller's data sets and models."""
        database, scope = self.store
        return Shelf(database, self.blobs, SessionKey(scope, self.session_id), self._token, self.changes)

    @property
    def settings(self) -> Settings:
        if self._settings is None:
            raise NeedsWorker
        return self._settings

    @property
    def scope(self) -> Scope:
        return self.store[1]

    @property
    def memory_bytes(self) -> float:
        """What one job may use."""
        return self._settings.job_memory_bytes if self._settings else math.inf

    @property
    def scratch_folder(self) -> Path:
        """For files without names. The system's own folder for those may lie in memory."""
        self.blobs.cache.mkdir(exist_ok=True)
        return self.blobs.cache

    def spend(self, work: float) -> None:
        """Moves a look-up to a worker if it would otherwise hold up the session's actor."""
        if work > self.budget:
            raise NeedsWorker

    def graph(self, number: int | None = None) -> Graph:
        return self.graphs.open(self.session_id, self.manifest.version(number).snapshot_id)

    def file(self, filename: str) -> Path:
        return self.blobs.joined(self.session_id, self.manifest.whole_file(filename).parts)

    def evidence(self, graph: Graph, number: int | None, *notes: str, **facts: Any) -> Evidence:
        facts.setdefault("direction", "directed" if graph.is_directed else "undirected")
        if graph.semantic_type == "unknown" and graph.num_edges and facts["direction"] == "directed":
            notes += ("Every edge has a mirror, so the direction is unknown; computed as directed.",)
        return Evidence(
            graph_version=self.manifest.active if number is None else number,
            notes=[*graph.notes, *notes],
            elapsed_ms=round((time.perf_counter() - self._started) * 1000, 3),
            **facts,
        )

    def stage_version(self, graph: Graph, operation: str, stored: Sequence[Path] = ()) -> Version:
        """`stored`: the files of a snapshot of this very graph, which are shared rather than copied."""
        snapshot_id = self._token
        names = (graph_blob(snapshot_id), names_blob(snapshot_id))
        path, names_path = (self.blobs.path_to_stage(self.session_id, name) for name in names)
        if stored:
            path.hardlink_to(stored[0])
            names_path.hardlink_to(stored[1])
        else:
            write_snapshot(path, names_path, graph)
        self.changes.blobs += [self.blobs.seal(self.session_id, name) for name in names]
        # Otherwise the first look-up would wait for a worker, behind any tenant's heavy jobs.
        build_indexes(self.staged_graph())
        self.changes.new_version = Version(
            graph_version=self.manifest.next_version,
            snapshot_id=snapshot_id,
            parent=self.manifest.active,
            operation=operation,
            num_nodes=graph.num_nodes,
            num_edges=graph.num_edges,
            semantic_type=graph.semantic_type,
            created_at=time.time(),
        )
        return self.changes.new_version

    def staged_graph(self) -> Graph:
        """The version that this job has staged, mapped and with its indexes."""
        return self.graphs.open(self.session_id, self._token)

    def stage_table(self, table: Table, evidence: Evidence) -> str:
        """It is written when the tool returns, so that the reply's figures are kept with it."""
        self._table = table, evidence
        return f"res_{self._token}"

    def write_staged_table(self, tool: str, arguments: BaseModel, result: BaseModel) -> None:
        if self._table is None:
            return
        (table, evidence), self._table = self._table, None
        result_id = f"res_{self._token}"
        number = evidence.graph_version
        names = None if number is None else names_blob(self.manifest.version(number).snapshot_id)
        about = {"evidence": evidence.model_dump(), **origin(tool, arguments, result)}
        write_table(self.blobs.path_to_stage(self.session_id, result_id), table, names, about)
        self.changes.blobs.append(replace(self.blobs.seal(self.session_id, result_id, names), expires=True))

    def stage_artifact(
        self, name: str, media_type: str, content: bytes | Callable[[Path], object]
    ) -> Artifact:
        """`content` is the file, or a function that writes it to the path given. A job may stage many."""
        ordinal = len(self.changes.artifacts)
        staged = f"art{ordinal}_{self._token}"
        path = self.blobs.path_to_stage(self.session_id, staged)
        if isinstance(content, bytes):
            path.write_bytes(content)
        else:
            content(path)
        blob = self.blobs.seal(self.session_id, staged)
        artifact = Artifact(f"art_{digest(self._token, ordinal)}", name, media_type, blob.size, blob.name)
        self.changes.blobs.append(blob)
        self.changes.artifacts.append(artifact)
        return artifact

    def stage_workspace(self, write: Callable[[Path], Written]) -> Written:
        name = self.changes.workspace = f"workspace_{self._token}"
        return self._stage_blob(name, write)

    def stage_index(self, write: Callable[[Path], object], kind: str, subject: str, **facts: Any) -> None:
        name = f"{INDEX_PREFIX}{len(self.changes.indexes)}_{self._token}"
        self._stage_blob(name, write)
        self.changes.indexes.append(Index(kind, subject, name, **facts))

    def stage_graph_set(self, write: Callable[[Path], object]) -> None:
        name = self.changes.graph_set = f"set_{self._token}"
        self._stage_blob(name, write)

    def _stage_blob(self, name: str, write: Callable[[Path], Written]) -> Written:
        written = write(self.blobs.path_to_stage(self.session_id, name))
        self.changes.blobs.append(self.blobs.seal(self.session_id, name))
        return written

    def stage_file(self, filename: str, content: bytes) -> StoredFile:
        name = f"file_{self._token}"
        self.blobs.path_to_stage(self.session_id, name).write_bytes(content)
        return self.keep_file(filename, name)

    def keep_file(
        self, filename: str, staged_blob: str, offset: int | None = None, promised_size: int | None = None
    ) -> StoredFile:
        blob = self.blobs.seal(self.session_id, staged_blob)
        self.changes.blobs.append(blob)
        self.changes.put_file = self.manifest.file_with(filename, blob, offset, promised_size)
        return self.changes.put_file

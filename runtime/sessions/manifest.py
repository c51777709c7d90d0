"""A session's graph versions and files, and the pure rules by which they change."""

import time
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import Any

from graph_kernels.errors import CodedError, quoted
from runtime.assets.records import AssetChange
from runtime.replies import not_found
from runtime.sessions.indexes import Index, indexes_after

MAX_FILES = 1000
MAX_PARTS = 10_000


@dataclass(frozen=True)
class Version:
    graph_version: int
    snapshot_id: str
    parent: int | None
    operation: str
    num_nodes: int
    num_edges: int
    semantic_type: str
    created_at: float


@dataclass(frozen=True)
class StoredFile:
    filename: str
    # Its last part, or all of it.
    blob: str
    size: int
    created_at: float
    # The names of the blobs before that, with spaces between them.
    earlier_parts: str | None = None
    # The size that the uploader said it would reach.
    promised_size: int | None = None

    @property
    def parts(self) -> list[str]:
        return [*(self.earlier_parts or "").split(), self.blob]

    @property
    def is_whole(self) -> bool:
        return self.promised_size in (None, self.size)


@dataclass(frozen=True)
class Artifact:
    artifact_id: str
    name: str
    media_type: str
    size: int
    blob: str


@dataclass(frozen=True)
class Blob:
    name: str
    size: int
    # Another blob that must be kept for as long as this one is.
    needs: str | None = None
    expires: bool = False


@dataclass
class Changes:
    """What a call staged. None of it is visible until the session's owner commits it."""

    blobs: list[Blob] = field(default_factory=list)
    new_version: Version | None = None
    activate: int | None = None
    discard: int | None = None
    put_file: StoredFile | None = None
    remove_file: str | None = None
    workspace: str | None = None
    graph_set: str | None = None
    asset: AssetChange | None = None
    artifacts: list[Artifact] = field(default_factory=list)
    # Results that must now be kept for as long as the session.
    cited: list[str] = field(default_factory=list)
    indexes: list[Index] = field(default_factory=list)
    # Batches of documents, by their subject.
    remove_documents: list[str] = field(default_factory=list)
    # A tool and its arguments, which the owner then runs as a job, unless it is running them already.
    follow_up: tuple[str, dict[str, Any]] | None = None


@dataclass(frozen=True)
class Manifest:
    # Raised by every switch of the active version, so that work begun before one cannot commit after it.
    head: int = 0
    active: int | None = None
    next_version: int = 1
    versions: Mapping[int, Version] = field(default_factory=dict)
    files: Mapping[str, StoredFile] = field(default_factory=dict)
    # The blob that holds the agent's scratch files.
    workspace: str | None = None
    indexes: tuple[Index, ...] = ()
    # The blob that holds the graphs for graph classification.
    graph_set: str | None = None

    def version(self, number: int | None = None) -> Version:
        """The given version, or the active one."""
        number = self.active if number is None else number
        if number is None:
            message = "This session has no graph yet. Call load_graph or load_graph_from_upload first."
            raise CodedError("GRAPH_NOT_LOADED", message)
        if number not in self.versions:
            kept = ", ".join(map(str, sorted(self.versions)[-60:])) or "none"
            raise not_found("version", str(number), f"The kept versions are: {kept}.")
        return self.versions[number]

    def file(self, filename: str) -> StoredFile:
        if filename not in self.files:
            uploaded = ", ".join(map(quoted, sorted(self.files)[:20])) or "none"
            raise not_found("file", filename, f"The uploaded files are: {uploaded}.")
        return self.files[filename]

    def whole_file(self, filename: str) -> StoredFile:
        file = self.file(filename)
        if not file.is_whole:
            message = (
                f"{quoted(filename)} has {file.size:,} of its {file.promised_size:,} bytes. Upload the rest."
            )
            raise CodedError("UPLOAD_INCOMPLETE", message)
        return file

    def file_with(
        self, filename: str, part: Blob, offset: int | None, promised_size: int | None
    ) -> StoredFile:
        """The file once this part is added at `offset`. Without an offset, the part replaces the file."""
        old = None if offset is None else self.files.get(filename)
        start, earlier, promised = (old.size, old.parts, old.promised_size) if old else (0, [], None)
        if offset not in (None, start):
            message = (
                f"{quoted(filename)} has {start} bytes, so Upload-Offset must be {start}. PUT starts anew."
            )
            raise CodedError("UPLOAD_CONFLICT", message)
        promised = promised_size if promised is None else promised
        if promised is not None and (promised_size not in (None, promised) or start + part.size > promised):
            raise CodedError(
                "UPLOAD_CONFLICT", f"This part does not fit the file's Upload-Length of {promised}."
            )
        if len(earlier) >= MAX_PARTS:
            raise CodedError("LIMIT_EXCEEDED", f"A file has at most {MAX_PARTS:,} parts. Send larger ones.")
        return StoredFile(
            filename, part.name, start + part.size, time.time(), " ".join(earlier) or None, promised
        )

    def after(self, changes: Changes, history_limit: int, in_use: Set[int]) -> "Manifest":
        """Every commit passes through here, so every path applies the history limit."""
        versions, active, next_version = dict(self.versions), self.active, self.next_version
        if changes.new_version:
            active = changes.new_version.graph_version
            versions[active] = changes.new_version
            next_version = active + 1
        if changes.activate is not None:
            active = changes.activate
        if changes.discard is not None:
            _check_not_in_use(changes.discard, active, in_use)
            del versions[changes.discard]
        # A version in use outstays the limit without pushing a newer one out.
        newest_first = sorted(versions.keys() - {active}, reverse=True)
        for number in newest_first[history_limit - 1 :]:
            if number not in in_use:
                del versions[number]
        head = self.head + (active != self.active)
        workspace = changes.workspace or self.workspace
        snapshots = {version.snapshot_id for version in versions.values()}
        indexes = indexes_after(self.indexes, changes.indexes, changes.remove_documents, snapshots)
        files, graph_set = self._files_after(changes), changes.graph_set or self.graph_set
        return Manifest(head, active, next_version, versions, files, workspace, indexes, graph_set)

    def _files_after(self, changes: Changes) -> dict[str, StoredFile]:
        files = {name: file for name, file in self.files.items() if name != changes.remove_file}
        if changes.put_file:
            files[changes.put_file.filename] = changes.put_file
        if len(files) > MAX_FILES:
            raise CodedError(
                "LIMIT_EXCEEDED", f"A session holds at most {MAX_FILES} files. Delete one first."
            )
        return files


def _check_not_in_use(number: int, active: int | None, in_use: Set[int]) -> None:
    if number == active:
        raise CodedError("VERSION_IN_USE", f"Version {number} is active. Load another version first.")
    if number in in_use:
        raise CodedError("VERSION_IN_USE", f"A job that has not ended uses version {number}.")

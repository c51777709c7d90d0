"""Immutable files, in a folder for each session or revision. One exists only once a commit names it."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from runtime.sessions.manifest import Blob

COPIES_MARK = "copies-of-a-bucket"
# In a session's cache, the folder that holds one for each training job.
CHECKPOINTS = "checkpoints"


def graph_blob(snapshot_id: str) -> str:
    return f"graph_{snapshot_id}"


def names_blob(snapshot_id: str) -> str:
    """Node names are a blob of their own, which results share and can keep after the version has gone."""
    return f"names_{snapshot_id}"


def revision_folder(session_id: str, token: str) -> str:
    """Of a data set or model. It outlives the session, whose id tells the sweep who may still commit it."""
    return f"rev-{session_id}-{token}"


@dataclass(frozen=True)
class Blobs:
    root: Path
    # Data derived from the blobs, which can be built again.
    cache: Path

    def create_root(self) -> None:
        self.root.mkdir(exist_ok=True)
        sync(self.root.parent)

    def exists(self) -> bool:
        # A folder that only ever held copies does not count.
        return self.root.exists() and not (self.root / COPIES_MARK).exists()

    def at_hand(self) -> Self:
        """The same blobs, for a reader that would rather hear `NeedsWorker` than wait for a download."""
        return self

    def path(self, session_id: str, name: str) -> Path:
        """Where to read it. This may download it first, so an event loop asks in a thread."""
        return self.local_path(session_id, name)

    def local_path(self, session_id: str, name: str) -> Path:
        return self.root / session_id / name

    def folders(self) -> set[str]:
        return {path.name for path in self.root.iterdir()}

    def written_before(self, folder: str, moment: float) -> set[str]:
        return {path.name for path in (self.root / folder).iterdir() if path.stat().st_mtime < moment}

    def derived_from(self, session_id: str, name: str) -> Path:
        return self.cache / session_id / name

    def joined(self, session_id: str, parts: Sequence[str]) -> Path:
        """These blobs end to end, as one file."""
        if len(parts) == 1:
            return self.path(session_id, parts[0])
        whole = self.derived_from(session_id, parts[-1]) / "whole"
        whole.parent.mkdir(parents=True, exist_ok=True)
        # The cache spares what was touched lately.
        os.utime(whole.parent)
        if not whole.exists():
            with tempfile.NamedTemporaryFile(dir=whole.parent) as joining:
                for part in parts:
                    with self.path(session_id, part).open("rb") as file:
                        shutil.copyfileobj(file, joining, 2**22)
                joining.flush()
                os.fsync(joining.fileno())
                with suppress(FileExistsError):
                    whole.hardlink_to(joining.name)
        return whole

    def path_to_stage(self, session_id: str, name: str) -> Path:
        folder = self.root / session_id
        with suppress(FileExistsError):
            folder.mkdir()
            sync(self.root)
        return folder / name

    def seal(self, session_id: str, name: str, needs: str | None = None) -> Blob:
        """Makes a staged blob survive a power cut, which it must before a commit names it."""
        path = self.local_path(session_id, name)
        sync(path)
        sync(path.parent)
        return Blob(name, path.stat().st_size, needs)

    def remove(self, session_id: str, names: Iterable[str]) -> None:
        for name in names:
            self.local_path(session_id, name).unlink(missing_ok=True)
            shutil.rmtree(self.derived_from(session_id, name), ignore_errors=True)

    def remove_staged(self, session_id: str, token: str) -> None:
        self.remove(session_id, [path.name for path in (self.root / session_id).glob(f"*_{token}")])
        self.remove_folders([revision_folder(session_id, token)])

    def remove_folders(self, names: Iterable[str]) -> None:
        for name in names:
            for parent in (self.root, self.cache):
                shutil.rmtree(parent / name, ignore_errors=True)

    def remove_session(self, session_id: str) -> None:
        self.remove_folders([session_id])


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

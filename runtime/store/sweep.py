"""Removes what crashes left behind, and keeps the cache of derived data within its size."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from runtime.store import assets, manifests
from runtime.store.blobs import CHECKPOINTS, Blobs
from runtime.store.bucket import BucketBlobs
from runtime.store.database import Database
from runtime.store.schema import calls, sessions

_BEING_WRITTEN_SECONDS = 300


def sweep_blobs(database: Database, blobs: Blobs, written_before: float) -> None:
    """Removes old files that no commit names. A session with work under way is left for next time."""
    for folder in (name for name in blobs.folders() if name.startswith("ses_")):
        with suppress(FileNotFoundError):
            # Listed before the store is asked, so that a blob committed in between is seen as named.
            old = blobs.written_before(folder, written_before)
            with database.transaction(writes=False) as connection:
                if not connection.scalar(sa.select(sessions.c.id).filter_by(id=folder)):
                    blobs.remove_session(folder)
                elif not connection.scalar(sa.select(calls.c.job_id).filter_by(session_id=folder).limit(1)):
                    blobs.remove(folder, old - manifests.blob_names(connection, folder))
    purge_deleted_tenants(database, blobs)
    _sweep_revisions(database, blobs)


def tidy_machine(database: Database, blobs: Blobs, written_before: float, max_bytes: int) -> None:
    """Sweeps this machine's own files, and keeps its derived data and its copies within `max_bytes` each."""
    sweep_blobs(database, Blobs(blobs.root, blobs.cache), written_before)
    _sweep_checkpoints(database, blobs.cache)
    trim_cache(blobs.cache, max_bytes)
    if isinstance(blobs, BucketBlobs):
        blobs.trim_copies(max_bytes, time.time() - _BEING_WRITTEN_SECONDS)


def purge_deleted_tenants(database: Database, blobs: Blobs) -> None:
    with database.transaction(writes=True) as connection:
        freed = assets.delete_of_deleted_tenants(connection)
    blobs.remove_folders(freed)


def _sweep_revisions(database: Database, blobs: Blobs) -> None:
    """Only a job stages a revision, and the commit that names it also ends the job."""
    found = {name for name in blobs.folders() if name.startswith("rev-")}
    with database.transaction(writes=False) as connection:
        unnamed = found - assets.folders(connection)
        at_work = set(connection.scalars(sa.select(calls.c.session_id).distinct()))
    blobs.remove_folders(name for name in unnamed if name.split("-")[1] not in at_work)


def _sweep_checkpoints(database: Database, cache: Path) -> None:
    """A training that was cancelled leaves them behind."""
    found = list(cache.glob(f"ses_*/{CHECKPOINTS}/*"))
    with database.transaction(writes=False) as connection:
        unfinished = set(connection.scalars(sa.select(calls.c.job_id)))
    for folder in found:
        if folder.name not in unfinished:
            shutil.rmtree(folder, ignore_errors=True)


def trim_cache(cache: Path, max_bytes: int) -> None:
    """Removes the views of whole snapshots, oldest first. Processes that have mapped them are unharmed."""
    snapshots = []
    for folder in (*cache.glob("ses_*/graph_*"), *cache.glob("ses_*/file_*")):
        with suppress(FileNotFoundError):
            size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
            snapshots.append((folder.stat().st_mtime, size, folder))
    excess = sum(size for _, size, _ in snapshots) - max_bytes
    for written_at, size, folder in sorted(snapshots):
        if excess <= 0 or written_at > time.time() - _BEING_WRITTEN_SECONDS:
            break
        shutil.rmtree(folder, ignore_errors=True)
        excess -= size

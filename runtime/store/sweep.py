"""Removes what crashes left behind, and keeps the cache of derived data within its size."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from runtime.store import assets, manifests
from runtime.store.blobs import Blobs
from runtime.store.database import Database
from runtime.store.schema import calls, sessions

_BEING_WRITTEN_SECONDS = 300


def sweep_blobs(database: Database, blobs: Blobs, written_before: float) -> None:
    """Removes old files that no commit names. A session with work under way is left for next time."""
    for folder in blobs.root.glob("ses_*"):
        with suppress(FileNotFoundError):
            # Listed before the store is asked, so that a blob committed in between is seen as named.
            old = {path.name for path in folder.iterdir() if path.stat().st_mtime < written_before}
            with database.transaction(writes=False) as connection:
                if not connection.scalar(sa.select(sessions.c.id).filter_by(id=folder.name)):
                    blobs.remove_session(folder.name)
                elif not connection.scalar(
                    sa.select(calls.c.job_id).filter_by(session_id=folder.name).limit(1)
                ):
                    blobs.remove(folder.name, old - manifests.blob_names(connection, folder.name))
    purge_deleted_tenants(database, blobs)
    _sweep_revisions(database, blobs)


def purge_deleted_tenants(database: Database, blobs: Blobs) -> None:
    with database.transaction(writes=True) as connection:
        freed = assets.delete_of_deleted_tenants(connection)
    blobs.remove_folders(freed)


def _sweep_revisions(database: Database, blobs: Blobs) -> None:
    """Only a job stages a revision, and the commit that names it also ends the job."""
    found = {folder.name for folder in blobs.root.glob("rev-*")}
    with database.transaction(writes=False) as connection:
        unnamed = found - assets.folders(connection)
        at_work = set(connection.scalars(sa.select(calls.c.session_id).distinct()))
    blobs.remove_folders(name for name in unnamed if name.split("-")[1] not in at_work)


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

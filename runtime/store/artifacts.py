"""The immutable files that a session's jobs have made.

They are no part of the manifest, so waking a session never reads them, and reading them never wakes it.
"""

import time
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from runtime.ids import is_id
from runtime.replies import not_found
from runtime.sessions.manifest import Artifact
from runtime.store import events, ledger, sessions, tenants
from runtime.store.database import as_dicts
from runtime.store.schema import blobs
from runtime.store.schema.artifacts import artifacts
from runtime.tenancy.scope import SessionKey

_SHOWN = [column for column in artifacts.c if column.name not in ("session_id", "blob")]


def record(connection: sa.Connection, session: SessionKey, job_id: str, artifact: Artifact) -> None:
    """Part of the job's commit, which also registers the blob and charges for it."""
    shown = asdict(artifact)
    hidden = {"session_id": session.id, "blob": shown.pop("blob")}
    connection.execute(artifacts.insert(), {**shown, **hidden, "job_id": job_id, "created_at": time.time()})
    events.append(connection, session, "artifact", job_id, **shown)


def get(connection: sa.Connection, session: SessionKey, artifact_id: str) -> Artifact:
    sessions.get(connection, session)
    query = sa.select(artifacts).filter_by(session_id=session.id, artifact_id=artifact_id)
    row = connection.execute(query).first() if is_id(artifact_id, "art") else None
    if row is None:
        raise not_found("artifact", artifact_id)
    return Artifact(row.artifact_id, row.name, row.media_type, row.size, row.blob)


def page(
    connection: sa.Connection, session: SessionKey, offset: int, limit: int
) -> tuple[list[dict[str, Any]], int]:
    """Newest first, with the total."""
    sessions.get(connection, session)
    own = artifacts.c.session_id == session.id
    query = sa.select(*_SHOWN).where(own).order_by(artifacts.c.created_at.desc(), artifacts.c.artifact_id)
    total = connection.execute(sa.select(sa.func.count()).where(own)).scalar_one()
    return as_dicts(connection.execute(query.offset(offset).limit(limit))), total


def delete(connection: sa.Connection, session: SessionKey, artifact_id: str) -> Artifact:
    """Its blob may be removed once the transaction has committed."""
    sessions.get(connection, session, lock=True)
    artifact = get(connection, session, artifact_id)
    connection.execute(artifacts.delete().filter_by(session_id=session.id, artifact_id=artifact_id))
    connection.execute(blobs.delete().filter_by(session_id=session.id, name=artifact.blob))
    tenants.add_stored_bytes(connection, session.scope.tenant, -artifact.size)
    freed = ledger.Usage(bytes=-artifact.size)
    ledger.record(connection, session.scope, "delete_artifact", freed, session_id=session.id)
    return artifact

"""A user's stored results and artifacts, across their sessions."""

from typing import Any

import sqlalchemy as sa

from runtime.store.schema import blobs, sessions
from runtime.store.schema.artifacts import artifacts
from runtime.tenancy.scope import Scope


def page(connection: sa.Connection, scope: Scope, offset: int, limit: int) -> list[sa.Row[Any]]:
    """Rows of `session_id`, `id`, `name` and `media_type`, which a result lacks. Newest session first."""
    own = (sessions.c.tenant == scope.tenant, sessions.c.user == scope.user)
    session = (sessions.c.id.label("session_id"), sessions.c.created_at)
    files = sa.select(*session, artifacts.c.artifact_id.label("id"), artifacts.c.name, artifacts.c.media_type)
    tables = sa.select(*session, blobs.c.name.label("id"), blobs.c.name, sa.null())
    both = sa.union_all(
        files.join_from(sessions, artifacts).where(*own),
        tables.join_from(sessions, blobs).where(*own, blobs.c.name.startswith("res_", autoescape=True)),
    ).subquery()
    query = sa.select(both).order_by(both.c.created_at.desc(), both.c.id)
    return list(connection.execute(query.offset(offset).limit(limit)))

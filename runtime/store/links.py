"""Links that upload one file or download one artifact without a key. Only a hash of each is stored."""

import time
from typing import Any, NamedTuple

import sqlalchemy as sa

from graph_kernels.errors import CodedError
from runtime.ids import is_id, new_id
from runtime.replies import not_found
from runtime.store import artifacts, ledger, schema, sessions
from runtime.store.database import as_dicts
from runtime.store.keys import hash_secret
from runtime.store.schema.links import links
from runtime.tenancy.scope import Scope, SessionKey

PATH_PREFIX = "/links/"
MAX_LINKS = 1000


class Link(NamedTuple):
    link_id: str
    session: SessionKey
    filename: str | None
    artifact_id: str | None


def create(
    connection: sa.Connection,
    session: SessionKey,
    secret: str,
    filename: str | None,
    artifact_id: str | None,
    expires_at: float,
) -> str:
    sessions.get(connection, session, lock=True)
    if artifact_id is not None:
        artifacts.get(connection, session, artifact_id)
    connection.execute(
        links.delete().where(links.c.session_id == session.id, links.c.expires_at < time.time())
    )
    if len(of_session(connection, session)) >= MAX_LINKS:
        raise CodedError(
            "LIMIT_EXCEEDED", f"A session has at most {MAX_LINKS:,} open links. Revoke one first."
        )
    link: dict[str, Any] = {
        "link_id": new_id("link"),
        "session_id": session.id,
        "filename": filename,
        "artifact_id": artifact_id,
    }
    connection.execute(links.insert(), {**link, "secret_hash": hash_secret(secret), "expires_at": expires_at})
    ledger.record(connection, session.scope, "create_link", **link)
    return str(link["link_id"])


def find(connection: sa.Connection, secret: str) -> Link:
    owner = schema.sessions.c
    query = sa.select(links, owner.tenant, owner.user).join_from(links, schema.sessions)
    row = connection.execute(query.where(links.c.secret_hash == hash_secret(secret))).first()
    if row is None or row.expires_at <= time.time():
        raise CodedError(
            "LINK_NOT_FOUND", "This link is unknown, expired, revoked or used. Ask for a new one."
        )
    return Link(
        row.link_id, SessionKey(Scope(row.tenant, row.user), row.session_id), row.filename, row.artifact_id
    )


def of_session(connection: sa.Connection, session: SessionKey) -> list[dict[str, Any]]:
    sessions.get(connection, session)
    query = sa.select(links.c.link_id, links.c.filename, links.c.artifact_id, links.c.expires_at)
    query = query.where(links.c.session_id == session.id, links.c.expires_at > time.time())
    return as_dicts(connection.execute(query.order_by(links.c.expires_at)))


def close(connection: sa.Connection, session: SessionKey, link_id: str, action: str) -> None:
    """`action` tells the ledger why."""
    sessions.get(connection, session, lock=True)
    statement = links.delete().filter_by(session_id=session.id, link_id=link_id)
    if not (is_id(link_id, "link") and connection.execute(statement).rowcount):
        raise not_found("link", link_id, "It may have expired or been used.")
    ledger.record(connection, session.scope, action, session_id=session.id, link_id=link_id)

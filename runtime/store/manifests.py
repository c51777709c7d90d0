"""Reads and writes a session's versions, files and the register of its blobs."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import sqlalchemy as sa

from runtime.sessions.indexes import INDEX_PREFIX, Index
from runtime.sessions.manifest import Blob, Manifest, StoredFile, Version
from runtime.store.blobs import graph_blob, names_blob
from runtime.store.schema import blobs, files, sessions, versions
from runtime.store.schema.search import indexes
from runtime.store.sessions import get as get_session
from runtime.tenancy.scope import SessionKey

_VERSIONS = sa.select(*versions.c[1:]).where(versions.c.session_id == sa.bindparam("session"))
_FILES = sa.select(*files.c[1:]).where(files.c.session_id == sa.bindparam("session"))
_INDEXES = (
    sa.select(*indexes.c[1:]).where(indexes.c.session_id == sa.bindparam("session")).order_by("position")
)
_INSERT_BLOB = blobs.insert()
_INSERT_VERSION = versions.insert()
_UPDATE_SESSION = sessions.update().where(sessions.c.id == sa.bindparam("session"))


class Saved(NamedTuple):
    added_bytes: int
    # No longer named by the store. Their files may be removed once the transaction has committed.
    freed_blobs: list[str]


def load(connection: sa.Connection, session: SessionKey) -> Manifest:
    return of_session(connection, get_session(connection, session))


def of_session(connection: sa.Connection, row: sa.Row[Any]) -> Manifest:
    kept = [Version(*version) for version in connection.execute(_VERSIONS, {"session": row.id})]
    uploaded = [StoredFile(*file) for file in connection.execute(_FILES, {"session": row.id})]
    return Manifest(
        row.head,
        row.active_version,
        row.next_version,
        {version.graph_version: version for version in kept},
        {file.filename: file for file in uploaded},
        row.workspace,
        tuple(Index(*index) for index in connection.execute(_INDEXES, {"session": row.id})),
        row.graph_set,
    )


def save(
    connection: sa.Connection, session_id: str, old: Manifest, new: Manifest, staged: Sequence[Blob]
) -> Saved:
    here = {"session_id": session_id}
    for blob in staged:
        _register(connection, session_id, blob)
    if new.head != old.head:
        pointers = {"head": new.head, "active_version": new.active, "next_version": new.next_version}
        connection.execute(_UPDATE_SESSION, {"session": session_id, **pointers})

    unused = []
    for number in old.versions.keys() - new.versions.keys():
        connection.execute(versions.delete().filter_by(**here, graph_version=number))
        unused += [graph_blob(old.versions[number].snapshot_id), names_blob(old.versions[number].snapshot_id)]
    for number in new.versions.keys() - old.versions.keys():
        connection.execute(_INSERT_VERSION, here | asdict(new.versions[number]))
    for file in set(old.files.values()) - set(new.files.values()):
        connection.execute(files.delete().filter_by(**here, filename=file.filename))
        kept = new.files[file.filename].parts if file.filename in new.files else []
        unused += set(file.parts).difference(kept)
    for file in set(new.files.values()) - set(old.files.values()):
        connection.execute(files.insert(), here | asdict(file))
    for pointer in ("workspace", "graph_set"):
        if (blob_name := getattr(new, pointer)) != getattr(old, pointer):
            connection.execute(_UPDATE_SESSION, {"session": session_id, pointer: blob_name})
            unused += filter(None, [getattr(old, pointer)])
    for index in set(old.indexes) - set(new.indexes):
        connection.execute(indexes.delete().filter_by(**here, kind=index.kind, subject=index.subject))
    for index in set(new.indexes) - set(old.indexes):
        connection.execute(indexes.insert(), here | asdict(index))
    built = {blob.name for blob in staged if blob.name.startswith(INDEX_PREFIX)}
    unused += built.union(index.blob for index in old.indexes) - {index.blob for index in new.indexes}

    freed = forget(connection, session_id, unused) if unused else {}
    return Saved(sum(blob.size for blob in staged) - sum(freed.values()), list(freed))


def register_bytes(connection: sa.Connection, session_id: str, name: str, size: int) -> None:
    """Data that lies in rows, not in a file. Like a blob's, its size is given back with the session."""
    _register(connection, session_id, Blob(name, size))


def _register(connection: sa.Connection, session_id: str, blob: Blob) -> None:
    row = {"session_id": session_id, "name": blob.name, "size": blob.size, "needs": blob.needs}
    connection.execute(_INSERT_BLOB, row | {"ageing_since": time.time() if blob.expires else None})


def exempt_from_retention(connection: sa.Connection, session_id: str, names: list[str]) -> None:
    named = blobs.update().where(blobs.c.session_id == session_id, blobs.c.name.in_(names))
    connection.execute(named.values(ageing_since=None))


def blob_names(connection: sa.Connection, session_id: str) -> set[str]:
    return set(connection.scalars(sa.select(blobs.c.name).where(blobs.c.session_id == session_id)))


def forget(connection: sa.Connection, session_id: str, names: list[str]) -> dict[str, int]:
    own = blobs.c.session_id == session_id
    needed = set(connection.scalars(sa.select(blobs.c.needs).distinct().where(own, blobs.c.needs.in_(names))))
    statement = blobs.delete().where(own, blobs.c.name.in_(set(names) - needed))
    return {row.name: row.size for row in connection.execute(statement.returning(blobs.c.name, blobs.c.size))}

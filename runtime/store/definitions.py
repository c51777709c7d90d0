"""The registry's records, each with its recent revisions."""

import time
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from runtime.store.database import insert_if_absent
from runtime.store.schema.registry import definition_revisions, definitions
from runtime.tenancy.scope import Scope

KEPT_REVISIONS = 20

# The level of a definition is a scope with its narrower parts left empty.
GLOBAL = Scope("", "")

Source = Literal["built_in", "folder", "operator", "tenant"]

_VISIBLE = (
    sa.select(definitions)
    .where(
        definitions.c.tenant.in_([sa.literal(""), sa.bindparam("tenant")]),
        definitions.c.user.in_([sa.literal(""), sa.bindparam("user")]),
        definitions.c.body.is_not(None),
    )
    .order_by(definitions.c.tenant, definitions.c.user)
)


class Place(NamedTuple):
    level: Scope
    kind: str
    name: str

    def columns(self) -> dict[str, str]:
        return {**self.level._asdict(), "kind": self.kind, "name": self.name}


class Entry(NamedTuple):
    place: Place
    revision: int
    # JSON with its secrets masked, or None where nothing is defined.
    body: str | None
    sealed: str | None
    source: Source
    updated_at: float

    @property
    def is_trusted(self) -> bool:
        return self.source != "tenant"


def visible(connection: sa.Connection, level: Scope) -> list[Entry]:
    """What is defined at this level and the wider ones, widest first."""
    return [_entry(row) for row in connection.execute(_VISIBLE, level._asdict())]


def lock(connection: sa.Connection, place: Place) -> Entry:
    insert_if_absent(connection, definitions, **place.columns(), revision=0, source="tenant", updated_at=0)
    return _entry(
        connection.execute(definitions.select().filter_by(**place.columns()).with_for_update()).one()
    )


def revise(
    connection: sa.Connection, old: Entry, body: str | None, sealed: str | None, source: Source
) -> Entry:
    """Lock the entry first."""
    new = Entry(old.place, old.revision + 1, body, sealed, source, time.time())
    here = old.place.columns()
    values = {"revision": new.revision, "body": body, "source": source, "updated_at": new.updated_at}
    connection.execute(definitions.update().filter_by(**here).values(**values, sealed=sealed))
    connection.execute(definition_revisions.insert(), here | values)
    outdated = definition_revisions.c.revision <= new.revision - (KEPT_REVISIONS if body else 0)
    connection.execute(definition_revisions.delete().filter_by(**here).where(outdated))
    return new


def revisions(connection: sa.Connection, place: Place) -> list[Entry]:
    query = definition_revisions.select().filter_by(**place.columns())
    rows = connection.execute(query.order_by(definition_revisions.c.revision.desc()))
    return [Entry(place, row.revision, row.body, None, row.source, row.updated_at) for row in rows]


def seeded(connection: sa.Connection) -> dict[Place, str]:
    query = definitions.select().where(definitions.c.tenant == "", definitions.c.seed_digest.is_not(None))
    return {_entry(row).place: row.seed_digest for row in connection.execute(query)}


def mark_seeded(connection: sa.Connection, place: Place, seed_digest: str | None) -> None:
    connection.execute(definitions.update().filter_by(**place.columns()).values(seed_digest=seed_digest))


def delete_all(connection: sa.Connection, tenant: str) -> None:
    for table in (definitions, definition_revisions):
        connection.execute(table.delete().filter_by(tenant=tenant))


def _entry(row: sa.Row[*tuple[Any, ...]]) -> Entry:
    tenant, user, kind, name, *rest, _seed_digest = row
    return Entry(Place(Scope(tenant, user), kind, name), *rest)

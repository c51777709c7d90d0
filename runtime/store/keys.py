"""API keys. Only a hash of each is stored."""

import hashlib
from dataclasses import asdict, dataclass, fields
from typing import Literal

import sqlalchemy as sa

from runtime.store.schema import keys

Role = Literal["member", "tenant_admin", "metrics", "gateway", "operator"]


@dataclass(frozen=True)
class Key:
    key_id: str
    tenant: str | None
    user: str | None
    role: Role
    created_at: float
    expires_at: float | None


_COLUMNS = [keys.c[field.name] for field in fields(Key)]


def hash_secret(secret: str) -> str:
    # Keys hold 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def insert(connection: sa.Connection, key: Key, secret: str) -> None:
    connection.execute(keys.insert(), {**asdict(key), "secret_hash": hash_secret(secret)})


def find(connection: sa.Connection, secret_hash: str) -> Key | None:
    row = connection.execute(sa.select(*_COLUMNS).where(keys.c.secret_hash == secret_hash)).first()
    return Key(*row) if row else None


def page(connection: sa.Connection, tenant: str | None, offset: int, limit: int) -> list[Key]:
    query = sa.select(*_COLUMNS).where(_of(tenant)).order_by(keys.c.created_at, keys.c.key_id)
    return [Key(*row) for row in connection.execute(query.offset(offset).limit(limit))]


def delete(connection: sa.Connection, tenant: str | None, key_id: str) -> Key | None:
    statement = keys.delete().where(_of(tenant), keys.c.key_id == key_id).returning(*_COLUMNS)
    row = connection.execute(statement).first()
    return Key(*row) if row else None


def delete_all(connection: sa.Connection, tenant: str) -> None:
    connection.execute(keys.delete().where(_of(tenant)))


def _of(tenant: str | None) -> sa.ColumnElement[bool]:
    """None stands for every tenant, and is the operator's alone."""
    return sa.true() if tenant is None else keys.c.tenant == tenant

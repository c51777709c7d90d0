"""Tenants. One comes to exist with its first key or session."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from graph_kernels.errors import CodedError
from runtime.store.database import insert_if_absent
from runtime.store.schema import tenants
from runtime.tenancy.quotas import Quotas

# A deleted tenant keeps its name, so that nobody else inherits its ledger.
State = Literal["active", "suspended", "deleted"]

_SELECT = sa.select(tenants).where(tenants.c.id == sa.bindparam("tenant"))
_ADD_BYTES = (
    tenants.update()
    .where(tenants.c.id == sa.bindparam("tenant"))
    .values(stored_bytes=tenants.c.stored_bytes + sa.bindparam("added"))
    .returning(tenants)
)


@dataclass(frozen=True)
class Tenant:
    id: str
    state: State
    # Only what differs from the server's defaults.
    quotas: Mapping[str, Any]
    stored_bytes: int

    def quotas_over(self, defaults: Quotas) -> Quotas:
        return defaults.model_copy(update=self.quotas) if self.quotas else defaults


def ensure_not_deleted(connection: sa.Connection, tenant: str) -> Tenant:
    found = find(connection, tenant)
    if found is None:
        insert_if_absent(connection, tenants, id=tenant, state="active", quotas={}, stored_bytes=0)
    elif found.state == "deleted":
        raise CodedError("TENANT_SUSPENDED", "That tenant is deleted, and its name is kept for its ledger.")
    return found or get(connection, tenant)


def find(connection: sa.Connection, tenant: str) -> Tenant | None:
    row = connection.execute(_SELECT, {"tenant": tenant}).first()
    return Tenant(*row) if row else None


def get(connection: sa.Connection, tenant: str) -> Tenant:
    """A tenant that has no record yet has the defaults."""
    return find(connection, tenant) or Tenant(tenant, "active", {}, 0)


def page(connection: sa.Connection, offset: int, limit: int) -> list[Tenant]:
    query = sa.select(tenants).order_by(tenants.c.id).offset(offset).limit(limit)
    return [Tenant(*row) for row in connection.execute(query)]


def update(connection: sa.Connection, tenant: str, state: State, quotas: Mapping[str, Any]) -> None:
    connection.execute(tenants.update().where(tenants.c.id == tenant).values(state=state, quotas=quotas))


def add_stored_bytes(connection: sa.Connection, tenant: str, added: int) -> Tenant:
    return Tenant(**connection.execute(_ADD_BYTES, {"tenant": tenant, "added": added}).one()._asdict())


def check_stored_bytes(needed: int, quotas: Quotas) -> None:
    if needed > quotas.max_stored_bytes:
        raise CodedError(
            "QUOTA_EXCEEDED",
            f"This would store {needed:,} bytes, over the tenant's max_stored_bytes of "
            f"{quotas.max_stored_bytes:,}. Delete sessions, files, versions, data sets or models.",
        )

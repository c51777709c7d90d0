"""Who may make keys and manage tenants. Each function is one transaction."""

import hmac
import secrets
import time
from dataclasses import asdict
from typing import Any, Literal, Self

import sqlalchemy as sa
from pydantic import AwareDatetime, model_validator

from graph_kernels.errors import CodedError
from runtime.ids import is_id, new_id
from runtime.replies import not_found, parse
from runtime.store import definitions, jobs, keys, ledger, tenants
from runtime.store.receipts import Answer
from runtime.tenancy.authentication import Caller
from runtime.tenancy.quotas import Quotas
from runtime.tenancy.scope import OPERATOR_SCOPE, Scope, ScopeName
from runtime.tools.declaration import Arguments


class NewKey(Arguments):
    tenant: ScopeName | None = None
    user: ScopeName | None = None
    role: Literal["member", "tenant_admin", "metrics"] = "member"
    gateway: bool = False
    expires_at: AwareDatetime | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.gateway and (self.tenant or self.user or self.role != "member"):
            raise ValueError("a gateway key has no tenant, user or role")
        if not (self.gateway or self.role == "metrics" or (self.tenant and self.user)):
            raise ValueError("give tenant and user, or gateway=true")
        return self


class TenantChange(Arguments):
    suspended: bool | None = None
    # Null puts a quota back to the server's default.
    quotas: dict[str, int | float | None] = {}  # noqa: RUF012


def new_secret() -> str:
    return "gr_" + secrets.token_hex(32)


def derived_secret(seed: str, key_id: str) -> str:
    """A retry must return the same key, yet no key is stored: so it derives from what the caller holds."""
    return "gr_" + hmac.digest(seed.encode(), key_id.encode(), "sha256").hex()


def managed_tenant(caller: Caller) -> str | None:
    """The tenant that the caller manages, or None for all."""
    caller.require("tenant_admin")
    return None if caller.role == "operator" else caller.scope.tenant


def create_key(connection: sa.Connection, caller: Caller, wanted: NewKey, seed: str) -> Answer:
    # Metrics describe the whole server, so a key to them is the operator's to give.
    if wanted.gateway or wanted.role == "metrics" or wanted.tenant != managed_tenant(caller):
        caller.require()
    if wanted.tenant:
        tenants.ensure_not_deleted(connection, wanted.tenant)
    expires_at = wanted.expires_at.timestamp() if wanted.expires_at else None
    role: keys.Role = "gateway" if wanted.gateway else wanted.role
    key = keys.Key(new_id("key"), wanted.tenant, wanted.user, role, time.time(), expires_at)
    keys.insert(connection, key, derived_secret(seed, key.key_id))
    _record(connection, caller, key.tenant, "create_key", key_id=key.key_id, for_user=key.user, role=role)
    return asdict(key)


def revoke_key(connection: sa.Connection, caller: Caller, key_id: str) -> Answer:
    tenant = managed_tenant(caller)
    key = keys.delete(connection, tenant, key_id) if is_id(key_id, "key") else None
    if key is None:
        raise not_found("key", key_id)
    _record(connection, caller, key.tenant, "revoke_key", key_id=key_id)
    return {"key_id": key_id}


def visible_tenant(connection: sa.Connection, caller: Caller, tenant: str) -> tenants.Tenant:
    if caller.scope.tenant == tenant:
        caller.require("tenant_admin")
        return tenants.get(connection, tenant)
    found = tenants.find(connection, tenant) if caller.role == "operator" else None
    if found is None:
        raise not_found("tenant", tenant)
    return found


def describe_tenant(connection: sa.Connection, tenant: tenants.Tenant, defaults: Quotas) -> Answer:
    spent = ledger.total(connection, tenant.id)._asdict()
    del spent["bytes"]
    usage = {
        **spent,
        "stored_bytes": tenant.stored_bytes,
        "unfinished_jobs": jobs.backlog(connection, tenant.id).jobs,
    }
    quotas = tenant.quotas_over(defaults).model_dump()
    return {
        "tenant": tenant.id,
        "state": tenant.state,
        "suspended": tenant.state != "active",
        "quotas": quotas,
        "usage": usage,
    }


def change_tenant(
    connection: sa.Connection, caller: Caller, name: str, change: TenantChange, defaults: Quotas
) -> Answer:
    if caller.role != "operator":
        visible_tenant(connection, caller, name)
    caller.require()
    tenant = tenants.ensure_not_deleted(connection, name)
    overrides = {key: value for key, value in {**tenant.quotas, **change.quotas}.items() if value is not None}
    state = tenant.state if change.suspended is None else "suspended" if change.suspended else "active"
    tenants.update(connection, name, state, parse(Quotas, overrides).model_dump(exclude_unset=True))
    _record(connection, caller, name, "change_tenant", **change.model_dump(exclude_unset=True))
    return describe_tenant(connection, tenants.get(connection, name), defaults)


def close_tenant(connection: sa.Connection, caller: Caller, name: str) -> Answer:
    """Locks the tenant out for good. Its sessions are then deleted one by one."""
    tenant = visible_tenant(connection, caller, name)
    caller.require()
    if name == OPERATOR_SCOPE.tenant:
        raise CodedError("INVALID_ARGUMENT", "The operator's own tenant cannot be deleted.")
    tenants.update(connection, name, "deleted", tenant.quotas)
    keys.delete_all(connection, name)
    definitions.delete_all(connection, name)
    _record(connection, caller, name, "delete_tenant")
    return {"tenant": name, "state": "deleted"}


def _record(
    connection: sa.Connection, caller: Caller, tenant: str | None, action: str, **detail: Any
) -> None:
    """In the ledger of the tenant concerned, whoever acted."""
    who = Scope(tenant or caller.scope.tenant, caller.scope.user)
    ledger.record(connection, who, action, by_role=caller.role, **detail)

"""From a credential to who is calling."""

import hmac
import time
from dataclasses import dataclass, field

import sqlalchemy as sa
from pydantic import BaseModel

from graph_kernels.errors import CodedError
from runtime.config import Settings
from runtime.replies import parse
from runtime.scheduling.rate import RateLimiter
from runtime.store import keys, tenants
from runtime.store.database import Database
from runtime.tenancy.quotas import Quotas
from runtime.tenancy.scope import OPERATOR_SCOPE, Scope, ScopeName

# How long a replica trusts what it read about a key. Whoever revokes a key or changes a tenant waits this
# long before answering, so that the change holds on every replica by then.
TRUST_SECONDS = 0.25
_MOST_REMEMBERED = 10_000


@dataclass(frozen=True)
class Caller:
    scope: Scope
    role: keys.Role
    quotas: Quotas
    secret: str = field(repr=False)

    def require(self, *roles: keys.Role) -> None:
        if self.role != "operator" and self.role not in roles:
            needed = " or ".join(("the admin key", *(f"a {role} key" for role in roles)))
            raise CodedError("FORBIDDEN", f"This needs {needed}.")


class _ScopeHeaders(BaseModel):
    x_scope_tenant: ScopeName
    x_scope_user: ScopeName


class Authenticator:
    def __init__(self, settings: Settings, database: Database, admin_key: str) -> None:
        self._defaults = settings.quotas
        self._database = database
        self._admin_hash = keys.hash_secret(admin_key)
        self._remembered: dict[tuple[str, str | None, str | None], tuple[Caller, float]] = {}
        self._rate = RateLimiter()
        self._issuer = None
        if settings.oidc_issuer:
            from runtime.tenancy.oidc import Issuer

            self._issuer = Issuer(settings)

    async def identify(self, secret: str, tenant: str | None, user: str | None) -> Caller:
        """`tenant` and `user` are what the request claims, which only a gateway's key may do."""
        now = time.monotonic()
        caller, trusted_until = self._remembered.get((secret, tenant, user), (None, 0))
        if caller is None or now >= trusted_until:
            is_token = secret.count(".") == 2 and not self._is_admin_key(keys.hash_secret(secret))
            token = await self._issuer.verify(secret) if self._issuer and is_token else None
            caller, seconds = await self._database.read(self._look_up, secret, token, tenant, user)
            if len(self._remembered) >= _MOST_REMEMBERED:
                self._remembered.clear()
            self._remembered[secret, tenant, user] = (caller, now + seconds)
        return caller

    async def holder_of_link(self, link_id: str, scope: Scope, secret: str) -> Caller:
        """Whoever has a link acts as the member who made it, under that tenant's state and quotas."""
        stand_in = keys.Key(link_id, *scope, "member", 0, None)
        return (await self._database.read(self._look_up, secret, stand_in, None, None))[0]

    def count_request(self, caller: Caller) -> None:
        limit = caller.quotas.requests_per_second
        if caller.role != "operator" and not self._rate.allows(caller.scope.tenant, limit, time.monotonic()):
            raise CodedError("RATE_LIMITED", f"The tenant is over its requests_per_second of {limit:g}.")

    def _look_up(
        self,
        connection: sa.Connection,
        secret: str,
        token: keys.Key | None,
        tenant: str | None,
        user: str | None,
    ) -> tuple[Caller, float]:
        key = token or self._find_key(connection, keys.hash_secret(secret))
        lifetime = TRUST_SECONDS if key.expires_at is None else key.expires_at - time.time()
        if lifetime <= 0:
            raise CodedError("UNAUTHENTICATED", f"The {'token' if token else 'key'} has expired.")
        if key.role == "gateway":
            if tenant is None or user is None:
                raise CodedError(
                    "FORBIDDEN", "A gateway key needs the headers X-Scope-Tenant and X-Scope-User."
                )
            parse(_ScopeHeaders, {"x_scope_tenant": tenant, "x_scope_user": user})
            scope = Scope(tenant, user)
        elif tenant is None and user is None:
            scope = Scope(key.tenant or "", key.user or "")
        else:
            raise CodedError("FORBIDDEN", "Only a gateway key may send X-Scope-Tenant or X-Scope-User.")
        record = tenants.get(connection, scope.tenant)
        if record.state != "active" and key.role != "operator":
            raise CodedError("TENANT_SUSPENDED", f"This tenant is {record.state}. Ask the operator.")
        role = "member" if key.role == "gateway" else key.role
        return Caller(scope, role, record.quotas_over(self._defaults), secret), min(lifetime, TRUST_SECONDS)

    def _is_admin_key(self, secret_hash: str) -> bool:
        return hmac.compare_digest(secret_hash, self._admin_hash)

    def _find_key(self, connection: sa.Connection, secret_hash: str) -> keys.Key:
        if self._is_admin_key(secret_hash):
            return keys.Key("admin", *OPERATOR_SCOPE, "operator", 0, None)
        if key := keys.find(connection, secret_hash):
            return key
        raise CodedError("UNAUTHENTICATED", "The key is unknown or revoked.")

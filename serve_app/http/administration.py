"""Keys and tenants."""

import asyncio
from dataclasses import asdict
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, Path
from starlette.requests import Request
from starlette.responses import Response

from runtime.store import keys, ledger, sessions, sweep, tenants
from runtime.tenancy import administration, tickets
from runtime.tenancy.administration import NewKey, TenantChange
from runtime.tenancy.authentication import TRUST_SECONDS
from runtime.tenancy.scope import ScopeName
from serve_app.http.wire import (
    Offset,
    PageSize,
    backend_of,
    body_of,
    caller_of,
    success,
    takes,
    write_once,
)

TenantId = Annotated[ScopeName, Path()]

router = APIRouter(tags=["administration"])


@router.post("/keys", status_code=201, openapi_extra=takes(NewKey))
async def create_key(request: Request) -> Response:
    """The key itself is shown only here."""
    caller = caller_of(request)
    caller.require("tenant_admin")
    wanted = await body_of(request, NewKey)
    retry_key = request.headers.get("idempotency-key")
    seed = f"{caller.secret} {retry_key}" if retry_key else administration.new_secret()
    key = await write_once(request, lambda store: administration.create_key(store, caller, wanted, seed))
    return success({"key": administration.derived_secret(seed, key["key_id"]), **key}, 201)


@router.get("/keys")
async def list_keys(request: Request, offset: Offset = 0, limit: PageSize = 1000) -> Response:
    tenant = administration.managed_tenant(caller_of(request))
    return success(
        {
            "keys": [
                asdict(key)
                for key in await backend_of(request).database.read(keys.page, tenant, offset, limit)
            ]
        }
    )


@router.delete("/keys/{key_id}")
async def revoke_key(request: Request, key_id: str) -> Response:
    """Once this answers, no replica accepts the key."""
    answer = await write_once(
        request, lambda store: administration.revoke_key(store, caller_of(request), key_id)
    )
    await asyncio.sleep(TRUST_SECONDS)
    return success(answer)


@router.post("/sign-in-links")
async def create_sign_in_link(request: Request) -> Response:
    """Its `path`, on this server, opens the console once as the operator's own user."""
    caller = caller_of(request)
    caller.require()
    return success({"path": tickets.sign_in_path(caller.secret)})


@router.get("/tenants")
async def list_tenants(request: Request, offset: Offset = 0, limit: PageSize = 1000) -> Response:
    caller_of(request).require()
    found = await backend_of(request).database.read(tenants.page, offset, limit)
    return success(
        {"tenants": [{"tenant": t.id, "state": t.state, "stored_bytes": t.stored_bytes} for t in found]}
    )


@router.get("/tenants/{tenant}")
async def get_tenant(request: Request, tenant: TenantId) -> Response:
    """The tenant's state, quotas and usage."""
    backend = backend_of(request)

    def describe(store: sa.Connection) -> dict[str, Any]:
        found = administration.visible_tenant(store, caller_of(request), tenant)
        return administration.describe_tenant(store, found, backend.settings.quotas)

    return success(await backend.database.read(describe))


@router.get("/tenants/{tenant}/audit")
async def read_ledger(
    request: Request, tenant: TenantId, after_id: Offset = 0, limit: PageSize = 1000
) -> Response:
    """Who changed what, and what it cost, oldest first."""
    database = backend_of(request).database
    await database.read(administration.visible_tenant, caller_of(request), tenant)
    entries = await database.read(ledger.page, tenant, after_id, limit + 1)
    return success({"entries": entries[:limit], "truncated": len(entries) > limit})


@router.put("/tenants/{tenant}", openapi_extra=takes(TenantChange), operation_id="put_tenant")
@router.patch("/tenants/{tenant}", openapi_extra=takes(TenantChange))
async def change_tenant(request: Request, tenant: TenantId) -> Response:
    """Sets quotas, or suspends or restores the tenant. Once this answers, it holds on every replica."""
    caller, defaults = caller_of(request), backend_of(request).settings.quotas
    change = await body_of(request, TenantChange)
    answer = await write_once(
        request, lambda store: administration.change_tenant(store, caller, tenant, change, defaults)
    )
    await asyncio.sleep(TRUST_SECONDS)
    return success(answer)


@router.delete("/tenants/{tenant}")
async def delete_tenant(request: Request, tenant: TenantId) -> Response:
    """Revokes the tenant's keys and deletes its data. Its ledger stays. If cut short, call it again."""
    backend = backend_of(request)
    answer = await write_once(
        request, lambda store: administration.close_tenant(store, caller_of(request), tenant)
    )
    await asyncio.sleep(TRUST_SECONDS)
    for session in await backend.database.read(sessions.of_deleted_tenant, tenant):
        await backend.delete_session(session)
    await asyncio.to_thread(sweep.purge_deleted_tenants, backend.database, backend.blobs)
    return success(answer)

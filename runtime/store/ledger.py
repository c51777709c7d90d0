"""Who changed what, and what it cost. Written in the transaction that makes the change."""

import time
from typing import Any, NamedTuple

import sqlalchemy as sa

from runtime.store.database import as_dicts
from runtime.store.schema import ledger
from runtime.tenancy.scope import Scope

_INSERT = ledger.insert()


class Usage(NamedTuple):
    cpu_seconds: float = 0
    gpu_seconds: float = 0
    # The change in stored bytes, which is negative when data is removed.
    bytes: int = 0
    model_tokens: int = 0


_FREE = Usage()


def record(
    connection: sa.Connection, /, who: Scope, action: str, usage: Usage = _FREE, **detail: Any
) -> None:
    entry = {**who._asdict(), "at": time.time(), "action": action, "detail": detail, **usage._asdict()}
    connection.execute(_INSERT, entry)


def page(connection: sa.Connection, tenant: str, after_id: int, limit: int) -> list[dict[str, Any]]:
    query = sa.select(ledger).where(ledger.c.tenant == tenant, ledger.c.id > after_id)
    return as_dicts(connection.execute(query.order_by(ledger.c.id).limit(limit)))


def total(connection: sa.Connection, tenant: str) -> Usage:
    sums = [
        sa.cast(sa.func.coalesce(sa.func.sum(ledger.c[name]), 0), ledger.c[name].type)
        for name in _FREE._fields
    ]
    return Usage(*connection.execute(sa.select(*sums).where(ledger.c.tenant == tenant)).one())

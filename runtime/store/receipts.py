"""Makes a write that is not a job safe to repeat."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import sqlalchemy as sa

from graph_kernels.errors import CodedError
from runtime.store.database import insert_if_absent
from runtime.store.schema import receipts

KEPT_SECONDS = 7 * 24 * 3600

Answer = dict[str, Any]


class Receipt(NamedTuple):
    """`id` stands for the caller and their idempotency key; `fingerprint` for the request."""

    id: str
    fingerprint: str


def check_same_request(stored: str | None, fingerprint: str | None) -> None:
    if stored != fingerprint:
        raise CodedError("IDEMPOTENCY_CONFLICT", "This Idempotency-Key was used for a different request.")


def once(
    connection: sa.Connection, receipt: Receipt | None, change: Callable[[sa.Connection], Answer]
) -> Answer:
    if receipt is None:
        return change(connection)
    this_one = receipts.c.id == receipt.id
    # Inserting first makes a simultaneous retry wait for this transaction.
    if insert_if_absent(connection, receipts, **receipt._asdict(), created_at=time.time()):
        answer = change(connection)
        connection.execute(receipts.update().where(this_one).values(answer=answer))
        return answer
    stored = connection.execute(sa.select(receipts).where(this_one)).one()
    check_same_request(stored.fingerprint, receipt.fingerprint)
    return dict(stored.answer)


def expire(connection: sa.Connection) -> None:
    connection.execute(receipts.delete().where(receipts.c.created_at < time.time() - KEPT_SECONDS))

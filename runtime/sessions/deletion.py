"""Deleting a session: its record, which fences all its work; then that work; then its files."""

import asyncio

import sqlalchemy as sa

from runtime.jobs.ports import Owners
from runtime.store import commits, receipts
from runtime.store.blobs import Blobs
from runtime.store.database import Database
from runtime.tenancy.scope import SessionKey


async def delete_session(
    database: Database,
    owners: Owners,
    blobs: Blobs,
    session: SessionKey,
    receipt: receipts.Receipt | None = None,
) -> None:
    def delete(connection: sa.Connection) -> receipts.Answer:
        commits.delete_session(connection, session)
        return {"session_id": session.id}

    deleted = await database.write(receipts.once, receipt, delete)
    await owners.stop_session(session)
    await asyncio.to_thread(blobs.remove_session, deleted["session_id"])

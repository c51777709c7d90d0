"""Removes the copies of versions that have gone, and the spaces of deleted tenants."""

import sqlalchemy as sa

from graph_kernels.errors import CodedError
from runtime.config import Settings
from runtime.nebula import spaces
from runtime.nebula.copies import Copy, snapshots_copied
from runtime.store.database import Database
from runtime.store.schema import sessions, tenants, versions
from runtime.telemetry import log

_KEPT = sa.select(versions.c.snapshot_id).join(sessions).where(sessions.c.tenant == sa.bindparam("tenant"))


def sweep_copies(database: Database, settings: Settings) -> None:
    """It touches only the spaces that this store's tenants name."""
    from runtime.nebula.connection import connected

    with database.transaction(writes=False) as connection:
        store = spaces.store_id(connection)
        states = connection.execute(sa.select(tenants.c.id, tenants.c.state)).all()
    with connected(settings) as nebula:

        def sweep_space(space: str, tenant: str) -> None:
            # Listed before the store is asked, so that a version made and synced in between is not seen.
            copied = set(snapshots_copied(nebula)) if spaces.enter(nebula, space) else set()
            with database.transaction(writes=False) as connection:
                copied -= set(connection.scalars(_KEPT, {"tenant": tenant}))
            for snapshot_id in copied:
                Copy(nebula, snapshot_id).remove()

        existing = spaces.existing(nebula)
        for tenant, state in states:
            if (space := spaces.space_of(store, tenant)) in existing:
                try:
                    spaces.drop(nebula, space) if state == "deleted" else sweep_space(space, tenant)
                except CodedError as error:
                    log("a space was not swept", tenant=tenant, error=error.message)

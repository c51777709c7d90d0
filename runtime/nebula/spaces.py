"""Each tenant has a space of its own, which NebulaGraph keeps physically apart from the others."""

from typing import TYPE_CHECKING

import sqlalchemy as sa

from runtime.config import Settings
from runtime.ids import digest
from runtime.store import schema

if TYPE_CHECKING:
    from runtime.nebula.connection import Nebula

# A new space or schema takes two heartbeats, 20 s, to reach every service.
TRIES = 60
# A snapshot's id, a colon, and a node's index.
_ID_BYTES = 24 + 1 + 10
# The schema is fixed, so no name of a user's becomes an identifier, and no sync waits for a change to it.
_SCHEMA = (
    "CREATE TAG IF NOT EXISTS node(name string, type string, label string, text string, properties string)",
    "CREATE EDGE IF NOT EXISTS link(weight double, type string, properties string)",
    "CREATE EDGE IF NOT EXISTS holds()",
    # Last, so that it shows that the others are there.
    "CREATE TAG IF NOT EXISTS copy(num_nodes int64, is_whole bool)",
)


def store_id(connection: sa.Connection) -> str:
    return str(connection.scalar(sa.select(schema.store.c.id)))


def space_of(store: str, tenant: str) -> str:
    """Named for the store too, so that installations can share one NebulaGraph."""
    return f"graphray_{digest(store, tenant)}"


def existing(nebula: "Nebula") -> set[str]:
    return {name for (name,) in nebula.run("SHOW SPACES")}


def enter(nebula: "Nebula", space: str) -> bool:
    """False if nothing was ever synced to it."""
    if space not in existing(nebula):
        return False
    nebula.run(f"USE {space}")
    return ["copy"] in nebula.run("SHOW TAGS")


def prepare(nebula: "Nebula", space: str, settings: Settings) -> None:
    if space not in existing(nebula):
        layout = f"partition_num = {settings.nebula_partitions}, replica_factor = {settings.nebula_replicas}"
        nebula.run(f"CREATE SPACE IF NOT EXISTS {space}({layout}, vid_type = FIXED_STRING({_ID_BYTES}))")
    for statement in (f"USE {space}", *_SCHEMA):
        nebula.run(statement, TRIES)


def drop(nebula: "Nebula", space: str) -> None:
    nebula.run(f"DROP SPACE IF EXISTS {space}")

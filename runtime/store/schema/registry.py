"""The definitions that agents are made of."""

import sqlalchemy as sa

from runtime.store.schema import metadata, required


def _identity() -> list[sa.Column[str]]:
    """`user` is empty for a tenant's definition, and `tenant` too for a global one."""
    return [sa.Column(name, sa.Text, primary_key=True) for name in ("tenant", "user", "kind", "name")]


definitions = sa.Table(
    "definitions",
    metadata,
    *_identity(),
    required("revision", sa.BigInteger),
    # JSON, parsed only where it is used. Null once deleted: the row stays so that no revision is reused.
    sa.Column("body", sa.Text),
    sa.Column("sealed", sa.Text),
    required("source", sa.Text),
    required("updated_at", sa.Double),
    # Of the watched folder's file, as last applied.
    sa.Column("seed_digest", sa.Text),
)

definition_revisions = sa.Table(
    "definition_revisions",
    metadata,
    *_identity(),
    sa.Column("revision", sa.BigInteger, primary_key=True),
    sa.Column("body", sa.Text),
    required("source", sa.Text),
    required("updated_at", sa.Double),
)

"""A session's documents and search indexes."""

import sqlalchemy as sa

from runtime.store.schema import metadata, required, session_id

indexes = sa.Table(
    "search_indexes",
    metadata,
    session_id(),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("subject", sa.Text, primary_key=True),
    required("blob", sa.Text),
    required("model", sa.Text),
    required("size", sa.BigInteger),
    required("is_whole", sa.Boolean),
    required("position", sa.BigInteger),
)

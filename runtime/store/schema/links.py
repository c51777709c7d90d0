"""Links that move one file without a key."""

import sqlalchemy as sa

from runtime.store.schema import metadata, required, session_id

links = sa.Table(
    "links",
    metadata,
    session_id(),
    sa.Column("link_id", sa.Text, primary_key=True),
    sa.Column("secret_hash", sa.Text, nullable=False, unique=True),
    # One of these two is set.
    sa.Column("filename", sa.Text),
    sa.Column("artifact_id", sa.Text),
    required("expires_at", sa.Double),
)

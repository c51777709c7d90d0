"""A session's artifacts."""

import sqlalchemy as sa

from runtime.store.schema import metadata, required, session_id

artifacts = sa.Table(
    "artifacts",
    metadata,
    session_id(),
    sa.Column("artifact_id", sa.Text, primary_key=True),
    required("name", sa.Text),
    required("media_type", sa.Text),
    required("size", sa.BigInteger),
    required("job_id", sa.Text),
    required("created_at", sa.Double),
    required("blob", sa.Text),
)

"""The outbox of callbacks."""

import sqlalchemy as sa

from runtime.store.schema import metadata, required, session_id

callbacks = sa.Table(
    "callbacks",
    metadata,
    sa.Column("position", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    required("callback_id", sa.Text),
    session_id(primary_key=False),
    required("tenant", sa.Text),
    required("user", sa.Text),
    sa.Column("queue", sa.Text),
    required("host", sa.Text),
    required("status", sa.Text),
    required("attempts", sa.Integer),
    sa.Column("last_error", sa.Text),
    required("created_at", sa.Double),
    # These three are null once it has ended. `sealed` holds the URL and the headers.
    sa.Column("due_at", sa.Double),
    sa.Column("sealed", sa.Text),
    sa.Column("body", sa.LargeBinary),
    sa.Index("callbacks_by_due_at", "due_at"),
    sa.Index("callbacks_by_session", "session_id", "queue", "status", "position"),
)

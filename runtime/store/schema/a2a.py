"""The tables of A2A. A `key` is the digest of a scope, an agent and an id that the client chose."""

import sqlalchemy as sa

from runtime.store.schema import metadata, required, session_id

# Sessions that a client reaches by something other than their id.
a2a_contexts = sa.Table(
    "a2a_contexts",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    session_id(primary_key=False),
    sa.Index("a2a_contexts_by_session", "session_id"),
)

a2a_messages = sa.Table(
    "a2a_messages",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    session_id(primary_key=False),
    required("task_id", sa.Text),
    # Of the event that began its run.
    required("seq", sa.BigInteger),
    required("context_id", sa.Text),
    required("fingerprint", sa.Text),
    required("message", sa.LargeBinary),
    sa.Index("a2a_messages_by_task", "session_id", "task_id"),
)

a2a_pushes = sa.Table(
    "a2a_pushes",
    metadata,
    session_id(),
    sa.Column("task_id", sa.Text, primary_key=True),
    sa.Column("config_id", sa.Text, primary_key=True),
    required("sealed", sa.Text),
)

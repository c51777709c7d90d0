"""The tables of agents' tasks, their runs and the conversation."""

import sqlalchemy as sa

from runtime.store.schema import metadata, required, session_id

tasks = sa.Table(
    "tasks",
    metadata,
    sa.Column("task_id", sa.Text, primary_key=True),
    session_id(primary_key=False),
    required("tenant", sa.Text),
    required("user", sa.Text),
    required("agent_name", sa.Text),
    required("status", sa.Text),
    required("run_id", sa.Text),
    required("first_seq", sa.BigInteger),
    sa.Column("last_seq", sa.BigInteger),
    sa.Column("outcome", sa.JSON),
    sa.Column("callback", sa.Text),
    required("steps", sa.Integer),
    required("input_tokens", sa.BigInteger),
    required("output_tokens", sa.BigInteger),
    required("created_at", sa.Double),
    required("updated_at", sa.Double),
    sa.Index("tasks_by_session", "session_id", "first_seq"),
    sa.Index("tasks_by_scope", "tenant", "user", "created_at"),
    sa.Index("tasks_by_status", "status", "tenant"),
)

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("run_id", sa.Text, primary_key=True),
    session_id(primary_key=False),
    required("task_id", sa.Text),
    required("message_id", sa.Text),
    required("fingerprint", sa.Text),
    required("status", sa.Text),
    required("first_seq", sa.BigInteger),
    # How often a runner has taken the run up since it last saved anything.
    required("claims", sa.Integer),
    sa.Column("traceparent", sa.Text),
    required("created_at", sa.Double),
    sa.Column("ended_at", sa.Double),
    required("agent_revision", sa.Text),
    required("agent", sa.LargeBinary),
    sa.Index("runs_by_message", "session_id", "message_id", unique=True),
    sa.Index("runs_by_task", "task_id"),
)

# `seq` is that of the event which was stored with the message.
history = sa.Table(
    "history",
    metadata,
    session_id(),
    sa.Column("seq", sa.BigInteger, primary_key=True),
    required("task_id", sa.Text),
    required("role", sa.Text),
    required("created_at", sa.Double),
    required("message", sa.LargeBinary),
)

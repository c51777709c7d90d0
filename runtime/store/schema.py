"""The tables. A change here needs a migration; a test compares the two."""

import sqlalchemy as sa

metadata = sa.MetaData()


def _required(name: str, kind: type[sa.types.TypeEngine]) -> sa.Column:  # type: ignore[type-arg]
    return sa.Column(name, kind, nullable=False)


def _session_id(*, primary_key: bool = True) -> sa.Column[str]:
    parent = sa.ForeignKey("sessions.id", ondelete="CASCADE")
    return sa.Column("session_id", sa.Text, parent, primary_key=primary_key, nullable=False)


# One row. Its id names the folder of blobs, so that another database can never claim or sweep them.
store = sa.Table("store", metadata, sa.Column("id", sa.Text, primary_key=True))

tenants = sa.Table(
    "tenants",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _required("state", sa.Text),
    _required("quotas", sa.JSON),
    _required("stored_bytes", sa.BigInteger),
)

keys = sa.Table(
    "keys",
    metadata,
    sa.Column("key_id", sa.Text, primary_key=True),
    sa.Column("secret_hash", sa.Text, nullable=False, unique=True),
    sa.Column("tenant", sa.Text),
    sa.Column("user", sa.Text),
    _required("role", sa.Text),
    _required("created_at", sa.Double),
    sa.Column("expires_at", sa.Double),
)

sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _required("tenant", sa.Text),
    _required("user", sa.Text),
    _required("agent_name", sa.Text),
    sa.Column("title", sa.Text),
    _required("metadata", sa.JSON),
    _required("created_at", sa.Double),
    _required("epoch", sa.BigInteger),
    _required("head", sa.BigInteger),
    sa.Column("active_version", sa.BigInteger),
    _required("next_version", sa.BigInteger),
    _required("last_seq", sa.BigInteger),
    sa.Index("sessions_by_scope", "tenant", "user", "created_at"),
)

versions = sa.Table(
    "versions",
    metadata,
    _session_id(),
    sa.Column("graph_version", sa.BigInteger, primary_key=True),
    _required("snapshot_id", sa.Text),
    sa.Column("parent", sa.BigInteger),
    _required("operation", sa.Text),
    _required("num_nodes", sa.BigInteger),
    _required("num_edges", sa.BigInteger),
    _required("semantic_type", sa.Text),
    _required("created_at", sa.Double),
)

files = sa.Table(
    "files",
    metadata,
    _session_id(),
    sa.Column("filename", sa.Text, primary_key=True),
    _required("blob", sa.Text),
    _required("size", sa.BigInteger),
    _required("created_at", sa.Double),
)

blobs = sa.Table(
    "blobs",
    metadata,
    _session_id(),
    sa.Column("name", sa.Text, primary_key=True),
    _required("size", sa.BigInteger),
    sa.Column("needs", sa.Text),
)

# A job's row is also the receipt of its commit.
jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _session_id(primary_key=False),
    _required("tenant", sa.Text),
    _required("user", sa.Text),
    _required("arrival", sa.BigInteger),
    _required("tool", sa.Text),
    _required("status", sa.Text),
    _required("generation", sa.Integer),
    _required("progress", sa.Double),
    sa.Column("message", sa.Text),
    sa.Column("fingerprint", sa.Text),
    sa.Column("cache_key", sa.Text),
    _required("threads", sa.Integer),
    _required("gpus", sa.Integer),
    _required("created_at", sa.Double),
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.Column("reply_status", sa.Integer),
    sa.Column("reply_body", sa.LargeBinary),
    sa.Index("jobs_by_session", "session_id", "arrival"),
    sa.Index("jobs_by_cache_key", "cache_key"),
)

# What it takes to run a job again. The row exists for exactly as long as the job has not ended.
calls = sa.Table(
    "calls",
    metadata,
    sa.Column("job_id", sa.Text, primary_key=True),
    _session_id(primary_key=False),
    _required("tenant", sa.Text),
    _required("deadline_at", sa.Double),
    _required("staged_bytes", sa.BigInteger),
    _required("call", sa.LargeBinary),
    sa.Index("calls_by_session", "session_id"),
    sa.Index("calls_by_tenant", "tenant"),
)

events = sa.Table(
    "events",
    metadata,
    _session_id(),
    sa.Column("seq", sa.BigInteger, primary_key=True),
    _required("type", sa.Text),
    _required("data", sa.JSON),
    sa.Column("job_id", sa.Text),
    sa.Column("trace_id", sa.Text),
    sa.Column("span_id", sa.Text),
    _required("created_at", sa.Double),
    sa.Index("events_by_job", "job_id", "seq"),
)

# No foreign keys: it outlives what it describes.
ledger = sa.Table(
    "ledger",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    _required("tenant", sa.Text),
    _required("user", sa.Text),
    _required("at", sa.Double),
    _required("action", sa.Text),
    _required("detail", sa.JSON),
    _required("cpu_seconds", sa.Double),
    _required("gpu_seconds", sa.Double),
    _required("bytes", sa.BigInteger),
    _required("model_tokens", sa.BigInteger),
    sa.Index("ledger_by_tenant", "tenant", "id"),
)

# Answers to writes that carried an idempotency key and are not jobs.
receipts = sa.Table(
    "receipts",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _required("fingerprint", sa.Text),
    sa.Column("answer", sa.JSON),
    _required("created_at", sa.Double),
)

"""The tables: those of sessions and jobs here, other subjects in modules of their own.

A change here needs a migration; a test compares the two.
"""

import pkgutil
from importlib import import_module

import sqlalchemy as sa

metadata = sa.MetaData()


def required(name: str, kind: type[sa.types.TypeEngine]) -> sa.Column:  # type: ignore[type-arg]
    return sa.Column(name, kind, nullable=False)


def session_id(*, primary_key: bool = True) -> sa.Column[str]:
    parent = sa.ForeignKey("sessions.id", ondelete="CASCADE")
    return sa.Column("session_id", sa.Text, parent, primary_key=primary_key, nullable=False)


# One row. Its id names the folder of blobs, so that another database can never claim or sweep them.
store = sa.Table("store", metadata, sa.Column("id", sa.Text, primary_key=True))

tenants = sa.Table(
    "tenants",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    required("state", sa.Text),
    required("quotas", sa.JSON),
    required("stored_bytes", sa.BigInteger),
)

keys = sa.Table(
    "keys",
    metadata,
    sa.Column("key_id", sa.Text, primary_key=True),
    sa.Column("secret_hash", sa.Text, nullable=False, unique=True),
    sa.Column("tenant", sa.Text),
    sa.Column("user", sa.Text),
    required("role", sa.Text),
    required("created_at", sa.Double),
    sa.Column("expires_at", sa.Double),
)

sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    required("tenant", sa.Text),
    required("user", sa.Text),
    required("agent_name", sa.Text),
    sa.Column("title", sa.Text),
    required("metadata", sa.JSON),
    required("created_at", sa.Double),
    required("epoch", sa.BigInteger),
    required("head", sa.BigInteger),
    sa.Column("active_version", sa.BigInteger),
    required("next_version", sa.BigInteger),
    required("last_seq", sa.BigInteger),
    sa.Column("workspace", sa.Text),
    sa.Column("graph_set", sa.Text),
    # The one active run of the session's agent, and the token of the runner that has claimed it.
    sa.Column("run_id", sa.Text),
    sa.Column("run_claim", sa.Text),
    sa.Index("sessions_by_scope", "tenant", "user", "created_at"),
)

versions = sa.Table(
    "versions",
    metadata,
    session_id(),
    sa.Column("graph_version", sa.BigInteger, primary_key=True),
    required("snapshot_id", sa.Text),
    sa.Column("parent", sa.BigInteger),
    required("operation", sa.Text),
    required("num_nodes", sa.BigInteger),
    required("num_edges", sa.BigInteger),
    required("semantic_type", sa.Text),
    required("created_at", sa.Double),
)

files = sa.Table(
    "files",
    metadata,
    session_id(),
    sa.Column("filename", sa.Text, primary_key=True),
    required("blob", sa.Text),
    required("size", sa.BigInteger),
    required("created_at", sa.Double),
    sa.Column("earlier_parts", sa.Text),
    sa.Column("promised_size", sa.BigInteger),
)

blobs = sa.Table(
    "blobs",
    metadata,
    session_id(),
    sa.Column("name", sa.Text, primary_key=True),
    required("size", sa.BigInteger),
    sa.Column("needs", sa.Text),
    # Null for a blob that no retention period applies to.
    sa.Column("ageing_since", sa.Double),
)

# A job's row is also the receipt of its commit.
jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    session_id(primary_key=False),
    required("tenant", sa.Text),
    required("user", sa.Text),
    required("arrival", sa.BigInteger),
    required("tool", sa.Text),
    required("status", sa.Text),
    required("generation", sa.Integer),
    required("progress", sa.Double),
    sa.Column("message", sa.Text),
    sa.Column("fingerprint", sa.Text),
    sa.Column("cache_key", sa.Text),
    required("threads", sa.Integer),
    required("gpus", sa.Integer),
    required("created_at", sa.Double),
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.Column("reply_status", sa.Integer),
    sa.Column("reply_body", sa.LargeBinary),
    sa.Column("run_id", sa.Text),
    sa.Index("jobs_by_session", "session_id", "arrival"),
    sa.Index("jobs_by_cache_key", "cache_key"),
)

# What it takes to run a job again. The row exists for exactly as long as the job has not ended.
calls = sa.Table(
    "calls",
    metadata,
    sa.Column("job_id", sa.Text, primary_key=True),
    session_id(primary_key=False),
    required("tenant", sa.Text),
    required("deadline_at", sa.Double),
    required("staged_bytes", sa.BigInteger),
    required("call", sa.LargeBinary),
    sa.Index("calls_by_session", "session_id"),
    sa.Index("calls_by_tenant", "tenant"),
)

events = sa.Table(
    "events",
    metadata,
    session_id(),
    sa.Column("seq", sa.BigInteger, primary_key=True),
    required("type", sa.Text),
    required("data", sa.JSON),
    sa.Column("job_id", sa.Text),
    sa.Column("run_id", sa.Text),
    sa.Column("trace_id", sa.Text),
    sa.Column("span_id", sa.Text),
    required("created_at", sa.Double),
    sa.Index("events_by_job", "job_id", "seq"),
)

# No foreign keys: it outlives what it describes.
ledger = sa.Table(
    "ledger",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    required("tenant", sa.Text),
    required("user", sa.Text),
    required("at", sa.Double),
    required("action", sa.Text),
    required("detail", sa.JSON),
    required("cpu_seconds", sa.Double),
    required("gpu_seconds", sa.Double),
    required("bytes", sa.BigInteger),
    required("model_tokens", sa.BigInteger),
    sa.Index("ledger_by_tenant", "tenant", "id"),
)

# Answers to writes that carried an idempotency key and are not jobs.
receipts = sa.Table(
    "receipts",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    required("fingerprint", sa.Text),
    sa.Column("answer", sa.JSON),
    required("created_at", sa.Double),
)

for _subject in pkgutil.iter_modules(__path__, f"{__name__}."):
    import_module(_subject.name)

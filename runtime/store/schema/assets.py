"""What users own across sessions: data sets and models, with every revision."""

import sqlalchemy as sa

from runtime.store.schema import metadata, required

assets = sa.Table(
    "assets",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    required("kind", sa.Text),
    required("tenant", sa.Text),
    required("user", sa.Text),
    required("name", sa.Text),
    required("visibility", sa.Text),
    required("latest_revision", sa.BigInteger),
    sa.Index("assets_by_tenant", "tenant", "kind"),
)

revisions = sa.Table(
    "revisions",
    metadata,
    sa.Column("asset_id", sa.Text, sa.ForeignKey("assets.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("revision", sa.BigInteger, primary_key=True),
    required("facts", sa.JSON),
    required("folder", sa.Text),
    required("size", sa.BigInteger),
    required("created_at", sa.Double),
)

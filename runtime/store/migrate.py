"""Brings a store up to this release's format, or refuses it untouched."""

from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from graph_kernels.errors import CodedError
from runtime.config import Settings
from runtime.ids import new_id
from runtime.store import schema
from runtime.store.blobs import Blobs
from runtime.store.bucket import Bucket, BucketBlobs
from runtime.store.database import Database, database_url


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    return config


def prepare_store(settings: Settings, *, may_upgrade: bool = True) -> Blobs:
    """Migrates in one transaction, and returns the blobs that belong to this database."""
    url = database_url(settings)
    config = alembic_config()
    _check_readable(url, ScriptDirectory.from_config(config), may_upgrade)
    database = Database(url)
    try:
        if database.is_sqlite:
            with database.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        with database.transaction(writes=True) as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
            return _find_blobs(connection, settings)
    finally:
        database.engine.dispose()


def _check_readable(url: sa.URL, scripts: ScriptDirectory, may_upgrade: bool) -> None:
    where = url.render_as_string(hide_password=True)
    if url.get_backend_name() == "sqlite":
        path = Path(str(url.database))
        if not path.exists():
            return
        where, url = str(path), url.set(database=path.as_uri(), query={"mode": "ro", "uri": "true"})
    try:
        with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
            revision = MigrationContext.configure(connection).get_current_revision()
            has_tables = bool(sa.inspect(connection).get_table_names())
    except sa.exc.DBAPIError as error:
        raise _refusal(where, str(error.orig).strip()) from None
    except ModuleNotFoundError:
        raise _refusal(where, "its driver is missing; install graphray's `postgres` extra") from None
    if revision is None and has_tables:
        raise _refusal(where, "it holds tables that graphray did not make")
    if revision is not None and revision not in {script.revision for script in scripts.walk_revisions()}:
        raise _refusal(where, f"its format, {revision}, comes from a newer release; upgrade graphray")
    if not may_upgrade and revision not in (None, scripts.get_current_head()):
        raise _refusal(where, f"its format, {revision}, is an earlier release's; run `graphray migrate`")


def _find_blobs(connection: sa.Connection, settings: Settings) -> Blobs:
    store_id = connection.scalar(sa.select(schema.store.c.id))
    if store_id is None:
        store_id = new_id("store")
        connection.execute(schema.store.insert(), {"id": store_id})
    # Both are named after the store, so neither can be a folder that the user already had.
    folders = (settings.data_dir / store_id, settings.data_dir / f"cache_{store_id}")
    blobs, where = Blobs(*folders), str(settings.data_dir)
    if settings.storage_url:
        bucket = Bucket.at(settings.storage_url.get_secret_value(), store_id)
        blobs, where = BucketBlobs(*folders, bucket), f"s3://{bucket.prefix}"
    if connection.scalar(sa.select(schema.blobs.c.name).limit(1)) and not blobs.exists():
        raise _refusal(where, f"the database's graphs are in a folder {store_id}, which is not there")
    blobs.create_root()
    return blobs


def _refusal(where: str, why: str) -> CodedError:
    return CodedError("STORE_UNREADABLE", f"Cannot open the store at {where}: {why}. Nothing was changed.")

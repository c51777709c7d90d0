"""Transactions on SQLite or PostgreSQL."""

import asyncio
import fcntl
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from graph_kernels.errors import CodedError
from runtime.config import Settings

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

_SERVING_LOCK = 0x67726170

_log = logging.getLogger("graphray")


class StoreUnavailable(CodedError):
    """The database failed. A commit that was under way may or may not have happened."""


def database_url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        return sa.URL.create("sqlite", database=str(settings.data_dir / "graphray.db"))
    url = sa.make_url(settings.database_url.get_secret_value())
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        # Each process has its own working folder, so a relative path is taken from the data folder.
        return url.set(database=str(settings.data_dir / url.database))
    raise CodedError("INVALID_SETTING", "GRAPHRAY_DATABASE_URL must name a SQLite file or PostgreSQL.")


class Database:
    def __init__(self, url: sa.URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self._writer_lock = Path(f"{url.database}-writer")
        # `peek` must never wait for a connection.
        pool = {"max_overflow": -1} if self.is_sqlite else {"max_overflow": 4, "pool_pre_ping": True}
        self.engine = sa.create_engine(url, pool_size=2, hide_parameters=True, **pool)
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", _configure_sqlite)

    @contextmanager
    def transaction(self, *, writes: bool) -> Iterator[sa.Connection]:
        try:
            with self._turn(writes), self.engine.begin() as connection:
                if self.is_sqlite:
                    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
                elif not writes:
                    # As on SQLite, all of a reader's queries must see the same moment.
                    connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                yield connection
        except (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError) as error:
            _log.error("store failed", exc_info=error)
            raise StoreUnavailable("UNAVAILABLE", "The store is full or not answering. Try again.") from error

    def hold_for_serving(self) -> sa.Connection:
        """Refuses a second server, which would take the first one's jobs for lost. Keep the connection."""
        connection = self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        try:
            # An earlier holder that has just been killed takes a moment to let go.
            connection.exec_driver_sql("SET lock_timeout = '10s'")
            connection.execute(sa.select(sa.func.pg_advisory_lock(_SERVING_LOCK)))
        except sa.exc.OperationalError:
            connection.invalidate()
            raise CodedError("STORE_IN_USE", "Another graphray server is using this database.") from None
        return connection

    async def read(
        self,
        query: Callable[Concatenate[sa.Connection, Arguments], Value],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Value:
        return await self._in_thread(False, lambda connection: query(connection, *args, **kwargs))

    async def peek(
        self,
        query: Callable[Concatenate[sa.Connection, Arguments], Value],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Value:
        """Reads a few rows by their key. SQLite does that in less time than a change of thread takes."""
        if not self.is_sqlite:
            return await self.read(query, *args, **kwargs)
        with self.transaction(writes=False) as connection:
            return query(connection, *args, **kwargs)

    async def write(
        self,
        change: Callable[Concatenate[sa.Connection, Arguments], Value],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Value:
        return await self._in_thread(True, lambda connection: change(connection, *args, **kwargs))

    async def _in_thread(self, writes: bool, work: Callable[[sa.Connection], Value]) -> Value:
        def run() -> Value:
            with self.transaction(writes=writes) as connection:
                return work(connection)

        return await asyncio.to_thread(run)

    @contextmanager
    def _turn(self, writes: bool) -> Iterator[None]:
        if not (writes and self.is_sqlite):
            yield
            return
        # SQLite's own lock is polled with growing sleeps, which starves writers. The kernel hands this
        # one over at once, and frees it when its holder dies.
        with self._writer_lock.open("ab", buffering=0) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


@contextmanager
def left_in_one_file(url: sa.URL) -> Iterator[None]:
    """Processes that are killed leave SQLite's latest commits in its log, which a copy of the file lacks."""
    try:
        yield
    finally:
        if url.get_backend_name() == "sqlite":
            with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def insert_if_absent(connection: sa.Connection, table: sa.Table, **values: Any) -> bool:
    insert = sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)
    statement = insert.on_conflict_do_nothing().returning(*table.primary_key)
    return connection.execute(statement, values).first() is not None


def as_dicts(rows: sa.Result[*tuple[Any, ...]]) -> list[dict[str, Any]]:
    # SQLAlchemy's column names are a subclass of str, which JSON encoders refuse.
    names = [str(name) for name in rows.keys()]  # noqa: SIM118
    return [dict(zip(names, row, strict=True)) for row in rows]


def _configure_sqlite(connection: Any, _record: object) -> None:
    # The driver would begin a transaction only at the first change, after the reads that decide it.
    connection.isolation_level = None
    connection.executescript("PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON; PRAGMA busy_timeout=10000;")

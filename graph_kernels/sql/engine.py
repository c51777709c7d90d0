"""Runs one SELECT in a DuckDB database of its own, which holds only the tables that the query names."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from graph_kernels.arrays import Mask
from graph_kernels.errors import CodedError
from graph_kernels.sql.guard import ONE_SELECT, Tree, check_repeatable, refusal, tables_read
from graph_kernels.sql.plain_types import plain_table, with_plain_columns
from graph_kernels.sql.views import distinct_names

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_BATCH_ROWS = 2**16
_LONGEST_MESSAGE = 600
_SETTINGS: dict[str, Any] = {
    "enable_external_access": False,
    "autoload_known_extensions": False,
    "autoinstall_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
    "arrow_large_buffer_size": True,
    # With nowhere to spill, a query that outgrows its memory fails.
    "temp_directory": "",
}
# These cannot be given at the start.
_LOCK = "SET TimeZone = 'UTC'; SET disabled_filesystems = 'LocalFileSystem'; SET lock_configuration = true"

# Gives the table of a lower-case name, or raises a CodedError.
Tables = Callable[[str], pa.Table]


class Limits(NamedTuple):
    """The result may take half as much memory again."""

    seconds: float
    memory_bytes: int

    @classmethod
    def for_graph(cls, num_nodes: int, num_edges: int) -> "Limits":
        rows = num_nodes + num_edges
        return cls(10 + rows // 500_000, 2**29 + 128 * rows)


def select(sql: str, tables: Tables, limits: Limits) -> pa.Table:
    with _database(limits) as database:
        sql = _without_ending(sql)
        for name in tables_read(_parse(database, sql)):
            database.register(name, tables(name))
        return _fetch(database, sql, limits.memory_bytes // 2)


def rows_where(table: str, condition: str, tables: Tables, limits: Limits) -> Mask:
    """For each row, whether the condition is true of it. It may hold subqueries on any of the tables."""
    rows = tables(table)
    position = distinct_names([*rows.column_names, "_position"], "_{}")[-1]
    sql = f"SELECT {position} FROM {table} WHERE ({condition}\n)"
    with _database(limits) as database:
        # Only a lone expression parses both with brackets and without.
        _parse(database, f"SELECT 1 WHERE {condition}")
        tree = _parse(database, sql)
        check_repeatable(tree)
        for name in tables_read(tree) - {table}:
            database.register(name, tables(name))
        database.register(table, rows.append_column(position, pa.array(np.arange(len(rows), dtype="u4"))))
        matches = np.zeros(len(rows), np.bool_)
        for batch in database.sql(sql).to_arrow_reader(_BATCH_ROWS):
            matches[batch.column(0).to_numpy()] = True
        return matches


@contextmanager
def _database(limits: Limits) -> Iterator["DuckDBPyConnection"]:
    import duckdb

    resources = {"threads": pa.cpu_count(), "memory_limit": f"{limits.memory_bytes}B"}
    finished, expired = threading.Event(), threading.Event()

    def interrupt_when_late() -> None:
        # An interrupt that falls between two statements is lost, so it is repeated.
        while not finished.wait(0.05 if expired.is_set() else limits.seconds):
            expired.set()
            database.interrupt()

    with duckdb.connect(config=_SETTINGS | resources) as database:
        database.execute(_LOCK)
        clock = threading.Thread(target=interrupt_when_late, daemon=True)
        clock.start()
        try:
            yield database
        # An error that arises while rows stream out arrives as Arrow's, or as an OSError.
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            if expired.is_set():
                message = f"The SQL ran for over {limits.seconds:g} seconds. Filter before joining."
                raise CodedError("DEADLINE_EXCEEDED", message) from None
            if str(error).startswith("Out of Memory"):
                message = f"The SQL needs over {limits.memory_bytes >> 20:,} MiB. Filter or aggregate sooner."
                raise CodedError("OUT_OF_MEMORY", message) from None
            raise _invalid(str(error)) from None
        finally:
            finished.set()
            clock.join()


def _invalid(message: str) -> CodedError:
    return CodedError("INVALID_SQL", " ".join(message.partition("\n\nLINE ")[0].split())[:_LONGEST_MESSAGE])


def _without_ending(sql: str) -> str:
    """The query becomes a subquery, which cannot hold its closing semicolon."""
    import duckdb

    text = sql.encode()
    for start, kind in reversed(duckdb.tokenize(sql)):
        if kind != duckdb.token_type.comment and not text.startswith(b";", start):
            break
        text = text[:start]
    return text.decode()


def _parse(database: "DuckDBPyConnection", sql: str) -> Tree:
    if "\0" in sql:
        raise CodedError("INVALID_SQL", "The SQL holds a NUL character.")
    ((text,),) = database.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()
    try:
        tree: Tree = json.loads(text)
    except RecursionError:
        raise CodedError("INVALID_SQL", "The SQL is nested too deeply.") from None
    if tree["error"]:
        is_other_statement = tree["error_message"].startswith("Only SELECT")
        raise refusal(ONE_SELECT) if is_other_statement else _invalid(tree["error_message"])
    return tree


def _fetch(database: "DuckDBPyConnection", sql: str, max_bytes: int) -> pa.Table:
    relation = database.sql(sql)
    reader = with_plain_columns(relation).to_arrow_reader(_BATCH_ROWS)
    batches, size = [], 0
    for batch in reader:
        batches.append(batch)
        size += batch.nbytes
        if size > max_bytes:
            message = f"The result is over {max_bytes >> 20:,} MiB. Aggregate it, or add a LIMIT."
            raise CodedError("LIMIT_EXCEEDED", message)
    return plain_table(pa.Table.from_batches(batches, reader.schema), relation.columns)

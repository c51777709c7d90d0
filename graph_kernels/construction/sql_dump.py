"""A SQL dump of SQLite, PostgreSQL or MySQL, replayed into a database in memory that can reach nothing else.

Tables are made from our own reading of the schema. Of the dump's own statements only those that change rows
are run, under an authorizer. What has no bearing on the rows is skipped, and anything else is refused.
"""

import re
import sqlite3
from contextlib import closing

from graph_kernels.construction.options import MAX_TABLES
from graph_kernels.construction.relations import Relation
from graph_kernels.construction.sql_schema import Clause, TableSchema, clauses, names_in, table_name, words
from graph_kernels.construction.sql_text import Script, Statement, unescaped
from graph_kernels.construction.sqlite_tables import identifier, read_database
from graph_kernels.errors import listed, quoted
from graph_kernels.formats.limits import MAX_FILE_BYTES, check_limit

_NAME = r'(?:"[^"]+"|`[^`]+`|\[[^\]]+\]|[\w$]+)'
_CHANGE = re.compile(
    rf"(?P<verb>INSERT(?:\s+OR\s+\w+|\s+IGNORE)?\s+INTO|REPLACE\s+INTO|UPDATE|DELETE\s+FROM)\s*"
    rf"(?:{_NAME}\.)*(?P<table>{_NAME})(?P<columns>\s*\([^()]*\))?(?:\s+OVERRIDING SYSTEM VALUE)?",
    re.I,
)
_SCHEMA = re.compile(r"(CREATE(\s+(TEMP\w*|UNLOGGED))?|ALTER|DROP)\s+TABLE\b|COPY\b", re.I)
_HARMLESS = re.compile(
    r"(CREATE|ALTER|DROP|SET|USE|PRAGMA|BEGIN|START|COMMIT|END|LOCK|UNLOCK|GRANT|REVOKE|COMMENT|ANALYZE"
    r"|VACUUM|REFRESH|SELECT)\b",
    re.I,
)
# A table made by a query, or statements that no semicolon parts. A routine's body does not count.
_HIDES_MORE = re.compile(
    r"SELECT\b[^']*\bINTO\b|(?:(?!\bBEGIN\s+(?!TRAN)|\$).)*?\n(GO\s*$|INSERT\s|CREATE\s+TABLE\b)",
    re.I | re.M | re.S,
)
_FUNCTIONS = frozenset({"replace", "char", "unistr", "date", "datetime", "lower", "upper", "trim", "like"})
_ON_ROWS = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE, sqlite3.SQLITE_READ)
_PAGE_BYTES = 4096
_LONGEST_CELL = 1 << 26


def read_dump(text: str, notes: list[str]) -> list[Relation]:
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        replay = _Replay(database, Script(text))
        replay.run()
        database.set_authorizer(None)
        relations = read_database(database, notes)
    for relation in relations:
        schema = replay.schemas[relation.name.casefold()]
        relation.key, relation.foreign_keys = relation.find(schema.key) or None, schema.foreign_keys
        if schema.computed:
            notes.append(f"The dump has no values for computed columns: {listed(schema.computed, 5)}.")
    return relations


class _Replay:
    def __init__(self, database: sqlite3.Connection, script: Script) -> None:
        self.schemas: dict[str, TableSchema] = {}
        self._database = database
        self._script = script
        self._is_exact = False
        self._is_own_statement = True
        database.executescript(
            f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA max_page_count = {MAX_FILE_BYTES // _PAGE_BYTES};"
            "PRAGMA temp_store = MEMORY; PRAGMA journal_mode = OFF; BEGIN"
        )
        database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_CELL)
        # Newer versions of SQLite write control characters with it.
        database.create_function("unistr", 1, _unistr)
        database.set_authorizer(self._authorize)

    def run(self) -> None:
        for statement in self._script.statements():
            try:
                self._replay(statement)
            except (sqlite3.Error, ValueError, LookupError) as error:
                cause = error if isinstance(error, sqlite3.Error) else "it is not understood"
                problem = f"({quoted(statement.sql, 60)}) cannot be replayed: {str(cause)[:120]}"
                way_out = "Use a plain dump by sqlite3, pg_dump or mysqldump, or CSV files"
                raise self._script.fault(statement.start, f"{problem}. {way_out}") from None

    def _replay(self, statement: Statement) -> None:
        sql = statement.sql
        if change := _CHANGE.match(sql):
            if change["table"].strip("\"'`").lower().startswith("sqlite_"):
                return
            verb = re.sub(r"(?i)^INSERT\s+IGNORE", "INSERT OR IGNORE", change["verb"])
            rest = self._script.for_sqlite(sql[change.end() :], exact=self._is_exact)
            self._is_own_statement = False
            self._database.execute(f"{verb} {change['table']} {change['columns'] or ''} {rest}")
            self._is_own_statement = True
        elif _SCHEMA.match(sql):
            self._change_schema(clauses(self._script.tokens(self._script.for_sqlite(sql))), statement.rows)
        elif not _HARMLESS.match(sql) or _HIDES_MORE.match(sql):
            raise ValueError

    def _change_schema(self, parts: list[Clause], rows: str | None) -> None:
        first, said = parts[0], words(parts[0])
        name, after = table_name(first, 1 if said[0] == "COPY" else said.index("TABLE") + 1)
        rest = first[after:]
        if said[0] == "COPY":
            self._copy(name, rest, rows)
        elif said[0] == "DROP":
            for dropped in [name, *(table_name(part, 0)[0] for part in parts[1:])]:
                self._database.execute(f"DROP TABLE IF EXISTS {identifier(dropped)}")
                self.schemas.pop(dropped.casefold(), None)
        elif said[0] == "ALTER":
            for action in [rest, *parts[1:]]:
                self._alter(name, action)
        elif not (
            ("EXISTS" in said[:after] and name.casefold() in self.schemas) or name.startswith("sqlite_")
        ):
            self._create(name, rest)

    def _create(self, name: str, rest: Clause) -> None:
        if isinstance(rest[0], str) or {"AS", "INHERITS", "INSERT"} & {*words(rest)}:
            raise ValueError
        schema = TableSchema()
        definitions = ", ".join(filter(None, map(schema.read, rest[0])))
        self._database.execute(f"CREATE TABLE {identifier(name)} ({definitions})")
        self.schemas[name.casefold()] = schema
        self._is_exact |= schema.has_exact_numbers
        check_limit(len(self.schemas), MAX_TABLES, "tables")

    def _alter(self, name: str, action: Clause) -> None:
        said = words(action)
        if said[0] == "ADD":
            definition = self.schemas[name.casefold()].read(action[2 if said[1] == "COLUMN" else 1 :])
            if definition and definition.startswith('"'):
                self._database.execute(f"ALTER TABLE {identifier(name)} ADD COLUMN {definition}")
        elif said[0] in ("RENAME", "CHANGE") or (said[0] == "DROP" and said[1] != "CONSTRAINT"):
            raise ValueError

    def _copy(self, name: str, rest: Clause, rows: str | None) -> None:
        if rows is None:
            raise ValueError
        columns = names_in(rest[0])
        lines = (line.removesuffix("\r").split("\t") for line in rows.split("\n")[:-1])
        self._database.executemany(
            f"INSERT INTO {identifier(name)} ({', '.join(map(identifier, columns))}) "
            f"VALUES ({', '.join('?' * len(columns))})",
            ([_copied(cell) if "\\" in cell else cell for cell in line] for line in lines),
        )

    def _authorize(self, action: int, _table: str | None, detail: str | None, *_where: str | None) -> int:
        is_plain_call = action == sqlite3.SQLITE_FUNCTION and detail in _FUNCTIONS
        is_allowed = action in _ON_ROWS or action == sqlite3.SQLITE_SELECT or is_plain_call
        return sqlite3.SQLITE_OK if self._is_own_statement or is_allowed else sqlite3.SQLITE_DENY


def _copied(cell: str) -> str | None:
    return None if cell == r"\N" else unescaped(cell)


def _unistr(text: str) -> str:
    return re.sub(
        r"\\u([0-9a-fA-F]{4})|\\\\", lambda match: chr(int(match[1], 16)) if match[1] else "\\", text
    )

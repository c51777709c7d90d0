"""The way in: uploaded files of any kind become tables."""

import re
import tempfile
from pathlib import Path

from graph_kernels.construction.options import MAX_TABLES, Report
from graph_kernels.construction.relations import Relation, Relations, match_name
from graph_kernels.construction.sql_dump import read_dump
from graph_kernels.construction.sqlite_tables import MAGIC, read_sqlite_file
from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.limits import check_limit
from graph_kernels.formats.options import Reading, ReadOptions
from graph_kernels.formats.source import Source, unpacked_source
from graph_kernels.formats.tabular import read_typed_tables

_DUMP = re.compile(
    rb"\A(?:\xef\xbb\xbf)?\s*(?:(?:--|\\).*\s+|/\*[^\0]*?\*/;?\s*)*+"
    rb"(?:CREATE|DROP|PRAGMA|BEGIN|SET) [^\n]*[;(]",
    re.I,
)
_NAMELESS_SHEET = re.compile(r"(sheet|tabelle|feuil|hoja|foglio|blad|planilha) ?1", re.I)


def read_relations(files: dict[str, Path], options: ReadOptions, report: Report) -> Relations:
    """`files` goes by the names that the user gave them."""
    relations: Relations = {}
    for filename, path in files.items():
        try:
            for relation in _read(path, filename, options, report):
                if match_name(relation.name, relations) is not None:
                    message = f"Another file has a table {quoted(relation.name)} too. Rename one of them."
                    raise CodedError("INVALID_ARGUMENT", message)
                relations[relation.name] = relation
        except CodedError as error:
            raise error.within("the file", filename) from None
        check_limit(len(relations), MAX_TABLES, "tables")
    return relations


def _read(path: Path, filename: str, options: ReadOptions, report: Report) -> list[Relation]:
    if (relations := _read_database(path, filename, options, report)) is not None:
        if not relations:
            raise CodedError("INVALID_FILE", "There are no tables.")
        for relation in relations:
            relation.declares_foreign_keys = any(each.foreign_keys for each in relations)
        return relations
    tables, relations = read_typed_tables(path, filename, options), []
    for name, table, reading in tables:
        if len(tables) == 1 and reading.sheet and _NAMELESS_SHEET.fullmatch(name):
            name = Path(filename).stem
        columns = {column: table[column].combine_chunks() for column in table.column_names}
        relations.append(Relation(name, columns, table.num_rows))
        report.files.append(f"{name}: {_summary(reading)}")
    return relations


def _read_database(path: Path, filename: str, options: ReadOptions, report: Report) -> list[Relation] | None:
    source = unpacked_source(path, options)
    opening = source.content[: 1 << 16].tobytes()
    if opening.startswith(MAGIC):
        report.files.append(f"{filename}: SQLite")
        return _read_sqlite(path, source, report.notes)
    if opening.startswith(b"PGDMP"):
        raise CodedError("UNSUPPORTED_FORMAT", "This is an archive of pg_dump. Dump with --format=plain.")
    if filename.lower().removesuffix(".gz").endswith((".sql", ".dump")) or _DUMP.match(opening):
        report.files.append(f"{filename}: SQL dump")
        return read_dump(source.utf8().decode(), report.notes)
    return None


def _read_sqlite(path: Path, source: Source, notes: list[str]) -> list[Relation]:
    if not source.reading.compression:
        return read_sqlite_file(path, notes)
    with tempfile.NamedTemporaryFile() as copy:
        source.content.tofile(copy.name)
        return read_sqlite_file(Path(copy.name), notes)


def _summary(reading: Reading) -> str:
    facts = [
        reading.format,
        reading.encoding,
        reading.delimiter and f"split at {reading.delimiter!r}",
        "no header" if reading.header is False else None,
        *(
            f"{each.count:,} skipped ({each.reason}) from line {each.first_line:,}"
            for each in reading.skipped
        ),
    ]
    return " ".join([f"{', '.join(filter(None, facts))}.", *reading.notes])

"""What the CREATE TABLE and ALTER TABLE statements of any dialect say about columns and keys."""

import re
from dataclasses import dataclass, field

from graph_kernels.construction.relations import ForeignKey, Names
from graph_kernels.construction.sql_text import unquoted
from graph_kernels.construction.sqlite_tables import EXACT, identifier

# Each item is a token, or the comma-separated parts of a bracket.
Clause = list["str | list[Clause]"]

_FLOAT_DIGITS = 15
_CONSTRAINTS = {"CONSTRAINT", "PRIMARY", "FOREIGN", "UNIQUE", "CHECK"}
_INDEXES = {"KEY", "INDEX", "FULLTEXT", "SPATIAL", "EXCLUDE"}
_AFTER_TYPE = {"", "PRIMARY", "NOT", "NULL", "DEFAULT", "UNIQUE", "REFERENCES", "CONSTRAINT", "CHECK", "BLOB"}
_TYPES = {
    r"(UNSIGNED|(TINY|SMALL|MEDIUM|BIG)?(INT|INTEGER|SERIAL)\d?)": "INTEGER",
    r"REAL|FLOAT\d?|DOUBLE": "REAL",
    r"NUMERIC|DECIMAL|NUMBER|DATE|DATETIME|TIMESTAMP": "NUMERIC",
    r"BOOL(EAN)?": "BOOLEAN",
}


def clauses(tokens: list[str]) -> list[Clause]:
    levels: list[list[Clause]] = [[[]]]
    for token in tokens:
        if token == "(":
            levels.append([[]])
        elif token == ")":
            bracket = levels.pop()
            levels[-1][-1].append(bracket)
        elif token == ",":
            levels[-1].append([])
        else:
            levels[-1][-1].append(token)
    (outermost,) = levels
    return outermost


def words(clause: Clause) -> list[str]:
    """In upper case, with an empty word for each bracket."""
    return [item.upper() if isinstance(item, str) else "" for item in clause]


def table_name(clause: Clause, start: int) -> tuple[str, int]:
    """The name that starts here, without its schema, and the place after it."""
    said = words(clause)
    while said[start] in ("IF", "NOT", "EXISTS", "ONLY"):
        start += 1
    while said[start + 1 : start + 2] == ["."]:
        start += 2
    return unquoted(str(clause[start])), start + 1


def names_in(bracket: "str | list[Clause]") -> Names:
    if isinstance(bracket, str):
        raise ValueError("expected a list of columns")
    return tuple(unquoted(str(part[0])) for part in bracket)


@dataclass
class TableSchema:
    key: Names = ()
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    computed: list[str] = field(default_factory=list)
    has_exact_numbers: bool = False

    def read(self, clause: Clause) -> str | None:
        """Takes in one column or constraint, and returns what SQLite needs of it to fill the table."""
        if words(clause)[0] == "CONSTRAINT":
            clause = clause[1 if words(clause)[1] in _CONSTRAINTS else 2 :]
        said = words(clause)
        if said[0] not in _CONSTRAINTS and not _is_index(clause):
            return self._column(clause)
        if said[0] not in ("PRIMARY", "FOREIGN", "UNIQUE") or "" not in said:
            return None
        columns = names_in(clause[said.index("")])
        if said[0] == "FOREIGN":
            self._reference(columns, clause)
            return None
        if said[0] == "PRIMARY":
            self.key = columns
        return (
            f"{'PRIMARY KEY' if said[0] == 'PRIMARY' else 'UNIQUE'} ({', '.join(map(identifier, columns))})"
        )

    def _column(self, clause: Clause) -> str | None:
        name, said = unquoted(str(clause[0])), [*words(clause)[1:], ""]
        if "AS" in said and "IDENTITY" not in said:
            self.computed.append(name)
            return None
        kind = _sqlite_type(clause)
        self.has_exact_numbers |= kind == EXACT
        if "REFERENCES" in said:
            self._reference((name,), clause)
        if "PRIMARY" in said:
            self.key = (name,)
        rules = [rule for rule in ("PRIMARY KEY", "UNIQUE") if rule.split()[0] in said]
        default = clause[said.index("DEFAULT") + 2] if "DEFAULT" in said else ""
        if isinstance(default, str) and re.fullmatch(r"'.*'|-?[\d.]+|(?i:true|false)", default, re.S):
            rules.append(f"DEFAULT {default}")
        return " ".join([identifier(name), kind, *rules])

    def _reference(self, columns: Names, clause: Clause) -> None:
        parent, after = table_name(clause, words(clause).index("REFERENCES") + 1)
        parent_columns = names_in(clause[after]) if words(clause)[after : after + 1] == [""] else ()
        self.foreign_keys.append(ForeignKey(columns, parent, parent_columns))


def _is_index(clause: Clause) -> bool:
    """MySQL's `KEY name (column)`, as against a column that is called key, such as `key CHAR(3)`."""
    said = words(clause)
    if said[0] not in _INDEXES or "" not in said[:4]:
        return False
    return (
        not {"CHECK", "REFERENCES", "DEFAULT"} & {*said} and not names_in(clause[said.index("")])[0].isdigit()
    )


def _sqlite_type(column: Clause) -> str:
    """Text unless known to be otherwise, since SQLite would turn '007' in a column of unknown type into 7."""
    said = [*words(column)[1:], "", ""]
    declared = said[0].strip("[]")
    if declared in _AFTER_TYPE:
        return ""
    is_sized = declared in ("NUMERIC", "DECIMAL", "NUMBER") and len(column) > 2 and not said[1]
    is_long = is_sized and (digits := names_in(column[2])[0]).isdigit() and int(digits) > _FLOAT_DIGITS
    if is_long:
        return EXACT
    return next((kind for pattern, kind in _TYPES.items() if re.fullmatch(pattern, declared)), "TEXT")

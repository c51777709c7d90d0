"""A source table, with what is known of its key and of the rows that it refers to."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pyarrow as pa

from graph_kernels.construction.options import Origin
from graph_kernels.errors import CodedError, listed, quoted

Names = tuple[str, ...]


@dataclass(frozen=True)
class ForeignKey:
    columns: Names
    parent: str
    # Empty for the parent's key.
    parent_columns: Names = ()
    origin: Origin = "schema"
    reason: str | None = None


@dataclass(eq=False)
class Relation:
    name: str
    columns: dict[str, pa.Array]
    num_rows: int
    # None until it is settled. Empty if rows are known by their numbers.
    key: Names | None = None
    key_origin: Origin = "schema"
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    # Its database declares foreign keys, so a column without one is taken to have none.
    declares_foreign_keys: bool = False
    # Of a table whose rows are edges: the foreign keys to their sources and targets.
    ends: tuple[ForeignKey, ForeignKey] | None = None

    def cells(self, columns: Names) -> list[pa.Array]:
        return [self.columns[name] for name in columns]

    def label(self, columns: Names) -> str:
        return f"{self.name}.{','.join(columns)}"

    def find(self, columns: Iterable[str]) -> Names:
        return tuple(find_name(name, self.columns, f"column of {quoted(self.name)}") for name in columns)


Relations = dict[str, Relation]


def match_name(name: str, known: Iterable[str]) -> str | None:
    """As written or, as SQL has it, in any letter case."""
    known = list(known)
    alike = (other for other in known if other.casefold() == name.strip().casefold())
    return name if name in known else next(alike, None)


def find_name(name: str, known: Iterable[str], what: str) -> str:
    if (found := match_name(name, known)) is None:
        raise CodedError("INVALID_ARGUMENT", f"{quoted(name)} is no {what}. There are: {listed(known)}.")
    return found


def find_columns(relations: Relations, label: str) -> tuple[Relation, Names]:
    """From `Table`, `Table.Column` or `Table.A,B`. The names may hold dots and commas themselves."""
    if name := match_name(label, relations):
        return relations[name], ()
    for dot in (place for place in reversed(range(len(label))) if label[place] == "."):
        if name := match_name(label[:dot], relations):
            relation, rest = relations[name], label[dot + 1 :]
            return relation, relation.find([rest] if match_name(rest, relation.columns) else rest.split(","))
    return relations[find_name(label, relations, "table, nor Table.Column")], ()

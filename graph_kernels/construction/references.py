"""Infers foreign keys from the names of columns and from the values that they hold.

Small numbers are found in any table that counts its rows from one, so they alone never make a foreign key.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.construction import naming
from graph_kernels.construction.keys import check_key, own_id_columns
from graph_kernels.construction.matching import TEXT, key_values, may_be_key, repeated_value, share_found
from graph_kernels.construction.relations import ForeignKey, Names, Relation, Relations, match_name
from graph_kernels.errors import listed, quoted

# Of a column's values, the shares that must be found: with a name that suggests it, and without.
_LIKELY = 0.5
_CONVINCING = 0.8
_SMALL_NUMBERS = 100


@dataclass
class _Target:
    """Columns that a foreign key may refer to."""

    relation: Relation
    columns: Names

    @cached_property
    def keys(self) -> pa.Array:
        return key_values(self.relation.cells(self.columns))

    @cached_property
    def is_unique(self) -> bool:
        return self.is_key or repeated_value(self.keys) is None

    @cached_property
    def counts_rows(self) -> bool:
        return self.keys.type != TEXT and (pc.min(self.keys).as_py() or 0) < _SMALL_NUMBERS

    @property
    def is_key(self) -> bool:
        return self.columns == self.relation.key


class Inference:
    def __init__(self, relations: Relations, parents: list[Relation], notes: list[str]) -> None:
        self._relations = relations
        self._notes = notes
        self._targets = [target for parent in parents for target in _targets(parent)]

    def composite(self, child: Relation) -> Iterator[ForeignKey]:
        """To each key of several columns that the child has too, under the same names."""
        for target in self._targets:
            columns = tuple(filter(None, (match_name(name, child.columns) for name in target.columns)))
            if len(columns) == len(target.columns) > 1 and {*columns} != {*(child.key or ())}:
                fits = all(may_be_key(column) for column in child.cells(columns))
                if fits and share_found(child.cells(columns), target.keys) >= _CONVINCING:
                    yield _foreign_key(columns, target, "the same names, and their values")

    def single(self, child: Relation, column: str, *, is_end: bool) -> ForeignKey | None:
        """`is_end`: the caller has said that the column refers to some table."""
        is_own_id = naming.names_own_key(column, child.name) and naming.names_id(column)
        if not may_be_key(child.columns[column]) or (is_own_id and not is_end):
            return None
        targets = [
            target
            for target in self._targets
            if len(target.columns) == 1 and (target.relation, target.columns) != (child, (column,))
        ]
        for reason, least, suggested in self._suggestions(child, column, targets, is_end):
            found = _best(child.columns[column], suggested, least)
            if len(found) == 1:
                return _foreign_key((column,), found[0], reason)
            if found:
                self._leave(child, column, "could refer to any of", found)
                return None
        self._explain_failure(child, column, targets)
        return None

    def _suggestions(
        self, child: Relation, column: str, targets: list[_Target], is_end: bool
    ) -> Iterator[tuple[str, float, list[_Target]]]:
        """The strongest grounds first."""
        by_name, is_id = "its name and values", naming.names_id(column)
        others = [target for target in targets if target.relation is not child]
        named = [target for target in others if naming.names_table(column, target.relation.name)]
        yield by_name, 0 if is_id else _LIKELY, named
        if named and is_id:
            return
        mentioned = [target for target in targets if naming.mentions_table(column, target.relation.name)]
        for length in sorted({len(naming.stems(target.relation.name)) for target in mentioned}, reverse=True):
            yield by_name, _LIKELY, [t for t in mentioned if len(naming.stems(t.relation.name)) == length]
        # Two tables' own keys may have the same name and values by chance.
        is_key = (column,) == child.key
        if not is_key:
            yield by_name, _LIKELY, [t for t in others if t.is_key and naming.same_name(column, *t.columns)]
        for_role = naming.tables_for_role(column, child.name, list(self._relations))
        yield (
            "the role that it names, and its values",
            _LIKELY,
            [t for t in targets if t.relation.name in for_role],
        )
        if is_end or naming.names_end(column):
            yield "its values", _LIKELY, others
        elif not is_key and (is_id or for_role or child.columns[column].type == TEXT):
            yield "its values", _CONVINCING, [t for t in targets if t.is_key and not t.counts_rows]

    def _explain_failure(self, child: Relation, column: str, targets: list[_Target]) -> None:
        if not naming.names_id(column) or (column,) == child.key:
            return
        others = [target for target in targets if target.relation is not child]
        if named := [target for target in others if naming.names_table(column, target.relation.name)]:
            self._leave(child, column, "has no value that is found in", named)
        elif found := _best(child.columns[column], [t for t in others if t.is_key], _CONVINCING):
            self._leave(child, column, "has values that, perhaps by chance, are found in", found)

    def _leave(self, child: Relation, column: str, problem: str, targets: list[_Target]) -> None:
        labels = listed((target.relation.label(target.columns) for target in targets), 4)
        self._notes.append(
            f"{quoted(child.label((column,)))} makes no edges: it {problem} {labels}. See `foreign_keys`."
        )


def _targets(parent: Relation) -> Iterator[_Target]:
    ids = dict.fromkeys([*own_id_columns(parent), *filter(naming.names_id, parent.columns)])
    if parent.key:
        yield _Target(parent, parent.key)
    for name in ids:
        if (name,) != parent.key and may_be_key(parent.columns[name]):
            yield _Target(parent, (name,))


def _best(column: pa.Array, targets: list[_Target], least: float) -> list[_Target]:
    """Those that hold the most of the column's values. A table's key goes before its other columns."""
    own_ids = [t for t in targets if t.is_key or t.columns[0] in own_id_columns(t.relation) or t.is_unique]
    shares = [share_found([column], target.keys) for target in own_ids]
    most = max(shares, default=0)
    # Among tables that count their rows, the longest holds the most whichever is meant.
    found = [
        target
        for target, share in zip(own_ids, shares, strict=True)
        if share > 0 and share >= least and (share == most or (target.counts_rows and share >= _CONVINCING))
    ]
    by_table: dict[str, _Target] = {}
    for target in found:
        by_table.setdefault(target.relation.name, target)
    return list(by_table.values())


def _foreign_key(columns: Names, target: _Target, reason: str) -> ForeignKey:
    # An id that repeats is a fault in the data, and to pass it over would silently lose the edges.
    if not target.is_unique:
        check_key(target.relation, target.columns, allow_nulls=True)
    return ForeignKey(columns, target.relation.name, target.columns, "inferred", reason)

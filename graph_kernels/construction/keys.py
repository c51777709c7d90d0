"""Checks the key that a table is given, or infers one."""

import pyarrow as pa

from graph_kernels.construction import naming
from graph_kernels.construction.matching import identifies_rows, key_values, may_be_key, repeated_value
from graph_kernels.construction.relations import Names, Relation, Relations
from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.vocabulary import endpoint_pairs, names_measure

_MOST_INFERRED_COLUMNS = 3


def check_key(relation: Relation, columns: Names, *, allow_nulls: bool = False) -> None:
    label = quoted(relation.label(columns))
    way_out = "Mend the table, or give other columns; an empty list in `keys` numbers the rows."
    check_comparable(relation, columns)
    keys = key_values(relation.cells(columns))
    if keys.null_count and not allow_nulls:
        row = keys.is_null().index(True).as_py() + 1
        raise CodedError("INVALID_KEY", f"{label} is no key, since it is empty in row {row:,}. {way_out}")
    if (value := repeated_value(keys)) is not None:
        raise CodedError("INVALID_KEY", f"{label} is no key, since {quoted(value)} repeats. {way_out}")


def check_comparable(relation: Relation, columns: Names) -> None:
    for name, column in zip(columns, relation.cells(columns), strict=True):
        # As numbers, 1.10 and 1.1 would be one key.
        has_fractions = pa.types.is_floating(column.type) and column.null_count < len(column)
        if pa.types.is_nested(column.type) or (has_fractions and not may_be_key(column)):
            message = f"{quoted(relation.label((name,)))} holds lists or fractions, which make no key."
            raise CodedError(
                "INVALID_KEY", f"{message} `column_types` can keep a text file's column as text."
            )


def own_id_columns(relation: Relation) -> list[str]:
    """Those named as the table's own id, the plainest first."""
    named = [name for name in relation.columns if naming.names_own_key(name, relation.name)]
    return sorted(named, key=lambda name: (naming.stems(name)[-1:] != ("id",), not naming.names_id(name)))


def infer_key(relation: Relation, relations: Relations) -> Names:
    """Its own id, else an id that is no other table's, else the fewest leading columns that never repeat."""
    names = list(relation.columns)
    ends = {names[column] for pair in endpoint_pairs(names) for column in pair}
    other_ids = [
        name
        for name in names
        if naming.names_id(name)
        and name not in ends
        and not any(naming.mentions_table(name, table) for table in relations)
    ]
    leading = [tuple(names[:count]) for count in range(1, _MOST_INFERRED_COLUMNS + 1)]
    singles = [(name,) for name in own_id_columns(relation) + other_ids[:1]]
    for columns in dict.fromkeys(singles + leading):
        fits = all(may_be_key(relation.columns[name]) for name in columns)
        is_measure = columns not in singles and any(map(names_measure, columns))
        if columns and fits and not is_measure and identifies_rows(relation.cells(columns)):
            return columns
    return ()

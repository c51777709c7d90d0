"""Keys as values: how they are written, whether they repeat, and which row each one refers to.

Two keys are equal if they are written alike, so the number 7 is the text "7" and is not "007".
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.arrays import Integers

TEXT = pa.large_string()
_SAMPLE_ROWS = 2000
# A table with a slot for every number in the keys' range is used while it is at most this sparse.
_SLOTS_PER_KEY = 4


def key_values(columns: Sequence[pa.Array]) -> pa.Array:
    """One integer or text for each row, which is null if any of its parts is."""
    if len(columns) == 1:
        return _plain(columns[0])
    parts = [_escaped(_plain(column)) for column in columns]
    return pc.binary_join_element_wise(*parts, pa.scalar(",", TEXT))


def node_names(node_type: str, keys: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(pa.scalar(node_type, TEXT), keys.cast(TEXT), pa.scalar(":", TEXT))


def may_be_key(column: pa.Array) -> bool:
    """Whole numbers or text. pandas writes whole numbers as reals in a column with gaps."""
    if column.null_count == len(column):
        return False
    return bool(column.type == TEXT or pa.types.is_integer(_plain(sample(column)).type))


def repeated_value(keys: pa.Array) -> str | None:
    keys = keys.drop_null()
    if not pc.less(keys[:-1], keys[1:]).false_count:
        return None
    # Most columns that repeat do so early, which spares hashing the rest.
    for part in (keys[:_SAMPLE_ROWS], keys):
        if len(pc.unique(part)) < len(part):
            counts = part.value_counts()
            return str(counts.field("values").filter(pc.greater(counts.field("counts"), 1))[0].as_py())
    return None


def identifies_rows(columns: Sequence[pa.Array]) -> bool:
    if any(column.null_count for column in columns):
        return False
    first_rows = key_values([column[:_SAMPLE_ROWS] for column in columns])
    return repeated_value(first_rows) is None and repeated_value(key_values(columns)) is None


def parent_rows(values: pa.Array, keys: pa.Array) -> Integers:
    """For each value, its row among the distinct `keys`, or -1."""
    if values.type != keys.type:
        values, keys = values.cast(TEXT), keys.cast(TEXT)
    elif keys.type != TEXT and len(keys) and not keys.null_count:
        low, high = (extreme.as_py() for extreme in pc.min_max(keys).values())
        if high - low < _SLOTS_PER_KEY * len(keys):
            slots = np.full(high - low + 1, -1)
            slots[keys.to_numpy() - low] = np.arange(len(keys))
            numbers = values.fill_null(low).to_numpy()
            inside = (numbers >= low) & (numbers <= high) & np.asarray(values.is_valid())
            return np.where(inside, slots[numbers.clip(low, high) - low], -1)
    rows: Integers = pc.index_in(values, keys, skip_nulls=True).fill_null(-1).cast(pa.int64()).to_numpy()
    return rows


def share_found(columns: Sequence[pa.Array], keys: pa.Array) -> float:
    """Of a sample of the rows that have a value, the share whose value is among `keys`."""
    rows = sample(pc.indices_nonzero(columns[0].is_valid()))
    values = key_values([column.take(rows) for column in columns]).drop_null()
    if values.type == TEXT and keys.type != TEXT:
        values = pc.if_else(pc.match_substring_regex(values, r"^(0|-?[1-9]\d{0,17})$"), values, None)
    values = values.cast(keys.type)
    # The sample is what gets hashed, since the keys may be millions.
    present = keys.filter(pc.is_in(keys, values, skip_nulls=True))
    return float(pc.is_in(values, present, skip_nulls=True).true_count / max(len(values), 1))


def sample(column: pa.Array) -> pa.Array:
    return column[:: len(column) // _SAMPLE_ROWS + 1]


def _plain(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.int64())
    return column.cast(TEXT)


def _escaped(part: pa.Array) -> pa.Array:
    if part.type != TEXT:
        return part.cast(TEXT)
    return pc.replace_substring(pc.replace_substring(part, "\\", "\\\\"), ",", "\\,")

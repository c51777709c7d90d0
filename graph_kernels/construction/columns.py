"""The columns of many tables as the properties of one graph."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graph_kernels.construction.matching import TEXT
from graph_kernels.construction.options import MAX_PROPERTY_CELLS
from graph_kernels.errors import CodedError, listed
from graph_kernels.graph.properties import property_type

_NUMBERS = {"integer", "real"}


class Block(NamedTuple):
    """Consecutive nodes or edges of one type."""

    type: str
    size: int
    columns: dict[str, pa.Array]


def type_column(blocks: list[Block]) -> pa.Array:
    types = pa.array([block.type for block in blocks if block.size], TEXT).dictionary_encode()
    codes = np.repeat(types.indices.to_numpy(), [block.size for block in blocks if block.size])
    return pa.DictionaryArray.from_arrays(codes, types.dictionary)


def merge_properties(blocks: list[Block], kind: str, notes: list[str]) -> dict[str, pa.Array]:
    """Columns of one name make one property. One whose type does not fit is named `Table_Column`."""
    names = dict.fromkeys(name for block in blocks for name in block.columns)
    rows = sum(block.size for block in blocks)
    if rows * len(names) > MAX_PROPERTY_CELLS:
        raise CodedError(
            "LIMIT_EXCEEDED",
            f"{rows:,} {kind}s times {len(names):,} properties is over the limit of {MAX_PROPERTY_CELLS:,}. "
            "Leave out tables or columns with `exclude`.",
        )
    properties, renamed = {}, []
    for name in names:
        parts = {
            place: block.columns.pop(name) for place, block in enumerate(blocks) if name in block.columns
        }
        fitting: dict[int, pa.Array] = {}
        # A column without values has no type to speak of.
        for place, column in [item for item in parts.items() if item[1].null_count < len(item[1])]:
            if alike := _of_one_type(fitting | {place: column}):
                fitting = alike
                continue
            own_name = f"{blocks[place].type}_{name}"
            while own_name in names or own_name in properties:
                own_name += "_"
            properties[own_name] = _padded({place: column}, blocks)
            renamed.append(own_name)
        if fitting:
            properties[name] = _padded(fitting, blocks)
    if renamed:
        notes.append(f"Named for their tables, since a namesake has another type: {listed(renamed, 8)}.")
    return properties


def _of_one_type(parts: dict[int, pa.Array]) -> dict[int, pa.Array] | None:
    kinds = {property_type(column.type) for column in parts.values()}
    if len(kinds) == 1 or kinds == _NUMBERS:
        with suppress(pa.ArrowException):
            schemas = [pa.schema({"": column.type}) for column in parts.values()]
            common = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
            return {place: column.cast(common) for place, column in parts.items()}
    return None


def _padded(parts: dict[int, pa.Array], blocks: list[Block]) -> pa.Array:
    kind = next(iter(parts.values())).type
    pieces = [
        parts[place] if place in parts else pa.nulls(block.size, kind) for place, block in enumerate(blocks)
    ]
    pieces = [piece for piece in pieces if len(piece)]
    return pieces[0] if len(pieces) == 1 else pa.concat_arrays(pieces)

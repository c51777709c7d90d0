"""What differs between two graphs.

Nodes correspond by name. Edges correspond by id where both graphs descend from one load. Otherwise they
correspond by their ends and type: first those that are equal in all else, and then the rest in their order.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.arrays import Indices, Integers, Mask
from graph_kernels.errors import CodedError
from graph_kernels.graph.container import Graph
from graph_kernels.graph.transforms import stack
from graph_kernels.sql.views import edge_view, node_view

_TEXT = pa.large_string()
_IDENTITY = {"node": ("node",), "edge": ("edge_id", "source", "target")}
_SCHEMA = pa.schema(
    (name, pa.int64() if name == "edge_id" else _TEXT)
    for name in ("change", "kind", "node", "edge_id", "source", "target", "field", "before", "after")
)


class Differences(NamedTuple):
    # A row for each node or edge added or removed, and for each value changed.
    rows: pa.Table
    # Such as `nodes_added` and `edges_changed`.
    counts: dict[str, int]


def differences(old: Graph, new: Graph) -> Differences:
    codes = _codes(pa.concat_arrays([old.names, new.names]))
    old_codes, new_codes = codes[: old.num_nodes], codes[old.num_nodes :]
    directed = old.is_directed and new.is_directed
    ends = np.append(_ends(old, old_codes, directed), _ends(new, new_codes, directed))
    parts, counts = [], {}
    for kind, before, after, (in_old, in_new) in (
        ("node", node_view(old), node_view(new), _pairs(old_codes, new_codes)),
        ("edge", edge_view(old), edge_view(new), _edge_pairs(old, new, ends)),
    ):
        for change, table, matched in (("added", after, in_new), ("removed", before, in_old)):
            parts.append(_rows(change, kind, table, _others(len(table), matched)))
            counts[f"{kind}s_{change}"] = len(table) - len(matched)
        is_changed = np.zeros(len(in_new), np.bool_)
        for name, was, now in _fields(kind, before, after):
            if len(places := np.flatnonzero(_differ(was.take(in_old), now.take(in_new)))):
                values = {"before": was.take(in_old[places]), "after": now.take(in_new[places])}
                parts.append(_rows("changed", kind, after, in_new[places], field=name, **values))
                is_changed[places] = True
        counts[f"{kind}s_changed"] = int(is_changed.sum())
    return Differences(pa.concat_tables(parts), counts)


def _ends(graph: Graph, node_codes: Integers, directed: bool) -> Integers:
    sources, targets = node_codes[graph.sources], node_codes[graph.targets]
    if not directed:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    return sources << 32 | targets


def _edge_pairs(old: Graph, new: Graph, ends: Integers) -> tuple[Integers, Integers]:
    """`ends` holds the old edges' and then the new."""
    count = old.num_edges
    if old.lineage == new.lineage:
        old_ids, new_ids = old.ids_of_edges(), new.ids_of_edges()
        places = np.searchsorted(old_ids, new_ids)
        in_new = np.flatnonzero(np.append(old_ids, -1)[places] == new_ids)
        # Two branches from one version may each have given the same id to a new edge.
        in_new = in_new[ends[places[in_new]] == ends[count + in_new]]
        return places[in_new], in_new
    loose = strict = _codes(pa.array(ends))
    for name, was, now in _fields("edge", edge_view(old), edge_view(new)):
        if (both := _joined(was, now)) is not None and not pa.types.is_nested(both.type):
            values = _codes(both)
            strict = _codes(pa.array(strict << 32 | values))
            loose = _codes(pa.array(loose << 32 | values)) if name == "type" else loose
    in_old, in_new = _pairs(strict[:count], strict[count:])
    old_rest, new_rest = _others(count, in_old), _others(new.num_edges, in_new)
    more_old, more_new = _pairs(loose[old_rest], loose[count + new_rest])
    return np.append(in_old, old_rest[more_old]), np.append(in_new, new_rest[more_new])


def _pairs(old: Integers, new: Integers) -> tuple[Integers, Integers]:
    """Pairs the nth place of a code in `old` with its nth place in `new`."""
    from graph_kernels.graph.indexing import group_edges

    num_codes = max(old.max(initial=0), new.max(initial=0)) + 1
    old_starts, old_places = group_edges(old.astype(np.uint32), num_codes)
    new_starts, new_places = group_edges(new.astype(np.uint32), num_codes)
    codes = new[new_places]
    slots = old_starts[codes] + (np.arange(len(new)) - new_starts[codes])
    found = slots < old_starts[codes + 1]
    return old_places[slots[found]].astype(np.int64), new_places[found].astype(np.int64)


def _others(count: int, places: Integers | Indices) -> Integers:
    return np.delete(np.arange(count), places)


def _codes(values: pa.Array) -> Integers:
    """Small numbers that are equal just where the values are."""
    codes: Integers = pc.add(values.dictionary_encode().indices.cast(pa.int64()), 1).fill_null(0).to_numpy()
    return codes


def _fields(kind: str, before: pa.Table, after: pa.Table) -> Iterator[tuple[str, pa.Array, pa.Array]]:
    for name in dict.fromkeys([*before.column_names, *after.column_names]):
        if name not in _IDENTITY[kind]:
            yield name, _column(before, name), _column(after, name)


def _column(table: pa.Table, name: str) -> pa.Array:
    column = table[name].combine_chunks() if name in table.column_names else pa.nulls(len(table))
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def _joined(was: pa.Array, now: pa.Array) -> pa.Array | None:
    """One above the other in a common type, if they have one."""
    try:
        return stack({"": was}, len(was), {"": now}, len(now))[""]
    except CodedError:
        return None


def _differ(was: pa.Array, now: pa.Array) -> Mask:
    was_valid, now_valid = _mask(was.is_valid()), _mask(now.is_valid())
    both = _joined(was, now)
    if both is None or pa.types.is_null(both.type):
        return was_valid | now_valid
    was, now = both[: len(was)], both[len(was) :]
    if pa.types.is_nested(both.type):
        alike = _mask(pc.equal(pc.list_value_length(was), pc.list_value_length(now)))
        was, now = was.filter(alike), now.filter(alike)
        owners = pc.list_parent_indices(was).to_numpy()
        alike[np.flatnonzero(alike)[owners[_differ(was.flatten(), now.flatten())]]] = False
    else:
        # NaN is equal to itself here.
        alike = _mask(pc.equal(was, now)) | _mask(pc.and_(pc.not_equal(was, was), pc.not_equal(now, now)))
    return (was_valid | now_valid) & ~alike


def _mask(truths: pa.Array) -> Mask:
    return np.array(truths.fill_null(False), np.bool_)


def _rows(change: str, kind: str, table: pa.Table, places: Integers, **values: Any) -> pa.Table:
    identity = {name: table[name].combine_chunks().take(places) for name in _IDENTITY[kind]}
    given = {"change": change, "kind": kind, **identity, **values}
    return pa.table(
        [_cells(given.get(field.name), field.type, len(places)) for field in _SCHEMA], schema=_SCHEMA
    )


def _cells(value: Any, kind: pa.DataType, count: int) -> pa.Array:
    if not isinstance(value, pa.Array):
        return pa.repeat(pa.scalar(value, kind), count)
    if pa.types.is_nested(value.type):
        lists = value.cast(pa.large_list(_TEXT))
        items = lists.values.fill_null("null")
        lists = pa.LargeListArray.from_arrays(lists.offsets, items, mask=lists.is_null())
        return pc.binary_join(lists, pa.scalar(", ", _TEXT))
    return value.cast(kind)

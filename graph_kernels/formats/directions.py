"""Files that give each edge a direction of its own."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.arrays import Mask
from graph_kernels.formats.options import ReadOptions
from graph_kernels.formats.table import Table
from graph_kernels.graph.assembly import Parts

TWO_WAY = {"directed": False, "undirected": True, "mutual": True}
MIXED = "The file mixes one-way and two-way edges, so each two-way edge became two edges, one for each way."


def direction_column(table: Table) -> int | None:
    """Gephi's edge tables call it Type."""
    for column, name in enumerate(table.names):
        if name.lower() in ("type", "direction") and {*map(str.lower, table.samples[column])} & {*TWO_WAY}:
            words = pc.ascii_lower(table.rows.encode(column)[0])
            if not pc.is_in(words, pa.array([*TWO_WAY])).false_count:
                return column
    return None


def two_way_rows(table: Table, column: int) -> Mask:
    words, codes = table.rows.encode(column)
    return np.array([TWO_WAY[word.lower()] for word in words.to_pylist()])[codes.ravel()]


def declare_directions(parts: Parts, two_way: Mask, options: ReadOptions) -> None:
    parts.declared_directed = not two_way.all()
    if parts.declared_directed and two_way.any() and options.directed is not False:
        add_mirrors(parts, two_way)
        parts.notes += (MIXED,)


def add_mirrors(parts: Parts, chosen: Mask) -> None:
    """A self-loop is its own mirror."""
    extra = np.flatnonzero(chosen & (parts.sources != parts.targets))
    rows = np.concatenate([np.arange(len(parts.sources)), extra])
    parts.sources, parts.targets = (
        np.concatenate([parts.sources, parts.targets[extra]]),
        np.concatenate([parts.targets, parts.sources[extra]]),
    )
    parts.weights = None if parts.weights is None else parts.weights[rows]
    parts.edge_data = {name: column.take(rows) for name, column in parts.edge_data.items()}
    parts.edge_properties = {name: column.take(rows) for name, column in parts.edge_properties.items()}

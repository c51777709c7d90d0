"""From a node's name to its index, with no Python object for each node."""

import math
import zlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from rapidfuzz import fuzz, process

from graph_kernels.arrays import NO_INDEX, Bytes, Indices, Integers
from graph_kernels.errors import CodedError, NeedsWorker, quoted
from graph_kernels.graph.container import Graph

# Comparing a name costs about as much as scanning this many edges.
_COST_OF_COMPARING = 10
_MOST_NAMES_COMPARED = 2_000_000


class NameTable(NamedTuple):
    slots: Indices


def flat_text(texts: pa.LargeStringArray) -> tuple[Integers, Bytes]:
    _, offsets, text = texts.buffers()
    starts = np.frombuffer(offsets or bytes(8), np.int64)[texts.offset :][: len(texts) + 1]
    return starts, np.frombuffer(text or b"", np.uint8)


def name_table(graph: Graph) -> NameTable:
    def build() -> NameTable:
        from graph_kernels.graph.indexing import hash_names

        return NameTable(hash_names(*flat_text(graph.names), 2 * graph.num_nodes + 1))

    return graph.derived.get("name-table", NameTable, build)


def node_named(graph: Graph, name: str) -> int | None:
    slots = name_table(graph).slots
    slot = zlib.crc32(name.encode()) % len(slots)
    while (node := int(slots[slot])) != NO_INDEX:
        if graph.names[node].as_py() == name:
            return node
        slot = (slot + 1) % len(slots)
    return None


def find_node(graph: Graph, name: str, budget: float = math.inf) -> int:
    if (node := node_named(graph, name)) is None:
        raise unknown_node(graph.names, name, budget)
    return node


def find_nodes(graph: Graph, names: Iterable[str]) -> Indices:
    return np.fromiter((find_node(graph, name) for name in names), np.uint32)


def unknown_node(names: pa.Array, name: str, budget: float = math.inf) -> CodedError:
    if len(names) * _COST_OF_COMPARING > budget:
        raise NeedsWorker
    candidates = names[:_MOST_NAMES_COMPARED].to_pylist()
    near = process.extract(
        name[:200], candidates, scorer=fuzz.ratio, processor=str.casefold, limit=3, score_cutoff=50
    )
    heading, shown = (
        ("Nearest names", [match[0] for match in near]) if near else ("Some names", candidates[:3])
    )
    way_out = f"{heading}: {', '.join(map(quoted, shown))}." if shown else "The graph is empty."
    return CodedError("NODE_NOT_FOUND", f"There is no node {quoted(name)}. {way_out}")

"""Kernels that build the indexes behind look-ups. Each takes time linear in the graph's size."""

import zlib

import numpy as np

from graph_kernels.arrays import NO_INDEX, Bytes, Indices, Integers
from graph_kernels.jit import kernel

# What each byte does to a CRC-32 register of zero. With it, a kernel computes what zlib.crc32 does.
_CRC_TABLE = np.array(
    [zlib.crc32(bytes([byte]), 0xFFFF_FFFF) ^ 0xFFFF_FFFF for byte in range(256)], np.uint32
)


@kernel()
def hash_names(offsets: Integers, text: Bytes, num_slots: int) -> Indices:
    """An open-addressed table of node indices, by the CRC-32 of their names."""
    slots = np.full(num_slots, NO_INDEX, np.uint32)
    for node in range(len(offsets) - 1):
        register = np.int64(0xFFFF_FFFF)
        for position in range(offsets[node], offsets[node + 1]):
            register = _CRC_TABLE[(register ^ text[position]) & 0xFF] ^ (register >> 8)
        slot = (register ^ 0xFFFF_FFFF) % num_slots
        while slots[slot] != NO_INDEX:
            slot = (slot + 1) % num_slots
        slots[slot] = node
    return slots


@kernel()
def group_edges(endpoints: Indices, num_nodes: int) -> tuple[Indices, Indices]:
    """Offsets, and the positions of the edges at each node, in their stored order."""
    offsets = np.zeros(num_nodes + 1, np.uint32)
    for node in endpoints:
        offsets[node + 1] += 1
    for node in range(num_nodes):
        offsets[node + 1] += offsets[node]
    free = offsets[:-1].copy()
    edges = np.empty(len(endpoints), np.uint32)
    for edge, node in enumerate(endpoints):
        edges[free[node]] = edge
        free[node] += 1
    return offsets, edges


@kernel()
def count_neighbors(
    sources: Indices,
    targets: Indices,
    out_offsets: Indices,
    out_edges: Indices,
    in_offsets: Indices,
    in_edges: Indices,
) -> Indices:
    num_nodes = len(out_offsets) - 1
    counts = np.zeros(num_nodes, np.uint32)
    last_seen_from = np.full(num_nodes, NO_INDEX, np.uint32)
    for node in range(num_nodes):
        leaving = out_edges[out_offsets[node] : out_offsets[node + 1]]
        arriving = in_edges[in_offsets[node] : in_offsets[node + 1]]
        for edges, far_ends in ((leaving, targets), (arriving, sources)):
            for edge in edges:
                neighbor = far_ends[edge]
                counts[node] += last_seen_from[neighbor] != node
                last_seen_from[neighbor] = node
    return counts

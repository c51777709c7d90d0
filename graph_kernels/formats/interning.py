"""Numbers distinct cells in the order of their first appearance.

The hash table is open-addressed, and a slot holds the first 16 bytes of its name, so that most look-ups touch
one cache line and never the text. Slots are fetched a batch ahead of their use.
"""

import secrets

import numpy as np
from numpy.typing import NDArray

from graph_kernels.arrays import Bytes, Indices, Out
from graph_kernels.formats.words import word_at
from graph_kernels.intrinsics import prefetch
from graph_kernels.jit import kernel, subroutine

Slots = NDArray[np.uint64]

_MULTIPLIER = np.uint64(0x9E37_79B9_7F4A_7C15)
_HALF = np.uint64(32)
_BATCH = 64
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
# Unknown to whoever wrote the file, who therefore cannot make names collide.
SEED = secrets.randbits(63)


@subroutine
def _word(data: Bytes, start: int, end: int) -> np.uint64:
    return np.uint64(word_at(data, start) & _LOW_BYTES[min(max(end - start, 0), 8)])


@subroutine
def _stir(state: np.uint64, word: np.uint64) -> np.uint64:
    state = (state ^ word) * _MULTIPLIER
    return state ^ (state >> _HALF)


@subroutine
def _same_tail(data: Bytes, start: int, end: int, other: int) -> bool:
    for offset in range(16, end - start, 8):
        if _word(data, start + offset, end) != _word(data, other + offset, other + end - start):
            return False
    return True


@subroutine
def _doubled(slots: Slots, hashes: Slots) -> Slots:
    larger = np.zeros((2 * len(slots), 3), np.uint64)
    mask = np.uint64(len(larger) - 1)
    for old in range(len(slots)):
        if slots[old, 2]:
            slot = hashes[np.uint32(slots[old, 2])] & mask
            while larger[slot, 2]:
                slot = (slot + np.uint64(1)) & mask
            for field in range(3):
                larger[slot, field] = slots[old, field]
    return larger


@kernel()
def intern(
    data: Bytes, starts: Indices, ends: Indices, cells: Indices, seed: int, codes: Out[Indices]
) -> Indices:
    """Writes each of `cells`' numbers to `codes`, and returns the first cell that has each number."""
    # A slot: two words of the name, then its length plus one above its number. All zeros when free.
    slots = np.zeros((4 * _BATCH, 3), np.uint64)
    originals = np.empty(len(cells), np.uint32)
    hashes = np.empty(len(cells), np.uint64)
    batch = np.empty((_BATCH, 3), np.uint64)
    count = 0
    for first in range(0, len(cells), _BATCH):
        size = min(_BATCH, len(cells) - first)
        if 2 * (count + size) > len(slots):
            slots = _doubled(slots, hashes)
        mask = np.uint64(len(slots) - 1)
        for item in range(size):
            cell = cells[np.uint64(first + item)]
            start, end = np.int64(starts[cell]), np.int64(ends[cell])
            head, rest = _word(data, start, end), _word(data, start + 8, end)
            state = _stir(_stir(np.uint64(seed), head), rest)
            for position in range(start + 16, end, 8):
                state = _stir(state, _word(data, position, end))
            state = _stir(state, np.uint64(seed))
            batch[item, 0], batch[item, 1], batch[item, 2] = head, rest, state
            prefetch(slots, 3 * np.int64(state & mask) + 1)
        for item in range(size):
            cell = cells[np.uint64(first + item)]
            start, end = np.int64(starts[cell]), np.int64(ends[cell])
            head, rest, state = batch[item, 0], batch[item, 1], batch[item, 2]
            length = np.uint64(end - start + 1)
            slot = state & mask
            while slots[slot, 2]:
                entry = slots[slot, 2]
                same = (slots[slot, 0] == head) & (slots[slot, 1] == rest) & (entry >> _HALF == length)
                if same and (
                    end - start <= 16 or _same_tail(data, start, end, starts[originals[np.uint32(entry)]])
                ):
                    break
                slot = (slot + np.uint64(1)) & mask
            entry = slots[slot, 2]
            if not entry:
                entry = length << _HALF | np.uint64(count)
                slots[slot, 0], slots[slot, 1], slots[slot, 2] = head, rest, entry
                originals[count] = cell
                hashes[count] = state
                count += 1
            codes[np.uint64(first + item)] = np.uint32(entry)
    return originals[:count]

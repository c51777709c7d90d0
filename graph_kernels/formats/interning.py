"""Numbers distinct cells in the order of their first appearance.

The hash table is open-addressed, and a slot holds a name of up to 16 bytes itself, so that most look-ups
touch no other memory. Slots are prefetched a batch at a time.
"""

import secrets
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graph_kernels.arrays import Bytes, Indices, Integers, Out
from graph_kernels.formats.limits import check_limit
from graph_kernels.formats.scratch import Scratch
from graph_kernels.formats.words import word_at
from graph_kernels.graph.container import MAX_ELEMENTS
from graph_kernels.intrinsics import prefetch
from graph_kernels.jit import kernel, subroutine

Slots = NDArray[np.uint64]

_MULTIPLIER = np.uint64(0x9E37_79B9_7F4A_7C15)
_HALF = np.uint64(32)
_BATCH = 64
_SHORT = 16
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
# Unknown to whoever wrote the file, who therefore cannot make names collide.
_SEED = secrets.randbits(63)
# A larger table lies on disk, if the file is being streamed.
_MOST_SLOTS_IN_MEMORY = 1 << 26


@subroutine
def _word(data: Bytes, start: np.int64, end: np.int64) -> np.uint64:
    return np.uint64(word_at(data, start) & _LOW_BYTES[np.uint64(min(max(int(end - start), 0), 8))])


@subroutine
def _stir(state: np.uint64, word: np.uint64) -> np.uint64:
    state = (state ^ word) * _MULTIPLIER
    return state ^ (state >> _HALF)


@subroutine
def _hash_batch(data: Bytes, starts: Indices, ends: Indices, cells: Indices, seed: int, keys: Slots) -> None:
    """A key is two words and a hash. The words are the name if it is short; else the first is a hash too."""
    for item in range(len(cells)):
        start, end = np.int64(starts[cells[item]]), np.int64(ends[cells[item]])
        head, rest = _word(data, start, end), _word(data, start + 8, end)
        state = _stir(_stir(np.uint64(seed), head), rest)
        if end - start > _SHORT:
            for position in range(start + _SHORT, end - 8, 8):
                state = _stir(state, word_at(data, position))
            head = state = _stir(state, word_at(data, end - 8))
        keys[item, 0] = head
        keys[item, 1] = rest
        keys[item, 2] = _stir(state, np.uint64(seed))


@subroutine
def _equal(data: Bytes, start: np.int64, length: np.int64, names: Bytes, offset: np.int64) -> bool:
    difference = word_at(data, start + length - 8) ^ word_at(names, offset + length - 8)
    for step in range(0, length - 8, 8):
        difference |= word_at(data, start + step) ^ word_at(names, offset + step)
    return bool(difference == 0)


@kernel()
def _move(table: Slots, hashes: Slots, larger_table: Out[Slots]) -> None:
    slots, larger = table.reshape(-1, 3), larger_table.reshape(-1, 3)
    mask = np.uint64(len(larger) - 1)
    for old in range(len(slots)):
        if slots[old, 2]:
            slot = hashes[np.uint32(slots[old, 2])] & mask
            while larger[slot, 2]:
                slot = (slot + np.uint64(1)) & mask
            for field in range(3):
                larger[slot, field] = slots[old, field]


@kernel()
def _intern(
    data: Bytes,
    starts: Indices,
    ends: Indices,
    cells: Indices,
    seed: int,
    codes: Out[Indices],
    names: Out[Bytes],
    offsets: Out[Integers],
    hashes: Out[Slots],
    table: Out[Slots],
    count: int,
) -> tuple[int, int]:
    """Writes the numbers of `cells` to `codes` until the table is half full.

    Returns how many cells are done, and how many names there are now.
    """
    # A slot holds a key's two words, or for a long name the first word and its offset in `names`; then the
    # name's length plus one above its number. It is all zeros when free.
    slots = table.reshape(-1, 3)
    mask = np.uint64(len(slots) - 1)
    keys = np.zeros((_BATCH, 3), np.uint64)
    for first in range(0, len(cells), _BATCH):
        batch = cells[first : first + _BATCH]
        if 2 * (count + _BATCH) > len(slots):
            return first, count
        _hash_batch(data, starts, ends, batch, seed, keys)
        for item in range(len(batch)):
            prefetch(slots, 3 * int(np.int64(keys[item, 2] & mask)))
            prefetch(slots, 3 * int(np.int64(keys[item, 2] & mask)) + 2)
        if ends[batch[0]] - starts[batch[0]] > _SHORT:
            for item in range(len(batch)):
                prefetch(names, int(np.int64(slots[keys[item, 2] & mask, 1])))
                prefetch(names, int(np.int64(slots[keys[item, 2] & mask, 1])) + 32)
        for item in range(len(batch)):
            start = np.int64(starts[batch[item]])
            length = np.int64(ends[batch[item]]) - start
            tag = np.uint64(length + 1)
            slot = keys[item, 2] & mask
            while slots[slot, 2]:
                if (slots[slot, 0] == keys[item, 0]) & (slots[slot, 2] >> _HALF == tag):
                    if length <= _SHORT:
                        if slots[slot, 1] == keys[item, 1]:
                            break
                    elif _equal(data, start, length, names, np.int64(slots[slot, 1])):
                        break
                slot = (slot + np.uint64(1)) & mask
            if not slots[slot, 2]:
                slots[slot, 0] = keys[item, 0]
                slots[slot, 1] = keys[item, 1] if length <= _SHORT else np.uint64(offsets[count])
                slots[slot, 2] = tag << _HALF | np.uint64(count)
                hashes[count] = keys[item, 2]
                for step in range(length):
                    names[offsets[count] + step] = data[start + step]
                offsets[count + 1] = offsets[count] + length
                count += 1
            codes[np.uint64(first + item)] = np.uint32(slots[slot, 2])
    return len(cells), count


class Interner:
    """The cells may come in any number of blocks. Name n is `_names[_offsets[n]:_offsets[n + 1]]`."""

    def __init__(self, scratch: Scratch | None = None) -> None:
        self._scratch = scratch
        self._count = 0
        self._table = np.zeros(3 * 4 * _BATCH, np.uint64)
        self._names, self._offsets = np.empty(0, np.uint8), np.zeros(1, np.int64)
        self._hashes = np.empty(0, np.uint64)

    def number(self, data: Bytes, starts: Indices, ends: Indices, cells: Indices) -> Indices:
        count, size = self._count, int(self._offsets[self._count])
        self._names = self._with_room(self._names, size, len(data))
        self._offsets = self._with_room(self._offsets, count + 1, len(cells))
        self._hashes = self._with_room(self._hashes, count, len(cells))
        codes, done = np.empty_like(cells), 0
        while True:
            known = (self._names, self._offsets, self._hashes, self._table, self._count)
            more, self._count = _intern(data, starts, ends, cells[done:], _SEED, codes[done:], *known)
            check_limit(self._count, MAX_ELEMENTS, "distinct names")
            if (done := done + more) == len(cells):
                return codes
            fits = len(self._table) < 3 * _MOST_SLOTS_IN_MEMORY
            larger = (np if fits else self._scratch or np).zeros(2 * len(self._table), np.uint64)
            _move(self._table, self._hashes, larger)
            self._table = larger

    def distinct(self) -> pa.Array:
        buffers = self._offsets[: self._count + 1], self._names[: self._offsets[self._count]]
        kept = (pa.py_buffer(buffer if self._scratch else buffer.copy()) for buffer in buffers)
        return pa.LargeStringArray.from_buffers(self._count, *kept)

    def _with_room(self, array: NDArray[Any], used: int, wanted: int) -> NDArray[Any]:
        if used + wanted <= len(array):
            return array
        # Sized for the worst case, but only the pages that are written take up memory.
        size = max(used + wanted, 4 * len(array))
        larger = self._scratch.zeros(size, array.dtype) if self._scratch else np.empty(size, array.dtype)
        larger[:used] = array[:used]
        return larger

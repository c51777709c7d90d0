"""Arrays on disk, with which the readers take a file of any length in little memory.

The files have no names, so they go when their arrays do, however the process ends.
"""

import mmap
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

Sliced = TypeVar("Sliced", pa.Array, np.ndarray)


class Spool:
    """A file that is written from start to end, and then mapped."""

    def __init__(self, folder: Path) -> None:
        # Unbuffered, it needs no closing if reading fails.
        descriptor, name = tempfile.mkstemp(dir=folder)
        Path(name).unlink()
        self.sink = pa.OSFile(descriptor, "wb")
        self._descriptor = descriptor

    def __len__(self) -> int:
        return int(self.sink.tell())

    def add(self, block: Any) -> None:
        self.sink.write(block)

    def mapped(self, dtype: DTypeLike = np.uint8) -> NDArray[Any]:
        with self.sink:
            content = mmap.mmap(self._descriptor, 0, access=mmap.ACCESS_READ) if len(self) else b""
        return np.frombuffer(content, dtype)


@dataclass(frozen=True)
class Scratch:
    folder: Path
    # So many bytes or cells may come of the file, where that is more than the readers' usual limits.
    allowance: int = 0
    block_bytes: int = 1 << 25
    block_rows: int = 1 << 20

    def spool(self) -> Spool:
        return Spool(self.folder)

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        if not np.prod(shape):
            return np.zeros(shape, dtype)
        with tempfile.TemporaryFile(dir=self.folder) as file:
            # Otherwise a full disk would show at some later write, as a signal that ends the process.
            os.posix_fallocate(file.fileno(), 0, int(np.prod(shape)) * np.dtype(dtype).itemsize)
            return np.asarray(np.memmap(file, dtype, "w+", shape=shape))

    def blocks(self, array: Sliced) -> Iterator[Sliced]:
        """At least one."""
        return (array[at : at + self.block_rows] for at in range(0, len(array) or 1, self.block_rows))

    def spooled(self, blocks: Iterable[Any], dtype: DTypeLike = np.uint8) -> NDArray[Any]:
        spool = self.spool()
        for block in blocks:
            spool.add(block)
        return spool.mapped(dtype)

    def table(self, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> pa.Table:
        spool = self.spool()
        with pa.ipc.new_stream(
            spool.sink, schema, options=pa.ipc.IpcWriteOptions(allow_64bit=True)
        ) as writer:
            for batch in batches:
                writer.write_batch(batch)
        return pa.ipc.open_stream(pa.py_buffer(spool.mapped())).read_all()

    def keep(self, array: pa.Array) -> pa.Array:
        batch = pa.record_batch({"kept": array})
        return self.table(batch.schema, [batch]).column(0).chunk(0)

    def map(self, function: Callable[[Sliced], pa.Array], array: Sliced) -> pa.Array:
        return self.joined(map(function, self.blocks(array)))

    def joined(self, blocks: Iterable[pa.Array]) -> pa.Array:
        """At least one block, all of one type. Texts, numbers and times are never in memory together."""
        blocks = iter(blocks)
        kind = (first := next(blocks)).type
        blocks = chain([first], blocks)
        is_text = kind == pa.large_string()
        if not is_text and not (pa.types.is_primitive(kind) and kind not in (pa.bool_(), pa.null())):
            return self.keep(pa.concat_arrays(list(blocks)))
        values, offsets, validity = self.spool(), self.spool(), []
        offsets.add(np.zeros(1, np.int64))
        for block in filter(len, blocks):
            validity.append(block.is_valid())
            if is_text:
                bounds, characters = text_buffers(block)
                offsets.add(bounds[1:] + len(values))
                values.add(characters)
            else:
                values.add(
                    block.buffers()[1][block.offset * kind.byte_width :][: len(block) * kind.byte_width]
                )
        is_valid = pa.chunked_array(validity, pa.bool_()).combine_chunks()
        buffers = [pa.py_buffer(spool.mapped()) for spool in ([offsets, values] if is_text else [values])]
        nulls = is_valid.false_count
        return pa.Array.from_buffers(
            kind, len(is_valid), [is_valid.buffers()[1] if nulls else None, *buffers], nulls
        )


def text_buffers(texts: pa.LargeStringArray) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """Where each text starts, counted from the first, with the end of the last; and their bytes."""
    _, offsets, characters = texts.buffers()
    bounds = np.frombuffer(offsets or bytes(8), np.int64)[texts.offset :][: len(texts) + 1]
    return bounds - bounds[0], np.frombuffer(characters or b"", np.uint8)[bounds[0] : bounds[-1]]

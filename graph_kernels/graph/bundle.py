"""Named arrays of different lengths in one Arrow IPC file, opened by mmap without copying.

The file holds one row. Each column is a list that wraps one array, and the schema's metadata holds JSON.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

_METADATA_KEY = b"graphray"
# Reading this much costs less than mapping and unmapping it.
_SMALL_BYTES = 64 * 1024


def write_bundle(path: Path, arrays: Mapping[str, pa.Array], metadata: Mapping[str, Any]) -> None:
    columns = {name: pa.LargeListArray.from_arrays([0, len(array)], array) for name, array in arrays.items()}
    batch = pa.record_batch(columns, metadata={_METADATA_KEY: json.dumps(metadata)})
    options = pa.ipc.IpcWriteOptions(allow_64bit=True)
    with pa.OSFile(str(path), "wb") as sink, pa.ipc.new_file(sink, batch.schema, options=options) as writer:
        writer.write_batch(batch)


def read_bundle(path: Path) -> tuple[dict[str, pa.Array], dict[str, Any]]:
    batch = pa.ipc.open_file(_contents(path)).get_batch(0)
    arrays = {name: column.values for name, column in zip(batch.schema.names, batch.columns, strict=True)}
    return arrays, json.loads(batch.schema.metadata[_METADATA_KEY])


def _contents(path: Path) -> pa.Buffer:
    """Given a file instead, Arrow would read the footer on another thread."""
    if path.stat().st_size <= _SMALL_BYTES:
        return pa.py_buffer(path.read_bytes())
    with pa.memory_map(str(path)) as source:
        return source.read_buffer()

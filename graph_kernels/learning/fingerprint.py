"""Tells whether a graph is the one that a model was trained on, whatever session or version holds it."""

import hashlib
import io
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from graph_kernels.graph.container import COLUMN_GROUPS, Graph


class _Digest(NamedTuple):
    bytes: np.ndarray


class _Hashing(io.RawIOBase):
    def __init__(self) -> None:
        self.hash = hashlib.sha256()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.hash.update(data)
        return len(data)


def fingerprint(graph: Graph) -> str:
    def build() -> _Digest:
        columns = {graph.semantic_type: graph.names, "sources": graph.sources, "targets": graph.targets}
        columns["weights"] = np.empty(0) if graph.weights is None else graph.weights
        for group in COLUMN_GROUPS:
            columns |= {f"{group}.{name}": column for name, column in getattr(graph, group).items()}
        sink = _Hashing()
        for name in sorted(columns):
            batch = pa.record_batch({name: columns[name]})
            options = pa.ipc.IpcWriteOptions(allow_64bit=True)
            with pa.ipc.new_stream(pa.PythonFile(sink, "w"), batch.schema, options=options) as writer:
                writer.write_batch(batch)
        return _Digest(np.frombuffer(sink.hash.digest(), np.uint8))

    return graph.derived.get("fingerprint", _Digest, build).bytes.tobytes().hex()

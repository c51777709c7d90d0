"""The way in: a file or typed text becomes a graph, with an account of how it was read."""

import gzip
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa

from graph_kernels.arrays import Bytes
from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.edge_table import read_delimited
from graph_kernels.formats.limits import MAX_UNPACKED_BYTES, check_limit
from graph_kernels.formats.node_table import read_node_table
from graph_kernels.formats.npz import read_npz
from graph_kernels.formats.options import Reading, ReadOptions
from graph_kernels.formats.properties import describe_types
from graph_kernels.formats.signatures import refuse_other_bytes, refuse_other_extension
from graph_kernels.formats.typed_edges import read_typed_edges
from graph_kernels.graph.assembly import Parts, assemble
from graph_kernels.graph.container import Graph
from graph_kernels.graph.transforms import concatenate

READERS: dict[str, Callable[[Bytes, ReadOptions, Reading], Parts]] = {
    "delimited": read_delimited,
    "csv": read_delimited,
    "tsv": read_delimited,
    "edgelist": read_delimited,
    "triples": read_delimited,
    "npz": read_npz,
}


def read_graph(
    path: Path,
    filename: str,
    options: ReadOptions,
    *,
    nodes_file: tuple[Path, str] | None = None,
    onto: Graph | None = None,
) -> tuple[Graph, Reading]:
    """Reads the file at `path`, which its user calls `filename`, appended to `onto` if that is given."""
    content, reading = _open(path, filename, options.format)
    if options.format:
        options = options.model_copy(update={"format": reading.format})
    parts = READERS[reading.format](content, options, reading)
    del content
    data_set = filename.lower().partition(".")[0]
    graph, reading.direction_reason = assemble(parts, options.directed, data_set=data_set, onto=onto)
    reading.edge_properties = describe_types(parts.edge_properties)
    if nodes_file is not None:
        graph = _with_node_table(graph, nodes_file, options, reading)
    _note_unused_types(graph, options, reading)
    return _finish(graph, reading)


def read_edge_text(text: str, directed: bool | None, *, onto: Graph | None = None) -> tuple[Graph, Reading]:
    reading = Reading(format="edgelist")
    graph, reading.direction_reason = assemble(read_typed_edges(text, reading), directed, onto=onto)
    return _finish(graph, reading)


def _finish(graph: Graph, reading: Reading) -> tuple[Graph, Reading]:
    reading.direction = graph.semantic_type
    for note in graph.notes:
        reading.note(note)
    return graph, reading


def _note_unused_types(graph: Graph, options: ReadOptions, reading: Reading) -> None:
    properties = {name.casefold() for name in (*graph.edge_properties, *graph.node_properties)}
    if unused := [name for name in options.column_types or {} if name.strip().casefold() not in properties]:
        reading.note(f"`column_types` had no effect on {quoted(', '.join(unused))}, which is no property.")


def _with_node_table(
    graph: Graph, nodes_file: tuple[Path, str], options: ReadOptions, reading: Reading
) -> Graph:
    try:
        content, _ = _open(*nodes_file, None)
        refuse_other_bytes(content[:512].tobytes())
        parts = read_node_table(content, graph.names, options, reading)
        reading.node_properties = describe_types(parts.node_properties)
        return concatenate(graph, assemble(parts)[0])
    except CodedError as error:
        raise CodedError(error.code, f"In the node table {quoted(nodes_file[1])}: {error.message}") from None


def _open(path: Path, filename: str, stated_format: str | None) -> tuple[Bytes, Reading]:
    """The file's unpacked bytes, and a reading that has its format."""
    stated_format = (stated_format or "").strip(". ").lower()
    if stated_format and stated_format not in READERS:
        message = f"`format` {quoted(stated_format)} cannot be read. The formats are {', '.join(READERS)}."
        raise CodedError("UNSUPPORTED_FORMAT", message)
    extension = Path(filename.lower().removesuffix(".gz")).suffix[1:]
    if not stated_format:
        refuse_other_extension(extension)
    check_limit(path.stat().st_size, MAX_UNPACKED_BYTES, "bytes in a file")
    with pa.memory_map(str(path)) as mapped:
        content = np.frombuffer(mapped.read_buffer(), np.uint8)
    compression = "gzip" if content[:2].tobytes() == b"\x1f\x8b" else None
    if compression:
        content = _gunzip(path)
    opening = content[:512].tobytes()
    name = stated_format or (
        "npz" if opening.startswith(b"PK\x03\x04") or extension == "npz" else "delimited"
    )
    if name != "npz":
        refuse_other_bytes(opening)
    return content, Reading(format=name, compression=compression)


def _gunzip(path: Path) -> Bytes:
    unpacked = bytearray()
    try:
        with gzip.open(path) as stream:
            while block := stream.read(1 << 22):
                unpacked += block
                check_limit(len(unpacked), MAX_UNPACKED_BYTES, "unpacked bytes")
    except (OSError, EOFError, zlib.error):
        raise CodedError("INVALID_FILE", "The gzip file is damaged or cut short. Upload it again.") from None
    return np.frombuffer(unpacked, np.uint8)

"""An uploaded file, unpacked and with its format known: by its content first, and then by its name."""

import gzip
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import iadd
from pathlib import Path

import numpy as np
import pyarrow as pa

from graph_kernels.arrays import Bytes
from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats import signatures
from graph_kernels.formats.limits import MAX_FILE_BYTES, MAX_UNPACKED_BYTES, check_limit, raised
from graph_kernels.formats.options import Reading, ReadOptions
from graph_kernels.formats.scratch import Scratch
from graph_kernels.formats.text import Text, decode


@dataclass
class Source:
    content: Bytes
    options: ReadOptions
    reading: Reading
    # With this the file is streamed.
    scratch: Scratch | None = None
    extension: str = ""

    @cached_property
    def text(self) -> Text:
        return decode(self.content, self.options.encoding, self.reading, self.scratch)

    def utf8(self) -> bytes:
        return self.text.data[self.text.start : self.text.stop].tobytes()

    def stream(self) -> pa.BufferReader:
        return pa.BufferReader(pa.py_buffer(self.content))


def open_source(path: Path, filename: str, options: ReadOptions, scratch: Scratch | None = None) -> Source:
    """`filename` is what the user calls the file at `path`."""
    stated = (options.format or "").strip(". ").lower().removesuffix(".gz") or None
    if stated and stated not in signatures.FORMAT_NAMES:
        known = ", ".join(dict.fromkeys([*signatures.FORMAT_NAMES.values(), "edgelist", "triples"]))
        message = f"`format` {quoted(stated)} cannot be read. The formats are {known}."
        raise CodedError("UNSUPPORTED_FORMAT", message)
    source = unpacked_source(path, options.model_copy(update={"format": stated}), scratch)
    source.extension = Path(filename.lower().removesuffix(".gz")).suffix[1:]
    source.reading.format = _format_of(source, stated)
    if scratch and source.reading.format not in signatures.STREAMED_FORMATS:
        return open_source(path, filename, options)
    return source


def unpacked_source(path: Path, options: ReadOptions, scratch: Scratch | None = None) -> Source:
    """Its format is not yet known."""
    check_limit(path.stat().st_size, raised(MAX_FILE_BYTES, scratch), "bytes in a file")
    with pa.memory_map(str(path)) as mapped:
        content = np.frombuffer(mapped.read_buffer(), np.uint8)
    compression = "gzip" if content[:2].tobytes() == b"\x1f\x8b" else None
    if compression:
        blocks = _gunzipped(path, raised(MAX_UNPACKED_BYTES, scratch))
        content = (
            scratch.spooled(blocks) if scratch else np.frombuffer(reduce(iadd, blocks, bytearray()), np.uint8)
        )
    return Source(content, options, Reading(format="", compression=compression), scratch)


def _format_of(source: Source, stated: str | None) -> str:
    if binary := signatures.by_bytes(source.content):
        return binary
    named = signatures.FORMAT_NAMES[stated] if stated else signatures.by_extension(source.extension)
    if named in signatures.BINARY_FORMATS:
        # Spreadsheet exports named .xls are often plain text.
        return "delimited" if named == "excel" and not stated and _is_plain(source) else named
    return signatures.by_text(source.text.opening()) or named or "delimited"


def _is_plain(source: Source) -> bool:
    return signatures.by_text(source.text.opening()) is None


def _gunzipped(path: Path, max_bytes: int) -> Iterator[bytes]:
    try:
        with gzip.open(path) as stream:
            while block := stream.read(1 << 22):
                check_limit(stream.tell(), max_bytes, "unpacked bytes")
                yield block
    except (OSError, EOFError, zlib.error):
        raise CodedError("INVALID_FILE", "The gzip file is damaged or cut short. Upload it again.") from None

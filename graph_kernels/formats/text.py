"""A file's bytes as UTF-8, in the buffer that the text kernels work on."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import charset_normalizer
import numpy as np
import pyarrow as pa

from graph_kernels.arrays import Bytes
from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.limits import MAX_FILE_BYTES, check_limit
from graph_kernels.formats.options import Reading
from graph_kernels.formats.scratch import Scratch
from graph_kernels.formats.splitting import LINE_FEED, RETURN
from graph_kernels.formats.words import PADDING

_BYTE_ORDER_MARK = "\ufeff".encode()
# Short names do not tell one legacy code page from another, so the others must be asked for by name.
_DETECTED_ENCODINGS = ["utf_16", "utf_32", "cp1252"]
_DETECTED_FROM_BYTES = 1 << 24


@dataclass(frozen=True)
class Text:
    """`data[start:stop]` is the text, and ends with a line feed."""

    data: Bytes
    start: int
    stop: int
    # With this, `data` is the mapped file as it stands, and only its pieces end so.
    scratch: Scratch | None = None
    lines_before: int = 0

    def line_of(self, position: int) -> int:
        return self.lines_before + 1 + count_lines(self.data, position)

    def opening(self, size: int = 1 << 16) -> str:
        opening = self.data[self.start : min(self.start + size, self.stop)].tobytes()
        return (opening + b"\n" * bool(self.scratch))[:size].decode(errors="ignore")

    def holds_any(self, marks: bytes, start: int) -> bool:
        blocks = (self.data[at : at + (1 << 18)].tobytes() for at in range(start, self.stop, 1 << 18))
        return any(mark in block for block in blocks for mark in marks)

    def after_lines(self, count: int) -> "Text":
        start = self.start
        ends = re.finditer(rb"\r\n?|\n|\Z", self.data.data[start : self.stop])
        for _, end in zip(range(count), ends, strict=False):
            start = self.start + end.end()
        return replace(self, start=start)


def count_lines(data: Bytes, stop: int) -> int:
    """How many end before `stop`."""
    count = 0
    for at in range(0, stop, 1 << 20):
        block = data[at : min(at + (1 << 20), stop)]
        following = data[at + 1 :][: len(block)]
        is_bare_return = (block[: len(following)] == RETURN) & (following != LINE_FEED)
        count += int(np.count_nonzero(block == LINE_FEED) + np.count_nonzero(is_bare_return))
    return count


def padded(content: Bytes) -> Bytes:
    return np.concatenate([content, np.full(1 + PADDING, LINE_FEED, np.uint8)])


def decode(content: Bytes, encoding: str | None, reading: Reading, scratch: Scratch | None = None) -> Text:
    reading.encoding = encoding or "utf-8"
    if encoding or not _is_utf8(content):
        blocks = _transcoded(content, encoding or _detected(content, reading))
        content = scratch.spooled(blocks) if scratch else np.frombuffer(b"".join(blocks), np.uint8)
    start = 3 * (content[:3].tobytes() == _BYTE_ORDER_MARK)
    if scratch:
        text = Text(content, start, len(content), scratch)
    else:
        check_limit(len(content), MAX_FILE_BYTES, "bytes of text as UTF-8")
        text = Text(padded(content), start, len(content) + 1)
    if content.min(initial=1) == 0:
        message = (
            f"Line {text.line_of(_first_nul(content))} holds a NUL byte, so this is not plain text. "
            "Save it as UTF-8, or pass `encoding` if it is UTF-16 without a byte-order mark."
        )
        raise CodedError("INVALID_FILE", message)
    return text


def _is_utf8(content: Bytes) -> bool:
    offsets = pa.py_buffer(np.array([0, len(content)], np.int64))
    try:
        pa.LargeStringArray.from_buffers(1, offsets, pa.py_buffer(content)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _first_nul(content: Bytes) -> int:
    # `argmin` would copy a mapped file.
    return next(re.finditer(b"\0", content.data)).start()


def _detected(content: Bytes, reading: Reading) -> str:
    sample = content[:_DETECTED_FROM_BYTES].tobytes()
    if len(sample) < len(content) and sample.isascii() and b"\0" not in sample:
        sample = content[next(re.finditer(rb"[\x80-\xff]", content.data)).start() :][: len(sample)].tobytes()
    match = charset_normalizer.from_bytes(sample, cp_isolation=_DETECTED_ENCODINGS).best()
    if match is None:
        message = "The file is not UTF-8 text. Pass its `encoding`, such as cp1251, gbk or shift_jis."
        raise CodedError("INVALID_FILE", message)
    reading.encoding = match.encoding
    reading.note(
        f"The file is not UTF-8 and was read as {match.encoding}. If names look wrong, pass `encoding`."
    )
    return match.encoding


def _transcoded(content: Bytes, encoding: str) -> Iterator[bytes]:
    size = _DETECTED_FROM_BYTES
    try:
        # Also refuses a codec that is no text encoding.
        "".encode(encoding)
        blocks = (content[at : at + size].tobytes() for at in range(0, len(content), size))
        yield from map(str.encode, codecs.iterdecode(blocks, _in_stream(encoding, content)))
    except UnicodeError as error:
        raise CodedError("INVALID_FILE", f"The file does not fit `encoding`: {error}.") from None
    except (LookupError, ValueError):
        message = f"`encoding` {quoted(encoding)} is unknown. Use a name such as utf-8 or cp1252."
        raise CodedError("INVALID_ARGUMENT", message) from None


def _in_stream(encoding: str, content: Bytes) -> str:
    """Unlike `bytes.decode`, the decoders of UTF-16 and UTF-32 streams insist on a byte-order mark."""
    name = codecs.lookup(encoding).name
    has_mark = (
        content[:4].tobytes().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
    )
    return f"{name}-le" if name in ("utf-16", "utf-32") and not has_mark else name

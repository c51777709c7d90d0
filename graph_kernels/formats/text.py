"""A file's bytes as UTF-8, in the buffer that the text kernels work on."""

import re
from dataclasses import dataclass

import charset_normalizer
import numpy as np
import pyarrow as pa

from graph_kernels.arrays import Bytes
from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.limits import MAX_FILE_BYTES, check_limit
from graph_kernels.formats.options import Reading
from graph_kernels.formats.splitting import LINE_FEED, RETURN
from graph_kernels.formats.words import PADDING

_BYTE_ORDER_MARK = "\ufeff".encode()
# Short names do not tell one legacy code page from another, so the others must be asked for by name.
_DETECTED_ENCODINGS = ["utf_16", "utf_32", "cp1252"]


@dataclass(frozen=True)
class Text:
    """`data[start:stop]` is the text, and ends with a line feed."""

    data: Bytes
    start: int
    stop: int

    def line_of(self, position: int) -> int:
        before, following = self.data[:position], self.data[1 : position + 1]
        bare_returns = (before == RETURN) & (following != LINE_FEED)
        return 1 + int(np.count_nonzero(before == LINE_FEED) + np.count_nonzero(bare_returns))

    def opening(self, size: int = 1 << 16) -> str:
        return self.data[self.start : min(self.start + size, self.stop)].tobytes().decode(errors="ignore")

    def holds_any(self, marks: bytes, start: int) -> bool:
        blocks = (self.data[at : at + (1 << 18)].tobytes() for at in range(start, self.stop, 1 << 18))
        return any(mark in block for block in blocks for mark in marks)

    def after_lines(self, count: int) -> "Text":
        start = self.start
        ends = re.finditer(rb"\r\n?|\n", self.data.data[start : self.stop])
        for _, end in zip(range(count), ends, strict=False):
            start = self.start + end.end()
        return Text(self.data, start, self.stop)


def decode(content: Bytes, encoding: str | None, reading: Reading) -> Text:
    reading.encoding = encoding or "utf-8"
    if encoding or not _is_utf8(content):
        content = np.frombuffer(_transcode(content.tobytes(), encoding, reading), np.uint8)
        check_limit(len(content), MAX_FILE_BYTES, "bytes of text as UTF-8")
    data = np.concatenate([content, np.full(1 + PADDING, LINE_FEED, np.uint8)])
    text = Text(data, 3 * (content[:3].tobytes() == _BYTE_ORDER_MARK), len(content) + 1)
    if data.min() == 0:
        message = (
            f"Line {text.line_of(int(data.argmin()))} holds a NUL byte, so this is not plain text. "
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


def _transcode(content: bytes, encoding: str | None, reading: Reading) -> bytes:
    if encoding is None:
        match = charset_normalizer.from_bytes(content, cp_isolation=_DETECTED_ENCODINGS).best()
        if match is None:
            message = "The file is not UTF-8 text. Pass its `encoding`, such as cp1251, gbk or shift_jis."
            raise CodedError("INVALID_FILE", message)
        encoding = reading.encoding = match.encoding
        reading.note(
            f"The file is not UTF-8 and was read as {encoding}. If names look wrong, pass `encoding`."
        )
    try:
        return content.decode(encoding).encode()
    except UnicodeError as error:
        raise CodedError("INVALID_FILE", f"The file does not fit `encoding`: {error}.") from None
    except (LookupError, ValueError):
        message = f"`encoding` {quoted(encoding)} is unknown. Use a name such as utf-8 or cp1252."
        raise CodedError("INVALID_ARGUMENT", message) from None

"""Files on their way to the server and back."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import httpx2

from graph_kernels.errors import quoted
from graphray.client.errors import GraphrayError
from graphray.client.progress import Report
from graphray.client.sources import is_a
from graphray.client.wire import Fields, Wire, fields_of, new_token

PathLike = str | os.PathLike[str]

# The most that the server takes, since it must copy a file of several parts to join them.
PART_BYTES = 256 * 2**20
_CHUNK_BYTES = 2**20
_PATIENT = {"Prefer": "wait=3600"}


class Upload(NamedTuple):
    filename: str
    # Seekable. What is sent begins at its present position.
    file: IO[bytes]


@contextmanager
def _explained(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        code = "FILE_NOT_FOUND" if isinstance(error, FileNotFoundError) else "INVALID_FILE"
        raise GraphrayError(code, f"Cannot {verb} {quoted(str(path), 300)}: {error.strerror}.") from None


@contextmanager
def opened(source: PathLike | bytes | IO[Any]) -> Iterator[Upload]:
    """Content without a name gets a new one."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        with _explained("read", path):
            file = path.open("rb")
        with file:
            yield Upload(_plain_name(path.name), _seekable(file))
    else:
        yield Upload(
            f"data-{new_token()[:12]}", io.BytesIO(source) if isinstance(source, bytes) else _seekable(source)
        )


def _plain_name(name: str) -> str:
    """Linux allows names that the server does not."""
    return "".join(character if character.isprintable() and character != "\\" else "_" for character in name)


def _seekable(file: IO[Any]) -> IO[bytes]:
    is_plain = isinstance(file, io.BufferedReader | io.BytesIO) or is_a(file, "pyarrow", "BufferReader")
    if is_plain and file.seekable():
        return file
    content = file.read()
    return io.BytesIO(content.encode() if isinstance(content, str) else content)


async def upload(wire: Wire, path: str, source: Upload) -> Fields:
    """In parts, so that a broken connection costs only the part that was under way."""
    start = source.file.tell()
    size = source.file.seek(0, os.SEEK_END) - start

    def chunks(offset: int, end: int, report: Report) -> Iterator[bytes]:
        source.file.seek(start + offset)
        while offset < end:
            if not (chunk := source.file.read(min(_CHUNK_BYTES, end - offset))):
                raise GraphrayError(
                    "INVALID_FILE", f"{quoted(source.filename)} shrank while it was being sent."
                )
            offset += len(chunk)
            report(offset / size, source.filename)
            yield chunk

    with wire.progress.of("Uploading") as report:
        for offset in range(0, max(size, 1), PART_BYTES):
            end = min(size, offset + PART_BYTES)
            headers = {**_PATIENT, "Content-Length": str(end - offset), "Upload-Length": str(size)}
            headers |= {"Upload-Offset": str(offset), "Idempotency-Key": new_token()}
            response = await wire.send(
                "PATCH" if offset else "PUT",
                path,
                headers=headers,
                content=partial(chunks, offset, end, report),
                timeout=httpx2.Timeout(60, read=None),
            )
    return fields_of(response)


async def download(wire: Wire, path: str, sink: IO[bytes]) -> None:
    """After a broken connection it goes on where it was, if the route allows, and else begins again."""
    backoff = wire.backoff()
    with wire.progress.of("Downloading") as report:
        while True:
            # Uncompressed, so that positions are those of the file.
            headers = {"Accept-Encoding": "identity"} | (
                {"Range": f"bytes={sink.tell()}-"} if sink.tell() else {}
            )
            response = await wire.send("GET", path, headers=headers, stream=True)
            try:
                if response.status_code != httpx2.codes.PARTIAL_CONTENT:
                    sink.seek(0)
                    sink.truncate()
                size = int(response.headers.get("content-length", 0))
                size += sink.tell() if size else 0
                async for chunk in wire.transport.chunks(response):
                    sink.write(chunk)
                    report(sink.tell() / size if size else None, f"{sink.tell() / 1e6:,.0f} MB")
                return
            except httpx2.TransportError as broken:
                await backoff.wait_or_raise(wire.unreachable(broken))
            finally:
                await wire.transport.release(response)


async def fetch(wire: Wire, path: str) -> bytes:
    sink = io.BytesIO()
    await download(wire, path, sink)
    return sink.getvalue()


async def save(wire: Wire, path: str, destination: PathLike) -> Path:
    """A file that is there is replaced only by a whole download."""
    target = Path(destination).expanduser()  # noqa: ASYNC240
    with _explained("write", target), _replacing(target) as sink:
        await download(wire, path, sink)
    return target


@contextmanager
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    if target.exists() and not target.is_file():
        # Such as /dev/stdout, which must not be replaced.
        with target.open("wb") as device:
            yield (held := io.BytesIO())
            device.write(held.getvalue())
        return
    target = target.resolve()
    partial_file = target.with_name(f".graphray-{new_token()[:12]}")
    try:
        with partial_file.open("wb") as sink:
            yield sink
        partial_file.replace(target)
    finally:
        partial_file.unlink(missing_ok=True)

"""Blobs in an S3-compatible bucket. Each machine keeps copies of those that it has written or read."""

import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from pyarrow import fs

from graph_kernels.errors import CodedError, NeedsWorker
from runtime.sessions.manifest import Blob
from runtime.store.blobs import COPIES_MARK, Blobs, sync
from runtime.telemetry import log

_CHUNK_BYTES = 8 * 2**20
_FROM_ENVIRONMENT = {
    "access_key": "AWS_ACCESS_KEY_ID",
    "secret_key": "AWS_SECRET_ACCESS_KEY",
    "session_token": "AWS_SESSION_TOKEN",
    "endpoint_override": "AWS_ENDPOINT_URL",
    "region": "AWS_REGION",
}
_IN_QUERY = ("endpoint_override", "region", "scheme")


@dataclass(frozen=True)
class Bucket:
    prefix: str
    options: tuple[tuple[str, str], ...] = field(repr=False)

    @classmethod
    def at(cls, url: str, folder: str) -> Self:
        """What this process's environment adds is resolved now, since other machines may not share it."""
        parts = urlsplit(url)
        query = dict(parse_qsl(parts.query))
        if parts.scheme != "s3" or not parts.hostname or query.keys() - _IN_QUERY:
            form = f"s3://[KEY:SECRET@]BUCKET[/PREFIX], with any of the parameters {', '.join(_IN_QUERY)}"
            raise CodedError("INVALID_SETTING", f"GRAPHRAY_STORAGE_URL has the form {form}.")
        options = {name: os.environ[key] for name, key in _FROM_ENVIRONMENT.items() if os.environ.get(key)}
        if parts.username:
            options.pop("session_token", None)
            options |= {"access_key": unquote(parts.username), "secret_key": unquote(parts.password or "")}
        prefix = "/".join(filter(None, [parts.hostname, unquote(parts.path).strip("/"), folder]))
        return cls(prefix, tuple((options | query).items()))

    @property
    def files(self) -> Any:
        return _connect(self.options)

    def entries(self, folder: str = "") -> list[Any]:
        with _reaching():
            return list(self.files.get_file_info(fs.FileSelector(self.key(folder), allow_not_found=True)))

    def key(self, *parts: str) -> str:
        return "/".join(filter(None, [self.prefix, *parts]))


@dataclass(frozen=True)
class BucketBlobs(Blobs):
    bucket: Bucket
    may_fetch: bool = True

    def create_root(self) -> None:
        super().create_root()
        (self.root / COPIES_MARK).touch()
        # Also shows, at start, that the bucket can be written to.
        with _reaching():
            self.bucket.files.open_output_stream(self.bucket.key("store")).close()

    def exists(self) -> bool:
        return bool(self.bucket.entries())

    def at_hand(self) -> Self:
        return replace(self, may_fetch=False)

    def path(self, session_id: str, name: str) -> Path:
        path = self.local_path(session_id, name)
        try:
            # Copies are trimmed least recently used first.
            os.utime(path)
        except FileNotFoundError:
            if not self.may_fetch:
                raise NeedsWorker from None
            self._fetch(self.bucket.key(session_id, name), path)
        return path

    def seal(self, session_id: str, name: str, needs: str | None = None) -> Blob:
        # The ingress may have staged it on another machine.
        if (size := self.stored_size(session_id, name)) is not None:
            return Blob(name, size, needs)
        blob = super().seal(session_id, name, needs)
        with _reaching():
            source, target = str(self.local_path(session_id, name)), self.bucket.key(session_id, name)
            fs.copy_files(source, target, destination_filesystem=self.bucket.files, chunk_size=_CHUNK_BYTES)
        return blob

    def stored_size(self, folder: str, name: str) -> int | None:
        with _reaching():
            size: int | None = self.bucket.files.get_file_info(self.bucket.key(folder, name)).size
        return size

    def folders(self) -> set[str]:
        return {entry.base_name for entry in self.bucket.entries()}

    def written_before(self, folder: str, moment: float) -> set[str]:
        entries = self.bucket.entries(folder)
        return {entry.base_name for entry in entries if entry.is_file and entry.mtime.timestamp() < moment}

    def remove(self, session_id: str, names: Iterable[str]) -> None:
        super().remove(session_id, names := list(names))
        for name in names:
            _later(self.bucket.files.delete_file, self.bucket.key(session_id, name))

    def remove_staged(self, session_id: str, token: str) -> None:
        def remove_others() -> None:
            names = (entry.base_name for entry in self.bucket.entries(session_id))
            self.remove(session_id, [name for name in names if name.endswith(f"_{token}")])

        super().remove_staged(session_id, token)
        _later(remove_others)

    def remove_folders(self, names: Iterable[str]) -> None:
        super().remove_folders(names := list(names))
        for name in names:
            _later(self.bucket.files.delete_dir, self.bucket.key(name))

    def trim_copies(self, max_bytes: int, used_before: float) -> None:
        """Least recently used first. Processes that have mapped one are unharmed."""
        copies = []
        for path in self.root.glob("*/*"):
            with suppress(FileNotFoundError):
                copies.append((path.stat().st_mtime, path.stat().st_size, path))
        excess = sum(size for _, size, _ in copies) - max_bytes
        for used_at, size, path in sorted(copies):
            if excess <= 0 or used_at > used_before:
                break
            # A file that a long job has only staged is no copy.
            if self.stored_size(path.parent.name, path.name) == size:
                path.unlink(missing_ok=True)
                excess -= size

    def _fetch(self, key: str, path: Path) -> None:
        """If the bucket has no such blob, neither does the folder."""
        partial = path.with_name(f"{path.name}.{secrets.token_hex(8)}")
        try:
            with _reaching(), suppress(FileNotFoundError), self.bucket.files.open_input_file(key) as source:
                path.parent.mkdir(exist_ok=True)
                source.download(str(partial), _CHUNK_BYTES)
                sync(partial)
                partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@cache
def _connect(options: tuple[tuple[str, str], ...]) -> Any:
    chosen = dict(options)
    if chosen.keys() & {"access_key", "endpoint_override"}:
        # Otherwise the AWS library asks the cloud's metadata address for a region and for keys.
        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    return fs.S3FileSystem(**chosen, connect_timeout=5, request_timeout=30)


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        # Errors of the local disk have a number.
        if error.errno:
            raise
        log("object store failed", cause=str(error)[:500])
        raise CodedError(
            "UNAVAILABLE", "The object store is not answering, or refuses. Try again."
        ) from error


@cache
def remover() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1)


def _later(removal: Callable[..., object], *arguments: str) -> None:
    """Nobody waits for a removal, and the sweep makes up for one that fails."""
    remover().submit(removal, *arguments)

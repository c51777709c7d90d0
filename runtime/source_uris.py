"""Files that are read from where they lie, under the prefixes that the operator allows."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from graph_kernels.errors import CodedError, quoted
from runtime.config import Settings
from runtime.tenancy.scope import Scope

_BLOCK_BYTES = 1 << 23
_TIMEOUT_SECONDS = 60
# What a server or a file system might take for a way out of the prefix.
_DEVIOUS = re.compile(r"(^|/)\.\.?(/|;|$)|[\\\x00-\x1f]|%[0-9a-fA-F]{2}")


def filename_in(uri: str) -> str:
    return unquote(urlsplit(uri).path).rpartition("/")[2]


@contextmanager
def fetched(uri: str, settings: Settings, scope: Scope, folder: Path) -> Iterator[Path]:
    """A file of this machine as it is, and any other as a copy in `folder`."""
    wanted = urlsplit(uri)
    prefix = _prefix_of(wanted, settings, scope)
    if wanted.scheme == "file":
        path = Path(os.path.realpath(unquote(wanted.path)))
        if not path.is_relative_to(Path(unquote(prefix.path)).resolve()):
            raise _not_allowed()
        if not (os.access(path, os.R_OK) and path.is_file()):
            raise _unreadable(uri, "there is no such file, or it is not readable")
        yield path
        return
    blocks = _from_bucket(wanted, prefix) if wanted.scheme == "s3" else _from_web(wanted)
    # It has no name, so that a killed worker leaves nothing behind.
    with tempfile.TemporaryFile(dir=folder) as copy:
        for block in blocks:
            if copy.tell() + len(block) > settings.quotas.max_stored_bytes:
                raise CodedError("LIMIT_EXCEEDED", "The file is larger than a tenant may store.")
            copy.write(block)
        copy.flush()
        copy.seek(0)
        yield Path(f"/dev/fd/{copy.fileno()}")


def _prefix_of(wanted: SplitResult, settings: Settings, scope: Scope) -> SplitResult:
    path = unquote(wanted.path)
    for entry in settings.allowed_source_uris:
        prefix = urlsplit(entry.get_secret_value().replace("{tenant}", scope.tenant))
        place = (prefix.scheme, prefix.netloc.rpartition("@")[2].lower())
        is_below = f"{path}/".startswith(f"{unquote(prefix.path).rstrip('/')}/")
        if place == (wanted.scheme, wanted.netloc.lower()) and is_below and not _DEVIOUS.search(path):
            return prefix
    raise _not_allowed()


def _from_web(wanted: SplitResult) -> Iterator[bytes]:
    import httpx2

    from runtime.outbound import UNCOMPRESSED

    uri = wanted.geturl()
    try:
        # A redirect could lead out of the prefix.
        with httpx2.stream("GET", uri, headers=UNCOMPRESSED, timeout=_TIMEOUT_SECONDS) as response:
            if response.status_code != 200:
                raise _unreadable(uri, f"its server answered {response.status_code}, and must answer 200")
            yield from response.iter_raw(_BLOCK_BYTES)
    except (httpx2.HTTPError, httpx2.InvalidURL):
        raise _unreadable(uri, "its server is not answering, or broke off") from None


def _from_bucket(wanted: SplitResult, prefix: SplitResult) -> Iterator[bytes]:
    from runtime.store.bucket import Bucket

    bucket = Bucket.at(prefix._replace(path="").geturl(), "")
    try:
        with bucket.files.open_input_file(bucket.key(unquote(wanted.path).lstrip("/"))) as source:
            yield from iter(lambda: source.read(_BLOCK_BYTES), b"")
    except (OSError, ValueError):
        raise _unreadable(wanted.geturl(), "there is no such object, or the store refuses") from None


def _not_allowed() -> CodedError:
    message = (
        "This URI is under no prefix in GRAPHRAY_ALLOWED_SOURCE_URIS. Upload the file, or ask the operator."
    )
    return CodedError("URL_NOT_ALLOWED", message)


def _unreadable(uri: str, reason: str) -> CodedError:
    return CodedError("SOURCE_UNAVAILABLE", f"Cannot read {quoted(uri.partition('?')[0], 200)}: {reason}.")

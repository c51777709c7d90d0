"""A workspace is one tar file, so it changes by a commit as every other blob does.

Commands write it, so it is never unpacked outside the sandbox and its links are never followed.
"""

import tarfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO

from graph_kernels.errors import CodedError, listed, quoted
from runtime.replies import not_found

MAX_BYTES = 128 * 2**20
MAX_ENTRIES = 5000
# Each entry has a header, perhaps a long name, and padding.
MAX_ARCHIVE_BYTES = MAX_BYTES + MAX_ENTRIES * 4096


def too_large() -> CodedError:
    limits = f"{MAX_BYTES // 2**20} MiB in {MAX_ENTRIES:,} files and folders"
    return CodedError(
        "LIMIT_EXCEEDED", f"A workspace holds at most {limits}. It is as it was before this call."
    )


class Workspace:
    def __init__(self, archive: tarfile.TarFile | None) -> None:
        self._archive = archive
        members = list(islice(archive or (), MAX_ENTRIES + 2))
        self._members = {str(PurePosixPath(member.name)): member for member in members}
        self._members.pop(".", None)
        if (
            max(len(self._members), len(members) - 1) > MAX_ENTRIES
            or sum(m.size for m in members) > MAX_BYTES
        ):
            raise too_large()
        self.sizes = {path: member.size for path, member in sorted(self._members.items()) if member.isreg()}

    def open(self, path: str) -> IO[bytes]:
        file = (
            self._archive.extractfile(self._members[path]) if self._archive and path in self.sizes else None
        )
        if file is None:
            raise not_found("file", path, f"The workspace's files are: {listed(self.sizes)}.")
        return file

    def write_with(self, target: Path, path: str, content: IO[bytes], size: int) -> None:
        """Writes a copy of the workspace in which `path` has this content."""
        folders = set(map(str, PurePosixPath(path).parents))
        for other, member in self._members.items():
            is_folder = member.isdir() if other == path else other.startswith(f"{path}/")
            if is_folder or (other in folders and not member.isdir()):
                raise CodedError("INVALID_ARGUMENT", f"{quoted(other)} is in the way of {quoted(path)}.")
        kept = {other: member for other, member in self._members.items() if other != path}
        if len(kept) >= MAX_ENTRIES or size + sum(member.size for member in kept.values()) > MAX_BYTES:
            raise too_large()
        new = tarfile.TarInfo(path)
        new.size, new.mtime = size, int(time.time())
        new.mode = self._members[path].mode if path in self.sizes else 0o644
        with tarfile.open(target, "w", format=tarfile.GNU_FORMAT, encoding="utf-8") as copy:
            for other, member in kept.items():
                copy.addfile(member, self.open(other) if member.isreg() else None)
            copy.addfile(new, content)


@contextmanager
def opened(path: Path | None) -> Iterator[Workspace]:
    if path is None:
        yield Workspace(None)
        return
    with tarfile.open(path, "r:", encoding="utf-8", errors="backslashreplace") as archive:
        yield Workspace(archive)

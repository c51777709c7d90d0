"""Lets a tool that takes an uploaded file's name take a path on this machine."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from graph_kernels.errors import CodedError, quoted
from graphray.client import transfers
from graphray.client.sources import names_files
from graphray.client.wire import Wire, route


class LocalFiles:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        # What each name has stood for, so that a namesake in the working folder never takes its place.
        # None where the caller gave the content.
        self._sources: dict[str, Path | None] = {}

    async def upload_named(
        self, session_id: str, arguments: dict[str, Any]
    ) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """The arguments with a file's name in place of each path, and the replies to the uploads."""
        if arguments.get("content") is not None or arguments.get("content_base64") is not None:
            self._sources[str(arguments.get("filename"))] = None
            return arguments, []
        paths: dict[str, Path] = {}

        def renamed(value: Any) -> Any:
            if isinstance(value, list):
                return [renamed(item) for item in value]
            if not (isinstance(value, str) and (path := self._path(value))):
                return value
            if paths.setdefault(path.name, path) != path:
                raise CodedError("INVALID_ARGUMENT", f"Two files are named {quoted(path.name)}. Rename one.")
            return path.name

        changed = {name: renamed(value) for name, value in arguments.items() if names_files(name)}
        uploads = [await self._upload(session_id, path) for path in paths.values()]
        self._sources |= paths
        return arguments | changed, uploads

    def _path(self, name: str) -> Path | None:
        text = unquote(urlsplit(name).path) if name.startswith("file://") else name
        # Unlike pathlib's, these two never raise.
        path = self._sources.get(name, Path(os.path.expanduser(text)).absolute())  # noqa: PTH111
        if path and os.path.isfile(path):  # noqa: PTH113
            return path
        if path and "/" in text:
            raise CodedError("FILE_NOT_FOUND", f"There is no file {quoted(str(path), 300)} on this machine.")
        return None

    async def _upload(self, session_id: str, path: Path) -> dict[str, Any]:
        with transfers.opened(path) as source:
            return await transfers.upload(
                self._wire, route("sessions", session_id, "files", path.name), source
            )

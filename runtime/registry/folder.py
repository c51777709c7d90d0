"""The watched folder, whose files `<kind>/<name>.<format>` seed the global definitions."""

import asyncio
import json
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa
import yaml

from graph_kernels.errors import CodedError
from runtime.config import Settings
from runtime.ids import digest
from runtime.registry.checks import checked, checked_name
from runtime.registry.definitions import KINDS, Kind
from runtime.sealing import seal
from runtime.store import definitions
from runtime.store.database import Database
from runtime.store.definitions import GLOBAL, Place
from runtime.telemetry import log

POLL_SECONDS = 0.2

_FRONT_MATTER = re.compile(r"\A---\n(.*?\n)---(?:\n|\Z)", re.DOTALL)


def _markdown(text: str) -> Any:
    """The text is the instructions. Any other fields stand before it, as YAML between lines of `---`."""
    front = _FRONT_MATTER.match(text)
    fields = yaml.safe_load(front[1]) or {} if front else {}
    return {**fields, "instructions": text[front.end() if front else 0 :].strip()}


_READERS: dict[str, Callable[[str], Any]] = {
    ".json": json.loads,
    ".md": _markdown,
    ".toml": tomllib.loads,
    ".yaml": yaml.safe_load,
    ".yml": yaml.safe_load,
}


class Seed(NamedTuple):
    body: str
    sealed: str | None


class Folder(NamedTuple):
    # None for a file that cannot be used, whose last good definition stays.
    seeds: dict[Place, Seed | None]
    problems: dict[str, str]


def read_folder(settings: Settings) -> Folder:
    folder = Folder({}, {})
    if settings.config_dir and not settings.config_dir.is_dir():
        folder.problems["."] = "GRAPHRAY_CONFIG_DIR names no folder."
    for kind, path in _files(settings):
        place = Place(GLOBAL, kind, path.stem)
        try:
            if place in folder.seeds:
                raise CodedError("INVALID_ARGUMENT", "Another file has the same name.")
            definition = checked(kind, checked_name(path.stem), _fields(path))
            secrets = definition.secrets()
            folder.seeds[place] = Seed(definition.masked(), seal(settings, secrets) if secrets else None)
        except CodedError as error:
            folder.seeds[place] = None
            folder.problems[f"{kind}/{path.name}"] = error.message
    return folder


def apply(connection: sa.Connection, folder: Folder) -> None:
    """Only a file's change is applied, so a later change by the API stands, even across a restart."""
    applied = definitions.seeded(connection)
    for place in sorted(applied.keys() - folder.seeds.keys()):
        old = definitions.lock(connection, place)
        if old.source == "folder" and old.body:
            definitions.revise(connection, old, None, None, "folder")
        definitions.mark_seeded(connection, place, None)
    for place, seed in folder.seeds.items():
        if seed and applied.get(place) != digest(seed):
            definitions.revise(connection, definitions.lock(connection, place), *seed, "folder")
            definitions.mark_seeded(connection, place, digest(seed))


class FolderWatch:
    """It polls, since a mounted volume or a swapped link sends no notice of a change."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        self._seen: object = None
        self._applied: object = None

    async def poll(self) -> None:
        previous, self._seen = self._seen, await asyncio.to_thread(self._stamps)
        # A file that has only just changed may be half written.
        if self._seen != self._applied and previous in (None, self._seen):
            folder = await asyncio.to_thread(read_folder, self._settings)
            await self._database.write(apply, folder)
            self._applied = self._seen
            for file, problem in folder.problems.items():
                log("definition not used", file=file, problem=problem)

    def _stamps(self) -> list[tuple[Path, int, int]]:
        stamps = []
        for _, path in _files(self._settings):
            with suppress(OSError):
                status = path.stat()
                stamps.append((path, status.st_ctime_ns, status.st_size))
        return stamps


def _files(settings: Settings) -> list[tuple[Kind, Path]]:
    root = settings.config_dir or settings.data_dir / "config"
    paths = ((kind, path) for kind in KINDS for path in sorted((root / kind).glob("[!.]*")))
    return [(kind, path) for kind, path in paths if path.suffix.lower() in _READERS]


def _fields(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text("utf-8-sig")
        fields = _READERS[path.suffix.lower()](text) if text.strip() else None
    except yaml.YAMLError as error:
        # Its own message quotes the line, which may hold a secret.
        mark = getattr(error, "problem_mark", None)
        raise CodedError(
            "INVALID_ARGUMENT", f"Not valid YAML{f' at line {mark.line + 1}' if mark else ''}."
        ) from None
    except (OSError, ValueError, TypeError) as error:
        raise CodedError("INVALID_ARGUMENT", f"Cannot read it: {error}.") from None
    if not isinstance(fields, dict):
        raise CodedError("INVALID_ARGUMENT", "Expected the fields of one definition.")
    # The file's name is the definition's.
    return {key: value for key, value in fields.items() if key != "name"}

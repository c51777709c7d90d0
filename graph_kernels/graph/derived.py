"""Data computed from one graph on first use: adjacency, indexes, layouts."""

import secrets
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from graph_kernels.errors import NeedsWorker
from graph_kernels.graph.bundle import read_bundle, write_bundle

View = TypeVar("View", bound=NamedTuple)
Nested = TypeVar("Nested")

_NESTED_IN_MEMORY = 4
_NESTED_ON_DISK = 16


class Derived:
    """A graph's views, each a named tuple of one-dimensional numeric arrays.

    With a folder, a view is built by the first process that needs it and mapped by all the others. The
    folder's files may be deleted at any time.
    """

    def __init__(self, folder: Path | None = None, *, may_build: bool = True) -> None:
        self._folder = folder
        self._may_build = may_build
        self._views: dict[str, Any] = {}
        self._nested: dict[str, Any] = {}

    def get(self, key: str, kind: type[View], build: Callable[[], View]) -> View:
        """The view called `key`, which must be fit for a file name and say all that `build` depends on."""
        if key not in self._views:
            self._views[key] = build() if self._folder is None else self._map(self._folder / key, kind, build)
        view: View = self._views[key]
        if self._folder and self._may_build and not (self._folder / key).exists():
            # The file was trimmed, and a process that may not build could be waiting for it.
            _write_and_map(self._folder / key, view)
        return view

    def nested(self, key: str, build: Callable[["Derived"], Nested]) -> Nested:
        """Something with views of its own, such as a filtered graph. Only the latest few are kept."""
        if key not in self._nested:
            folder = self._folder and self._folder / "nested" / key
            self._nested[key] = build(Derived(folder, may_build=self._may_build))
            if folder:
                _remove_oldest(folder.parent)
        nested: Nested = self._nested.pop(key)
        self._nested = dict([*self._nested.items(), (key, nested)][-_NESTED_IN_MEMORY:])
        return nested

    def _map(self, path: Path, kind: type[View], build: Callable[[], View]) -> View:
        try:
            arrays, _ = read_bundle(path)
        except FileNotFoundError:
            if not self._may_build:
                raise NeedsWorker from None
            arrays = _write_and_map(path, build())
        return kind._make(array.to_numpy() for array in arrays.values())


def _remove_oldest(parent: Path) -> None:
    # Another process may be doing the same.
    with suppress(FileNotFoundError):
        for folder in sorted(parent.iterdir(), key=lambda path: path.stat().st_mtime)[:-_NESTED_ON_DISK]:
            shutil.rmtree(folder, ignore_errors=True)


def _write_and_map(path: Path, view: NamedTuple) -> dict[str, pa.Array]:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{secrets.token_hex(8)}")
    write_bundle(partial, {name: pa.array(array) for name, array in view._asdict().items()}, {})
    # Mapped, the arrays count against the page cache and not against this process's heap.
    arrays, _ = read_bundle(partial)
    partial.replace(path)
    return arrays

"""Data computed from one graph on first use: adjacency, indexes, layouts."""

import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from graph_kernels.errors import NeedsWorker
from graph_kernels.graph.bundle import read_bundle, write_bundle

View = TypeVar("View", bound=NamedTuple)


class Derived:
    """A graph's views, each a named tuple of one-dimensional numeric arrays.

    With a folder, a view is built by the first process that needs it and mapped by all the others. The
    folder's files may be deleted at any time.
    """

    def __init__(self, folder: Path | None = None, *, may_build: bool = True) -> None:
        self._folder = folder
        self._may_build = may_build
        self._views: dict[str, Any] = {}

    def get(self, key: str, kind: type[View], build: Callable[[], View]) -> View:
        """The view called `key`, which must be fit for a file name and say all that `build` depends on."""
        if key not in self._views:
            self._views[key] = build() if self._folder is None else self._map(self._folder / key, kind, build)
        view: View = self._views[key]
        if self._folder and self._may_build and not (self._folder / key).exists():
            # The file was trimmed, and a process that may not build could be waiting for it.
            _write_and_map(self._folder / key, view)
        return view

    def _map(self, path: Path, kind: type[View], build: Callable[[], View]) -> View:
        try:
            arrays, _ = read_bundle(path)
        except FileNotFoundError:
            if not self._may_build:
                raise NeedsWorker from None
            arrays = _write_and_map(path, build())
        return kind._make(array.to_numpy() for array in arrays.values())


def _write_and_map(path: Path, view: NamedTuple) -> dict[str, pa.Array]:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{secrets.token_hex(8)}")
    write_bundle(partial, {name: pa.array(array) for name, array in view._asdict().items()}, {})
    # Mapped, the arrays count against the page cache and not against this process's heap.
    arrays, _ = read_bundle(partial)
    partial.replace(path)
    return arrays

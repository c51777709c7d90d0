"""How a running job tells of its progress."""

from collections.abc import Mapping
from typing import Protocol

Metrics = Mapping[str, float | None]


class Report(Protocol):
    def __call__(self, progress: float, message: str, metrics: Metrics | None = None, /) -> None: ...


def ignore_progress(progress: float, message: str, metrics: Metrics | None = None) -> None:
    pass

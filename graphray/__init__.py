"""What users import and run."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from graphray.client.blocking import Client, Job, Result, Session, Turn
    from graphray.client.client import AsyncClient
    from graphray.client.errors import GraphrayError
    from graphray.client.jobs import AsyncJob
    from graphray.client.results import AsyncResult
    from graphray.client.session import AsyncSession
    from graphray.client.turns import AsyncTurn, Event, PendingCall
else:

    def __getattr__(name: str) -> object:
        """On first use, so that the command line's --help and the server load no client."""
        if name not in __all__:
            raise AttributeError(f"module 'graphray' has no attribute {name!r}")
        modules = (import_module(f"graphray.client.{module}") for module in ("blocking", "errors", "turns"))
        return next(vars(module)[name] for module in modules if name in vars(module))

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "AsyncClient",
    "AsyncJob",
    "AsyncResult",
    "AsyncSession",
    "AsyncTurn",
    "Client",
    "Event",
    "GraphrayError",
    "Job",
    "PendingCall",
    "Result",
    "Session",
    "Turn",
]

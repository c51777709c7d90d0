"""What one replica's adapters call into."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property

from runtime.agents.turns import Turns
from runtime.calls import ToolCaller
from runtime.config import Settings
from runtime.jobs.ports import Owners
from runtime.registry.outside import OutsideTools
from runtime.sessions.deletion import delete_session
from runtime.store.blobs import Blobs
from runtime.store.database import Database
from runtime.store.receipts import Receipt
from runtime.tenancy.authentication import Authenticator
from runtime.tenancy.scope import SessionKey
from serve_app.metrics import Metrics


@dataclass(frozen=True)
class Backend:
    settings: Settings
    database: Database
    blobs: Blobs
    owners: Owners
    tools: ToolCaller
    turns: Turns
    authenticator: Authenticator
    metrics: Metrics
    cluster_figures: Callable[[], Awaitable[dict[str, dict[str, int]]]]

    @cached_property
    def outside(self) -> OutsideTools:
        return OutsideTools(self.settings)

    async def delete_session(self, session: SessionKey, receipt: Receipt | None = None) -> None:
        await delete_session(self.database, self.owners, self.blobs, session, receipt)

"""The Ray actor that owns one session at a time."""

import asyncio
import gc
import time
from typing import Any

import ray

from actors.installation import DIRECTORY_NAME, NAMESPACE, Installation, keep_pandas_unloaded
from actors.workers import RayWorkers
from graph_kernels.errors import CodedError
from runtime.faults import explain
from runtime.jobs.progress import Metrics
from runtime.jobs.records import Call, Owner
from runtime.sessions.live import LiveSession, NotOwner
from runtime.sessions.services import Services
from runtime.store.database import Database, database_url
from runtime.telemetry import start_telemetry
from runtime.tenancy.scope import SessionKey
from runtime.tools.catalog import CATALOG

# A binding lapses after this unless renewed. It bounds how long an actor that is thought dead may answer.
BINDING_SECONDS = 1.0
# Time for the call that woke a session to reach it, before the session may be passivated again.
_FIRST_CALL_SECONDS = 0.25


class SessionActor:
    """Methods that name an owner answer None when that owner is not this actor's."""

    def __init__(self, installation: Installation, name: str) -> None:
        installation = installation.on_this_machine()
        settings = installation.settings
        start_telemetry(settings)
        keep_pandas_unloaded()
        self._directory: Any = ray.get_actor(DIRECTORY_NAME, NAMESPACE)
        workers = RayWorkers(installation, self._directory, name)
        self._services = Services(
            settings, Database(database_url(settings)), installation.blobs, workers, CATALOG
        )
        self._live: LiveSession | None = None
        self._bound_until = 0.0
        self._held_until = 0.0
        self._renewing = asyncio.Lock()
        # Otherwise each full collection walks every imported module, for tens of milliseconds.
        gc.freeze()

    async def ready(self) -> None:
        """Returns once the constructor has run."""

    async def outlive(self) -> None:
        """Never returns, so its failure tells of this actor's death."""
        await asyncio.Event().wait()

    async def adopt(self, session: SessionKey) -> tuple[Owner, set[str]] | CodedError | None:
        """The new owner and the jobs that it resumed, or None if the actor's present session is pinned."""
        if not await self.passivate(idle_seconds=0):
            return None
        try:
            live = await LiveSession.adopt(
                self._services, session, lambda: self._directory.evict.remote(session)
            )
        except Exception as error:
            return explain(error)
        self._live = live
        self._bound_until = time.monotonic() + BINDING_SECONDS
        self._held_until = time.monotonic() + _FIRST_CALL_SECONDS
        return live.owner, live.job_ids

    async def passivate(self, idle_seconds: float) -> bool:
        live, now = self._live, time.monotonic()
        if live and (live.is_pinned or now < self._held_until or now - live.last_used < idle_seconds):
            return False
        return await self.wipe()

    async def wipe(self) -> bool:
        """Ends any work, and drops all that the session left in this process."""
        live, self._live = self._live, None
        if live:
            await live.close()
        return True

    async def call(self, owner: Owner, call: Call, wait: float) -> tuple[int, bytes] | None:
        live = await self._live_for(owner)
        if live is None:
            return None
        self._held_until = 0
        try:
            status, body = await live.call(call, wait)
        except NotOwner:
            return None
        return status, body

    async def stop_job(self, session: SessionKey, job_id: str) -> None:
        if self._live and self._live.owner.session == session:
            self._live.stop_job(job_id)

    async def bear_with_cold_worker(self, job_id: str) -> None:
        if self._live:
            self._live.bear_with_cold_worker(job_id)

    async def report(
        self,
        session: SessionKey,
        job_id: str,
        generation: int,
        progress: float,
        message: str,
        metrics: Metrics | None,
    ) -> None:
        if self._live and self._live.owner.session == session:
            await self._live.report(job_id, generation, progress, message, metrics)

    async def _live_for(self, owner: Owner) -> LiveSession | None:
        live = self._live
        if live is None or live.owner != owner:
            return None
        if time.monotonic() >= self._bound_until:
            # Renewed on demand, so an idle actor costs the directory nothing.
            async with self._renewing:
                asked_at = time.monotonic()
                if asked_at >= self._bound_until:
                    if not await self._directory.renew.remote(owner):
                        return None
                    self._bound_until = max(self._bound_until, asked_at + BINDING_SECONDS)
        return live if live is self._live and live.is_open else None

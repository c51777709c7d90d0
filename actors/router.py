"""A replica's way to the actor that owns a session. A warm call is one hop."""

import asyncio
import time
from contextlib import suppress
from typing import Any

import ray
from ray.exceptions import OutOfMemoryError, RayActorError

from actors.glances import Glances
from actors.installation import DIRECTORY_NAME, NAMESPACE
from actors.pool import Binding
from graph_kernels.errors import CodedError
from runtime.jobs.records import Call
from runtime.replies import Reply
from runtime.tenancy.scope import SessionKey
from runtime.tools.catalog import CATALOG
from runtime.tools.declaration import Cost

# Long enough for a killed actor or directory to be replaced.
_PATIENCE_SECONDS = 20
_MOST_REMEMBERED = 1000
_PROBE_SECONDS = 5


class _NoSuchActor(Exception):
    pass


_ACTOR_GONE = (RayActorError, OutOfMemoryError, _NoSuchActor)


class Router:
    def __init__(self, glances: Glances | None = None) -> None:
        self._glances = glances
        self._directory: Any = ray.get_actor(DIRECTORY_NAME, NAMESPACE)
        self._bindings: dict[SessionKey, Binding] = {}
        self._actors: dict[str, Any] = {}

    async def call(self, session: SessionKey, call: Call, wait: float) -> Reply:
        """Sending again is safe, since a call carries its job's id."""
        glances = self._glances if CATALOG[call.tool].cost is Cost.LOOKUP and not call.as_job else None
        answer_by, failing_since, pause = time.monotonic() + wait, None, 0.0
        while True:
            if glances and session not in self._bindings and (reply := await glances.ask(session, call)):
                return reply
            with suppress(*_ACTOR_GONE):
                binding = self._bindings.get(session) or await self._bind(session)
                actor = await self._actor(binding.actor_name)
                if answer := await actor.call.remote(binding.owner, call, answer_by - time.monotonic()):
                    return Reply(*answer)
            self._bindings.pop(session, None)
            failing_since = failing_since or time.monotonic()
            if time.monotonic() - failing_since > _PATIENCE_SECONDS:
                raise CodedError("UNAVAILABLE", "The session's actor is not answering. Try again.")
            await asyncio.sleep(pause)
            pause = min(0.1, 2 * pause + 0.002)

    async def stop_job(self, session: SessionKey, job_id: str) -> None:
        # If the directory has died, so has the session's actor, and its work with it.
        with suppress(*_ACTOR_GONE):
            await self._directory.stop_job.remote(session, job_id)

    async def stop_session(self, session: SessionKey) -> None:
        self._bindings.pop(session, None)
        with suppress(*_ACTOR_GONE):
            await self._directory.evict.remote(session)

    async def wait_until_warm(self) -> None:
        with suppress(*_ACTOR_GONE):
            await self._directory.ready.remote()

    async def figures(self) -> dict[str, dict[str, int]]:
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                figures: dict[str, dict[str, int]] = await self._directory.figures.remote()
        except (*_ACTOR_GONE, TimeoutError):
            raise CodedError("UNAVAILABLE", "Ray is not answering.") from None
        return figures

    async def _bind(self, session: SessionKey) -> Binding:
        binding: Binding | CodedError = await self._directory.bind.remote(session)
        if isinstance(binding, CodedError):
            raise binding
        # An actor holds one session, so whatever it held before is no longer there.
        kept = {key: old for key, old in self._bindings.items() if old.actor_name != binding.actor_name}
        if self._glances and len(kept) < len(self._bindings):
            # Only a server with more sessions than actors needs it.
            self._glances.start()
        self._bindings = kept
        self._bindings[session] = binding
        return binding

    async def _actor(self, name: str) -> Any:
        if name not in self._actors:
            if len(self._actors) >= _MOST_REMEMBERED:
                self._actors, self._bindings = {}, {}
            try:
                self._actors[name] = await asyncio.to_thread(ray.get_actor, name, NAMESPACE)
            except ValueError:
                raise _NoSuchActor from None
        return self._actors[name]

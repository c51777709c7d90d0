"""A replica's way to the actor that owns a session. A warm call is one hop."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import ray
from ray.exceptions import RayActorError

from actors.installation import DIRECTORY_NAME
from actors.pool import Binding
from actors.ray_private import NAMESPACE
from graph_kernels.errors import CodedError
from runtime.jobs.records import Call, Owner
from runtime.replies import Reply
from runtime.tenancy.scope import SessionKey
from runtime.tools.catalog import CATALOG
from runtime.tools.declaration import Cost

# Long enough for a killed actor or directory to be replaced.
_PATIENCE_SECONDS = 20
_MOST_REMEMBERED = 1000
_PROBE_SECONDS = 5


class _ActorGone(Exception):
    pass


class Router:
    def __init__(self) -> None:
        self._directory: Any = ray.get_actor(DIRECTORY_NAME)
        self._bindings: dict[SessionKey, Binding] = {}
        self._actors: dict[str, Any] = {}

    async def call(self, session: SessionKey, call: Call, wait: float) -> Reply:
        answer_by = time.monotonic() + wait

        def send(actor: Any, owner: Owner) -> Any:
            return actor.call.remote(owner, call, answer_by - time.monotonic())

        is_lookup = CATALOG[call.tool].cost is Cost.LOOKUP
        return Reply(*await self._reach(session, send, call if is_lookup else None))

    async def stop_job(self, session: SessionKey, job_id: str) -> None:
        await self._reach(session, lambda actor, owner: actor.stop_job.remote(owner, job_id))

    async def stop_session(self, session: SessionKey) -> None:
        self._bindings.pop(session, None)
        # If the directory has died, so has the session's actor.
        with suppress(RayActorError):
            await self._directory.evict.remote(session)

    async def figures(self) -> dict[str, dict[str, int]]:
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                figures: dict[str, dict[str, int]] = await self._directory.figures.remote()
        except (RayActorError, TimeoutError):
            raise CodedError("UNAVAILABLE", "Ray is starting, or is not answering.") from None
        return figures

    async def _reach(
        self, session: SessionKey, send: Callable[[Any, Owner], Awaitable[Any]], lookup: Call | None = None
    ) -> Any:
        """Sending again is safe, since a call carries its job's id. A look-up rides with the wake-up."""
        failing_since, pause = None, 0.0
        while True:
            with suppress(RayActorError, _ActorGone):
                binding = self._bindings.get(session) or await self._bind(session, lookup)
                if binding.reply:
                    return binding.reply
                if (answer := await send(await self._actor(binding.actor_name), binding.owner)) is not None:
                    return answer
            self._bindings.pop(session, None)
            failing_since = failing_since or time.monotonic()
            if time.monotonic() - failing_since > _PATIENCE_SECONDS:
                raise CodedError("UNAVAILABLE", "The session's actor is not answering. Try again.")
            await asyncio.sleep(pause)
            pause = min(0.1, 2 * pause + 0.002)

    async def _bind(self, session: SessionKey, lookup: Call | None) -> Binding:
        binding: Binding | CodedError = await self._directory.bind.remote(session, lookup)
        if isinstance(binding, CodedError):
            raise binding
        # An actor holds one session, so whatever it held before is no longer there.
        self._bindings = {
            key: old for key, old in self._bindings.items() if old.actor_name != binding.actor_name
        }
        self._bindings[session] = binding._replace(reply=None)
        return binding

    async def _actor(self, name: str) -> Any:
        if name not in self._actors:
            if len(self._actors) >= _MOST_REMEMBERED:
                self._actors, self._bindings = {}, {}
            try:
                self._actors[name] = await asyncio.to_thread(ray.get_actor, name, NAMESPACE)
            except ValueError:
                raise _ActorGone from None
        return self._actors[name]

"""A replica's way to the actor that owns a session. A warm call is one hop."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

import ray
from ray.exceptions import RayActorError

from actors.installation import DIRECTORY_NAME
from graph_kernels.errors import CodedError
from runtime.jobs.records import Call, Owner
from runtime.replies import Reply
from runtime.tenancy.scope import SessionKey

Value = TypeVar("Value")

# Long enough for a killed actor or directory to be replaced.
_PATIENCE_SECONDS = 20
_MOST_REMEMBERED = 1000
_PROBE_SECONDS = 5


class Router:
    def __init__(self) -> None:
        self._directory: Any = ray.get_actor(DIRECTORY_NAME)
        self._bindings: dict[SessionKey, tuple[Any, Owner]] = {}

    async def call(self, session: SessionKey, call: Call, wait: float) -> Reply:
        answer_by = time.monotonic() + wait

        def send(actor: Any, owner: Owner) -> Any:
            return actor.call.remote(owner, call, answer_by - time.monotonic())

        return Reply(*await self._reach(session, send))

    async def stop_job(self, session: SessionKey, job_id: str) -> None:
        await self._reach(session, lambda actor, owner: actor.stop_job.remote(owner, job_id))

    async def stop_session(self, session: SessionKey) -> None:
        self._bindings.pop(session, None)
        # If the directory has died, so has the session's actor.
        with suppress(RayActorError):
            await self._directory.lost.remote(session)

    async def figures(self) -> dict[str, dict[str, int]]:
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                figures: dict[str, dict[str, int]] = await self._directory.figures.remote()
        except (RayActorError, TimeoutError):
            raise CodedError("UNAVAILABLE", "Ray is starting, or is not answering.") from None
        return figures

    async def _reach(
        self, session: SessionKey, send: Callable[[Any, Owner], Awaitable[Value | None]]
    ) -> Value:
        """Sending again is safe, since a call carries its job's id."""
        failing_since, pause = None, 0.0
        while True:
            with suppress(RayActorError):
                binding = self._bindings.get(session) or await self._bind(session)
                if (answer := await send(*binding)) is not None:
                    return answer
            self._bindings.pop(session, None)
            failing_since = failing_since or time.monotonic()
            if time.monotonic() - failing_since > _PATIENCE_SECONDS:
                raise CodedError("UNAVAILABLE", "The session's actor is not answering. Try again.")
            await asyncio.sleep(pause)
            pause = min(0.1, 2 * pause + 0.002)

    async def _bind(self, session: SessionKey) -> tuple[Any, Owner]:
        binding: tuple[Any, Owner] | CodedError = await self._directory.bind.remote(session)
        if isinstance(binding, CodedError):
            raise binding
        if len(self._bindings) >= _MOST_REMEMBERED:
            del self._bindings[next(iter(self._bindings))]
        self._bindings[session] = binding
        return binding

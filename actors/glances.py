"""A replica's way to answer the first few look-ups of a session that it has no binding for.

They go, several to a message, to an actor that holds no session. So a pass over thousands of idle sessions
takes nobody's actor and writes nothing.
"""

import asyncio
import gc
from typing import Any

import ray
from ray.exceptions import RayError

from actors.background import Background
from actors.installation import Installation, keep_pandas_unloaded
from actors.nodes import this_node
from runtime.ids import new_id
from runtime.jobs.records import Call
from runtime.replies import Reply
from runtime.sessions.glance import glance
from runtime.store.database import Database, database_url
from runtime.telemetry import log
from runtime.tenancy.scope import SessionKey

# A session that is asked this often, before so many others have been, is worth an actor.
_GLANCES_BEFORE_BINDING = 8
_REMEMBERED_SESSIONS = 64
_MOST_AT_ONCE = 8
# The replica sends one lot's replies while the actor works on the next.
_LOTS_UNDER_WAY = 2
_PATIENCE_SECONDS = 2
_RESTART_SECONDS = 1


class Glancer:
    def __init__(self, installation: Installation) -> None:
        installation = installation.on_this_machine()
        settings = installation.settings
        self._store = (settings, Database(database_url(settings)), installation.blobs)
        keep_pandas_unloaded()
        gc.freeze()

    def answer(self, asked: list[tuple[SessionKey, Call]]) -> list[Reply | None]:
        return glance(*self._store, asked)


class Glances:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._background = Background()
        self._counts: dict[SessionKey, int] = {}
        self._waiting: asyncio.Queue[tuple[SessionKey, Call, asyncio.Future[Reply | None]]] = asyncio.Queue()
        self._is_started = self._is_ready = False

    def start(self) -> None:
        if not self._is_started:
            self._is_started = True
            self._background.run(self._keep_actor())

    async def ask(self, session: SessionKey, call: Call) -> Reply | None:
        """None if the session's owner must answer."""
        count = self._counts.pop(session, 0) + 1
        if count > _GLANCES_BEFORE_BINDING or not self._is_ready:
            return None
        self._counts[session] = count
        if len(self._counts) > _REMEMBERED_SESSIONS:
            del self._counts[next(iter(self._counts))]
        self._waiting.put_nowait((session, call, reply := asyncio.get_running_loop().create_future()))
        await asyncio.wait([reply], timeout=_PATIENCE_SECONDS)
        return reply.result() if reply.done() else None

    async def _keep_actor(self) -> None:
        actor_class: Any = ray.remote(Glancer)
        options = self._installation.actor_options(new_id("glancer"), this_node(self._installation.settings))
        actor = actor_class.options(**options | {"max_concurrency": 1}).remote(self._installation)
        try:
            await actor.answer.remote([])
            self._is_ready = True
            async with asyncio.TaskGroup() as senders:
                for _ in range(_LOTS_UNDER_WAY):
                    senders.create_task(self._keep_sending(actor))
        except* RayError as deaths:
            log("glancer ended", cause=str(deaths.exceptions[0])[-300:])
        finally:
            self._is_ready = False
            while not self._waiting.empty():
                self._waiting.get_nowait()[2].set_result(None)
            ray.kill(actor)
        await asyncio.sleep(_RESTART_SECONDS)
        self._is_started = False

    async def _keep_sending(self, actor: Any) -> None:
        while True:
            lot = [await self._waiting.get()]
            while len(lot) < _MOST_AT_ONCE and not self._waiting.empty():
                lot.append(self._waiting.get_nowait())
            replies: list[Reply | None] = [None] * len(lot)
            try:
                replies = await actor.answer.remote([(session, call) for session, call, _ in lot])
            finally:
                for (_, _, future), reply in zip(lot, replies, strict=True):
                    future.set_result(reply)

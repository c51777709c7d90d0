"""The warm pool of session actors, and which session each one holds."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.exceptions import RayError

from actors.background import Background
from actors.installation import ACTOR_OPTIONS, Installation
from actors.session_actor import BINDING_SECONDS, SessionActor
from graph_kernels.errors import CodedError
from runtime.ids import new_id
from runtime.jobs.records import Owner
from runtime.telemetry import log
from runtime.tenancy.scope import SessionKey

WARM_ACTORS = 2
_FULL_POOL_WAIT_SECONDS = 5
# Taking an actor from a session used this recently shows that the pool is too small.
_IN_USE_SECONDS = 2 * BINDING_SECONDS


@dataclass(eq=False)
class Slot:
    actor: Any
    owner: Owner | None = None
    # When the binding was last given or renewed, or the actor was last freed.
    touched_at: float = field(default_factory=time.monotonic)


class Pool:
    def __init__(
        self,
        installation: Installation,
        pinned: Callable[[], set[str]],
        on_change: Callable[[SessionKey, set[str] | None], None],
    ) -> None:
        """`on_change` gets the jobs that a session's new owner resumed, or None if its owner died."""
        self._installation = installation
        self._settings = installation.settings
        self._pinned = pinned
        self._on_change = on_change
        self._actor_class: Any = ray.remote(SessionActor)
        self._background = Background()
        self.free: list[Slot] = []
        self.bound: dict[SessionKey, Slot] = {}
        # A session that is being bound or unbound. One change at a time keeps it to one owner.
        self._changing: dict[SessionKey, asyncio.Event] = {}
        self.warm = asyncio.Event()
        self._size = 0
        self._starting = 0
        self._grow()

    async def bind(self, session: SessionKey) -> tuple[Any, Owner]:
        await self._settled(session)
        slot = self.bound.get(session)
        if slot is None:
            self._changing[session] = asyncio.Event()
            try:
                slot = await self._adopt(session)
            finally:
                self._changing.pop(session).set()
        assert slot.owner
        return slot.actor, slot.owner

    def holds(self, session: SessionKey) -> bool:
        return session in self.bound and session not in self._changing

    def renew(self, owner: Owner) -> bool:
        slot = self.bound.get(owner.session)
        if slot is None or slot.owner != owner:
            return False
        slot.touched_at = time.monotonic()
        return True

    async def evict(self, session: SessionKey) -> None:
        """Unbinds the session, ending any work that it has."""
        await self._settled(session)
        if (slot := self.bound.get(session)) and await self._unbind(session, idle_seconds=None):
            self._free(slot)

    async def shrink(self) -> None:
        idle_seconds = self._settings.session_idle_seconds
        long_ago = time.monotonic() - idle_seconds
        for session, slot in list(self.bound.items()):
            if (
                slot.touched_at < long_ago
                and self._may_unbind(session, slot)
                and await self._unbind(session, idle_seconds)
            ):
                self._free(slot)
        while len(self.free) > WARM_ACTORS and self.free[0].touched_at < long_ago:
            ray.kill(self.free.pop(0).actor)

    async def _settled(self, session: SessionKey) -> None:
        while session in self._changing:
            await self._changing[session].wait()

    async def _adopt(self, session: SessionKey) -> Slot:
        while True:
            slot = await self._take()
            try:
                adopted = await slot.actor.adopt.remote(session)
            except RayError:
                ray.kill(slot.actor)
                continue
            if isinstance(adopted, CodedError):
                self._free(slot)
                raise adopted
            slot.owner, job_ids = adopted
            slot.touched_at = time.monotonic()
            self.bound[session] = slot
            self._on_change(session, job_ids)
            return slot

    async def _take(self) -> Slot:
        """A free actor, or else that of the session least recently used."""
        give_up_at = time.monotonic() + _FULL_POOL_WAIT_SECONDS
        while not self.free:
            for session, slot in sorted(self.bound.items(), key=lambda item: item[1].touched_at):
                if self._may_unbind(session, slot) and await self._unbind(session, idle_seconds=0):
                    if time.monotonic() - slot.touched_at < _IN_USE_SECONDS:
                        self._grow()
                    return slot
            self._grow()
            if time.monotonic() > give_up_at and not self._starting:
                message = "Every session actor is busy (GRAPHRAY_MAX_SESSION_ACTORS). Try again shortly."
                raise CodedError("UNAVAILABLE", message)
            await asyncio.sleep(0.004)
        return self.free.pop()

    def _may_unbind(self, session: SessionKey, slot: Slot) -> bool:
        return (
            self.bound.get(session) is slot
            and session not in self._changing
            and session.id not in self._pinned()
        )

    async def _unbind(self, session: SessionKey, idle_seconds: float | None) -> bool:
        slot = self.bound[session]
        self._changing[session] = asyncio.Event()
        try:
            if idle_seconds is None:
                await slot.actor.wipe.remote()
            elif not await slot.actor.passivate.remote(idle_seconds):
                return False
            del self.bound[session]
            slot.owner = None
            return True
        except RayError:
            ray.kill(slot.actor)
            return False
        finally:
            self._changing.pop(session).set()

    def _free(self, slot: Slot) -> None:
        slot.touched_at = time.monotonic()
        self.free.append(slot)

    def top_up(self) -> None:
        while self._size < min(WARM_ACTORS, self._settings.max_session_actors):
            self._start_actor()

    def _grow(self) -> None:
        # One at a time, since a start takes most of a second of a core.
        if not self._starting and self._size < self._settings.max_session_actors:
            self._start_actor()

    def _start_actor(self) -> None:
        self._size += 1
        self._starting += 1
        name = new_id("actor")
        self._background.run(
            self._keep(
                Slot(self._actor_class.options(name=name, **ACTOR_OPTIONS).remote(self._installation, name))
            )
        )

    async def _keep(self, slot: Slot) -> None:
        try:
            try:
                await slot.actor.ready.remote()
            finally:
                self._starting -= 1
            self._free(slot)
            self.warm.set()
            await slot.actor.outlive.remote()
        except RayError as death:
            log("session actor ended", cause=str(death)[-300:])
        ray.kill(slot.actor)
        self._size -= 1
        if slot in self.free:
            self.free.remove(slot)
        self.top_up()
        if slot.owner:
            await self._bury(slot.owner.session, slot)

    async def _bury(self, session: SessionKey, slot: Slot) -> None:
        await self._settled(session)
        if self.bound.get(session) is not slot:
            return
        del self.bound[session]
        self._changing[session] = asyncio.Event()
        # An actor on a lost node may answer on until its binding lapses.
        await asyncio.sleep(slot.touched_at + BINDING_SECONDS - time.monotonic())
        self._on_change(session, None)
        self._changing.pop(session).set()

"""The warm pool of session actors, and which session each one holds."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import ray
from ray.exceptions import RayError

from actors.background import Background
from actors.installation import Installation
from actors.session_actor import BINDING_SECONDS, SessionActor
from graph_kernels.errors import CodedError
from runtime.ids import new_id
from runtime.jobs.records import Owner
from runtime.scheduling.admission import Admission
from runtime.scheduling.placement import Node, Placement, least_crowded
from runtime.telemetry import log
from runtime.tenancy.scope import SessionKey

WARM_ACTORS = 2
_FULL_POOL_WAIT_SECONDS = 5
_RETRY_SECONDS = 0.01
# The pool is too small if a caller waits this long for an actor,
_LONG_WAIT_SECONDS = 0.5
# or if a session comes back before this many others have been passivated after it.
_REMEMBERED_PASSIVATIONS = 64


class Binding(NamedTuple):
    # A name, because a handle costs a millisecond to send.
    actor_name: str
    owner: Owner


@dataclass(eq=False)
class Slot:
    name: str
    actor: Any
    owner: Owner | None = None
    # When the binding was last given or renewed, or the actor was last freed.
    touched_at: float = field(default_factory=time.monotonic)
    busy_until: float = 0
    is_offered: bool = False


class Pool:
    def __init__(
        self,
        installation: Installation,
        admission: Admission,
        placement: Placement,
        on_change: Callable[[SessionKey, set[str]], None],
    ) -> None:
        """`on_change` gets a session whose owner has changed or gone, and the jobs that were resumed."""
        self._installation = installation
        self._settings = installation.settings
        self._admission = admission
        self._placement = placement
        self._nodes: dict[str, Node] = {}
        self._on_change = on_change
        self._actor_class: Any = ray.remote(SessionActor)
        self._background = Background()
        self.free: list[Slot] = []
        self.bound: dict[SessionKey, Slot] = {}
        self.warm = asyncio.Event()
        # A session that is being bound or unbound. One change at a time keeps it to one owner.
        self._changing: dict[SessionKey, asyncio.Event] = {}
        self._passivated: deque[SessionKey] = deque(maxlen=_REMEMBERED_PASSIVATIONS)
        self._choosing = asyncio.Lock()
        self._starting = 0
        self._grow()

    def holds(self, session: SessionKey) -> bool:
        return session in self.bound and session not in self._changing

    async def bind(self, session: SessionKey) -> Binding:
        await self._settled(session)
        if (slot := self.bound.get(session)) and slot.owner:
            return Binding(slot.name, slot.owner)
        if session in self._passivated:
            self._grow()
        asked_at = time.monotonic()
        with self._change(session):
            while True:
                if binding := await self._offer(await self._choose(asked_at), session):
                    return binding

    async def actor_of(self, session: SessionKey) -> Any:
        await self._settled(session)
        return self.bound[session].actor if session in self.bound else None

    def renew(self, owner: Owner) -> bool:
        slot = self.bound.get(owner.session)
        if slot is None or slot.owner != owner:
            return False
        slot.touched_at = time.monotonic()
        return True

    async def evict(self, session: SessionKey) -> None:
        """Unbinds the session, ending any work that it has."""
        await self._settled(session)
        if slot := self.bound.get(session):
            await self._unbind(slot, session, slot.actor.wipe.remote())
        if session not in self.bound:
            self._on_change(session, set())

    async def shrink(self) -> None:
        idle_seconds = self._settings.session_idle_seconds
        long_ago = time.monotonic() - idle_seconds
        for session, slot in list(self.bound.items()):
            if slot.touched_at < long_ago and self.holds(session) and self.bound[session] is slot:
                await self._unbind(slot, session, slot.actor.passivate.remote(idle_seconds))
        while len(self.free) > WARM_ACTORS and self.free[0].touched_at < long_ago:
            ray.kill(self.free.pop(0).actor)

    def top_up(self) -> None:
        while len(self._nodes) < min(WARM_ACTORS, self._settings.max_session_actors):
            self._start_actor()

    async def _settled(self, session: SessionKey) -> None:
        while session in self._changing:
            await self._changing[session].wait()

    @contextmanager
    def _change(self, session: SessionKey) -> Iterator[None]:
        self._changing[session] = asyncio.Event()
        try:
            yield
        finally:
            self._changing.pop(session).set()

    async def _choose(self, asked_at: float) -> Slot:
        """A free actor, or else that of the session least needed. Callers take turns."""
        async with self._choosing:
            while not self.free:
                now = time.monotonic()
                if now - asked_at > _FULL_POOL_WAIT_SECONDS and not self._starting:
                    message = "Every session actor is busy (GRAPHRAY_MAX_SESSION_ACTORS). Try again shortly."
                    raise CodedError("UNAVAILABLE", message)
                if now - asked_at > _LONG_WAIT_SECONDS:
                    self._grow()
                if slot := self._least_needed(now):
                    return slot
                await asyncio.sleep(min(_RETRY_SECONDS, 0.001 + (now - asked_at) / 20))
            return self.free.pop()

    def _least_needed(self, now: float) -> Slot | None:
        """Idle sessions go before those with queued jobs, and those with running jobs never."""
        pinned = {ticket.session for ticket in self._admission.running.values()} | self._changing.keys()
        queued = {ticket.session for ticket in self._admission.waiting.values()}
        candidates = [key for key, slot in self.bound.items() if key not in pinned and slot.busy_until <= now]

        def need(key: SessionKey) -> tuple[bool, float]:
            return key in queued, self.bound[key].touched_at

        return self.bound[min(candidates, key=need)] if candidates else None

    async def _offer(self, slot: Slot, session: SessionKey) -> Binding | None:
        """One message passivates the actor's session, if it has one, and has it adopt this one."""
        previous = slot.owner.session if slot.owner else None
        with self._change(previous) if previous else nullcontext():
            slot.is_offered = True
            try:
                adopted = await slot.actor.adopt.remote(session)
            except RayError:
                adopted = None
                ray.kill(slot.actor)
            slot.is_offered = False
            if adopted is None:
                slot.busy_until = time.monotonic() + _RETRY_SECONDS
                return None
            if previous:
                del self.bound[previous]
                self._passivated.append(previous)
        if isinstance(adopted, CodedError):
            self._free(slot)
            raise adopted
        owner, job_ids = adopted
        slot.owner, slot.touched_at = owner, time.monotonic()
        slot.busy_until = slot.touched_at + _RETRY_SECONDS
        self.bound[session] = slot
        self._on_change(session, job_ids)
        return Binding(slot.name, owner)

    async def _unbind(self, slot: Slot, session: SessionKey, has_let_go: Awaitable[bool]) -> None:
        with self._change(session):
            try:
                if await has_let_go:
                    del self.bound[session]
                    self._free(slot)
            except RayError:
                ray.kill(slot.actor)

    def _free(self, slot: Slot) -> None:
        slot.owner, slot.touched_at = None, time.monotonic()
        self.free.append(slot)

    def _grow(self) -> None:
        # One at a time, since a start takes most of a second of a core.
        if not self._starting and len(self._nodes) < self._settings.max_session_actors:
            self._start_actor()

    def _start_actor(self) -> None:
        self._starting += 1
        name = new_id("actor")
        node = self._nodes[name] = least_crowded(self._placement.cores, self._nodes.values())
        options = self._installation.actor_options(name, node)
        actor = self._actor_class.options(**options).remote(self._installation, name)
        self._background.run(self._keep(Slot(name, actor)))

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
        del self._nodes[slot.name]
        self.top_up()
        await self._bury(slot)

    async def _bury(self, slot: Slot) -> None:
        # An answer that the actor sent before it died may still change what the slot holds.
        while slot.is_offered or (slot.owner and slot.owner.session in self._changing):  # noqa: ASYNC110
            await asyncio.sleep(_RETRY_SECONDS)
        if slot in self.free:
            self.free.remove(slot)
        if slot.owner:
            session = slot.owner.session
            with self._change(session):
                del self.bound[session]
                # An actor on a lost node may answer on until its binding lapses.
                await asyncio.sleep(slot.touched_at + BINDING_SECONDS - time.monotonic())
                self._on_change(session, set())

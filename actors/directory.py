"""The one actor that knows where each session lives and whose turn it is.

It keeps nothing that the store cannot give back. Session actors die with it, and when Ray restarts it, it
wakes the sessions that have unfinished jobs.
"""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import Any

import ray
from ray.exceptions import RayError

from actors.background import Background, repeat
from actors.installation import DIRECTORY_NAME, Installation, on_node
from actors.nodes import ask_for_cores, cores_and_gpus, free_reservations, tidy_node
from actors.pool import Binding, Pool
from actors.session_actor import BINDING_SECONDS
from actors.tasks import lane_options
from actors.warmth import Warmth
from graph_kernels.errors import CodedError
from runtime.jobs.records import Owner
from runtime.nebula.sweep import sweep_copies
from runtime.scheduling.admission import Admission, Capacity, Lane, Ticket
from runtime.scheduling.placement import Node, Placement
from runtime.store import jobs, receipts, retention, sessions
from runtime.store.database import Database, database_url
from runtime.store.sweep import sweep_blobs, tidy_machine
from runtime.telemetry import start_telemetry
from runtime.tenancy.scope import SessionKey

_RECOVERY_SECONDS = 1
_SWEEP_SECONDS = 600
# Far longer than any upload stays silent.
_STAGING_SECONDS = 3600


class Directory:
    """Refusals are returned, not raised: Ray would wrap them in a traceback."""

    def __init__(self, installation: Installation, server_started_at: float) -> None:
        installation = self._installation = installation.on_this_machine()
        settings = self._settings = installation.settings
        start_telemetry(settings)
        # The other workers and actors wait for this, so as not to slow the start.
        self._is_serving = asyncio.Event()
        if ray.get_runtime_context().was_current_actor_reconstructed:
            self._is_serving.set()
            # The bindings that the previous directory gave must lapse first.
            time.sleep(BINDING_SECONDS)
        self._blobs = installation.blobs
        self._database = Database(database_url(settings))
        self._server_started_at = server_started_at
        self._store_lock = self._database.hold_for_serving() if installation.is_spread else None
        cores, gpus = cores_and_gpus(installation)
        self._placement = Placement(cores, settings.job_memory_bytes)
        self._admission = Admission(self._capacity(gpus))
        self._cores_asked_for = 0
        self._turns: dict[str, asyncio.Event] = {}
        self._admitted: Counter[str] = Counter()
        self._waking: set[SessionKey] = set()
        self._background = Background()
        self._pool = Pool(installation, self._admission, self._placement, self._on_new_owner)
        self._warmth = Warmth(installation, self._placement)
        self._first_worker = asyncio.create_task(self._warmth.fill(Lane.SMALL, at_most=1))
        self._seeded = asyncio.Event()
        self._background.run(self._keep_house())
        self._background.run(self._serve_agents())

    async def ready(self) -> None:
        """Each replica asks this before it listens. Returns when there is one warm worker and one actor."""
        await asyncio.shield(self._first_worker)
        await self._pool.warm.wait()
        await self._seeded.wait()

    async def begin_serving(self) -> None:
        self._is_serving.set()

    async def bind(self, session: SessionKey) -> Binding | CodedError:
        try:
            if session not in self._pool.bound:
                # Asking for a session that is unknown or another's must not cost anyone their actor.
                await self._database.peek(sessions.get, session)
            return await self._pool.bind(session)
        except CodedError as refusal:
            return refusal

    async def renew(self, owner: Owner) -> bool:
        return self._pool.renew(owner)

    async def evict(self, session: SessionKey) -> None:
        """Takes the session from its actor and ends its work. Whatever the store still holds is recovered."""
        await self._pool.evict(session)

    async def stop_job(self, session: SessionKey, job_id: str) -> None:
        """Enforces a stored cancel. A passivated session runs nothing, so it is not woken for this."""
        if actor := await self._pool.actor_of(session):
            # If the actor has died, its successor finds the cancel in the store.
            with suppress(RayError):
                await actor.stop_job.remote(session, job_id)
        else:
            self._release(job_id)

    async def admit(self, ticket: Ticket, released: list[str]) -> tuple[Node, int] | CodedError:
        """Waits for the job's turn, and returns its node and the threads that it may use."""
        self._release(*released)
        try:
            self._start(self._admission.request(ticket))
        except CodedError as refusal:
            return refusal
        if ticket.job_id in self._admission.waiting:
            await self._turns.setdefault(ticket.job_id, asyncio.Event()).wait()
        # A job that was released while it waited is about to stop.
        return self._placement.place(ticket) if ticket.job_id in self._admission.running else (ticket.home, 1)

    async def lend(self, job_id: str) -> dict[str, int]:
        return self._placement.lend(job_id)

    async def release(self, job_ids: list[str]) -> None:
        self._release(*job_ids)

    async def replace_worker(self, lane: Lane) -> None:
        # The job that lost the worker gives its slot back first.
        await asyncio.sleep(0.2)
        await self._warmth.fill(lane)

    async def figures(self) -> dict[str, dict[str, int]]:
        return {
            "session_actors": {"bound": len(self._pool.bound), "free": len(self._pool.free)},
            "running": {lane: len(self._admission.running_in(lane)) for lane in Lane},
            "waiting": {
                lane: sum(ticket.lane is lane for ticket in self._admission.waiting.values()) for lane in Lane
            },
            "admitted": {lane: self._admitted[lane] for lane in Lane},
        }

    def _capacity(self, gpus: int) -> Capacity:
        return self._placement.capacity(gpus, heavy_sessions=max(1, self._settings.max_session_actors - 2))

    async def _follow_cluster(self) -> None:
        cores, gpus = await asyncio.to_thread(cores_and_gpus, self._installation)
        has_grown = cores.keys() - self._placement.cores.keys()
        self._placement.cores = cores
        self._start(self._admission.resize(self._capacity(gpus)))
        for lane in Lane if has_grown else ():
            self._background.run(self._warmth.fill(lane))
        tickets = (*self._admission.running.values(), *self._admission.waiting.values())
        wanted = min(sum(ticket.lane is Lane.HEAVY for ticket in tickets), self._settings.max_session_actors)
        if wanted != self._cores_asked_for:
            await asyncio.to_thread(ask_for_cores, wanted)
            self._cores_asked_for = wanted

    def _on_new_owner(self, session: SessionKey, resumed: set[str]) -> None:
        self._release(*self._admission.jobs_of(session.id) - resumed)

    def _release(self, *job_ids: str) -> None:
        for job_id in job_ids:
            self._end_wait(job_id)
            if (ticket := self._admission.running.get(job_id)) and ticket.workers > 1:
                self._background.run(self._free_reservations())
        if job_ids:
            self._placement.release(job_ids)
            self._start(self._admission.release(*job_ids))

    async def _free_reservations(self) -> None:
        def is_stale(name: str) -> bool:
            return not any(job_id in name for job_id in list(self._admission.running))

        # A stopped job's Ray Train controller takes a moment to die.
        await asyncio.sleep(_RECOVERY_SECONDS)
        await asyncio.to_thread(free_reservations, is_stale)

    def _start(self, tickets: list[Ticket]) -> None:
        for ticket in tickets:
            self._admitted[ticket.lane] += 1
            self._end_wait(ticket.job_id)
            self._wake(ticket.session)

    def _end_wait(self, job_id: str) -> None:
        if turn := self._turns.pop(job_id, None):
            turn.set()

    def _wake(self, session: SessionKey) -> None:
        async def wake() -> None:
            try:
                await self._pool.bind(session)
            except CodedError:
                # The session is deleted, or will be found again by the next round of recovery.
                self._on_new_owner(session, set())
            finally:
                self._waking.discard(session)

        if session not in self._waking and not self._pool.holds(session):
            self._waking.add(session)
            self._background.run(wake())

    async def _recover(self) -> None:
        """Wakes the sessions with work that nobody is looking after. Doing so twice is harmless."""
        earliest_deadlines = await self._database.read(jobs.sessions_with_work)
        in_queue, now = {ticket.session for ticket in self._admission.waiting.values()}, time.time()
        for session, deadline_at in earliest_deadlines.items():
            if session not in in_queue or deadline_at <= now:
                self._wake(session)
        for ticket in self._admission.running.values():
            self._wake(ticket.session)

    async def _sweep(self) -> None:
        written_before = max(self._server_started_at, time.time() - _STAGING_SECONDS)
        await self._database.write(receipts.expire)
        expired_before = time.time() - self._settings.retention_seconds
        await asyncio.to_thread(retention.expire, self._database, self._blobs, expired_before)
        self._background.run(self._free_reservations())
        if self._settings.storage_url:
            # The bucket's clock is not ours, so no start of a server shortens the wait.
            await asyncio.to_thread(sweep_blobs, self._database, self._blobs, time.time() - _STAGING_SECONDS)
        if self._installation.is_spread:
            tidy: Any = ray.remote(**lane_options(Lane.HEAVY))(tidy_node)
            tasks = (tidy.options(**on_node(node)) for node in self._placement.cores)
            await asyncio.gather(*(task.remote(self._installation, written_before) for task in tasks))
        else:
            cache_bytes = self._settings.cache_bytes
            await asyncio.to_thread(tidy_machine, self._database, self._blobs, written_before, cache_bytes)

    async def _keep_house(self) -> None:
        await self._is_serving.wait()
        self._pool.top_up()
        for lane in Lane:
            self._background.run(self._warmth.fill(lane))
        self._background.run(repeat(self._recover, _RECOVERY_SECONDS))
        self._background.run(repeat(self._pool.shrink, _RECOVERY_SECONDS))
        if self._installation.is_spread:
            self._background.run(repeat(self._follow_cluster, _RECOVERY_SECONDS))
        self._background.run(repeat(self._sweep, _SWEEP_SECONDS))
        if self._settings.graph_storage_backend == "nebula":
            sweep = partial(asyncio.to_thread, sweep_copies, self._database, self._settings)
            self._background.run(repeat(sweep, _SWEEP_SECONDS))

    async def _serve_agents(self) -> None:
        # Imported while the first worker starts.
        from runtime.callbacks.sender import Sender
        from runtime.registry.folder import POLL_SECONDS, FolderWatch

        watch = FolderWatch(self._settings, self._database)

        async def poll_folder() -> None:
            try:
                await watch.poll()
            finally:
                self._seeded.set()

        self._background.run(repeat(poll_folder, POLL_SECONDS))
        await repeat(Sender(self._settings, self._database).run, _RECOVERY_SECONDS)


def start_directory(installation: Installation) -> Any:
    directory_class: Any = ray.remote(Directory)
    options = installation.actor_options(DIRECTORY_NAME, lasting=True)
    return directory_class.options(**options).remote(installation, time.time())

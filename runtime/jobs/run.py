"""One job, from its record to its end: wait for the lease, wait for a turn, attempt, commit."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any, TypeVar

from graph_kernels.errors import CodedError
from runtime.faults import explain
from runtime.ids import new_token
from runtime.jobs.attempts import execute
from runtime.jobs.ports import WorkerLost
from runtime.jobs.records import Attempt, Job, Outcome
from runtime.jobs.request import Request
from runtime.jobs.states import Status
from runtime.replies import Reply
from runtime.scheduling.admission import Lane, Ticket
from runtime.sessions.graphs import OpenGraphs
from runtime.sessions.held import HeldSession
from runtime.store import commits
from runtime.store.database import StoreUnavailable
from runtime.store.sessions import Fenced
from runtime.telemetry import log, span, traceparent
from runtime.tenancy.quotas import Quotas
from runtime.tools.declaration import Cost

Value = TypeVar("Value")

# Roughly 50 ms on one core.
SMALL_WORK = 400_000
# A job that the estimate called small, and that is still running after this, moves to the heavy lane.
SMALL_LANE_SECONDS = 5.0
# Allowed instead where its worker must first load the kernels. Ending that worker would only start another.
COLD_WORKER_SECONDS = 60.0
CANCEL_POLL_SECONDS = 1.0

# After these the owner cannot tell what the store holds, so it gives the session up to be recovered.
OWNERSHIP_LOST = (Fenced, StoreUnavailable)


class _OutstayedLane(WorkerLost):
    pass


class JobRun:
    def __init__(self, held: HeldSession, request: Request, recovered: tuple[Job, Quotas] | None) -> None:
        self.request = request
        self.has_lease = asyncio.Event()
        self.awaits_turn = False
        self.follow_up: tuple[str, dict[str, Any]] | None = None
        # Resolves once the job is in the store, which it must be before anyone is given its id.
        self.stored: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._held = held
        self._workers = held.services.workers
        self._recovered = recovered
        self._is_stopped = False
        self._timer: asyncio.Timeout | None = None
        self._stay: asyncio.Timeout | None = None

    def stop(self) -> None:
        """Interrupts the job. The store decides whether that was a cancel or its deadline."""
        self._is_stopped = True
        if self._timer and not self._timer.expired():
            self._timer.reschedule(0)

    def bear_with_cold_worker(self) -> None:
        if self._stay and self._stay.when() and not self._stay.expired():
            self._stay.reschedule(asyncio.get_running_loop().time() + COLD_WORKER_SECONDS)

    async def run(self) -> Reply:
        call = self.request.call
        with span(f"job {call.tool}", call.traceparent, job_id=call.job_id):
            defaults = self._held.services.settings.quotas
            self.job, quotas = self._recovered or await self._held.write(commits.submit, call, defaults)
            self.stored.set_result(None)
            if not self.job.has_ended:
                await self._run_to_end(quotas)
                job = self.job
                if self._recovered:
                    # It kept its place in the queue, and may have ended without asking for it again.
                    self._workers.release(job.id)
                if call.staged_blob and job.status is not Status.DONE:
                    self._held.services.blobs.remove(job.session.id, [call.staged_blob])
                log(
                    "job ended",
                    tenant=job.session.scope.tenant,
                    job_id=job.id,
                    tool=job.tool,
                    status=job.status,
                )
        return self.job.answer

    async def _run_to_end(self, quotas: Quotas) -> None:
        try:
            await self._unless_stopped(self.has_lease.wait())
            if not self.request.was_sought and (reply := await self._held.answer_at_hand(self.request)):
                if await self._start(self._next_attempt(threads=0)):
                    self.job = await self._held.finish(self.job, Outcome(reply, cpu_seconds=0))
            elif self.request.tool.cost is Cost.MANIFEST:
                if await self._start(attempt := self._next_attempt(threads=1)):
                    graphs = OpenGraphs(self._held.services.blobs, may_build=False)
                    run = asyncio.to_thread(execute, self.request.tool, attempt, graphs)
                    await self._commit(attempt, await run)
            else:
                await self._run_on_workers(quotas)
        except OWNERSHIP_LOST:
            raise
        except TimeoutError:
            message = "The call reached its deadline (deadline_seconds) and was stopped. It changed nothing."
            await self._fail(CodedError("DEADLINE_EXCEEDED", message))
        except Exception as error:
            await self._fail(explain(error))

    async def _run_on_workers(self, quotas: Quotas) -> None:
        request = self.request
        estimate = request.tool.estimate(request.arguments, self._held.manifest)
        lane = Lane.SMALL if estimate.work <= SMALL_WORK and not estimate.gpus else Lane.HEAVY
        while not self.job.has_ended:
            needs = (estimate.memory_within(self._held.services.settings.job_memory_bytes), estimate.gpus)
            ticket = Ticket(
                self.job.id, self.job.session, lane, quotas, request.access, *needs, workers=estimate.workers
            )
            try:
                attempt = self._next_attempt(await self._admit(ticket), estimate.gpus)
                await self._commit(attempt, await self._attempt(attempt, lane))
            except WorkerLost as loss:
                self.job = await self._held.write(commits.interrupt, self.job.id, request.call.interruption)
                lane = Lane.HEAVY if isinstance(loss, _OutstayedLane) else lane
            finally:
                # A session that is passivated while it waits keeps its place in the queue.
                if not self.awaits_turn:
                    self._workers.release(self.job.id)

    async def _admit(self, ticket: Ticket) -> int:
        self.awaits_turn = True
        try:
            threads = await self._unless_stopped(self._workers.admit(ticket))
        except Exception:
            self.awaits_turn = False
            raise
        self.awaits_turn = False
        return threads

    def _next_attempt(self, threads: int, gpus: int = 0) -> Attempt:
        call = self.request.call._replace(traceparent=traceparent())
        generation = self.job.generation + 1
        return Attempt(call, self.job.session, generation, self._held.manifest, new_token(), threads, gpus)

    async def _start(self, attempt: Attempt) -> bool:
        self.job = await self._held.write(commits.start, self.job.id, attempt.threads, attempt.gpus)
        return self.job.status is Status.RUNNING

    async def _attempt(self, attempt: Attempt, lane: Lane) -> Outcome:
        # A worker only stages, so it need not wait for its start to be stored. But only that record
        # keeps the next owner from running a job again.
        is_started = not attempt.call.repeatable
        if is_started and not await self._start(attempt):
            raise TimeoutError
        working = asyncio.create_task(self._work(attempt, lane))
        watching = asyncio.create_task(self._watch_for_cancel())
        try:
            if not is_started and not await self._start(attempt):
                self.stop()
            return await asyncio.shield(working)
        except BaseException:
            working.cancel()
            await asyncio.gather(working, return_exceptions=True)
            self._discard(attempt)
            raise
        finally:
            watching.cancel()

    async def _work(self, attempt: Attempt, lane: Lane) -> Outcome:
        stay = asyncio.timeout(SMALL_LANE_SECONDS if lane is Lane.SMALL else None)
        try:
            async with stay as self._stay:
                return await self._unless_stopped(self._workers.run(attempt, lane))
        except TimeoutError as timeout:
            raise (_OutstayedLane() if stay.expired() else timeout) from None
        finally:
            self._stay = None

    async def _commit(self, attempt: Attempt, outcome: Outcome) -> None:
        head = attempt.manifest.head if self.request.touches_graph else None
        try:
            cache_key = None if outcome.reply.failed else self.request.cache_key(attempt.manifest)
            self.job = await self._held.finish(self.job, outcome, head, cache_key)
        except StoreUnavailable:
            # The commit may have happened, so what was staged stays.
            raise
        except Fenced:
            self._discard(attempt)
            raise
        except CodedError as refusal:
            await self._fail(refusal, outcome.cpu_seconds)
        if self.job.status is not Status.DONE:
            self._discard(attempt)
        else:
            self.follow_up = outcome.changes.follow_up

    async def _fail(self, error: CodedError, cpu_seconds: float | None = None) -> None:
        self.job = await self._held.finish(self.job, Outcome(Reply.failure(error), cpu_seconds=cpu_seconds))

    def _discard(self, attempt: Attempt) -> None:
        self._held.services.blobs.remove_staged(attempt.session.id, attempt.token)

    async def _unless_stopped(self, step: Awaitable[Value]) -> Value:
        """Only waits are interrupted, never a write to the store."""
        remaining = self.request.call.deadline_at - time.time()
        try:
            async with asyncio.timeout(0 if self._is_stopped else remaining) as self._timer:
                value = await step
        finally:
            self._timer = None
        if remaining <= 0:
            raise TimeoutError
        return value

    async def _watch_for_cancel(self) -> None:
        """The replica that stored a cancel may die before it can say so."""
        with suppress(Fenced):
            while True:
                await asyncio.sleep(CANCEL_POLL_SECONDS)
                with suppress(StoreUnavailable):
                    if not await self._held.services.database.read(
                        commits.may_continue, self._held.owner, self.job.id
                    ):
                        break
        self.stop()

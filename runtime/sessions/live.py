"""A session while it has an owner: it grants leases, answers look-ups and runs jobs."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from graph_kernels.errors import CodedError
from runtime.faults import explain
from runtime.ids import new_id
from runtime.jobs.progress import Metrics
from runtime.jobs.records import Call, Job, Outcome
from runtime.jobs.request import Request
from runtime.jobs.run import OWNERSHIP_LOST, JobRun
from runtime.replies import Reply
from runtime.scheduling.conflicts import Leases
from runtime.sessions.held import HeldSession
from runtime.sessions.services import Services
from runtime.store import commits
from runtime.store.receipts import check_same_request
from runtime.store.sessions import Fenced
from runtime.tenancy.quotas import Quotas
from runtime.tenancy.scope import SessionKey


class NotOwner(Exception):
    """The session is no longer here. The call can safely be sent to its next owner."""


class LiveSession:
    def __init__(self, held: HeldSession, on_lost: Callable[[], None]) -> None:
        self.owner = held.owner
        self.last_used = time.monotonic()
        self.is_open = True
        self._held = held
        self._on_lost = on_lost
        self._leases = Leases()
        self._runs: dict[str, tuple[JobRun, asyncio.Task[Reply | None]]] = {}

    @classmethod
    async def adopt(
        cls, services: Services, session: SessionKey, on_lost: Callable[[], None]
    ) -> "LiveSession":
        """Becomes the owner, and resumes the jobs that had not ended. `on_lost` asks for a new owner."""
        adopted = await services.database.write(commits.adopt, session, services.settings.quotas)
        live = cls(HeldSession(services, adopted.owner, adopted.manifest), on_lost)
        requests = []
        for job, call in adopted.queued:
            try:
                requests.append((Request.of(call, services.catalog), job))
            except CodedError as queued_by_another_release:
                await live._held.finish(job, Outcome(Reply.failure(queued_by_another_release)))
        for request, job in requests:
            live._begin(request, (job, adopted.quotas))
        return live

    @property
    def job_ids(self) -> set[str]:
        return set(self._runs)

    @property
    def is_pinned(self) -> bool:
        """Only executing work pins a session. The directory wakes it again when a queued job's turn comes."""
        runs = [run for run, _ in self._runs.values()]
        return any(not run.stored.done() or (run.has_lease.is_set() and not run.awaits_turn) for run in runs)

    async def call(self, call: Call, wait: float) -> Reply:
        """The call's answer or, after `wait` seconds, its job."""
        answer = await self._answer_or_request(call)
        if isinstance(answer, Reply):
            return answer
        if not self.is_open:
            raise NotOwner
        if call.only_at_hand:
            return Reply.pending(call.job_id, "unasked")
        if call.job_id not in self._runs:
            self._begin(answer)
        try:
            return await self._await_answer(call, wait)
        except CodedError as conflict:
            return Reply.failure(conflict)

    def stop_job(self, job_id: str) -> None:
        if job_id in self._runs:
            self._runs[job_id][0].stop()

    def bear_with_cold_worker(self, job_id: str) -> None:
        if job_id in self._runs:
            self._runs[job_id][0].bear_with_cold_worker()

    async def report(
        self, job_id: str, generation: int, progress: float, message: str, metrics: Metrics | None = None
    ) -> None:
        try:
            if job_id in self._runs:
                await self._held.write(commits.report, job_id, generation, progress, message, metrics)
        except OWNERSHIP_LOST:
            self._give_up()

    async def close(self) -> None:
        """Ends all work here. Jobs stay in the store as they are, for the next owner."""
        self.is_open = False
        tasks = [task for _, task in self._runs.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _answer_or_request(self, call: Call) -> Reply | Request:
        self.last_used = time.monotonic()
        try:
            request = Request.of(call, self._held.services.catalog)
            if call.as_job or call.job_id in self._runs or not self._leases.would_grant(request.access):
                return request
            return await self._held.answer_at_hand(request) or request._replace(was_sought=True)
        except Exception as error:
            return Reply.failure(explain(error))

    def _begin(self, request: Request, recovered: tuple[Job, Quotas] | None = None) -> None:
        job_id = request.call.job_id
        run = JobRun(self._held, request, recovered)
        if self._leases.request(job_id, request.access):
            run.has_lease.set()
        if request.named_version is not None:
            self._held.versions_in_use[job_id] = request.named_version
        self._runs[job_id] = (run, asyncio.create_task(self._see_through(run)))

    async def _see_through(self, run: JobRun) -> Reply | None:
        job_id = run.request.call.job_id
        try:
            return await run.run()
        except Exception as error:
            # Past this point the job is, or may be, in the store, where only a new owner will find it.
            if run.stored.done() or isinstance(error, OWNERSHIP_LOST):
                self._give_up()
            if isinstance(error, Fenced):
                return None
            failure = Reply.failure(explain(error))
            return None if run.stored.done() else failure
        finally:
            self.last_used = time.monotonic()
            del self._runs[job_id]
            self._held.versions_in_use.pop(job_id, None)
            # A job that was given up has not ended, so those behind it must go on waiting.
            for granted in self._leases.release(job_id) if self.is_open else ():
                self._runs[granted][0].has_lease.set()
            if run.follow_up and self.is_open:
                self._follow_up(*run.follow_up)

    def _follow_up(self, tool: str, arguments: dict[str, Any]) -> None:
        calls = (run.request.call for run, _ in self._runs.values())
        if not any((call.tool, call.arguments) == (tool, arguments) for call in calls):
            deadline_at = time.time() + self._held.services.settings.call_deadline_seconds
            call = Call(new_id("job"), tool, arguments, deadline_at, as_job=True)
            self._begin(Request.of(call, self._held.services.catalog))

    async def _await_answer(self, call: Call, wait: float) -> Reply:
        run, task = self._runs[call.job_id]
        check_same_request(run.request.call.fingerprint, call.fingerprint)
        either: list[asyncio.Future[Any]] = [run.stored, task]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if wait > 0 and not task.done():
            await asyncio.wait([task], timeout=wait)
        if task.done() and not task.cancelled() and (reply := task.result()):
            return reply
        if not run.stored.done():
            raise NotOwner
        return run.job.answer

    def _give_up(self) -> None:
        if self.is_open:
            self.is_open = False
            self._on_lost()

"""One session's jobs as any replica sees them: through the store, without waking the session."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from graph_kernels.errors import CodedError
from runtime.config import Settings
from runtime.jobs.ports import Owners
from runtime.jobs.records import Job
from runtime.jobs.states import Status
from runtime.jobs.watcher import Watcher
from runtime.replies import Reply
from runtime.store import events, jobs, sessions
from runtime.store.database import Database
from runtime.tenancy.scope import SessionKey

MAX_WAIT_SECONDS = 3600
_UPDATES_A_REPLY = 25
_CONFIRMATION_SECONDS = 5


@dataclass(frozen=True)
class JobDesk:
    session: SessionKey
    database: Database
    watcher: Watcher
    owners: Owners
    settings: Settings

    async def watch(
        self, job_id: str, wait: float, after_seq: int | None = None
    ) -> tuple[Job, list[events.Event]]:
        """The job and its updates, once it has ended, has an update after `after_seq`, or time is up."""

        def look(connection: sa.Connection) -> tuple[int, Job, list[events.Event]]:
            last_seq = sessions.get(connection, self.session).last_seq
            job = jobs.get(connection, self.session, job_id)
            return (
                last_seq,
                job,
                events.after(connection, self.session, after_seq or 0, _UPDATES_A_REPLY, job_id),
            )

        give_up_at = time.monotonic() + min(wait, MAX_WAIT_SECONDS)
        while True:
            last_seq, job, updates = await self.database.read(look)
            remaining = give_up_at - time.monotonic()
            if job.has_ended or (updates and after_seq is not None) or remaining <= 0:
                return job, updates
            await self.watcher.wait(self.session.id, last_seq, remaining)

    async def result(self, job_id: str, wait: float) -> Reply:
        """The final output. A job that answers with another job is followed."""
        give_up_at = time.monotonic() + wait
        followed = {job_id}
        while True:
            job, _ = await self.watch(job_id, give_up_at - time.monotonic())
            if job.has_ended and job.reply is None:
                raise CodedError("JOB_OUTPUT_MISSING", f"The job {job.id} ended without output.")
            if job.status is not Status.DONE or not (job_id := job.answer.next_job_id() or ""):
                return job.answer
            if job_id in followed:
                raise CodedError("JOB_CYCLE", f"The job {job.id} waits for {job_id}, which waits for it.")
            followed.add(job_id)

    async def cancel(self, job_id: str) -> Job:
        """Stores the cancel, has it enforced, and waits briefly for the confirmation."""
        job = await self.database.write(jobs.request_cancel, self.session, job_id)
        if job.status in (Status.CANCELLING, Status.CANCELLED):
            await self.owners.stop_job(self.session, job_id)
        return (await self.watch(job_id, _CONFIRMATION_SECONDS))[0]

    async def stop(self, job_ids: Iterable[str]) -> None:
        await asyncio.gather(*map(self.cancel, job_ids))

    async def page(self, status: Status | None, offset: int, limit: int) -> tuple[list[Job], int]:
        return await self.database.read(jobs.page, self.session, status, offset, limit)

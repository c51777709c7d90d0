"""Watching and cancelling jobs. None of these waits for a lease."""

from typing import Any

from pydantic import BaseModel, Field

from runtime.jobs.desk import MAX_WAIT_SECONDS, JobDesk
from runtime.jobs.records import Job
from runtime.jobs.states import Status
from runtime.replies import Reply
from runtime.tools.declaration import Arguments, Cost, Result, tool
from runtime.tools.fields import Real, Whole
from runtime.tools.paging import Paged, Row, page_of


class JobView(BaseModel):
    job_id: str
    tool: str
    status: Status
    progress: float
    message: str | None
    attempts: int
    created_at: float
    started_at: float | None
    finished_at: float | None
    result: dict[str, Any] | None = Field(description="The tool's reply, once the job has ended.")

    @classmethod
    def of(cls, job: Job) -> "JobView":
        result = job.reply.json() if job.reply else None
        return cls(**vars(job), job_id=job.id, attempts=job.generation, result=result)


class JobArguments(Arguments):
    job_id: str


class WaitArguments(JobArguments):
    wait: Real = Field(0, ge=0, description=f"Seconds to wait for the job to end, up to {MAX_WAIT_SECONDS}.")


class StatusArguments(WaitArguments):
    after_seq: Whole | None = Field(
        None, description="Return only later updates. With it, waiting also ends at the next update."
    )


class JobReply(Result):
    job: JobView


class JobStatus(JobReply):
    progress_updates: list[Row]


@tool(Cost.CONTROL)
async def get_job_status(desk: JobDesk, arguments: StatusArguments) -> JobStatus:
    """A job's status and progress and, once it has ended, its result."""
    job, events = await desk.watch(arguments.job_id, arguments.wait, arguments.after_seq)
    updates = [{"seq": event["seq"], **event["data"]} for event in events]
    return JobStatus(job=JobView.of(job), progress_updates=updates)


@tool(Cost.CONTROL, result=Result)
async def get_job_result(desk: JobDesk, arguments: WaitArguments) -> Reply:
    """The reply that the job's tool would have given if waited for, or its `status` until it ends."""
    return await desk.result(arguments.job_id, arguments.wait)


@tool(Cost.CONTROL)
async def cancel_job(desk: JobDesk, arguments: JobArguments) -> JobReply:
    """Stops a job and frees its worker. A cancelled job changes nothing; one that has ended is left alone."""
    return JobReply(job=JobView.of(await desk.cancel(arguments.job_id)))


class JobListArguments(Paged):
    status: Status | None = None
    offset: Whole = 0


class JobList(Result):
    rows: list[Row]
    total: int
    truncated: bool


@tool(Cost.CONTROL)
async def list_jobs(desk: JobDesk, arguments: JobListArguments) -> JobList:
    """The session's jobs, newest first, without their results."""
    jobs, total = await desk.page(arguments.status, arguments.offset, arguments.page_size)
    rows = [JobView.of(job).model_dump(exclude={"result"}) for job in jobs]
    return JobList(**page_of(rows, total, arguments.offset, arguments, max_bytes=7000))

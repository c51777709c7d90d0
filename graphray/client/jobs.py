"""A tool's call, from the request to the answer. An interruption on the way cancels its job."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from graphray.client.errors import GraphrayError, is_interruption
from graphray.client.progress import QUIET_SECONDS
from graphray.client.results import AsyncResult
from graphray.client.tools import ANALYSES, CONTROLS
from graphray.client.wire import Fields, Wire, fields_of, new_token, route, to_json

if TYPE_CHECKING:
    from graphray.client.session import AsyncSession

PENDING = 202
WAIT_SECONDS = 30
# Longer than the server takes to confirm a cancel.
_CANCEL_SECONDS = 10
_ENDED = ("done", "failed", "cancelled")


@dataclass(frozen=True)
class CallOptions:
    use_cache: bool = True
    deadline_seconds: float | None = None


class Call:
    """Sending it again never does the work twice."""

    def __init__(
        self, session: "AsyncSession", tool: str, arguments: Mapping[str, Any], options: CallOptions
    ) -> None:
        self._session = session
        self._tool = tool
        self._arguments = arguments
        self._body = to_json({"arguments": arguments, "deadline_seconds": options.deadline_seconds})
        # A key would make the server store a job even for an answer that it has at hand.
        self._headers = {"Call-Id" if tool in ANALYSES else "Idempotency-Key": new_token()}
        self._headers |= {} if options.use_cache else {"Cache-Control": "no-cache"}

    async def answer(self) -> AsyncResult:
        if self._tool in CONTROLS:
            # These make no job, and the job tools wait for as long as they are asked to.
            fields, _ = await self._send("", timeout=None)
            return AsyncResult(fields, self._session, self._tool, self._arguments)
        wait = QUIET_SECONDS if self._session.wire.progress.is_shown else WAIT_SECONDS
        job = None
        try:
            fields, is_pending = await self._send(f"wait={wait}")
            if not is_pending:
                return AsyncResult(fields, self._session, self._tool, self._arguments)
            job = self._job(fields)
            return await job.result()
        except BaseException as error:
            if is_interruption(error):
                with suppress(GraphrayError):
                    await self._cancel(job)
            raise

    async def start(self) -> "AsyncJob":
        if self._tool in CONTROLS:
            raise GraphrayError("INVALID_ARGUMENT", f"{self._tool} never becomes a job. Call it directly.")
        return self._job((await self._send("respond-async"))[0])

    async def _cancel(self, job: "AsyncJob | None") -> None:
        hurry: Fields = {"once": True, "timeout": _CANCEL_SECONDS}
        if job is None:
            # The server tells the job's id only in its answer, so ask again for one that comes at once.
            fields, is_pending = await self._send("wait=0", **hurry)
            job = self._job(fields) if is_pending else None
        if job:
            await _ask(self._session.wire, self._session.path, "cancel_job", {"job_id": job.id}, **hurry)

    def _job(self, pending: Fields) -> "AsyncJob":
        return AsyncJob(self._session, pending["job_id"], self._tool, self._arguments)

    async def _send(self, preference: str, **options: Any) -> tuple[Fields, bool]:
        path = self._session.path + route("tools", self._tool)
        headers = {**self._headers, "Prefer": preference}
        response = await self._session.wire.send("POST", path, headers=headers, content=self._body, **options)
        return fields_of(response), response.status_code == PENDING


async def _ask(wire: Wire, session_path: str, tool: str, arguments: Fields, **options: Any) -> Fields:
    path = f"{session_path}/tools/{tool}"
    return await wire.json("POST", path, {"arguments": arguments}, headers={}, **options)


class AsyncJob:
    """Work on the server. It goes on whether or not anyone waits for it."""

    def __init__(
        self, session: "AsyncSession", job_id: str, tool: str = "", arguments: Mapping[str, Any] | None = None
    ) -> None:
        self.id = job_id
        self._session = session
        self._tool = tool
        self._arguments = arguments or {}

    def __repr__(self) -> str:
        return f"<Job {self.id} {self._tool}>"

    async def info(self) -> Fields:
        """Its `status`, `progress`, `message` and times."""
        job: Fields = (await self._ask("get_job_status"))["job"]
        return job

    async def cancel(self) -> Fields:
        """Stops it, and returns its `info`. A cancelled job changes nothing."""
        job: Fields = (await self._ask("cancel_job"))["job"]
        return job

    async def result(self) -> AsyncResult:
        """Waits for the tool's reply. Interrupting the wait leaves the job running."""
        if self._session.wire.progress.is_shown:
            await self._watch()
        while True:
            fields = await self._ask("get_job_result", wait=WAIT_SECONDS)
            if fields.keys() != {"success", "job_id", "status"}:
                return AsyncResult(fields, self._session, self._tool, self._arguments)

    async def _watch(self) -> None:
        after_seq, wait = 0, 0.0
        with self._session.wire.progress.of(self._tool or self.id, quiet_seconds=0) as report:
            while True:
                status = await self._ask("get_job_status", after_seq=after_seq, wait=wait)
                job, updates = status["job"], status["progress_updates"]
                if job["status"] in _ENDED:
                    return
                report(job["progress"], job["message"] or job["status"])
                after_seq, wait = updates[-1]["seq"] if updates else after_seq, 2 * QUIET_SECONDS

    async def _ask(self, tool: str, **arguments: Any) -> Fields:
        return await _ask(self._session.wire, self._session.path, tool, {"job_id": self.id, **arguments})

"""One tool call over MCP: its session, its progress and its cancellation."""

import asyncio
from contextlib import suppress
from typing import Any

from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from graph_kernels.errors import CodedError
from runtime.calls import CallOptions
from runtime.ids import new_id
from runtime.jobs.desk import MAX_WAIT_SECONDS, JobDesk
from runtime.replies import Reply, parse
from runtime.store import sessions
from runtime.tenancy.scope import Scope, SessionKey
from runtime.tools.declaration import Cost, Tool
from serve_app.backend import Backend
from serve_app.http.sessions import NewSession
from serve_app.http.wire import call_options
from serve_app.mcp.content import Context, wants_progress

# How often to look for a job that is not stored yet. Most calls have ended before the first look.
_LOOK_SECONDS = 0.05
# The protocol wants each report to be higher than the last, even where only the message is new.
_LEAST_STEP = 1e-6


class Calls:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._cancellations: set[asyncio.Task[None]] = set()

    async def call(
        self, context: Context, scope: Scope, tool: Tool, arguments: dict[str, Any]
    ) -> tuple[SessionKey, Reply]:
        assert context.request
        session_id = arguments.pop("session_id", None)
        session = SessionKey(scope, str(session_id or await self._new_session(scope, tool, arguments)))
        # A client sends the same headers with every call, so an idempotency key would tie them all together.
        asked = call_options(context.request)
        options = CallOptions(wait=asked.wait, use_cache=asked.use_cache, job_id=new_id("job"))
        call = asyncio.create_task(self._run(session, tool, arguments, options, is_new=not session_id))
        desk = self._backend.tools.desk(session)
        job_id = str(arguments.get("job_id") if tool.cost is Cost.CONTROL else options.job_id)
        reporter = asyncio.create_task(_report(context, desk, job_id)) if wants_progress(context) else None
        try:
            return session, await asyncio.shield(call)
        except asyncio.CancelledError:
            if tool.cost is Cost.CONTROL:
                call.cancel()
            elif context.protocol_version in MODERN_PROTOCOL_VERSIONS:
                # Closing the response is how these clients cancel. For older ones it is only a lost line.
                cancellation = asyncio.create_task(_cancel(call, desk, job_id))
                self._cancellations.add(cancellation)
                cancellation.add_done_callback(self._cancellations.discard)
            raise
        finally:
            if reporter:
                reporter.cancel()

    async def _new_session(self, scope: Scope, tool: Tool, arguments: dict[str, Any]) -> str:
        if not tool.starts_session:
            message = "session_id is missing. Pass the one that load_graph or upload_file returned."
            raise CodedError("INVALID_ARGUMENT", message)
        parse(tool.arguments, arguments)
        return str((await self._backend.database.write(sessions.create, scope, **dict(NewSession()))).id)

    async def _run(
        self, session: SessionKey, tool: Tool, arguments: dict[str, Any], options: CallOptions, is_new: bool
    ) -> Reply:
        reply = await self._backend.tools.call(session, tool, arguments, options)
        if is_new and reply.failed:
            await self._backend.delete_session(session)
        return reply


async def _report(context: Context, desk: JobDesk, job_id: str) -> None:
    """Runs until it is cancelled or the job ends."""
    seq, reported = 0, -_LEAST_STEP
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        with suppress(CodedError):
            job, updates = await desk.watch(job_id, MAX_WAIT_SECONDS, seq)
            if job.has_ended:
                return
            if updates:
                seq, reported = updates[-1]["seq"], max(job.progress, reported + _LEAST_STEP)
                await context.session.report_progress(reported, 1, job.message or job.status)


async def _cancel(call: asyncio.Task[Reply], desk: JobDesk, job_id: str) -> None:
    """The call may still be on its way to becoming a job, or may never become one."""
    while True:
        had_ended = call.done()
        with suppress(CodedError):
            await desk.cancel(job_id)
            return
        if had_ended:
            return
        await asyncio.wait([call], timeout=_LOOK_SECONDS)

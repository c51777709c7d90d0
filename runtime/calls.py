"""The one way in which every interface calls a tool."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from graph_kernels.errors import CodedError
from runtime.config import Settings
from runtime.consulting.choice import model_of
from runtime.faults import explain
from runtime.ids import digest, is_id, job_id_for, new_id
from runtime.jobs.desk import MAX_WAIT_SECONDS, JobDesk
from runtime.jobs.ports import Owners
from runtime.jobs.records import Call
from runtime.jobs.watcher import Watcher
from runtime.replies import PENDING, Reply, not_found, parse
from runtime.scheduling.batch import Step, answering, run_batch
from runtime.scheduling.conflicts import BARRIER
from runtime.sessions.manifest import Blob
from runtime.store.database import Database
from runtime.telemetry import traceparent
from runtime.tenancy.scope import SessionKey
from runtime.tools.catalog import Catalog, find_tool
from runtime.tools.declaration import Cost, Tool

DEFAULT_WAIT_SECONDS = 30


@dataclass(frozen=True)
class CallOptions:
    wait: float = DEFAULT_WAIT_SECONDS
    respond_async: bool = False
    use_cache: bool = True
    idempotency_key: str | None = None
    deadline_seconds: float | None = None
    # What makes a retry the same request, where that is not simply the arguments.
    identity: object = None
    staged: Blob | None = None
    # Lets the caller follow or cancel the job before the call returns. Not with an idempotency key.
    job_id: str | None = None
    run_id: str | None = None
    only_at_hand: bool = False
    # The key only lets a run find the job later, so an answer at hand needs no record.
    ahead_of_run: bool = False


class ToolCaller:
    def __init__(self, settings: Settings, database: Database, owners: Owners, catalog: Catalog) -> None:
        self.catalog = catalog
        self.watcher = Watcher(database)
        self._settings = settings
        self._database = database
        self._owners = owners

    def desk(self, session: SessionKey) -> JobDesk:
        return JobDesk(session, self._database, self.watcher, self._owners, self._settings)

    async def call(
        self, session: SessionKey, tool: Tool, arguments: dict[str, Any], options: CallOptions
    ) -> Reply:
        try:
            parsed = parse(tool.arguments, arguments)
            if not is_id(session.id, "ses"):
                raise not_found("session", session.id)
            if tool.cost is Cost.CONTROL:
                result = await tool.function(self.desk(session), parsed)
                return result if isinstance(result, Reply) else Reply.of(result)
            if tool.needs_model(parsed):
                await self._database.read(model_of, self._settings, session)
            return await self._send(
                session, tool, parsed.model_dump(mode="json", exclude_unset=True), options
            )
        except Exception as error:
            return Reply.failure(explain(error))

    async def call_batch(
        self, session: SessionKey, calls: Sequence[tuple[str, dict[str, Any]]], options: CallOptions
    ) -> list[Reply]:
        """Runs each call to its end, in the order that the conflict rule requires."""
        steps = [self._step(session, *call, options, position) for position, call in enumerate(calls)]
        return await asyncio.shield(run_batch(steps))

    async def call_to_end(
        self, session: SessionKey, tool: Tool, arguments: dict[str, Any], options: CallOptions
    ) -> Reply:
        reply = await self.call(session, tool, arguments, replace(options, respond_async=False))
        while reply.status == PENDING and tool.cost is not Cost.CONTROL:
            reply = await self.desk(session).result(reply.json()["job_id"], MAX_WAIT_SECONDS)
        return reply

    def _step(
        self, session: SessionKey, name: str, arguments: dict[str, Any], options: CallOptions, position: int
    ) -> Step:
        key = options.idempotency_key and f"{options.idempotency_key}\n{position}"
        try:
            tool = find_tool(self.catalog, name)
            run = partial(self.call_to_end, session, tool, arguments, replace(options, idempotency_key=key))
            return Step(tool.access(parse(tool.arguments, arguments)), run)
        except CodedError as error:
            # Nothing is known of what it would have touched.
            return Step(BARRIER, answering(Reply.failure(error)))

    async def _send(
        self, session: SessionKey, tool: Tool, arguments: dict[str, Any], options: CallOptions
    ) -> Reply:
        key = options.idempotency_key
        in_background = options.respond_async or tool.background
        wait = 0 if in_background else min(options.wait, MAX_WAIT_SECONDS)
        longest = self._settings.call_deadline_seconds
        call = Call(
            job_id=job_id_for(session, key) if key else options.job_id or new_id("job"),
            tool=tool.name,
            arguments=arguments,
            deadline_at=time.time() + min(options.deadline_seconds or longest, longest),
            as_job=in_background or (bool(key) and tool.cost is not Cost.LOOKUP and not options.ahead_of_run),
            use_cache=options.use_cache,
            fingerprint=digest(tool.name, options.identity or arguments) if key else None,
            traceparent=traceparent(),
            run_id=options.run_id,
            only_at_hand=options.only_at_hand,
            staged_blob=options.staged.name if options.staged else None,
            staged_bytes=options.staged.size if options.staged else 0,
            repeatable=tool.repeatable,
        )
        give_up_at = time.monotonic() + wait
        reply = await self._owners.call(session, call, wait)
        # The owner stops waiting early if it is passivated, and it does not follow nested jobs.
        if (job_id := reply.next_job_id()) and (remaining := give_up_at - time.monotonic()) > 0:
            return await self.desk(session).result(job_id, remaining)
        return reply

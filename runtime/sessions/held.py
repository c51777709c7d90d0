"""What a session's owner holds: its manifest, its mapped graphs, and the right to write to its store."""

import asyncio
import time
from collections.abc import Callable
from typing import Concatenate

import orjson
import sqlalchemy as sa

from runtime.jobs.records import Job, Outcome, Owner
from runtime.jobs.request import Request
from runtime.replies import Reply
from runtime.sessions.glance import look_up
from runtime.sessions.graphs import OpenGraphs
from runtime.sessions.manifest import Manifest
from runtime.sessions.services import Services
from runtime.store import commits, jobs
from runtime.store.database import Arguments, Value
from runtime.tools.context import Context
from runtime.tools.declaration import Cost


class HeldSession:
    def __init__(self, services: Services, owner: Owner, manifest: Manifest) -> None:
        self.services = services
        self.owner = owner
        self.manifest = manifest
        self.graphs = OpenGraphs(services.blobs.at_hand(), may_build=False)
        # By job: the version that it names, which is kept until the job ends.
        self.versions_in_use: dict[str, int] = {}
        # Fair, so jobs are stored in the order in which they joined the queue for leases.
        self._turn = asyncio.Lock()

    async def answer_at_hand(self, request: Request) -> Reply | None:
        """A bounded look-up, or an earlier answer to the same question. It writes nothing."""
        session = self.owner.session
        if request.tool.cost is Cost.LOOKUP:
            context = Context(self.graphs, session.id, self.manifest, settings=self.services.settings)
            if reply := look_up(request, context):
                return reply
        key = request.cache_key(self.manifest) if request.call.use_cache else None
        # An answer must not name a result that is about to expire.
        since = time.time() - self.services.settings.retention_seconds / 2
        earlier = await self.services.database.peek(jobs.cached_reply, session, key, since) if key else None
        if earlier is None:
            return None
        fields = earlier.json()
        fields["evidence"]["cached"] = True
        return Reply(earlier.status, orjson.dumps(fields))

    async def write(
        self,
        change: Callable[Concatenate[sa.Connection, Owner, Arguments], Value],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Value:
        async with self._turn:
            return await self.services.database.write(change, self.owner, *args, **kwargs)

    async def finish(
        self, job: Job, outcome: Outcome, head: int | None = None, cache_key: str | None = None
    ) -> Job:
        settings = self.services.settings
        async with self._turn:
            in_use = {number for job_id, number in self.versions_in_use.items() if job_id != job.id}
            new = self.manifest.after(outcome.changes, settings.graph_version_history_limit, in_use)
            commit = commits.Commit(job.id, job.generation, head, outcome, self.manifest, new, cache_key)
            job, freed = await self.services.database.write(
                commits.finish, self.owner, commit, settings.quotas
            )
            self.manifest = new
        if freed:
            await asyncio.to_thread(self.services.blobs.remove, job.session.id, freed)
            self.graphs.close_deleted()
        if change := outcome.changes.asset:
            await asyncio.to_thread(self.services.blobs.remove_folders, change.freed_folders)
        return job

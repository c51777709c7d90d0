"""The runtime in one process, without Ray, on workers that a test can hold, kill or keep alive."""

import asyncio

from runtime.calls import CallOptions, ToolCaller
from runtime.jobs.attempts import execute
from runtime.sessions.graphs import OpenGraphs
from runtime.sessions.live import LiveSession
from runtime.sessions.services import Services
from runtime.store import sessions
from runtime.tenancy.scope import Scope, SessionKey
from runtime.tools.catalog import CATALOG

SCOPE = Scope("tenant", "user")


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.002)


class ScriptedWorkers:
    def __init__(self, blobs, catalog, database=None, settings=None):
        self.settings = settings
        self.database = database
        self.graphs = OpenGraphs(blobs, may_build=True)
        self.catalog = catalog
        self.may_start = asyncio.Event()
        self.may_return = asyncio.Event()
        self.may_start.set()
        self.may_return.set()
        self.tickets = {}
        self.staged = []
        self.faults = []

    async def admit(self, ticket):
        self.tickets[ticket.job_id] = ticket
        await self.may_start.wait()
        return 1

    async def run(self, attempt, lane):
        tool = self.catalog[attempt.call.tool]
        outcome = execute(tool, attempt, self.graphs, database=self.database, settings=self.settings)
        self.staged.append((attempt, lane))
        if self.faults:
            raise self.faults.pop()
        await self.may_return.wait()
        return outcome

    def release(self, job_id):
        self.tickets.pop(job_id, None)


class LocalSession:
    """One session, and the `Owners` that reach it."""

    def __init__(self, store, scope=SCOPE):
        self.store = store
        self.catalog = dict(CATALOG)
        self.workers = ScriptedWorkers(store.blobs, self.catalog, store.database, store.settings)
        self.tools = ToolCaller(store.settings, store.database, self, self.catalog)
        self.key = SessionKey(scope, store.run(sessions.create, scope, agent_name="direct", metadata={}).id)
        self.live = None
        self.drops_signals = False

    async def adopt(self):
        services = Services(
            self.store.settings, self.store.database, self.store.blobs, self.workers, self.catalog
        )
        self.live = await LiveSession.adopt(services, self.key, on_lost=lambda: None)
        return self.live

    async def call(self, session, call, wait):
        if self.live and not self.live.is_open:
            await self.live.close()
        return await (self.live if self.live and self.live.is_open else await self.adopt()).call(call, wait)

    async def stop_job(self, session, job_id):
        if not self.drops_signals:
            self.live.stop_job(job_id)

    async def ask(self, tool, options=None, **arguments):
        return (
            await self.tools.call(self.key, self.catalog[tool], arguments, options or CallOptions())
        ).json()

    async def start(self, tool, /, **arguments):
        return (await self.ask(tool, CallOptions(respond_async=True), **arguments))["job_id"]

    async def job(self, job_id, wait=30):
        return (await self.ask("get_job_status", job_id=job_id, wait=wait))["job"]

    async def hold_in_worker(self, tool, /, **arguments):
        """Starts a job, and returns once it has staged its changes."""
        self.workers.may_return.clear()
        count = len(self.workers.staged)
        job_id = await self.start(tool, **arguments)
        await until(lambda: len(self.workers.staged) > count)
        return job_id

    async def versions(self):
        return [row["graph_version"] for row in (await self.ask("list_graph_versions"))["rows"]]

    def blob_kinds(self):
        return sorted(path.name.partition("_")[0] for path in (self.store.blobs.root / self.key.id).glob("*"))

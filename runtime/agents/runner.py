"""Many runs in one process. The store says which runs there are; a signal only saves waiting for a look."""

import asyncio
from contextlib import suppress

from runtime.agents import steps
from runtime.agents.records import runner_of
from runtime.agents.run import run_turn
from runtime.agents.services import RunServices
from runtime.faults import explain
from runtime.jobs.run import OWNERSHIP_LOST
from runtime.store import tasks
from runtime.telemetry import span
from runtime.tenancy.scope import SessionKey


class Runner:
    def __init__(self, services: RunServices, index: int, count: int) -> None:
        self._services = services
        self._index = index
        self._count = count
        self._runs: dict[str, asyncio.Task[None]] = {}

    def start(self, session: SessionKey, run_id: str) -> None:
        if run_id not in self._runs:
            self._runs[run_id] = asyncio.create_task(self._see_through(session, run_id))
            self._runs[run_id].add_done_callback(lambda _: self._runs.pop(run_id))

    def stop(self, run_id: str) -> None:
        if run_id in self._runs:
            self._runs[run_id].cancel()

    async def reconcile(self) -> None:
        """Takes up the runs that nobody is running, and stops those that have ended in the store."""
        known = set(self._runs)
        active = await self._services.database.read(tasks.active_runs)
        for run_id in known - active.keys():
            self.stop(run_id)
        for run_id, session in active.items():
            if run_id not in known and runner_of(session, self._count) == self._index:
                self.start(session, run_id)

    async def close(self) -> None:
        """The runs stay in the store as they are, for the next runner."""
        running = list(self._runs.values())
        for run in running:
            run.cancel()
        await asyncio.gather(*running, return_exceptions=True)

    async def _see_through(self, session: SessionKey, run_id: str) -> None:
        database = self._services.database
        # If the run is still active after one of these, the next look takes it up again.
        with suppress(*OWNERSHIP_LOST):
            claimed = await database.write(steps.claim, session, run_id)
            attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": claimed.agent.name}
            with span("invoke_agent", claimed.traceparent, run_id=run_id, **attributes):
                try:
                    await run_turn(self._services, claimed)
                except OWNERSHIP_LOST:
                    raise
                except Exception as error:
                    job_ids = await database.write(
                        steps.fail, self._services.settings, claimed.claim, explain(error)
                    )
                    await self._services.tools.desk(session).stop(job_ids)
